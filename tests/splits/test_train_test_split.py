from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import polars_eval as pe


def numbered(n_rows: int, **columns) -> pl.DataFrame:
    return pl.DataFrame({"id": np.arange(n_rows), **columns})


@pytest.mark.parametrize(
    ("n_rows", "test_size", "n_test"),
    [(10, 0.3, 3), (100, 0.07, 7), (99, 1 / 3, 33), (10_000, 500, 500), (2, 1, 1), (442, 0.2, 88)],
)
def test_parts_are_exact_disjoint_complete_and_in_order(n_rows, test_size, n_test):
    train, test = pe.train_test_split(numbered(n_rows), test_size=test_size)
    assert test.height == n_test
    assert sorted([*train["id"], *test["id"]]) == list(range(n_rows))
    assert train["id"].is_sorted()
    assert test["id"].is_sorted()


@pytest.mark.parametrize("stratify", [None, "y"])
def test_every_row_is_as_likely_to_be_tested(stratify):
    rows = numbered(20, y=[0, 1] * 10)
    draws = [
        pe.train_test_split(rows, test_size=5, stratify=stratify, seed=seed)[1]["id"]
        for seed in range(600)
    ]
    # Binomial(600, 1/4): mean 150, standard deviation 10.6.
    assert np.bincount(pl.concat(draws)) == pytest.approx([150] * 20, abs=40)


def test_pandas_and_arrow_come_back_as_dataframes():
    rows = numbered(10)
    expected = pe.train_test_split(rows)[1]
    assert_frame_equal(pe.train_test_split(rows.to_arrow())[1], expected)
    assert_frame_equal(pe.train_test_split(pd.DataFrame({"id": range(10)}))[1], expected)


@pytest.mark.parametrize("seed", range(5))
def test_a_rare_class_reaches_both_sides(seed):
    rows = numbered(20, y=[0] * 18 + [1] * 2)
    train, test = pe.train_test_split(rows, test_size=0.2, stratify="y", seed=seed)
    assert (train["y"].sum(), test["y"].sum(), test.height) == (1, 1, 4)


@settings(max_examples=100, deadline=None, database=None)
@given(st.lists(st.integers(1, 40), min_size=2, max_size=15), st.data())
def test_any_classes_reach_both_sides_at_the_exact_size(sizes, data):
    rows = numbered(sum(sizes), y=np.repeat(list("abcdefghijklmno")[: len(sizes)], sizes))
    repeated = set(rows.filter(pl.col("y").is_duplicated())["y"])
    margin = max(len(repeated), 1)
    n_test = data.draw(st.integers(margin, rows.height - margin))
    train, test = pe.train_test_split(rows, test_size=n_test, stratify="y")
    assert test.height == n_test
    assert repeated <= set(train["y"]) & set(test["y"])


def test_each_combination_of_columns_and_expressions_keeps_its_share():
    rng = np.random.default_rng(0)
    rows = numbered(1000, y=rng.choice(["a", "b", None], 1000).tolist(), x=rng.normal(size=1000))
    strata = ["y", pl.col("x") > 1]
    _, test = pe.train_test_split(rows, test_size=0.3, stratify=strata)
    everything, tested = (part.group_by(strata).len().sort("y", "x") for part in (rows, test))
    assert (tested["len"] - 0.3 * everything["len"]).abs().max() < 1


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Int64, pl.Decimal(18, 2), pl.Duration("ms")])
def test_a_continuous_column_is_binned_by_quantile(dtype):
    rank = np.random.default_rng(0).permutation(1000)
    rows = numbered(1000, amount=rank**3, decile=rank // 100).cast({"amount": dtype})
    _, test = pe.train_test_split(rows, test_size=0.2, stratify="amount")
    assert np.bincount(test["decile"]).tolist() == [20] * 10


def test_bins_do_not_cost_a_rare_class_its_place():
    rows = numbered(100, y=[1, *[0] * 98, 1], amount=np.linspace(0, 1, 100))
    train, test = pe.train_test_split(rows, test_size=5, stratify=["amount", "y"])
    assert (train["y"].sum(), test["y"].sum()) == (1, 1)


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64])
def test_many_repeating_whole_numbers_are_classes(dtype):
    rows = numbered(150, y=np.arange(150) % 50).cast({"y": dtype})
    _, test = pe.train_test_split(rows, test_size=1 / 3, stratify="y")
    assert sorted(test["y"]) == list(range(50))


