"""The label files of Total-Text and of CTW1500's training set."""

import re
from xml.etree import ElementTree

import numpy as np

from sightread.datasets.polygon_files import DONT_CARE
from sightread.datasets.scenes import Label
from sightread.errors import UsageError

TOTAL_TEXT_RECORD = re.compile(
    r"x:\s*\[\[(?P<x>[-\d\s]+)\]\],\s*y:\s*\[\[(?P<y>[-\d\s]+)\]\],\s*ornt:\s*\[[^\]]*\],\s*"
    r"""transcriptions:\s*\[(?:u?(?P<quote>['"])(?P<text>[^\r\n]*)(?P=quote))?\]\s*"""
)


def parse_total_text(content: str, name: str) -> list[Label]:
    """A record may wrap onto the next line."""
    labels, position = [], len(content) - len(content.lstrip())
    while position < len(content):
        record = TOTAL_TEXT_RECORD.match(content, position)
        if not record or len(record["x"].split()) != len(record["y"].split()):
            line = content.count("\n", 0, position) + 1
            raise UsageError(
                f"{name}, line {line}: expected a Total-Text record with as many x as y."
            )
        polygon = np.array([record["x"].split(), record["y"].split()], float).T
        labels.append(Label(polygon, None if record["text"] in (None, "", "#") else record["text"]))
        position = record.end()
    return labels


def parse_ctw1500(content: bytes, name: str) -> list[Label]:
    try:
        boxes = list(ElementTree.fromstring(content).iter("box"))
    except ElementTree.ParseError as error:
        raise UsageError(f"{name} is not XML: {error}.") from error
    labels = []
    for number, box in enumerate(boxes, 1):
        try:
            polygon = np.array(box.findtext("segs", "").split(","), float).reshape(-1, 2)
        except ValueError as error:
            raise UsageError(f"{name}, box {number}: <segs> must hold x,y pairs.") from error
        text = " ".join(box.findtext("label", "").split())
        labels.append(Label(polygon, None if text in ("", DONT_CARE) else text))
    return labels
