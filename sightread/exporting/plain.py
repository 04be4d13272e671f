"""JSON lines, CSV and plain text."""

import csv
import json
import re

from sightread.exporting.writer import Photo, Writer, bounds, text_of

COLUMNS = "image line text confidence detection_score script left top right bottom polygon error"
MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}+"
# What a spreadsheet would run as a formula, or turn into a number, date, time, truth or error.
NUMERIC = rf"(?=\D*+\d)({MONTH}|(?<=[\d ])([ap]m?+|[et])|[\W\d])++$"
CONVERTED = re.compile(rf"[\s=+\-@'#\uff1d\uff0b\uff0d\uff20]|(true|false)\s*$|{NUMERIC}", re.I)


def as_text_cell(text: str | None) -> str | None:
    """To get the text back, drop one leading apostrophe."""
    return f"'{text}" if text and CONVERTED.match(text) else text


class JsonLines(Writer):
    holds_errors, holds_labels = True, False

    def start(self) -> None:
        self.lines = self.out.stream("results.jsonl")

    def add(self, photo: Photo) -> None:
        self.lines.write(photo.result.model_dump_json() + "\n")


class Csv(Writer):
    holds_errors = True

    def start(self) -> None:
        stream = self.out.stream("results.csv")
        stream.write("\ufeff")  # without it, Excel does not take the file as UTF-8
        self.rows = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
        self.rows.writerow(COLUMNS.split())

    def add(self, photo: Photo) -> None:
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

    def add(self, photo: Photo) -> None:
        result = photo.result
        unread = sum(not text_of(one) for one in result.instances)
        self.out.note("Unread texts, left out", result.image, unread)
        content = result.text and result.text + "\n"
        self.out.write(self.out.name_for(result.image, "{name}.txt"), content.encode())
