"""Fine-tuning replays general data, moves a threshold only on evidence, and says what changed."""

import numpy as np
import pytest
import torch
from safetensors.torch import load

from sightread.config.loading import load_config
from sightread.training.plans import plan_training
from sightread.training.status import Status
from sightread.training.thresholds import clearly_better, harmless
from tests.support.in_process import ALONE

SMALL = {"training.crop": 96, "detector.max_zoom": 1}


def task_of(name, dataset, **settings):
    config = load_config(overrides=SMALL | settings)
    return plan_training(name, str(dataset), config).task(ALONE)


@pytest.mark.parametrize("name", ["detector", "student"])
def test_replay_pulls_a_network_back_to_where_it_started(name, dataset):
    task = task_of(name, dataset, **{"training.precision": "float32"})
    replayed = [view for view in map(task.sample, range(12)) if view.image == "synthetic"]
    assert 2 <= len(replayed) <= 10
    bias = [weight for key, weight in task.head.named_parameters() if "outlet" in key][-1]
    pulls = []
    for drift in (0, 1, -2):
        bias.data += drift
        pulls.append(float(torch.autograd.grad(task.loss(replayed[:2]), bias)[0].sum()))
    assert pulls[0] == pytest.approx(0, abs=1e-4)
    assert pulls[1] > 0.01
    assert pulls[2] < -0.01


def test_a_fine_tuned_detector_is_stored_between_its_start_and_its_end(dataset):
    task = task_of("detector", dataset)
    start = task.head.outlet[2].bias.detach().clone()
    task.head.outlet[2].bias.data += 1
    stored = load(task.export().files["detector.safetensors"])["outlet.2.bias"]
    torch.testing.assert_close(stored.float(), start + 0.6, atol=0.01, rtol=0)


def test_a_few_photos_leave_a_trained_threshold_alone(dataset):
    task = task_of("detector", dataset, **{"detector.min_score": 0.999})
    assert task.validate() == 0
    assert task.export().settings["detector.min_score"] == 0.999


def photos_with(*counts, photos):
    return np.tile(counts, (photos, 1, 1))


def test_a_threshold_needs_a_clear_gain_on_many_photos_and_no_general_loss():
    usual, better, worse = (7, 12, 10), (7, 8, 10), (3, 3, 10)
    assert clearly_better(photos_with(usual, better, worse, photos=40)).tolist() == [0, 1, 0]
    assert not clearly_better(photos_with(usual, better, photos=4)).any()
    by_chance = [photos_with(usual, better, photos=21), photos_with(better, usual, photos=19)]
    assert not clearly_better(np.concatenate(by_chance)).any()
    assert harmless(photos_with(usual, better, worse, photos=24)).tolist() == [1, 1, 0]


def test_a_run_says_what_it_gained_forgot_and_fitted():
    status = Status(
        metric="detection F",
        scores={0: 0.2, 5: 0.9, 10: 0.8},
        general={0: 0.8, 5: 0.7},
        fitted={"detector.min_score": (0.8, 0.9)},
    )
    assert status.before_and_after() == (
        "The score, detection F, went from 0.200 to 0.900 on your held-out photos, and from 0.800 "
        "to 0.700 on general synthetic ones. detector.min_score was fitted from 0.8 to 0.9."
    )
    assert status.forgotten == pytest.approx(0.1)