@pytest.mark.parametrize("key", [pl.col("id"), pl.format("user-{}", "id")])
def test_a_keyed_side_survives_reordering_and_appended_rows(key):
    _, before = pe.train_test_split(numbered(5000), test_size=0.3, key=key)
    _, after = pe.train_test_split(numbered(9000).reverse(), test_size=0.3, key=key)
    assert set(before["id"]) == set(after.filter(pl.col("id") < 5000)["id"])
    assert after.height / 9000 == pytest.approx(0.3, abs=0.02)


def test_keyed_splits_under_different_seeds_are_independent():
    tests = [
        set(pe.train_test_split(numbered(9000), test_size=0.5, key="id", seed=seed)[1]["id"])
        for seed in (0, 1)
    ]
    assert len(tests[0] & tests[1]) / 9000 == pytest.approx(0.25, abs=0.02)


def test_the_latest_rows_are_the_test_set():
    rows = numbered(5, day=[date(2024, 1, day) for day in (5, 1, 4, 2, 3)])
    train, test = pe.train_test_split(rows, test_size=2, time="day")
    assert (train["id"].to_list(), test["id"].to_list()) == ([1, 3, 4], [0, 2])


@pytest.mark.parametrize(("test_size", "n_test"), [(1, 2), (3, 2), (5, 6), (9, 6)])
def test_equal_times_are_never_parted(test_size, n_test):
    rows = numbered(10, time=[1] * 4 + [2] * 4 + [3] * 2)
    assert pe.train_test_split(rows, test_size=test_size, time="time")[1].height == n_test


BAD = numbered(
    6,
    y=list("aabbcc"),
    holes=[1, None, 3, 4, 5, 6],
    nan=[1.0, np.nan, 3, 4, 5, 6],
    same=[1] * 6,
)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"test_size": size}, "is not a size") for size in (0, -1, 1.0, 2.0, np.nan, True, "1")),
        ({"test_size": 6}, "6 of 6 rows"),
        ({"test_size": 0.01}, "0 of 6 rows"),
        ({"test_size": 2, "stratify": "y"}, "'y' needs a row of each of 3 classes"),
        ({"test_size": 2, "key": "id"}, "pass a share"),
        ({"key": "holes"}, "'holes' has null"),
        ({"key": "nan"}, "'nan' is Float64"),
        ({"key": ["id", "y"]}, "exactly one"),
        ({"time": "holes"}, "'holes' has null"),
        ({"time": "nan"}, "'nan' has NaN"),
        ({"time": "y"}, "'y' is String"),
        ({"time": "same"}, "'same' has 1 distinct"),
        ({"group": "same"}, "'same' has 1 groups"),
        ({"group": "nan"}, "'nan' has NaN"),
        ({"stratify": "nan"}, "'nan' has NaN"),
        ({"stratify": "hole"}, "Did you mean 'holes'"),
        ({"stratify": BAD["y"]}, "column names or expressions, got Series"),
        ({"stratify": pl.col("id").max()}, "1 values for 6 rows"),
        ({"key": "id", "stratify": "y"}, "contradict"),
        ({"key": "id", "group": "y"}, "contradict"),
        *(({"time": "id", other: "y"}, "contradict") for other in ("stratify", "group", "key")),
        ({"seed": None}, "seed= must be an integer"),
    ],
)
@pytest.mark.parametrize("lazy", [False, True])
def test_bad_input_is_explained(options, message, lazy):
    with pytest.raises(pe.InputError, match=message):
        pe.train_test_split(BAD.lazy() if lazy else BAD, **options)[1].lazy().collect()
