"""Everything that is counted for one set of predictions, photo by photo."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from sightread.evaluation.characters import CharacterErrors
from sightread.evaluation.matching import Overlaps
from sightread.evaluation.scores import RULES, Score

IOUS = (0.5, 0.6, 0.7, 0.8, 0.9)
FRACTIONS, COUNTS = ("precision", "recall", "f"), ("matches", "predictions", "truths")
UNNAMED = "None"  # as MLT calls it


@dataclass(frozen=True)
class PhotoOverlaps:
    """One set's overlaps in one photo, before and after the lexicon corrects its readings."""

    plain: Overlaps
    corrected: Overlaps

    def for_protocol(self, protocol: str) -> Overlaps:
        return self.corrected if RULES[protocol].reads else self.plain


@dataclass
class Totals:
    scores: dict[str, Score]  # by protocol
    matches_at: Counter[float] = field(default_factory=Counter)  # by IoU
    errors: CharacterErrors = field(default_factory=CharacterErrors)
    scripts: Counter[tuple[str, str]] = field(default_factory=Counter)  # true, predicted

    def add(self, overlaps: PhotoOverlaps) -> None:
        for protocol in self.scores:
            self.scores[protocol] += RULES[protocol].count(overlaps.for_protocol(protocol))
        if "detection" in self.scores:
            for iou in IOUS:
                self.matches_at[iou] += len(overlaps.plain.match(iou).pairs)
        for truth, prediction in overlaps.plain.match().pairs:
            self.errors.add(truth, prediction)
            self.scripts[truth.script or UNNAMED, prediction.script or UNNAMED] += 1

    def f_at_iou(self) -> dict[str, float]:
        found = self.scores["detection"]
        return {
            str(iou): Score(self.matches_at[iou], found.predictions, found.truths).f for iou in IOUS
        }

    def confusion(self) -> dict[str, dict[str, int]]:
        """Matched pairs by true script, then by predicted script."""
        columns = sorted({predicted for _, predicted in self.scripts})
        return {
            true: {predicted: self.scripts[true, predicted] for predicted in columns}
            for true in sorted({true for true, _ in self.scripts})
        }

    def figures(self) -> dict[str, dict[str, Any]]:
        """What `evaluate --json` prints."""
        figures = {
            protocol: {key: getattr(score, key) for key in FRACTIONS + COUNTS}
            for protocol, score in self.scores.items()
        }
        if "detection" in figures:
            figures["detection"]["f_at_iou"] = self.f_at_iou()
        if "end_to_end" in figures:
            figures["end_to_end"]["character_error_rate"] = self.errors.rates()
        if "script" in figures:
            figures["script"]["confusion"] = self.confusion()
        return figures
