"""The label files of Total-Text and of CTW1500's training set."""

import re
from xml.etree import ElementTree

import numpy as np

from sightread.datasets.entries import DONT_CARE, as_typed
from sightread.datasets.scenes import Label
from sightread.errors import UsageError

NUMBERS = r"\s*(?:-?\d+(?:\.\d*)?(?:[\s,]+|(?=\])))+"
TOTAL_TEXT_RECORD = re.compile(
    rf"x:\s*\[\[(?P<x>{NUMBERS})\]\],\s*y:\s*\[\[(?P<y>{NUMBERS})\]\],\s*ornt:\s*\[[^\]]*\],\s*"
    r"""transcriptions:\s*\[(?:u?(?P<quote>['"])(?P<text>[^\r\n]*)(?P=quote))?\]\s*"""
)


def parse_total_text(content: str, name: str) -> list[Label]:
    """Read a Total-Text file, in which a record may wrap onto the next line."""
    labels, position = [], len(content) - len(content.lstrip())
    while position < len(content):
        record = TOTAL_TEXT_RECORD.match(content, position)
        x, y = (record[axis].replace(",", " ").split() if record else [] for axis in "xy")
        if not record or len(x) != len(y):
            line = len(re.split(r"\r\n?|\n", content[:position]))
            raise UsageError(
                f"{name}, line {line}: expected a Total-Text record with as many x as y."
            )
        polygon = np.array([x, y], float).T
        text = as_typed(record["text"] or "")
        labels.append(Label(polygon, None if text in ("", "#") else text))
        position = record.end()
    return labels


def parse_ctw1500(content: bytes, name: str) -> list[Label] | None:
    """Read a CTW1500 XML file. Returns None for XML of another kind."""
    try:
        root = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UsageError(f"{name} is not XML: {error}.") from error
    if root.tag not in ("Annotataions", "Annotations"):
        return None
    if len(root.findall("image")) > 1:
        raise UsageError(f"{name} labels several photos. Give each its own file.")
    labels = []
    for number, box in enumerate(root.iter("box"), 1):
        try:
            numbers = box.findtext("segs", "").split(",")
            polygon = np.asarray_chkfinite(numbers, float).reshape(-1, 2)
        except ValueError as error:
            raise UsageError(f"{name}, box {number}: <segs> must hold x,y pairs.") from error
        text = " ".join(as_typed(box.findtext("label", "")).split())
        labels.append(Label(polygon, None if text in ("", DONT_CARE) else text))
    return labels
