"""The best of a few runs, after one to warm up."""

import time

import torch

RUNS = 2


@torch.inference_mode()
def best_seconds(work, *arguments) -> float:
    seconds = []
    for _ in range(1 + RUNS):
        began = time.perf_counter()
        work(*arguments)
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - began)
    return min(seconds[1:])
