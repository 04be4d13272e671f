"""The training loop, in one process."""

import logging
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import cv2
import torch
from pydantic import BaseModel, Field
from torch import Tensor, nn

from sightread.errors import SightreadError
from sightread.settings import Settings
from sightread.training.optimiser import Optimiser
from sightread.weights.tensors import write_weights

log = logging.getLogger(__name__)


class Schedule(Settings):
    """A run ends after `steps` or `minutes`, whichever comes first, with the rate at zero."""

    steps: int = Field(1_000_000, gt=0)
    minutes: float = Field(1e6, gt=0)
    batch: int = Field(gt=0)
    learning_rate: float = Field(2e-3, gt=0)
    weight_decay: float = Field(0.05, ge=0)
    warm_up_steps: int = Field(100, gt=0)
    validations: int = Field(6, gt=0)
    loaders: int = Field(0, ge=0)  # processes that prepare data
    reuse: float = Field(1, ge=1)  # how often the reader sees each strip
    compile: bool = False


class Training(Protocol):
    @property
    def trained(self) -> nn.Module: ...
    @property
    def spec(self) -> BaseModel: ...
    def losses(self, schedule: Schedule) -> Iterator[Tensor]: ...
    def validate(self) -> float: ...


def single_threaded(worker: int) -> None:
    cv2.setNumThreads(0)


def fit(training: Training, schedule: Schedule, out: Path) -> float:
    """Train, writing the weights to `out` at each validation. Returns the last validation's score."""
    network = training.trained.train()
    optimiser = Optimiser(network, schedule.weight_decay)
    started = reported = time.monotonic()
    validated, recent = 0, []
    for step, loss in enumerate(training.losses(schedule), 1):
        seconds = time.monotonic() - started
        done = min(max(step / schedule.steps, seconds / 60 / schedule.minutes), 1)
        network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), 2)
        optimiser.step(
            schedule.learning_rate * min(step / schedule.warm_up_steps, 1, (1 - done) / 0.7)
        )
        recent.append(loss.detach())

        validating = int(done * schedule.validations) > validated
        if validating or time.monotonic() - reported > 20:
            mean = torch.stack(recent).mean()
            if not mean.isfinite():
                raise SightreadError(
                    f"The loss is not finite at step {step}. Lower the learning rate."
                )
            log.info("step %d, %.0f s, %.0f%%: loss %.4f", step, seconds, 100 * done, mean)
            reported, recent = time.monotonic(), []
        if validating:
            validated = int(done * schedule.validations)
            write_weights(out, network.eval(), training.spec)
            score = training.validate()
            log.info("step %d: validation %.4f", step, score)
            network.train()
        if done == 1:
            break
    return score
