import numpy as np
import pytest

from polars_eval.plot._thinning import thin
from tests.plot import frames

PIXEL = 1 / 340


def greatest_distance(x, y, kept):
    """How far any point lies from the segment that replaces it."""
    segment = np.clip(np.searchsorted(kept, np.arange(len(x)), side="right"), 1, len(kept) - 1)
    start, end = kept[segment - 1], kept[segment]
    dx, dy, px, py = x[end] - x[start], y[end] - y[start], x - x[start], y - y[start]
    along = np.clip((px * dx + py * dy) / np.maximum(dx**2 + dy**2, 1e-30), 0, 1)
    return np.hypot(px - along * dx, py - along * dy).max()


@pytest.mark.parametrize("rows", [50, 3000, 200_000])
@pytest.mark.parametrize(("x", "y"), [("flag_rate", "recall"), ("recall", "precision")])
def test_a_line_moves_by_less_than_half_a_pixel(rows, x, y):
    curve = frames.sweep(*frames.sample(rows)).drop_nulls()
    line = curve[x].to_numpy(), curve[y].to_numpy()
    [kept] = thin([line])
    assert (kept[0], kept[-1]) == (0, curve.height - 1)
    assert len(kept) < 1000
    assert greatest_distance(*line, kept) < PIXEL / 2


def test_a_spike_of_one_point_stays():
    x, y = np.linspace(0, 1, 100_001), np.zeros(100_001)
    y[31_416] = 0.5
    assert 31_416 in thin([(x, y)])[0]


def test_many_lines_share_a_budget_and_move_by_about_a_pixel_at_most():
    curves = [frames.sweep(*frames.sample(2000, seed=seed)) for seed in range(20)]
    lines = [(curve["flag_rate"].to_numpy(), curve["recall"].to_numpy()) for curve in curves]
    thinned = thin(lines)
    assert sum(map(len, thinned)) <= 2000
    for line, kept in zip(lines, thinned, strict=True):
        assert greatest_distance(*line, kept) < 1.3 * PIXEL


@pytest.mark.parametrize("length", [0, 1, 2])
def test_the_shortest_lines_stay_whole(length):
    assert list(thin([(np.zeros(length), np.zeros(length))])[0]) == list(range(length))
