"""Text files with one instance a line: `x1,y1,…,xn,yn,TEXT`. ICDAR 2015 and MLT have n = 4."""

import csv
import io
import math
import re
from collections.abc import Iterable
from typing import Literal

import numpy as np

from sightread.datasets.entries import DONT_CARE, as_typed
from sightread.datasets.scenes import Label
from sightread.errors import UsageError
from sightread.storage.text_files import numbered_lines
from sightread.text.writing_systems import SCRIPTS

Format = Literal["icdar2015", "polygons"]
SCRIPT_CELLS = (*SCRIPTS, "Mixed", "None")
SCRIPTED = re.compile(rf"\s*(?P<script>{'|'.join(SCRIPT_CELLS)})\s*,(?P<text>.*)", re.IGNORECASE)
SPACES = re.compile(r"[^\S\t]+")
CTW1500_NUMBERS = 28  # its test labels put #### before the text
NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", re.ASCII)
SPREADSHEET_START = re.compile(r'\s*(?P<quote>"?)[-\d.]+"?(?P<separator>[,;\t])')
WRITTEN_NUMBER = re.compile(r"\s*\d{1,3}(,\d{2,3}|(,\d{3})+)[,.]?\d{0,2}\s*")
STRAY_NUMBERS = re.compile(r"([^,]*,){1,2}( *-?[\d.]+ *,){2}|-?[\d.]+,,")
THOUSANDS = re.compile(r"\s*[1-9]\.\d{3}\s*")
# As spreadsheets save text with a comma or a quote in it. Other quotes belong to the text.
QUOTED = re.compile(r'"(?=.*(,|"")[^\n]*"$)([^"]|"")*"')


def parse_labels(content: str, form: Format, name: str, need_text: bool = True) -> list[Label]:
    """Read a file's lines. Without `need_text`, one may end after its points."""
    lines, labels = numbered_lines(content), []
    try:
        rows = {}
        for number, line in lines.items():
            rows[number] = _with_commas(line)
        scripted = _is_mlt(list(rows.values()))
        if _is_padded(list(rows.values())):
            rows = {number: row.rstrip(",") for number, row in rows.items()}
        for number in rows:
            labels.append(parse_line(rows[number], form, need_text, scripted))
    except (ValueError, csv.Error) as error:
        raise UsageError(f"{name}, line {number}: {error}, in {lines[number][:60]!r}.") from error
    return labels


def _is_mlt(rows: list[str]) -> bool:
    """Whether the rows name a script before their text, which a comma and no space follows."""
    found = [SCRIPTED.match(row.split(",", 8)[-1]) for row in rows]
    return all(found) or any(cells and cells["text"][:1].strip() for cells in found)


def _is_padded(rows: list[str]) -> bool:
    """Whether the commas at the rows' ends are a spreadsheet's padding, and not text."""
    if len(rows) < 2 or not any(row.endswith(",") for row in rows):
        return False
    is_grid = len({len(next(csv.reader([row]))) for row in rows}) == 1
    return all(row.endswith(",") for row in rows) or (
        is_grid and any(row.endswith(",,") for row in rows)
    )


def _with_commas(line: str) -> str:
    """Rewrite a line that has semicolons, tabs or quoted numbers as plain CSV."""
    start = SPREADSHEET_START.match(line)
    if not start or (start["separator"] == "," and not start["quote"]):
        return line
    return _csv_line(next(csv.reader([line], delimiter=start["separator"])))


def _csv_line(cells: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(cells)
    return line.getvalue()


def parse_line(line: str, form: Format, need_text: bool = True, scripted: bool = False) -> Label:
    fields = line.split(",")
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
    text, script = ",".join(fields[count:]), None
    if (form == "polygons" or count > 8) and text[:1] != '"' and STRAY_NUMBERS.match(text):
        raise ValueError("a coordinate is missing or no number (or put the text in double quotes)")
    decimals = [field for field in fields[:count] if "." in field]
    if len(decimals) > 1 and all(map(THOUSANDS.fullmatch, decimals)):
        raise ValueError(f"{decimals[0]} may be in thousands, so write it without the point")
    if scripted:
        if not (cells := SCRIPTED.match(text)):
            raise ValueError(f"expected a script ({', '.join(SCRIPT_CELLS)}) and the text")
        text, script = cells["text"], cells["script"].capitalize()
    text = SPACES.sub(" ", as_typed(text))
    if count == CTW1500_NUMBERS:
        text = text.removeprefix("####")
    if QUOTED.fullmatch(text):
        text = text[1:-1].replace('""', '"')
    if not all(map(math.isfinite, coordinates)):
        raise ValueError("a coordinate is too large")
    if need_text and not text:
        raise ValueError(f"the text is missing (write {DONT_CARE} where it cannot be read)")
    polygon = np.array(coordinates).reshape(-1, 2)
    return Label(polygon, None if text == DONT_CARE else text, None if script == "None" else script)


def format_labels(labels: Iterable[Label]) -> str:
    rows = (
        [*(f"{value:.1f}" for value in label.polygon.ravel()), label.text or DONT_CARE]
        for label in labels
    )
    return "".join(_csv_line(row) + "\n" for row in rows)
