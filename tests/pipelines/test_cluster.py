"""`features` on a real Ray cluster of two nodes, each with a core and three declared GPUs."""

import re
import shutil

import numpy as np
import pytest
import torch

from sightread.config.loading import load_config
from sightread.encoders.ensemble import Ensemble
from sightread.errors import UsageError
from sightread.training.plans import plan_training
from tests.support.commands import sightread

pytestmark = pytest.mark.ray

CPU = torch.device("cpu")


def test_each_encoder_has_its_own_gpu_and_the_disk_is_foretold(store):
    folder, log = store
    places = dict(re.findall(r"(\S+) ran on (GPU \d of node \w+)\.", log))
    assert (
        len({places[name] for name in ("clip", "siglip", "eva-clip", "dinov2", "sam", "convnext")})
        == 6
    )
    foretold = float(re.search(r"needs about ([\d.]+) MB", log)[1]) * 1e6
    assert sum(file.stat().st_size for file in folder.rglob("*.arrow")) == pytest.approx(
        foretold, rel=0.15
    )


def test_stored_features_equal_live_ones(store, tiny, dataset):
    config = load_config(tiny)
    kept, live = (
        plan_training("detector", str(data), config).views for data in (store[0], dataset)
    )
    ensemble = Ensemble(config.detector.encoders, CPU, "float32")
    for view, fresh in [
        (kept.training(8, 1), live.training(8, 1)),
        (kept.held_out(2), live.held_out(2)),
    ]:
        assert (view.image, view.number, view.jpeg) == (fresh.image, fresh.number, fresh.jpeg)
        np.testing.assert_array_equal(view.targets, fresh.targets)
        for name, levels in ensemble.features([fresh.photo])[0].items():
            for level, stored_level in zip(levels, view.features[name], strict=True):
                np.testing.assert_allclose(stored_level, level, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("detector.size", 384, "detector.size was 256 and is now 384"),
        ("detector.encoders.dinov2.size", 56, "dinov2 was made differently: size was 70"),
        ("detector.encoders.dinov2.model", "facebook/dinov2-small", "model was"),
        (
            "detector.encoders.more",
            {"kind": "handcrafted", "size": 32},
            "lacks 2 of 2 shards of more",
        ),
    ],
)
def test_a_store_made_with_another_encoder_or_size_is_refused(store, tiny, key, value, message):
    with pytest.raises(UsageError, match=message):
        plan_training("detector", str(store[0]), load_config(tiny, {key: value}))


def test_only_an_added_encoder_and_a_lost_shard_are_computed(
    cluster, store, tiny, dataset, tmp_path
):
    copy = shutil.copytree(store[0], tmp_path / "store")
    (copy / "encoders/local/000001.arrow").unlink()
    before = {file: file.stat().st_mtime_ns for file in copy.rglob("*.arrow")}
    added = ("--set", "detector.encoders.more={kind: handcrafted, size: 32}")
    sightread(
        "features",
        dataset,
        copy,
        "--config",
        tiny,
        *added,
        "--address",
        cluster.address,
        "--workers",
        1,
        "--device",
        "cpu",
    )
    changed = [
        file
        for file in sorted(copy.rglob("*.arrow"))
        if before.get(file) != file.stat().st_mtime_ns
    ]
    assert [f"{file.parent.name}/{file.stem}" for file in changed] == [
        "local/000001",
        "more/000000",
        "more/000001",
    ]


def test_a_plan_that_cannot_fit_is_refused(cluster, tiny, dataset, tmp_path):
    line = sightread(
        "features",
        dataset,
        tmp_path,
        "--config",
        tiny,
        "--set",
        "placement.sam={workers: 9, gpus: 1}",
        "--address",
        cluster.address,
        status=2,
    ).stderr
    assert "9 × 1 GPU for sam" in line
    assert "at most 6 GPU" in line
