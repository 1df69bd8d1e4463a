"""What the page finds in segments and periods."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import polars_eval as pe
from tests.dashboard import pages
from tests.dashboard.pages import NEW, OLD, ROWS, WEIGHT, Y, errors, top


def test_a_weak_combination_is_found_though_neither_of_its_columns_is_weak():
    country, channel = np.arange(1800) % 3, np.arange(1800) // 3 % 3
    rows = errors({"country": country, "channel": channel}, 1 + ((country + channel) % 3 == 1))
    page = top(rows, truth="y", pred="p", by=["country", "channel"])
    assert "is weak where country = " in pages.warnings(page)
    assert " & channel = " in pages.warnings(page)
    assert "(and 2 more)" in pages.warnings(page)


def test_a_segment_where_the_leader_fails_is_named_with_the_rivals_own_value():
    is_north = np.arange(600) < 120
    new = np.where(is_north, 1 - NEW, NEW) > 0.5
    rows = ROWS.with_columns(region=np.where(is_north, "north", "south"), old=OLD > 0.3, new=new)
    own, rest = (metrics.recall_score(Y[at], new[at]) for at in (is_north, ~is_north))

    def f1(flags):
        return metrics.f1_score(Y[is_north], flags.filter(is_north))

    assert pages.warnings(top(rows, truth="y", pred=["old", "new"], by="region")) == (
        f"“new” is weak where region = north: {own:.1%} of positive cases found, against "
        f"{rest:.1%} elsewhere. “old” clearly beats “new” where region = north: F1 is "
        f"{f1(rows['old']):.3f}, against {f1(rows['new']):.3f}."
    )


def test_a_segment_that_is_ranked_well_but_never_flagged_is_named():
    is_low = np.arange(600) < 100
    score = np.where(is_low, NEW / 100, NEW)
    rows = ROWS.with_columns(new=score, low=is_low)
    page = top(rows, truth="y", pred="new", by="low", weight="w", cost={"fp": 1, "fn": 1})
    cut = float(pages.tiles(page)["Flag scores above"][0])
    rest = np.average(score > cut, weights=(Y & ~is_low) * WEIGHT)
    said = f"where low = True: 0.0% of positive cases found, against {rest:.1%} elsewhere"
    assert said in pages.warnings(page)


def test_a_clear_gap_that_is_too_small_to_matter_is_no_warning():
    shop = np.arange(8000) % 2
    rows = errors({"shop": shop}, 1 + 0.07 * shop)
    assert (
        pe.weak_segments(rows, truth="y", pred="p", metric="mae", over="shop")["p_adjusted"][0]
        < 1e-6
    )
    assert pages.warnings(top(rows, truth="y", pred="p", by="shop")) == ""


def test_of_hundreds_of_segments_the_weakest_are_shown_and_the_small_counted():
    # Segment k has 40 rows that are all off by k, and the last 300 have just one.
    key = np.r_[np.arange(150).repeat(40), np.arange(150, 450)]
    rows = pl.DataFrame({"n": key, "y": np.arange(len(key)) + 0.5}).with_columns(
        pl.col("n").replace(149, None), p=pl.col("y") + pl.col("n")
    )
    page = pe.dashboard(rows, truth="y", pred="p", by="n")
    assert pages.table(page, "Every segment")["n"][:3] == ["(missing)", "148", "147"]
    assert "These are 12 of 450 segments." in pages.prose(page, "Segments")
    assert "Too small to judge: 300 segments." in pages.prose(page, "Segments")


def test_hundreds_of_days_are_pooled_and_an_error_that_triples_is_named():
    days = pl.date_range(dt.date(2024, 1, 1), dt.date(2025, 8, 24), eager=True)
    at = np.arange(len(days)).repeat(2)
    rows = errors({"day": days.gather(at).cast(pl.String)}, 1 + at / 300)
    page = pe.dashboard(rows.reverse(), truth="y", pred="p", by="day")
    off, sixth = (rows["y"] - rows["p"]).abs(), 14 * 7 * 2
    said = f"average error is {off[-sixth:].mean():.3f}, against {off[:sixth].mean():.3f} at first"
    assert said in pages.warnings(page)
    shown = pages.table(page, "Every period")
    assert shown["day"][:2] == ["week of 2024-01-01", "week of 2024-01-08"]
    assert sum(map(int, shown["Rows"])) == rows.height


def test_a_change_in_one_segment_alone_is_named_and_a_steady_error_is_not():
    year, shop = np.arange(1200) // 100, np.arange(1200) % 2
    keys, shared = {"year": 2001 + year, "shop": shop}, {"truth": "y", "pred": "p"}
    opposed = errors(keys, 1 + np.where(shop, year, 11 - year) / 5)
    said = pages.warnings(top(opposed, **shared, by=["year", "shop"]))
    assert "“p” has got worse in year 2011 to 2012 where shop = 1" in said
    assert pages.warnings(top(errors(keys, np.ones(1200)), **shared, by=["year", "shop"])) == ""


@pytest.mark.parametrize(
    ("name", "label", "is_time"),
    [("week", "S{}", True), ("at", "FY2024 P{}", True), ("store", "S{}", False)],
)
def test_numbered_names_are_periods_only_if_something_says_so(name, label, is_time):
    step = np.arange(480) // 40 + 1
    rows = errors({name: [label.format(n) for n in step]}, step)
    said = pages.warnings(top(rows, truth="y", pred="p", by=name))
    assert (f"got worse in {label.format(11)} to {label.format(12)}" in said) == is_time
