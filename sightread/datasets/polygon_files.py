"""Text files with one instance a line: `x1,y1,…,xn,yn,TEXT`. ICDAR 2015 is the case n = 4."""

import csv
import io
import math
import re
from collections.abc import Iterable
from typing import Literal

import numpy as np

from sightread.datasets.scenes import Label
from sightread.errors import UsageError

Format = Literal["icdar2015", "polygons"]
DONT_CARE = "###"
CTW1500_NUMBERS = 28  # its test labels put #### before the text
NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", re.ASCII)
SPREADSHEET_START = re.compile(r'\s*(?P<quote>"?)[-\d.]+"?(?P<separator>[,;\t])')
WRITTEN_NUMBER = re.compile(r"\s*\d{1,3}(,\d{2,3}|(,\d{3})+)[,.]?\d{0,2}\s*")
# As spreadsheets save text with a comma or a quote in it. Other quotes belong to the text.
QUOTED = re.compile(r'"(?=.*(,|"")[^\n]*"$)([^"]|"")*"')


def parse_labels(content: str, form: Format, name: str, need_text: bool = True) -> list[Label]:
    """Without `need_text` a line may end after its points, as in a detector's submission."""
    numbered = enumerate(re.split(r"\r\n?|\n", content), 1)
    lines = {number: line.rstrip() for number, line in numbered if line.strip(",; \t\x1a")}
    # One word may end in a comma. When every line does, a spreadsheet has padded them.
    padded = len(lines) > 1 and all(line.endswith((",", ";")) for line in lines.values())
    labels = []
    for number, line in lines.items():
        try:
            labels.append(_parse_line(line.rstrip(",;") if padded else line, form, need_text))
        except (ValueError, csv.Error) as error:
            raise UsageError(f"{name}, line {number}: {error}, in {line[:60]!r}.") from error
    return labels


def _with_commas(line: str) -> str:
    """A line as a spreadsheet may save it: with semicolons, tabs, or every cell in quotes."""
    start = SPREADSHEET_START.match(line)
    if not start or (start["separator"] == "," and not start["quote"]):
        return line
    return _csv_line(next(csv.reader([line], delimiter=start["separator"])))


def _csv_line(cells: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(cells)
    return line.getvalue()


def _parse_line(line: str, form: Format, need_text: bool) -> Label:
    fields = _with_commas(line).split(",")
    numeric = next(
        (index for index, field in enumerate(fields) if not NUMBER.fullmatch(field)), len(fields)
    )
    count = min(numeric, len(fields) - need_text) // 2 * 2  # the last field is text, even a number
    if form == "icdar2015":
        if numeric < 8:
            raise ValueError("expected eight numbers and the text, with commas between")
        if count < 8 or WRITTEN_NUMBER.fullmatch(",".join(fields[8:])):
            count = 8
    elif not count:
        raise ValueError("expected x,y pairs and the text, with commas between")
    coordinates = [float(field) for field in fields[:count]]
    text = " ".join(",".join(fields[count:]).split())
    if count == CTW1500_NUMBERS:
        text = text.removeprefix("####")
    if QUOTED.fullmatch(text):
        text = text[1:-1].replace('""', '"')
    if not all(map(math.isfinite, coordinates)):
        raise ValueError("a coordinate is too large")
    if need_text and not text:
        raise ValueError(f"the text is missing (write {DONT_CARE} where it cannot be read)")
    return Label(np.reshape(coordinates, (-1, 2)), None if text == DONT_CARE else text)


def format_labels(labels: Iterable[Label]) -> str:
    rows = (
        [*(f"{value:.1f}" for value in label.polygon.ravel()), label.text or DONT_CARE]
        for label in labels
    )
    return "".join(_csv_line(row) + "\n" for row in rows)
