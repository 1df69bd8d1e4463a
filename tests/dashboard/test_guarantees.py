"""A page claims nothing that the number of its tests, or the way its rows came about, explains.

In a test of a correction one place is dire, and must be named. Another is doubtful: it would be
named only without the correction.
"""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import polars_eval as pe
from tests.dashboard import pages
from tests.dashboard.pages import COST, ROWS, WEIGHT, top

SIZE = 60
ERRORS = np.linspace(0.2, 1.8, SIZE)
MONTHS = [f"2024-{month:02}" for month in range(1, 13)]
SHARED = {"truth": "y", "pred": "p"}


def errors(places, rises):
    """Each place has the ERRORS, raised by so many standard errors of their mean."""
    off = (ERRORS + stats.sem(ERRORS) * np.array(rises)[:, None]).ravel()
    y = np.random.default_rng(0).normal(100, 50, len(off))
    rows = pl.DataFrame({"place": np.repeat(places, SIZE), "y": y})
    return rows.with_columns(p=y + off * np.resize([1, -1], len(off)), part=np.arange(len(y)) % 3)


def test_with_folds_alone_a_segment_must_be_weaker_to_be_named():
    places, rises = ["dire", "doubtful", *(f"sound {n}" for n in range(10))], [8, 4.6, *[0] * 10]
    z = (4.6 - 8 / 11) / np.sqrt(1 + 1 / 11)
    assert stats.norm.sf(z) * 12 / 2 < 0.01 < stats.norm.sf(z / np.sqrt(2)) * 12 / 2
    rows = errors(places, rises)
    assert "place = dire (and 1 more):" in pages.warnings(top(rows, **SHARED, by="place"))
    assert "place = dire:" in pages.warnings(top(rows, **SHARED, by="place", folds="part"))


@pytest.mark.parametrize("places", [MONTHS, [*"abcdefghijkl"]], ids=["periods", "segments"])
def test_a_high_error_in_one_of_many_places_is_adjusted_for_their_number(places):
    p_value = stats.norm.sf((3.55 - 8 / 11) / np.sqrt(1 + 1 / 11))
    assert p_value < 0.01 < p_value * len(places) / 2
    rows = errors(places, [0] * 4 + [8, 3.55] + [0] * 6)
    assert f" {places[4]}: average error" in pages.warnings(top(rows, **SHARED, by="place"))


def test_a_change_over_time_in_one_of_many_segments_is_adjusted_for_their_number():
    places = ["doubtful", *(f"sound {n}" for n in range(15))]
    p_value = stats.norm.sf(3.9 / np.sqrt(2))
    assert p_value < 0.01 < p_value * len(places)

    def said(rise):
        early, late = errors(places, [0] * 16), errors(places, [rise, *[-0.3] * 15])
        rows = pl.concat([early, late]).with_columns(month=np.repeat(MONTHS[:2], early.height))
        return pages.warnings(top(rows, **SHARED, by=["month", "place"]))

    assert "got worse" not in said(3.9)
    assert "got worse in 2024-02 where place = doubtful" in said(8)


def test_a_rivals_win_in_one_of_many_segments_is_adjusted_for_their_number():
    places = ["dire", "doubtful", *(f"sound {n}" for n in range(10))]
    assert 2 * stats.norm.sf(2.4) < 0.05 < 2 * stats.norm.sf(2.4) * 11
    rows = errors(places, [8, 2.4, *[-1.3] * 10]).with_columns(q=pl.col("y") + 1)
    said = pages.warnings(top(rows, truth="y", pred=["p", "q"], by="place"))
    assert "“q” clearly beats “p” where place = dire" in said


