from collections import deque

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sightread.datasets.scenes import Label
from sightread.detection.expansion import expand
from sightread.detection.postprocessing import decode
from sightread.detection.settings import PostprocessSettings
from sightread.evaluation.matching import match
from sightread.training.targets import kernel_depths, targets
from tests.support.pictures import box


def plain_expansion(kernels):
    """The algorithm as PSENet states it: every labelled pixel joins the queue in every round."""
    _, instances = cv2.connectedComponents(kernels[0].astype(np.uint8), connectivity=4)
    labelled = [tuple(pixel) for pixel in np.argwhere(instances)]
    for kernel in kernels[1:]:
        queue = deque(labelled)
        while queue:
            y, x = queue.popleft()
            for near in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                inside = 0 <= near[0] < kernel.shape[0] and 0 <= near[1] < kernel.shape[1]
                if inside and kernel[near] and not instances[near]:
                    instances[near] = instances[y, x]
                    queue.append(near)
                    labelled.append(near)
    return instances


@st.composite
def kernel_stacks(draw):
    count, height, width = draw(
        st.tuples(st.integers(1, 6), st.integers(1, 24), st.integers(1, 24))
    )
    noise = np.random.default_rng(draw(st.integers(0, 2**32))).random((count, height, width))
    nested = draw(st.booleans())
    return (noise[:1] if nested else noise) < np.linspace(0.08, 0.8, count)[:, None, None]


@given(kernel_stacks())
def test_expansion_equals_the_plain_reference(kernels):
    np.testing.assert_array_equal(expand(kernels), plain_expansion(kernels))


@given(kernel_stacks())
def test_instances_keep_their_seeds_and_stay_connected_inside_the_kernels(kernels):
    instances = expand(kernels)
    count, seeds = cv2.connectedComponents(kernels[0].astype(np.uint8), connectivity=4)
    np.testing.assert_array_equal(instances[kernels[0]], seeds[kernels[0]])
    assert not instances[~kernels.any(axis=0)].any()
    for number in range(1, count):
        assert (
            cv2.connectedComponents((instances == number).astype(np.uint8), connectivity=4)[0] == 2
        )


def test_perfect_kernels_part_touching_words_and_give_back_their_outlines():
    labels = [
        Label(box(20, 20, 120, 50), "a"),
        Label(box(120, 20, 200, 50), "b"),
        Label(box(20, 50, 200, 66), "c"),
    ]
    depth, _ = targets(labels, 256, 128, stride=2)
    kernels = (depth > np.array(kernel_depths(6, 0.4))[:, None, None]).astype(np.float32)
    found = decode(kernels, PostprocessSettings(), (256, 128))
    assert (
        len(found)
        == len(match(labels, [Label(one.ribbon, "") for one in found], min_iou=0.85).pairs)
        == 3
    )


def test_kernels_shrink_by_psenets_distance():
    depth, _ = targets([Label(box(20, 20, 220, 80), "a")], 256, 128, stride=1)
    shrink = 200 * 60 * (1 - 0.4**2) / 520
    assert abs((depth[:, 120] > kernel_depths(6, 0.4)[0]).sum() - (60 - 2 * shrink)) <= 2


def test_dont_care_regions_carry_no_loss():
    depth, weight = targets([Label(box(20, 20, 60, 40), None)], 128, 64, stride=2)
    assert not depth.any()
    assert not weight[11:19, 11:29].any()
    assert weight[25:].all()


def test_a_crumb_beside_a_large_seed_joins_it_and_a_lone_one_stays():
    kernels = np.zeros((2, 10, 40), bool)
    kernels[1, :, :30] = kernels[1, :3, 35:] = True
    kernels[0, 3:7, 2:20] = kernels[0, 5, 25] = kernels[0, 1, 37] = True
    assert len(np.unique(expand(kernels))) == 4
    instances = expand(kernels, min_seed=0.05)
    assert len(np.unique(instances[:, :30])) == 1
    assert instances[1, 37] not in (0, instances[5, 25])
