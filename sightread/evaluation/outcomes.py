"""What went wrong in one photo, word by word."""

from dataclasses import dataclass, replace
from typing import Literal

from sightread.datasets.scenes import Label
from sightread.evaluation.matching import Overlaps
from sightread.evaluation.scores import Detection


@dataclass(frozen=True)
class Outcome:
    kind: Literal["misread", "unread", "missed", "false", "right"]
    outline: Label
    truth: Label | None = None
    prediction: Label | None = None


def outcomes(rule: Detection, photo: Overlaps) -> list[Outcome]:
    """One for each matched pair, and for each truth and prediction that counts and is left over."""
    matching = rule.match(photo)
    found, used = ({id(pair[side]) for pair in matching.pairs} for side in (0, 1))
    lacking = [one for one in matching.truths if id(one) not in found]
    unread = [one if one and rule.reads and not one.text else None for one in photo.predictions]
    seen = {id(truth) for truth, _ in replace(photo, predictions=unread).match().pairs}
    return [
        *(
            Outcome("right" if rule.agree(truth, one) else "misread", one, truth, one)
            for truth, one in matching.pairs
        ),
        *(Outcome("unread" if id(one) in seen else "missed", one, truth=one) for one in lacking),
        *(Outcome("false", one, None, one) for one in matching.predictions if id(one) not in used),
    ]
