"""The one training loop. Every worker runs it."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

from sightread.config.training import Schedule
from sightread.errors import SightreadError
from sightread.training.engines import Losses
from sightread.training.loading import load_steps
from sightread.training.run import Run
from sightread.training.tasks.base import Task

STAIRS = 11  # SAViL-Det divides its rate by ten after every ten of its 110 epochs


def rate(step: int, steps: int, schedule: Schedule) -> float:
    """The share of the full learning rate at a step, counted from 0."""
    warm_up = math.ceil(schedule.warm_up * steps)
    if step < warm_up:
        return (step + 1) / warm_up
    if schedule.decay == "linear":
        return min((1 - step / steps) / 0.7, 1)
    if schedule.decay == "steps":
        return 0.1 ** (step * STAIRS // steps)
    return (1 + math.cos(math.pi * (step - warm_up) / (steps - warm_up))) / 2


def numbered_steps(task: Task[Any], first: int) -> Iterator[Losses]:
    """This worker's losses for each step, from step `first` on."""
    schedule, training, workers = task.schedule, task.config.training, task.process_group

    def loss(samples: list[Any]) -> Tensor:
        """A worker with no samples still runs a pass, to stay in step with the others."""
        return task.loss(samples) / schedule.batch if samples else 0 * task.loss([task.sample(0)])

    loaded = load_steps(task.source, schedule, workers, training.loaders, first)
    for step, groups in enumerate(loaded, first):
        torch.manual_seed(hash((training.seed, step, workers.rank)))  # for dropout
        yield [partial(loss, samples) for samples in groups]


def _note_general(task: Task[Any], run: Run) -> None:
    if task.general.photos and (score := task.general_score()) is not None:
        run.status.general[run.step] = score


def fit(task: Task[Any], run: Run) -> None:
    """Train from wherever `run` stopped to its last step."""
    engine, schedule = task.engine(), task.schedule
    if not run.resume(engine):
        run.status.metric, run.status.keep = task.metric, schedule.keep
        if not task.holds_out:
            run.status.scored_on, run.status.keep = "training", "last"
        _note_general(task, run)
        run.note_baseline(task.validate())
    every = math.ceil(run.steps / schedule.validations)
    steps = numbered_steps(task, run.step)
    for step, losses in zip(range(run.step, run.steps), steps, strict=False):
        share = rate(step, run.steps, schedule)
        loss = float(task.process_group.total(engine.update(losses, share)))
        if not math.isfinite(loss):
            raise SightreadError(
                f"The loss is not finite at step {step + 1}. Lower the learning rate."
            )
        run.note_step(step + 1, loss, share * schedule.learning_rate)
        validates = run.step % every == 0 or run.step == run.steps
        if validates and run.note_score(task.validate()):
            _note_general(task, run)
            run.status.fitted = task.fitted()
            with engine.whole_weights():
                run.keep(task.export)
        if validates or run.step % (schedule.checkpoint_every or every) == 0:
            run.checkpoint(engine)
        else:
            run.report_if_due()
