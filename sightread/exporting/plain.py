"""JSON lines, CSV and plain text."""

import csv
import json
import re

from sightread.exporting.writer import PhotoRecord, Writer, bounds, text_of

COLUMNS = "image line text confidence detection_score script left top right bottom polygon error"
NOT_TEXT = re.compile(r"[\s=+\-@'#\uff1d\uff0b\uff0d\uff20]|(true|false)\s*$", re.IGNORECASE)
IN_NUMBERS = re.compile(
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}|(?<=[\d ])([ap]m?|[et])",
    re.IGNORECASE,
)


def as_text_cell(text: str | None) -> str | None:
    """An apostrophe guards what a spreadsheet would take for a formula, number, date or truth."""
    if not text:
        return text
    is_numeric = any(map(str.isdigit, text)) and not any(map(str.isalpha, IN_NUMBERS.sub("", text)))
    return f"'{text}" if is_numeric or NOT_TEXT.match(text) else text


class JsonLines(Writer):
    holds_errors, holds_labels = True, False

    def start(self) -> None:
        self.lines = self.out.stream("results.jsonl")

    def add(self, photo: PhotoRecord) -> None:
        self.lines.write(photo.result.model_dump_json() + "\n")


class Csv(Writer):
    holds_errors = True

    def start(self) -> None:
        stream = self.out.stream("results.csv")
        stream.write("\ufeff")  # without it, Excel does not take the file as UTF-8
        self.rows = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
        self.rows.writerow(COLUMNS.split())

    def add(self, photo: PhotoRecord) -> None:
        name = as_text_cell(photo.result.image)
        for one in photo.result.instances:
            reading = [as_text_cell(one.text), one.confidence, one.detection_score]
            place = [*bounds(one.polygon), json.dumps(one.polygon)]
            self.rows.writerow([name, one.line, *reading, as_text_cell(one.script), *place, None])
        if photo.result.error or not photo.result.instances:
            blanks = [None] * (len(COLUMNS.split()) - 2)
            self.rows.writerow([name, *blanks, as_text_cell(photo.result.error)])


class Text(Writer):
    holds_labels = False

    def add(self, photo: PhotoRecord) -> None:
        result = photo.result
        unread = sum(not text_of(one) for one in result.instances)
        self.out.note("Unread texts, left out", result.image, unread)
        content = result.text and result.text + "\n"
        self.out.write(self.out.name_for(result.image, "{name}.txt"), content.encode())
