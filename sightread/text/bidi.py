"""From the order in which characters are seen to the order in which they are typed."""

import re
import unicodedata

MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")
# In a string of bidirectional types: numbers and Latin words, with whatever lies between them.
LEFT_TO_RIGHT = re.compile(r"L(?:[^R]*L)?D*|D(?:[^RL ]?D)*")


def _type(character: str) -> str:
    kind = unicodedata.bidirectional(character)
    return {"R": "R", "AL": "R", "L": "L", "EN": "D", "AN": "D", "WS": " "}.get(kind, "N")


def logical_order(seen: str) -> str:
    """Reverse text that has Arabic or Hebrew letters, but not its numbers and Latin words."""
    types = "".join(map(_type, seen))
    if "R" not in types:
        return seen
    pieces, at = [], 0
    for run in LEFT_TO_RIGHT.finditer(types):
        pieces += [*seen[at : run.start()].translate(MIRRORED), seen[run.start() : run.end()]]
        at = run.end()
    return "".join(reversed([*pieces, *seen[at:].translate(MIRRORED)]))
