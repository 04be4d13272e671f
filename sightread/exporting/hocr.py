"""hOCR: an XHTML page for each photo, in its pixels as a viewer shows it."""

import math
import re
from html import escape

from sightread.exporting.writer import MADE_BY, MODEL_LABELLED, PhotoRecord, Writer, bounds
from sightread.records import Instance

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
PAGE = """\
<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml">
<head>
<meta http-equiv="Content-Type" content="text/html; charset=utf-8"/>
<title>{title}</title>
<meta name="description" content="{description}"/>
<meta name="ocr-system" content="{system}"/>
<meta name="ocr-capabilities" content="ocr_page ocr_line ocrx_word ocrp_poly ocrp_wconf"/>
</head>
<body>
<div class="ocr_page" id="page_1" title="{page}">
{lines}</div>
</body>
</html>
"""


def _escaped(text: str) -> str:
    return escape(NOT_XML.sub("\ufffd", text)).replace("\r", "&#13;")


def _bbox(points: list[tuple[float, float]]) -> str:
    left, top, right, bottom = (max(edge, 0) for edge in bounds(points))
    return f"bbox {math.floor(left)} {math.floor(top)} {math.ceil(right)} {math.ceil(bottom)}"


def _word(word: Instance, name: str) -> str:
    title = f"{_bbox(word.polygon)}; poly " + " ".join(
        f"{round(x)} {round(y)}" for x, y in word.polygon
    )
    if word.confidence is not None:
        title += f"; x_wconf {round(100 * word.confidence)}"
    return f'<span class="ocrx_word" id="{name}" title="{title}">{_escaped(word.text or "")}</span>'


def _line(words: list[Instance], number: int) -> str:
    box = _bbox([point for word in words for point in word.polygon])
    spans = " ".join(_word(word, f"word_{number}_{index}") for index, word in enumerate(words, 1))
    return f'<span class="ocr_line" id="line_{number}" title="{box}">{spans}</span>\n'


class Hocr(Writer):
    needs = "size"

    def add(self, photo: PhotoRecord) -> None:
        result, lines = photo.result, dict[int, list[Instance]]()
        for one in result.instances:
            lines.setdefault(one.line, []).append(one)
        altered = sum(bool(NOT_XML.search(one.text or "")) for one in result.instances)
        self.out.note("Texts with control characters, which XML cannot hold", result.image, altered)
        moved = sum(any(x % 1 or y % 1 for x, y in one.polygon) for one in result.instances)
        self.out.note("Polygons rounded to whole pixels", result.image, moved)
        # Parsers split the title at semicolons, even within quotes.
        path = self.path_of(photo).replace('"', "%22").replace(";", "%3B")
        page = PAGE.format(
            title=_escaped(result.image),
            description=MODEL_LABELLED,
            system=MADE_BY,
            page=_escaped(f'image "{path}"; bbox 0 0 {result.width} {result.height}; ppageno 0'),
            lines="".join(_line(words, number) for number, words in enumerate(lines.values(), 1)),
        )
        self.out.write(self.out.name_for(result.image, "{name}.hocr"), page.encode())
