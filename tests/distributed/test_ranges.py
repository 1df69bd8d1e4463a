"""The arithmetic of ranges, without a cluster."""

import math
from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from polars_eval._metrics import ranking as formulas
from polars_eval._statistics.entries import GROUP, WEIGHT, Entries
from polars_eval._statistics.ranking import Term
from polars_eval._statistics.ranking_table import tally_ties
from polars_eval.distributed import _ranges
from polars_eval.distributed._ranges import Cut

N_GROUPS = 4
TERMS = {"area": Term(formulas._area), "gap": Term(formulas._rate_gap, "max")}
GROUPS = st.integers(0, N_GROUPS - 1)
SCORES = st.sampled_from([-1e300, -1.0, -0.0, 0.0, 5e-324, 0.5, math.nextafter(0.5, 1), 7.0])
ROWS = st.lists(st.tuples(GROUPS, SCORES, st.booleans(), st.floats(0.01, 100)), max_size=40)
SCHEMA = {GROUP: pl.UInt32, "score": pl.Float64, "positive": pl.Boolean, WEIGHT: pl.Float64}


def tallied(frame, n_groups=1):
    return tally_ties(Entries.from_grouped(frame.sort(GROUP), n_groups))


def read_in_ranges(piece, cuts, terms):
    around = _ranges.weights_around(piece, cuts)
    parts = [
        _ranges.read_range(_ranges.between(piece, *ends), *ends, around[at : at + 2], terms)
        for at, ends in enumerate(pairwise(cuts))
    ]
    return _ranges.merge_readings(*parts, terms=terms).sort(GROUP)


@given(ROWS, st.lists(st.builds(Cut, GROUPS, SCORES), max_size=6))
def test_any_cuts_give_the_readings_of_the_whole(rows, inner):
    piece = tallied(pl.DataFrame(rows, SCHEMA, orient="row"), N_GROUPS).grouped()
    inner = sorted(inner, key=lambda cut: (cut.group, -cut.score))
    cuts = [Cut(0, math.inf), *inner, Cut(N_GROUPS - 1, -math.inf)]
    readings = read_in_ranges(piece, cuts, TERMS)
    assert readings.height == N_GROUPS
    for group, area, gap in readings.rows():
        pairs = [
            (high, low, w * v)
            for g, high, is_positive, w in rows
            for h, low, is_other_positive, v in rows
            if g == h == group and is_positive and not is_other_positive
        ]
        gaps = [
            abs(sum(w * ((high >= at) - (low >= at)) for high, low, w in pairs))
            for _, at, _, _ in rows
        ]
        assert area == pytest.approx(sum(w * ((a > b) + (a == b) / 2) for a, b, w in pairs))
        assert gap == pytest.approx(max(gaps, default=0), abs=1e-6)


@given(ROWS)
def test_ties_are_tallied_by_group_score_and_class(rows):
    frame = pl.DataFrame(rows, SCHEMA, orient="row").drop(WEIGHT)
    found = tallied(frame, N_GROUPS).grouped().select(*SCHEMA).rows()
    assert {row[:3]: row[3] for row in found} == Counter(row[:3] for row in rows)
    assert found == sorted(found, key=lambda row: (row[0], -row[1], row[2]))


def test_skewed_and_tied_scores_fall_into_even_ranges_that_threads_share():
    rng = np.random.default_rng(0)
    y = rng.random(2_400_000) < 0.1
    score = np.where(rng.random(len(y)) < 0.5, 0.0, rng.lognormal(y, 8))
    entries = tallied(pl.DataFrame({"score": score, "positive": y}).with_columns(**{GROUP: 0}))
    cuts = _ranges.choose_cuts(_ranges.sample(entries, seed=0), range_size=350_000, fewest_ranges=1)
    piece = entries.grouped()
    sizes = [_ranges.between(piece, *ends).height for ends in pairwise(cuts)]
    assert len(sizes) == 4
    assert max(sizes) < 2 * 350_000

    found = read_in_ranges(piece, cuts, {"sum": Term(formulas._precision_of_positives)})["sum"]
    assert found.item() / y.sum() == pytest.approx(sk.average_precision_score(y, score), rel=1e-9)
