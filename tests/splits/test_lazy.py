from itertools import count

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_eval as pe

ROWS = pl.select(id=pl.int_range(300)).with_columns(
    x=pl.col("id").sqrt(),
    y=(pl.col("id") % 3).cast(pl.String).cast(pl.Categorical),
    g=pl.col("id") // 7,
    nested=pl.concat_list(pl.struct("id")),
)
OPTIONS = [{}, {"stratify": "y"}, {"group": "g"}, {"key": "id"}, {"time": "g"}]


def changing(rows: pl.DataFrame, change) -> pl.LazyFrame:
    """A frame that gives `change(rows, n)` when it is collected for the nth time."""
    collects = count()
    return rows.lazy().map_batches(
        lambda rows: change(rows, next(collects)),
        predicate_pushdown=False,
        projection_pushdown=False,
        slice_pushdown=False,
    )


def reshuffled(rows: pl.DataFrame) -> pl.LazyFrame:
    return changing(rows, lambda rows, n: rows.sample(fraction=1, shuffle=True, seed=n))


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("engine", ["streaming", "in-memory"])
def test_lazy_parts_equal_eager_ones_whatever_follows(options, engine):
    parts = zip(
        pe.train_test_split(ROWS.lazy(), **options),
        pe.train_test_split(ROWS, **options),
        strict=True,
    )
    for lazy, eager in parts:
        for then in (
            lambda part: part,
            lambda part: part.filter(pl.col("id") > 100).select("x"),
            lambda part: part.head(5),
            lambda part: part.select(pl.len()),
        ):
            assert_frame_equal(then(lazy).collect(engine=engine), then(eager))


@pytest.mark.parametrize("options", OPTIONS)
def test_no_row_is_read_before_collect(options):
    unreadable = changing(ROWS, lambda rows, n: pytest.fail("rows were read"))
    assert pe.train_test_split(unreadable, **options)[0].collect_schema() == ROWS.schema
    assert pe.with_folds(unreadable, pe.Holdout(**options)).collect_schema()["fold"] == pl.Int32


@pytest.mark.parametrize("columns", [["id", "x"], ["x"], ["y", "x"], ["nested"]])
def test_a_changed_order_is_an_error_not_a_leak(columns):
    train, test = pe.train_test_split(reshuffled(ROWS.select(columns)))
    train.collect()
    with pytest.raises(pe.InputError, match=r"sort .* pass key=, or collect first"):
        test.select(pl.len()).collect()


def test_lazy_folds_are_guarded_too():
    folded = pe.with_folds(reshuffled(ROWS), 5)
    folded.filter(fold=0).collect()
    with pytest.raises(pe.InputError, match="changed between two collects"):
        folded.filter(fold=1).collect()


@pytest.mark.parametrize("options", [{"group": "g"}, {"key": "id"}, {"time": "g"}])
def test_splits_by_value_do_not_mind_the_order(options):
    train, test = (part.collect() for part in pe.train_test_split(reshuffled(ROWS), **options))
    assert sorted([*train["id"], *test["id"]]) == list(range(300))


@pytest.mark.parametrize("options", [{"group": "g"}, {"time": "g"}])
def test_splits_by_value_notice_changed_rows(options):
    train, test = pe.train_test_split(
        changing(ROWS, lambda rows, n: rows[: 300 - 99 * n]), **options
    )
    train.collect()
    with pytest.raises(pe.InputError, match="changed between two collects"):
        test.collect()


def test_rounding_noise_in_a_sorted_frame_is_no_alarm():
    noisy = changing(ROWS, lambda rows, n: rows.with_columns(pl.col("x") + n * 1e-13))
    train, test = (part.collect() for part in pe.train_test_split(noisy))
    assert sorted([*train["id"], *test["id"]]) == list(range(300))


@pytest.mark.parametrize("together", [False, True])
def test_a_real_group_by_never_leaks(together):
    ids = np.random.default_rng(0).permutation(50_000) % 20_000
    totals = pl.LazyFrame({"id": ids}).group_by("id").len()
    parts = pe.train_test_split(totals)
    try:
        train, test = pl.collect_all(parts) if together else (part.collect() for part in parts)
    except pe.InputError:
        train, test = (part.collect() for part in pe.train_test_split(totals.sort("id")))
    assert sorted([*train["id"], *test["id"]]) == list(range(20_000))


def test_object_columns_pass_through():
    rows = ROWS.with_columns(thing=pl.Series([object()] * 300, dtype=pl.Object))
    assert pe.train_test_split(rows.lazy())[1].collect().shape == (75, 6)


@pytest.mark.parametrize("key", ["id", "y"])
def test_a_keyed_split_of_no_rows_is_empty(key):
    for rows in (ROWS.clear(), ROWS.lazy().filter(pl.col("id") < 0)):
        assert pe.train_test_split(rows, key=key)[1].lazy().collect().shape == (0, 5)
