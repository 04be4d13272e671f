"""A run resumes to the loss that it would have had, also from an earlier release's checkpoint."""

from pathlib import Path

import pytest
import torch
from torch import nn

from sightread.config.loading import load_config
from sightread.config.training import Schedule
from sightread.errors import SightreadError
from sightread.pipelines.train import latest_checkpoint
from sightread.storage.files import Folder
from sightread.training.engines import DataParallel
from tests.support.in_process import ALONE, LocalCheckpoints, losses, trained

# Release 0.1.0 wrote the state of `small_network` after two steps, and its weights after a third.
RELEASED = Path(__file__).with_name("muon-1.pt")


def small_network():
    layers = nn.Linear(32, 32), nn.Linear(32, 36), nn.Linear(36, 32), nn.Linear(32, 32)
    return nn.Sequential(*layers)


def test_a_released_muon_checkpoint_takes_the_step_that_it_would_have():
    stored, network = torch.load(RELEASED, weights_only=True), small_network()
    engine = DataParallel([(network, 0.01)], Schedule(optimiser="muon"), ALONE)
    engine.restore([stored["state"].numpy().tobytes()])
    before = nn.utils.parameters_to_vector(network.parameters()).detach()
    engine.update([lambda: network(stored["inputs"]).square().sum()], 1)
    after = nn.utils.parameters_to_vector(network.parameters()).detach()
    assert (after - stored["after"]).norm() < 0.1 * (before - stored["after"]).norm()


class Stopping(LocalCheckpoints):
    def report(self, status, checkpoint):
        super().report(status, checkpoint)
        if checkpoint:
            raise KeyboardInterrupt


def test_pretraining_resumes_exactly_between_validations(dataset, smallest, tmp_path):
    schedule = {"batch": 2, "optimiser": "muon", "synthetic_share": 0.5, "echoes": 1}
    schedule |= {"validations": 1, "checkpoint_every": 18}
    settings = {"crop": 64, "general_photos": 0, "detector": schedule}
    config = load_config(smallest, {"training": settings})
    trained("detector", dataset, tmp_path / "whole", config, 20)
    with pytest.raises(KeyboardInterrupt):
        trained("detector", dataset, tmp_path / "cut", config, 20, Stopping)
    assert len(losses(tmp_path / "cut")) == 18
    trained("detector", dataset, tmp_path / "cut", config, 20)
    assert losses(tmp_path / "cut") == losses(tmp_path / "whole")


def test_a_damaged_list_of_checkpoints_says_how_to_resume(tmp_path):
    (Folder.at(tmp_path) / "_ray/checkpoint_manager_snapshot.json").write_bytes(b"")
    with pytest.raises(SightreadError, match="rename the checkpoint"):
        latest_checkpoint(Folder.at(tmp_path))
