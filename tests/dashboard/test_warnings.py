"""What stands beside a figure so that it is not misread."""

import numpy as np
import polars as pl
import pytest

import polars_eval as pe
from tests.dashboard import pages
from tests.dashboard.pages import CLASS, GUESS, NEW, OLD, ROWS, SHARES, VALUE, Y, top


def test_the_aside_names_the_model_that_another_threshold_would_make_cheapest():
    shared = {"truth": "y", "pred": ["old", "new"], "cost": {"fp": 1, "fn": 10}}
    page = pe.dashboard(ROWS, **shared, threshold={"old": 0.4, "new": 0.95})
    assert pages.verdict(page).startswith("No model saves anything at your threshold:")
    old, new = (
        min((~Y & (s > c)).sum() + 10 * (Y & (s <= c)).sum() for c in s) for s in (OLD, NEW)
    )
    said = pages.prose(page, "Threshold")
    assert "if “new” flagged" in said
    assert f"would be {new} " in said
    assert "grey curves are the other models" in said
    assert pages.table(page, "The best thresholds")["Total cost there"] == [f"{old}", f"{new}"]


@pytest.mark.parametrize("metrics", [None, "crps"])
@pytest.mark.parametrize(
    ("reach", "fault"), [(2, "misses too often"), (6.4, ""), (12, "is too wide")]
)
def test_a_range_that_does_not_hold_its_share_is_a_warning(reach, fault, metrics):
    pred = {"q": pl.concat_list(pl.col("guess") + each for each in (-reach, 0, reach))}
    page = top(ROWS, truth="value", pred=pred, quantiles=[0.1, 0.5, 0.9], metrics=metrics)
    held = np.mean(abs(GUESS - VALUE) <= reach)
    said = f"The 80% range of “q” {fault}: it holds {held:.1%} of the actual values."
    assert pages.warnings(page) == (said if fault else "")


def test_a_lead_over_fewer_units_gives_the_values_behind_it():
    # "b" flags nothing in the last ten units, where "a" is always wrong.
    row = pl.int_range(200)
    rows = pl.select(u=row // 4, y=row % 4 == 0).with_columns(
        a=pl.when(pl.col("u") < 40).then("y").otherwise(~pl.col("y")),
        b=(pl.col("u") < 40) & (row % 4 < 2),
    )
    page = pe.dashboard(rows, truth="y", pred=["a", "b"], per="u", metrics="precision")
    assert pages.table(page, "Comparison")["Flags that are right"] == ["80.0%", "50.0%"]
    said = "only each u where both models have a value: 100.0% against 50.0%."
    assert said in pages.warnings(page)
    assert said in pages.prose(page, "All metrics")


@pytest.mark.parametrize(
    ("unit", "shared"),
    [
        ("query", {"truth": "y", "metrics": "ndcg"}),
        ("question", {"metrics": pe.Metric("pass_at_k", k=2)}),
    ],
)
def test_a_metric_of_one_query_that_pools_many_is_the_first_warning(unit, shared):
    rows = ROWS.with_columns(pl.col("half").alias(unit), a=NEW > 0.3, b=OLD > 0.8)
    pred = ["old", "new"] if unit == "query" else ["a", "b"]
    page = top(rows, **shared, pred=pred, by=unit)
    assert pages.blocks(page, "Summary", "notices")[0].items[0] == (
        f"The figures take all rows as one {unit}; if there are more, pass per='{unit}'."
    )
    assert not pages.verdict(page).startswith("Use")


def test_scores_that_are_off_say_which_way():
    for score, side in ((NEW / 5, "low"), (NEW**0.3, "high")):
        said = pages.warnings(top(ROWS.with_columns(p=score), truth="y", pred="p"))
        assert f"{100 * abs(score.mean() - Y.mean()):.1f} points too {side} on average" in said
    timid = SHARES.max(axis=1).mean() - np.mean(SHARES.argmax(axis=1) == CLASS)
    said = pages.warnings(top(ROWS, truth="animal", pred="shares"))
    assert f"{-100 * timid:.1f} points too low on average" in said


@pytest.mark.parametrize(
    ("truth", "positive", "label"),
    [("fraud", False, "Non-fraud cases found"), ("y", False, "y = False cases found")],
)
def test_the_cases_are_named_after_the_positive_class(truth, positive, label):
    rows = pl.DataFrame({truth: Y, "p": 1 - NEW})
    assert label in pages.tiles(top(rows, truth=truth, pred="p", positive=positive))


def test_rounding_error_is_not_shown_as_the_bias_of_a_guess():
    page = pe.dashboard(ROWS, truth="value", pred="guess", metrics=["bias", "mae"], by="half")
    assert "With no model" not in pages.tiles(page)
    assert pages.figures(page, "With no model")["Bias"] == "0.000"
    assert "No half is clearly weak" in pages.prose(page, "Segments")
