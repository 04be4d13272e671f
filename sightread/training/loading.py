"""Loads each step's samples for one worker, with PyTorch's DataLoader."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import Any

import cv2
from torch.utils.data import DataLoader, Dataset

from sightread.config.training import Schedule
from sightread.training.process_group import ProcessGroup
from sightread.training.sources.base import Source

MicroBatches = list[list[Any]]
LOADERS_FOR_A_GPU = 4


@dataclass(frozen=True)
class _Blocks(Dataset[list[MicroBatches]]):
    source: Source[Any]
    schedule: Schedule
    process_group: ProcessGroup

    def __getitem__(self, block: int) -> list[MicroBatches]:
        size = self.source.block
        return [self._step(step) for step in range(block * size, (block + 1) * size)]

    def _step(self, step: int) -> MicroBatches:
        numbers = range(step * self.schedule.batch, (step + 1) * self.schedule.batch)
        groups = self.process_group.share(numbers, self.schedule.micro_batch)
        return [[self.source[number] for number in group] for group in groups]


def _uncollated(steps: Any) -> Any:
    return steps


def _single_threaded(loader: int) -> None:
    cv2.setNumThreads(0)


def load_steps(
    source: Source[Any],
    schedule: Schedule,
    process_group: ProcessGroup,
    loaders: int | None,
    first: int,
) -> Iterator[MicroBatches]:
    """This worker's micro-batches, from step `first` on. Step s has samples s × batch and on."""
    if loaders is None:  # a CPU worker's cores are busy with the network
        loaders = 0 if process_group.device.type == "cpu" else LOADERS_FOR_A_GPU
    block, skipped = divmod(first, source.block)
    blocks = DataLoader(
        _Blocks(source, schedule, process_group),
        batch_size=None,
        sampler=count(block),
        num_workers=loaders,
        collate_fn=_uncollated,
        worker_init_fn=_single_threaded,
        # A forked process would inherit bucket clients without their threads.
        multiprocessing_context="spawn" if loaders else None,
    )
    return islice(chain.from_iterable(blocks), skipped, None)
