import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedGroupKFold

import polars_eval as pe


def in_groups(sizes) -> pl.DataFrame:
    return pl.DataFrame({"g": np.repeat(np.arange(len(sizes)), sizes)})


def stay_whole(folded: pl.DataFrame, *group: str) -> bool:
    return folded.n_unique([*group, "fold"]) == folded.n_unique(group)


@settings(max_examples=30, deadline=None, database=None)
@given(st.lists(st.integers(1, 50), min_size=5, max_size=12), st.integers(2, 5), st.booleans())
def test_groups_stay_whole_and_no_fold_is_empty(sizes, k, stratified):
    rows = in_groups(sizes).with_columns(y=pl.col("g") % 3)
    folded = pe.with_folds(rows, pe.KFold(k, group="g", stratify="y" if stratified else None))
    assert stay_whole(folded, "g")
    assert set(folded["fold"]) == set(range(k))


def test_folds_are_balanced_by_rows_not_by_groups():
    folded = pe.with_folds(in_groups([100, 60, 40, *[5] * 20]), pe.KFold(3, group="g"))
    assert np.bincount(folded["fold"]).tolist() == [100, 100, 100]


def test_a_giant_among_very_many_groups_is_balanced_too():
    folded = pe.with_folds(in_groups([9000, *[1, 2, 3] * 7000]), pe.KFold(5, group="g"))
    assert stay_whole(folded, "g")
    assert np.bincount(folded["fold"]) == pytest.approx([10_200] * 5, abs=2)


@pytest.mark.parametrize(("n_groups", "test_size"), [(200, 0.3), (4000, 25)])
def test_a_test_set_comes_close_to_its_size(n_groups, test_size):
    rows = in_groups(np.random.default_rng(0).integers(1, 20, n_groups))
    train, test = pe.train_test_split(rows, test_size=test_size, group="g")
    assert not set(train["g"]) & set(test["g"])
    wanted = test_size * rows.height if test_size < 1 else test_size
    assert test.height == pytest.approx(wanted, abs=2)


def test_a_test_set_has_its_share_of_large_and_small_groups():
    rows = in_groups([30] * 50 + [2] * 750)
    _, test = pe.train_test_split(rows, test_size=0.2, group="g")
    assert (test["g"] < 50).mean() == pytest.approx(0.5, abs=0.05)


def test_the_seed_matters_and_the_row_order_does_not():
    rows = in_groups(range(1, 31))
    first, reversed_, reseeded = (
        set(pe.train_test_split(frame, group="g", seed=seed)[1]["g"])
        for frame, seed in [(rows, 0), (rows.reverse(), 0), (rows, 1)]
    )
    assert first == reversed_ != reseeded


def test_several_columns_and_nulls_form_groups():
    rows = pl.DataFrame({"a": ["x", None, "x", None] * 3, "b": [-1.5, -1.5, None, None] * 3})
    folded = pe.with_folds(rows, pe.KFold(4, group=["a", "b"]))
    assert stay_whole(folded, "a", "b")
    assert np.bincount(folded["fold"]).tolist() == [3, 3, 3, 3]


def test_class_shares_are_about_as_even_as_in_scikit_learn():
    rng = np.random.default_rng(0)
    rows = in_groups(rng.integers(1, 40, 100))
    y = rng.random(rows.height) < rng.beta(0.5, 2, 100)[rows["g"]]

    def spread(splitter) -> float:
        return np.ptp([y[test].mean() for _, test in splitter.split(rows, y, rows["g"])])

    assert spread(pe.KFold(5, stratify="y")) <= spread(StratifiedGroupKFold(5)) + 0.005
    assert spread(pe.KFold(5)) > 0.03


@pytest.mark.parametrize("n_groups", [30, 5000])
@pytest.mark.parametrize("seed", range(3))
def test_a_class_in_two_groups_reaches_both_sides(n_groups, seed):
    rows = in_groups([4] * n_groups).with_columns(y=pl.col("g").is_in([3, 17]))
    train, test = pe.train_test_split(rows, test_size=0.15, group="g", stratify="y", seed=seed)
    assert (train["y"].sum(), test["y"].sum()) == (4, 4)


def test_too_many_strata_are_refused():
    rows = in_groups([1] * 2001).cast(pl.String)
    with pytest.raises(pe.InputError, match="'g' makes more than 2000 strata"):
        pe.with_folds(rows, pe.KFold(group="g", stratify="g"))
