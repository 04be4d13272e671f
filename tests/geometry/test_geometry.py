import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from sightread.geometry.fitting import fit_ribbon
from sightread.geometry.lines import reading_order
from sightread.geometry.polygons import tidy
from sightread.geometry.ribbons import from_edges, half_turn, straighten
from tests.support.pictures import box


def arc(start, end, radius=100, height=30, points=24):
    """Angles in radians, clockwise from the top of a circle around (200, 200)."""
    angles = np.linspace(start, end, points)
    rays = np.stack([np.sin(angles), -np.cos(angles)], axis=1)
    return from_edges(200 + rays * (radius + height / 2), 200 + rays * (radius - height / 2))


def iou(first, second):
    first, second = shapely.Polygon(first), shapely.Polygon(second)
    return (first & second).area / (first | second).area


@given(st.floats(-3, 3), st.floats(0.6, 5), st.floats(15, 45), st.integers(0, 47))
def test_a_fitted_ribbon_hugs_any_arc(start, sweep, height, first_point):
    outline = arc(start, start + sweep, height=height)
    assert iou(fit_ribbon(np.roll(outline, first_point, axis=0)), outline) > 0.78


@given(st.floats(-1.4, 1.4), st.floats(50, 400))
def test_straight_text_gets_four_corners_from_its_top_left(angle, length):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    corners = box(0, 0, length, 24) @ turn
    np.testing.assert_allclose(fit_ribbon(corners[::-1]), corners, atol=3)


def test_a_wave_is_followed():
    x = np.linspace(0, 300, 40)
    middle = np.stack([x, 20 * np.sin(x / 300 * 2 * np.pi)], axis=1)
    outline = from_edges(middle - np.array([0, 15]), middle + np.array([0, 15]))
    assert iou(fit_ribbon(outline), outline) > 0.8


def test_straightening_unrolls_an_arc():
    y, x = np.mgrid[:400, :400] + 0.5
    photo = np.dstack(
        [np.hypot(x - 200, y - 200), np.arctan2(x - 200, 200 - y) * 40 + 128, x * 0]
    ).astype(np.uint8)
    strip = straighten(photo, arc(-1.5, 1.5), 120, 30).astype(float)
    np.testing.assert_allclose(
        strip[..., 0], np.tile(np.linspace(114, 85, 30)[:, None], 120), atol=1.5
    )
    np.testing.assert_allclose(strip[..., 1], np.tile(np.linspace(68, 187, 120), (30, 1)), atol=1.5)


@given(st.lists(st.tuples(st.floats(-50, 150), st.floats(-50, 150)), min_size=4, max_size=12))
def test_polygons_in_records_are_simple_and_inside_the_photo(points):
    polygon = shapely.Polygon(tidy(np.array(points), 100, 80))
    assert polygon.is_valid
    assert shapely.box(0, 0, 100, 80).covers(polygon)


def test_words_are_ordered_by_line_and_then_along_it():
    words = [box(70, 40, 130, 60), box(60, 12, 100, 32), box(0, 41, 60, 61), box(0, 10, 50, 30)]
    assert reading_order(words) == [[3, 1], [2, 0]]
    assert reading_order([200 - word for word in words]) == [[3, 1], [2, 0]]


def test_words_on_an_arch_are_one_line():
    words = [arc(0.9, 1.8), arc(-1.8, -0.9), box(170, 190, 230, 210), arc(-0.75, 0.75)]
    assert reading_order(words) == [[1, 3, 0], [2]]


def test_text_all_around_a_seal_loses_no_word():
    ring = [arc(start, start + 1.45) for start in np.arange(4) * np.pi / 2]
    assert sorted(
        index for line in reading_order([*ring, half_turn(ring[0])]) for index in line
    ) == [0, 1, 2, 3, 4]


def set_out(*lines):
    """(left, top, words) for each line, to each word's box and each line's indices."""
    boxes, indices = [], []
    for left, top, count in lines:
        indices.append(list(range(len(boxes), len(boxes) + count)))
        boxes += [box(x, top, x + 50, top + 20) for x in range(left, left + 60 * count, 60)]
    return boxes, indices


def turned(boxes, angle):
    return [
        one @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]] for one in boxes
    ]


@given(st.floats(-3.2, 3.2), st.integers(0, 29))
def test_columns_are_read_one_after_another_however_the_page_is_turned(angle, offset):
    columns = [
        (left, 50 + 30 * row + offset * (left == 300), 4 if row < 4 else 2)
        for left in (0, 300, 600)
        for row in range(5)
    ]
    boxes, lines = set_out((100, 0, 10), *columns, (0, 260, 14))
    assert reading_order(turned(boxes, angle)) == lines


@given(st.floats(-3.2, 3.2))
def test_a_receipts_item_and_its_price_are_one_line(angle):
    rows = [line for row in range(1, 5) for line in ((0, 30 * row, 1 + row), (420, 30 * row, 1))]
    boxes, (title, *cells) = set_out((150, -20, 3), *rows)
    items = [item + price for item, price in zip(cells[::2], cells[1::2], strict=True)]
    assert reading_order(turned(boxes, angle)) == [title, *items]


def test_two_signs_at_one_height_are_two_lines():
    boxes, lines = set_out((0, 0, 2), (400, 2, 1))
    assert reading_order(boxes) == lines


def test_a_long_sideways_word_does_not_tilt_the_page():
    boxes, lines = set_out((0, 0, 2), (400, 0, 2), (0, 40, 2))
    sideways = np.roll(box(600, 0, 620, 200), 1, axis=0)
    assert reading_order([*boxes, sideways]) == [*lines, [len(boxes)]]


def test_a_seal_is_read_from_its_upper_arc_through_its_middle_to_its_lower_arc():
    upper = [arc(-2.1, -0.8), arc(-0.65, 0.65), arc(0.8, 2.1)]
    lower = [half_turn(arc(3.2, 3.9)), half_turn(arc(2.4, 3.05))]
    assert reading_order([*lower, box(170, 140, 230, 160), *upper]) == [[3, 4, 5], [2], [0, 1]]


def test_stacked_words_are_read_downwards_and_far_ones_are_not_joined():
    stacks = [box(0, 230, 30, 430), box(250, 0, 280, 200), box(0, 0, 30, 200)]
    assert reading_order(stacks) == [[2], [1], [0]]
