"""Set the thread counts of an actor, which Ray derives from its claim and not from its work."""

import cv2


def use_threads(count: int, with_torch: bool = True) -> None:
    cv2.setNumThreads(count)
    if with_torch:
        import torch  # a driver imports the actors too, and may have no use for torch

        torch.set_num_threads(count)
