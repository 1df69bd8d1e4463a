"""A page warns of nothing that the number of its tests, or shared training rows, would explain.

In each test one place is dire, and must be named. Another is doubtful: it would be named only
without the correction.
"""

import numpy as np
import polars as pl
from scipy import stats

import polars_eval as pe
from tests.dashboard import pages

SIZE = 60
ERRORS = np.linspace(0.5, 1.5, SIZE)
MONTHS = [f"2024-{month:02}" for month in range(1, 13)]


def decisions(places, hits):
    """Each place has SIZE negatives, all right, and SIZE positives, with these `hits`."""
    at = np.tile(np.arange(2 * SIZE), len(hits))
    place, flagged = np.repeat(places, 2 * SIZE), at < np.repeat(hits, 2 * SIZE)
    return pl.DataFrame({"place": place, "y": at < SIZE, "p": flagged, "part": at % 3})


def errors(places, rises):
    """Each place has the ERRORS, raised by so many standard errors of their mean."""
    off = (ERRORS + stats.sem(ERRORS) * np.array(rises)[:, None]).ravel()
    y = np.random.default_rng(0).normal(100, 50, len(off))
    return pl.DataFrame({"place": np.repeat(places, SIZE), "y": y, "p": y + off})


def named(places, rows, about, **more):
    """The places that the warnings with these words name."""
    page = pe.dashboard(rows, truth="y", pred="p", **more)
    said = [each for each in pages.blocks(page, "Summary", "notices")[0].items if about in each]
    said = " ".join(each.split(". ")[0] for each in said)
    return [place for place in places if place in said]


def test_out_of_fold_a_low_recall_counts_as_that_of_half_as_many_rows():
    places, hits = ["dire", "doubtful", *(f"sound {n}" for n in range(6))], [20, 30, *[50] * 6]
    recall, adjustment = np.mean(hits) / SIZE, 2 * len(hits) / 2  # of the second lowest p-value
    plain, halved = (stats.binom.cdf(30 / by, SIZE // by, recall) * adjustment for by in (1, 2))
    assert plain < 0.01 < halved
    rows = decisions(places, hits)
    assert named(places, rows, "recall", by="place") == ["dire", "doubtful"]
    assert named(places, rows, "recall", by="place", folds="part") == ["dire"]


def test_a_low_recall_in_one_of_many_periods_is_adjusted_for_their_number():
    hits = [40] * 4 + [15, 26] + [40] * 6
    p_value = stats.binom.cdf(26, SIZE, np.mean(hits) / SIZE)
    assert p_value < 0.01 < p_value * 2 * len(hits) / 2
    assert named(MONTHS, decisions(MONTHS, hits), "recall", by="place") == ["2024-05"]


def test_with_repeats_a_high_error_in_one_of_many_periods_is_adjusted_for_their_number():
    rises = [0] * 4 + [8, 5] + [0] * 6
    error = np.sqrt(2 * (1 + 1 / 11))  # out of fold, of one month less the others
    p_value = stats.t.sf((5 - 8 / 11) / error, 31)
    assert p_value < 0.01 < p_value * len(rises) / 2
    rows = errors(MONTHS, rises).with_columns(fold=pl.int_range(pl.len()) % 3)
    rows = pl.concat(rows.with_columns(repeat=n) for n in range(2))
    found = named(MONTHS, rows, "worse", by="place", folds="fold", repeats="repeat")
    assert found == ["2024-05"]


def test_a_change_over_time_in_one_of_many_segments_is_adjusted_for_their_number():
    places = ["dire", "doubtful", *(f"sound {n}" for n in range(14))]
    rises = [8, 4.6, *[-0.9] * 14]  # so that the whole does not change
    p_value = 2 * stats.t.sf(4.6 / np.sqrt(2), 31)
    assert p_value < 0.01 < p_value * len(places)
    early, late = errors(places, [0] * len(places)), errors(places, rises)
    rows = pl.concat([early, late]).with_columns(month=np.repeat(MONTHS[:2], early.height))
    assert named(places, rows, "over time", by=["month", "place"]) == ["dire"]
