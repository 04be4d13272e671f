"""Processes that draw training data."""

from typing import Any

import cv2
import torch
from torch.utils.data import DataLoader, IterableDataset


def _single_threaded(worker: int) -> None:
    cv2.setNumThreads(0)


def loader(stream: IterableDataset[Any], batch: int | None, processes: int) -> DataLoader[Any]:
    return DataLoader(
        stream,
        batch,
        num_workers=processes,
        pin_memory=torch.cuda.is_available(),
        worker_init_fn=_single_threaded,
        prefetch_factor=2 if batch else 16,
        in_order=False,
    )
