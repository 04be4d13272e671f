"""Fits the detector's `min_score` on held-out photos. It can move F by twenty points."""

import numpy as np

from sightread.core.arrays import Array

MIN_SCORES = (0.5, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)
FEWEST_PHOTOS, FEWEST_WORDS = 20, 200  # that can move a trained detector's threshold
RESAMPLINGS = 1000
CERTAINTY = 0.975  # the share of resamplings in which a new threshold must be the better one
GENERAL_LOSS = 0.01  # of F on general photos, that a new threshold may cost


def f_scores(counts: Array) -> Array:
    """Detection F, from matches, predictions and truths along the last axis."""
    scores: Array = 2 * counts[..., 0] / np.maximum(counts[..., 1] + counts[..., 2], 1)
    return scores


def clearly_better(counts: Array) -> Array:
    """Which thresholds beat the first one beyond doubt, by a paired bootstrap over photos.

    `counts` is photos × thresholds × (matches, predictions, truths).
    """
    photos = len(counts)
    if photos < FEWEST_PHOTOS or counts[:, 0, 2].sum() < FEWEST_WORDS:
        return np.zeros(counts.shape[1], bool)
    drawn = np.random.default_rng(0).multinomial(photos, [1 / photos] * photos, RESAMPLINGS)
    scores = f_scores(np.tensordot(drawn, counts, 1))
    better: Array = (scores > scores[:, :1]).mean(0) >= CERTAINTY
    return better


def harmless(counts: Array) -> Array:
    """Which thresholds do about as well as the first one on these photos."""
    scores = f_scores(counts.sum(0))
    kept: Array = scores >= scores[0] - GENERAL_LOSS
    return kept
