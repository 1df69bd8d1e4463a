"""What the manual promises of monitoring, at the very edge where an alert or a note begins."""

import math

import numpy as np
import polars as pl
import pytest
from scipy import stats

import polars_eval as pe

SIZE = 1000
STEADY, VARYING = [800] * 8, [770, 830] * 4


def weeks(hits):
    """A week for each count of right predictions."""
    at = np.arange(SIZE * len(hits))
    right = at % SIZE < np.repeat(hits, SIZE)
    return pl.DataFrame({"week": at // SIZE, "y": True, "p": right})


def monitor(df, **more):
    shared = {"truth": "y", "pred": "p", "metrics": "accuracy"}
    return pe.monitor(df, period="week", reference_rows=pl.col("week") < 8, **shared | more)


def most_hits_that_alert(reference, *, n_tests, n_weeks=1, margin=0):
    """In `n_weeks` together, by one-sided tests of arcsin √p at 5% over `n_tests`.

    Without a margin, a t test against the spread of the reference's weeks must agree.
    """
    shares, k = np.array(reference) / SIZE, len(reference)
    spread, z = np.arcsin(np.sqrt(shares)).std(ddof=1), stats.norm.isf(0.05 / n_tests)
    t = z if margin else stats.t.isf(0.05 / n_tests * (1 + 20 / (k - 1)), k - 1)
    reach = max(t * spread, z / math.sqrt(4 * SIZE)) * math.sqrt(1 / n_weeks + 1 / k)
    limit = math.asin(math.sqrt(shares.mean() - margin)) - reach
    return math.floor(math.sin(limit) ** 2 * SIZE * n_weeks)


@pytest.mark.parametrize(
    ("segments", "models", "metrics"),
    [
        ("abc", "a", ["accuracy"]),
        ("a", "abc", ["accuracy"]),
        ("a", "a", ["accuracy", "recall"]),  # the same numbers, since every row is a positive
        ("abc", "abc", ["accuracy", "recall"]),
    ],
    ids=["segments", "models", "metrics", "all"],
)
def test_all_series_share_the_chance_of_a_false_alarm(segments, models, metrics):
    n_series = len(segments) * len(models) * len(metrics)
    edge = most_hits_that_alert(STEADY, n_tests=2 * 52 * n_series)
    df = pl.concat(weeks([*STEADY, edge + 1, edge]).with_columns(g=pl.lit(g)) for g in segments)
    found = monitor(df, by="g", pred=dict.fromkeys(models, "p"), metrics=metrics)
    assert found.filter(period=8)["alert"].to_list() == [False] * n_series
    assert found.filter(period=9)["alert"].to_list() == [True] * n_series


def test_a_week_and_the_mean_of_the_reference_both_vary_as_the_references_weeks_do():
    edge = most_hits_that_alert(VARYING, n_tests=2 * 52)
    assert monitor(weeks([*VARYING, edge + 1, edge]))["alert"].to_list() == [False, True]


def test_a_wide_margin_takes_the_place_of_the_t_test():
    edge = most_hits_that_alert(VARYING, n_tests=2 * 52, margin=0.05)
    found = monitor(weeks([*VARYING, edge + 5, edge - 5]), margin=0.05)  # the scale bends a little
    assert found["alert"].to_list() == [False, True]
    assert (found["upper"] < -0.05).to_list() == [False, True]


@pytest.mark.parametrize(("spare", "alerts"), [(0, True), (1, False)])
def test_four_weeks_together_have_a_quarter_of_the_variance_of_one(spare, alerts):
    hits = most_hits_that_alert(VARYING, n_tests=2 * 52, n_weeks=4) + spare
    found = monitor(weeks(VARYING + [(hits + week) // 4 for week in range(4)]))
    assert found["alert"].to_list() == [False, False, False, alerts]


def test_missing_labels_get_a_note_from_ten_points_above_the_reference():
    is_late = np.arange(10 * SIZE) % SIZE < np.repeat([200] * 8 + [290, 310], SIZE)
    df = weeks([800] * 10).with_columns(y=pl.when(pl.Series(~is_late)).then("y"))
    nine_points, eleven_points = monitor(df)["note"]
    assert nine_points is None
    assert "31%" in (eleven_points or "")


@pytest.mark.parametrize(("before", "after"), [(300, 300), (100, 1000), (1000, 100), (400, 400)])
def test_the_psi_that_chance_gives_counts_the_rows_of_both_samples(before, after):
    values = np.random.default_rng(0).normal(size=before + after)
    df = pl.DataFrame({"week": np.repeat([0, 1], [before, after]), "x": values})
    note = pe.drift(df, "x", period="week", reference_rows=pl.col("week") == 0)["note"].item()
    by_chance = stats.chi2(10 - 1).mean() * (1 / before + 1 / after)
    assert f"{by_chance:.2f}" in (note or "") if by_chance >= 0.05 else note is None
