"""With `time=`, a change at the end is told even if it covers too few times to be confirmed."""

import numpy as np
import polars as pl
import pytest

import polars_eval as pe
from tests.dashboard import pages
from tests.dashboard.pages import errors, top

SHARED = {"truth": "y", "time": "month"}


@pytest.mark.parametrize("count", [12, 36])
def test_a_leader_that_failed_in_the_last_period_is_not_recommended(count):
    month = np.arange(count * 40) // 40 + 1
    rows = errors({"month": month}, np.where(month == count, 16, 4)).with_columns(q=pl.col("y") + 8)
    page = top(rows, **SHARED, pred=["p", "q"])
    assert pages.verdict(page).endswith(f"but lately (month {count}) “q” did better.")
    off, sixth = (rows["y"] - rows["p"]).abs(), count // 6 * 40
    said = f"is {off[-sixth:].mean():.3f}, against {off[:sixth].mean():.3f} at first."
    assert said in pages.warnings(page)


def test_periods_that_swing_as_they_always_did_are_no_decline():
    month = np.arange(480) // 40
    rows = errors({"month": month}, np.array([4, 4, 8, 5, 7, 4, 6, 8, 4, 5, 7, 8])[month])
    assert "got worse" not in pages.warnings(top(rows, **SHARED, pred="p"))


def test_a_stretch_of_pooled_periods_is_named_by_its_ends():
    month = np.arange(720) // 2 + 1
    rows = errors({"month": month}, np.where(month > 300, 9, 1))
    assert "got worse in month 301 to 360:" in pages.warnings(top(rows, **SHARED, pred="p"))


@pytest.mark.parametrize(
    ("failed", "said"),
    [
        ([11, 12], "but lately (month"),
        ([5, 6], "but unlike “old” it is not clearly better than a guess that uses no model."),
    ],
)
def test_a_leader_that_once_failed_does_not_discredit_its_rival(failed, said):
    month = np.arange(600) // 50 + 1
    new = np.where(np.isin(month, failed), 1 - pages.NEW, pages.NEW)
    rows = pages.ROWS.with_columns(month=month, new=new)
    assert said in pages.verdict(top(rows, **SHARED, pred=["old", "new"]))


def test_a_lead_in_error_has_one_sign_and_the_units_are_counted():
    rows = errors({"item_id": np.arange(200) // 5}, np.ones(200)).with_columns(q=pl.col("y") + 3)
    page = pe.dashboard(rows, truth="y", pred=["p", "q"], per="item_id")
    lead = f"{3 - (rows['y'] - rows['p']).abs().mean():.3f}"
    assert pages.tiles(page)["Lead over “q”"][0] == lead
    assert f"Mean difference +{lead}" in pages.blocks(page, "By item", "chart")[0].json
    assert page.subtitle == "Predictions of y (regression) · 40 items · 200 rows"
