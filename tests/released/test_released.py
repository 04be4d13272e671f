"""What format version 1 stored, in `released/`, still opens."""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa

from sightread import Spotter
from sightread.config.loading import load_config
from sightread.config.models import identity, is_default
from sightread.datasets.scenes import Label
from sightread.models.weight_files import locate
from sightread.results.reading import read_results
from sightread.storage import manifests
from sightread.training.features.columns import view_from, views_table
from sightread.training.views import View
from tests.support.pictures import box, sign

RELEASED = Path(__file__).parent


def test_a_trained_folder_reads(tmp_path):
    shutil.copy(RELEASED / "trained-1.yaml", tmp_path / "config.yaml")
    shutil.copy(locate("detector-convnext-tiny"), tmp_path / "detector.safetensors")
    shutil.copy(locate("reader-latin"), tmp_path / "reader.safetensors")
    assert Spotter.load(tmp_path).spot(sign("EXIT")).text == "EXIT"


def test_settings_that_were_added_or_dropped_since_are_no_difference():
    stored = json.loads((RELEASED / "identity-1.json").read_text())
    now = identity(load_config())
    now = {key: stored.get(key, value) for key, value in now.items()}  # presets may be retuned
    assert not manifests.differences(stored | {"detector.decoder": None}, now, is_default)
    assert manifests.differences(stored, now | {"reader.join_words": False}, is_default)


def test_results_read():
    results = list(read_results(RELEASED / "results-1.parquet"))
    assert len(results) == 6
    assert all(result.text for result in results)


def test_a_stores_labels_keep_their_script_and_open_without_one():
    label = Label(box(0, 0, 4, 4), "東京", "Japanese")
    table = views_table([View("a", 0, b"", [label], np.zeros((2, 2, 2), np.uint8))])
    old = pa.array([[{"polygon": label.polygon.ravel().tolist(), "text": label.text}]])
    tables = table, table.drop_columns("labels").append_column("labels", old)
    labels = [view_from(one.to_batches()[0]).labels[0] for one in tables]
    assert [(one.text, one.script) for one in labels] == [("東京", "Japanese"), ("東京", None)]
