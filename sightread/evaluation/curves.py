"""Precision and recall against confidence."""

from bisect import bisect_right
from dataclasses import replace

import numpy as np

from sightread.evaluation.matching import Overlaps
from sightread.evaluation.predictions import Prediction
from sightread.evaluation.scores import Detection, Score

THRESHOLDS = (*(step / 20 for step in range(20)), 0.98, 0.99)


class Curve:
    """At each threshold, the score of the predictions that reach it, matched anew."""

    def __init__(self, rule: Detection) -> None:
        self.rule = rule
        self.counts = np.zeros((len(THRESHOLDS), 3), int)

    def add(self, photo: Overlaps) -> None:
        reached = [
            bisect_right(THRESHOLDS, max(one.confidence or 0, 0))
            if isinstance(one, Prediction)
            else 0
            for one in photo.predictions
        ]
        start = 0
        for end in sorted({*reached, len(THRESHOLDS)} - {0}):  # between these, nothing changes
            kept = [
                one if count >= end else None
                for one, count in zip(photo.predictions, reached, strict=True)
            ]
            score = self.rule.count(replace(photo, predictions=kept))
            self.counts[start:end] += score.matches, score.predictions, score.truths
            start = end

    def scores(self) -> dict[float, Score]:
        return {at: Score(*row) for at, row in zip(THRESHOLDS, self.counts.tolist(), strict=True)}
