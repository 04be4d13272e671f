"""The one training loop. Every worker runs it."""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from typing import Any

import torch
from torch import Tensor

from sightread.config.training import Schedule
from sightread.errors import SightreadError
from sightread.training.run import Run
from sightread.training.tasks.base import Task

# From the first step to do, each step's losses. They are computed as they are drawn.
Steps = Callable[[int], Iterator[Iterable[Tensor]]]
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


def numbered_steps(task: Task[Any], first: int) -> Iterator[Iterable[Tensor]]:
    """Step s is samples s × batch and on, shared among the workers and prepared a step ahead."""
    schedule, training = task.schedule, task.config.training

    def losses(groups: list[list[Future[Any]]]) -> Iterator[Tensor]:
        for group in groups:
            samples = [sample.result() for sample in group]
            yield (
                task.loss(samples) / schedule.batch if samples else 0 * task.loss([task.sample(0)])
            )

    with ThreadPoolExecutor(training.loaders) as threads:

        def prepare(step: int) -> list[list[Future[Any]]]:
            numbers = range(step * schedule.batch, (step + 1) * schedule.batch)
            groups = task.process_group.share(numbers, schedule.micro_batch)
            return [[threads.submit(task.sample, number) for number in group] for group in groups]

        ahead = prepare(first)
        for step in count(first):
            groups, ahead = ahead, prepare(step + 1)
            torch.manual_seed(
                hash((training.seed, step, task.process_group.rank))
            )  # dropout, after a resume too
            yield losses(groups)


def fit(task: Task[Any], run: Run, source: Steps | None = None) -> None:
    """Train from wherever `run` stopped to its last step."""
    engine = task.engine()
    if not run.resume(engine):
        run.note_baseline(task.metric, task.validate())
    source = source or (lambda first: numbered_steps(task, first))
    every = math.ceil(run.steps / task.schedule.validations)
    for step, losses in zip(range(run.step, run.steps), source(run.step), strict=False):
        share = rate(step, run.steps, task.schedule)
        loss = float(task.process_group.total(engine.update(losses, share)))
        if not math.isfinite(loss):
            raise SightreadError(
                f"The loss is not finite at step {step + 1}. Lower the learning rate."
            )
        run.note_step(step + 1, loss, share * task.schedule.learning_rate)
        if run.step % every == 0 or run.step == run.steps:
            if run.note_score(task.validate()):
                with engine.whole_weights():
                    run.keep(task.export)
            run.checkpoint(engine)
