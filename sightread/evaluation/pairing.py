"""Bring each labelled photo together with what was predicted for it."""

import logging
from collections import Counter
from pathlib import Path

import numpy as np

from sightread.datasets.folders import photo_key, read_labels
from sightread.datasets.scenes import Label
from sightread.errors import UsageError
from sightread.results.reading import read_results

log = logging.getLogger(__name__)
ByPhoto = dict[str, list[Label]]


def read_predictions(location: str) -> ByPhoto:
    """Records, or text files as they are submitted to ICDAR."""
    path = Path(location)
    is_job = "://" in location or (path.is_dir() and any(path.glob("*.parquet")))
    if not is_job and (path.is_dir() or path.suffix.lower() in (".zip", ".txt")):
        return read_labels(path, need_text=False)
    if not is_job and not path.exists():
        raise UsageError(f"{location} does not exist. Check the path.")
    predictions: ByPhoto = {}
    for result in read_results(location):
        if (key := photo_key(result.image)) in predictions:
            raise UsageError(f"{location} has two results for {key}. Keep one.")
        predictions[key] = [Label(np.array(one.polygon), one.text) for one in result.instances]
    return predictions


def pair_up(truths: ByPhoto, predictions: ByPhoto) -> list[tuple[list[Label], list[Label]]]:
    """By path, or by file name where that leaves no doubt. No prediction means all misses."""

    def name(key: str) -> str:
        return key.rpartition("/")[2]

    true_names, predicted_names = Counter(map(name, truths)), Counter(map(name, predictions))
    by_name = {
        name(key): key
        for key in predictions
        if predicted_names[name(key)] == true_names[name(key)] == 1
    }
    partners = {key: key if key in predictions else by_name.get(name(key)) for key in truths}
    found = sum(partner is not None for partner in partners.values())
    if not found:
        examples = f"such as {next(iter(truths))} and {next(iter(predictions), 'none')}"
        raise UsageError(f"No labelled photo has a prediction: their names differ, {examples}.")
    if found < len(truths):
        log.warning(
            "Labelled photos with no prediction, whose words count as missed: %d.",
            len(truths) - found,
        )
    if found < len(predictions):
        log.warning(
            "Predicted photos with no label file, which are not scored: %d.",
            len(predictions) - found,
        )
    return [
        (truths[key], predictions[partner] if partner else []) for key, partner in partners.items()
    ]
