"""Progressive scale expansion (Wang et al., PSENet, 2019)."""

import cv2
import numba
import numpy as np

from sightread.core.arrays import Array


def expand(kernels: Array, min_seed: float = 0) -> Array:
    """K × H × W masks, smallest first, to H × W instance numbers, with 0 for background.

    Each connected part of the smallest kernel is an instance. It grows breadth first through each
    larger kernel in turn, and a contested pixel goes to the instance that reaches it first.
    A seed under `min_seed` of the largest in the same patch of text is a crumb, and does not grow.
    """
    instances = _parts(kernels[0])
    if min_seed:
        _drop_crumbs(instances, _parts(kernels[-1]), min_seed)
    _grow(instances, np.ascontiguousarray(kernels[1:], dtype=np.bool_))
    return instances


def _parts(mask: Array) -> Array:
    cells = np.ascontiguousarray(mask, np.bool_).view(np.uint8)
    return cv2.connectedComponents(cells, connectivity=4)[1]


def _drop_crumbs(seeds: Array, patches: Array, least: float) -> None:
    numbers, within = seeds[inside := seeds > 0], patches[inside]
    areas, largest = np.bincount(numbers)[numbers], np.zeros(patches.max() + 1, int)
    np.maximum.at(largest, within, areas)
    seeds[inside] = numbers * (areas >= least * largest[within])


@numba.njit(cache=True, nogil=True)
def _grow(instances: Array, kernels: Array) -> None:
    height, width = instances.shape
    flat = instances.reshape(-1)
    queue = np.empty(flat.size, np.int32)
    end = 0
    for pixel in range(flat.size):
        if flat[pixel]:
            queue[end] = pixel
            end += 1
    for kernel in kernels:
        # Pixels that still border free ground move to the front, to start the next round.
        position = waiting = 0
        while position < end:
            pixel = queue[position]
            position += 1
            y, x = divmod(np.int64(pixel), width)
            borders_free_ground = False
            for v, u in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                if 0 <= v < height and 0 <= u < width and not instances[v, u]:
                    if kernel[v, u]:
                        instances[v, u] = flat[pixel]
                        queue[end] = v * width + u
                        end += 1
                    else:
                        borders_free_ground = True
            if borders_free_ground:
                queue[waiting] = pixel
                waiting += 1
        end = waiting