def test_folds_widen_the_intervals_and_repeats_are_not_more_rows():
    def width(page):
        lower, upper = pages.numbers(pages.tiles(page)["ROC AUC"][1])
        return upper - lower

    rows = ROWS.with_columns(fold=pl.int_range(pl.len()) % 3)
    thrice = pl.concat(rows.with_columns(repeat=n) for n in range(3))
    shared = {"truth": "y", "pred": "old"}
    once = pe.dashboard(rows, **shared, by="half", folds="fold")
    repeated = pe.dashboard(thrice, **shared, by="half", folds="fold", repeats="repeat")
    forgotten = top(rows, **shared)
    assert width(once) == pytest.approx(2**0.5 * width(forgotten), abs=0.003)
    assert pages.tiles(repeated) == pages.tiles(once)
    for heading in ("All metrics", "Every segment"):
        assert pages.table(repeated, heading) == pages.table(once, heading)
    missed = pages.table(repeated, "Threshold")["Missed (averaged over repeats)"]
    assert missed == pages.table(once, "Threshold")["Missed"]

    assert "“fold”" not in pages.warnings(once)
    said = pages.warnings(top(thrice, truth="value", pred="guess"))
    assert "pass folds='fold'" in said
    assert "pass repeats='repeat'" in said


@pytest.mark.parametrize(
    "shared", [{"truth": "y", "pred": "new", "cost": COST}, {"truth": "value", "pred": "guess"}]
)
def test_counts_give_the_page_of_the_expanded_rows(shared):
    counted = pe.dashboard(ROWS, **shared, by="half", counts="w")
    assert pages.tiles(counted) == pages.tiles(top(ROWS[np.arange(600).repeat(WEIGHT)], **shared))
    assert f"{WEIGHT.sum():,} rows, counted by w" in counted.subtitle
    assert sum(map(int, pages.table(counted, "Every segment")["Rows"])) == WEIGHT.sum()
    if "cost" not in shared:
        drawn = pages.chart_rows(counted, "Errors")
        assert sum(row.get("n", 0) for row in drawn) == 2 * WEIGHT.sum()


def test_segments_that_differ_between_repeats_are_shown_untested():
    rows = errors(["dire", "sound"], [8, 0])
    twice = pl.concat(
        rows.with_columns(repeat=n, fold=pl.col("place").shift(n * 9, fill_value="sound"))
        for n in range(2)
    )
    page = pe.dashboard(twice, **SHARED, by="fold", folds="fold", repeats="repeat")
    assert pages.table(page, "Every segment")["fold"] == ["dire", "sound"]


def test_counts_and_repeats_go_together():
    twice = pl.concat(ROWS.with_columns(repeat=n) for n in range(2))
    shared = {"truth": "y", "pred": "new", "counts": "w", "cost": COST}
    values = [
        [value for value, _ in pages.tiles(page).values()]
        for page in (top(twice, **shared, repeats="repeat"), top(ROWS, **shared))
    ]
    assert values[0] == values[1]


@pytest.mark.parametrize(("column", "argument"), [("user", "cluster"), ("day", "time")])
def test_dependence_is_noted_until_it_is_declared_and_then_widens_the_lead(column, argument):
    random, level = np.random.default_rng(3), np.arange(1600) // 20
    shock = np.sin(level / 6) if argument == "time" else random.normal(size=80)[level]
    y = random.normal(100, 50, 1600)
    gap = 0.08 + shock - shock.mean() + random.normal(0, 0.3, 1600)
    rows = pl.DataFrame({column: level, "y": y, "p": y + 5, "q": y + 5 + gap})
    shared = {"truth": "y", "pred": ["p", "q"]}
    unaware = pe.dashboard(rows, **shared)
    assert f"pass {argument}='{column}'" in pages.blocks(unaware, "Summary", "notices")[0].items[0]
    assert pages.verdict(unaware).endswith("its lead is not yet certain.")
    assert pages.verdict(pe.dashboard(rows.lazy(), **shared)).startswith("Use")

    declared = pe.dashboard(rows, **shared, **{argument: column})
    assert "pass " not in pages.warnings(declared)
    assert "chance may explain" in pages.verdict(declared)
    assert ("Over time" in pages.headings(declared)) == (argument == "time")
