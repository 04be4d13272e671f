"""Progressive scale expansion (Wang et al., PSENet, 2019)."""

import cv2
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
    return _grown(instances, kernels[1:])


def _parts(mask: Array) -> Array:
    cells = np.ascontiguousarray(mask, np.bool_).view(np.uint8)
    return cv2.connectedComponents(cells, connectivity=4)[1]


def _drop_crumbs(seeds: Array, patches: Array, least: float) -> None:
    numbers, within = seeds[inside := seeds > 0], patches[inside]
    areas, largest = np.bincount(numbers)[numbers], np.zeros(patches.max() + 1, int)
    np.maximum.at(largest, within, areas)
    seeds[inside] = numbers * (areas >= least * largest[within])


def _grown(seeds: Array, kernels: Array) -> Array:
    """A breadth-first search that takes a whole level of its queue at once, keeping its order."""
    instances = np.pad(seeds, 1)  # so that every pixel has four neighbours
    flat, width = instances.reshape(-1), instances.shape[1]
    steps, kernel = np.array([-width, width, -1, 1]), np.zeros(instances.shape, bool)
    waiting = np.flatnonzero(flat > 0)
    for mask in kernels:
        kernel[1:-1, 1:-1], level, edge = mask, waiting, [waiting[:0]]
        while len(level):
            around = level[:, None] + steps
            free = flat[around] == 0
            edge.append(level[free.any(1)])  # where the next kernel starts from
            sources, directions = np.nonzero(free & kernel.reshape(-1)[around])
            reached = around[sources, directions]
            first = np.sort(np.unique(reached, return_index=True)[1])
            flat[reached[first]] = flat[level[sources[first]]]
            level = reached[first]
        waiting = np.concatenate(edge)
    return instances[1:-1, 1:-1].copy()
