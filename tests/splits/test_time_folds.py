from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import TimeSeriesSplit

import polars_eval as pe

DAYS = pl.select(day=pl.date_range(date(2024, 1, 1), date(2024, 4, 12))).with_row_index("number")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"time": "day"}, {}),
        ({"time": "day", "gap": "0d"}, {}),
        ({"time": "day", "gap": "12h"}, {}),
        ({"time": "day", "gap": "3d"}, {"gap": 3}),
        (
            {"time": "day", "gap": timedelta(days=3), "window": "2w"},
            {"gap": 3, "max_train_size": 14},
        ),
        ({"time": "number", "gap": 3, "window": "40i"}, {"gap": 3, "max_train_size": 40}),
        ({"time": pl.col("number") / 2, "window": 2.5}, {"max_train_size": 5}),
    ],
)
def test_daily_rows_split_as_in_scikit_learn(ours, theirs):
    np.testing.assert_equal(
        list(pe.TimeFolds(4, **ours).split(DAYS)), list(TimeSeriesSplit(4, **theirs).split(DAYS))
    )


@settings(max_examples=100, deadline=None, database=None)
@given(st.lists(st.integers(0, 8)).filter(lambda times: len(set(times)) > 3))
def test_training_is_all_that_precedes_the_test_block_in_unsorted_tied_times(times):
    times = np.array(times)
    splits = list(pe.TimeFolds(3, time="t").split(pl.DataFrame({"t": times})))
    for train, test in splits:
        assert train.tolist() == np.flatnonzero(times < times[test].min()).tolist()
    blocks = [splits[0][0], *(test for _, test in splits)]
    assert sorted(np.concatenate(blocks)) == list(range(len(times)))
    assert sum(len(set(times[block])) for block in blocks) == len(set(times))


def test_a_month_is_a_calendar_month():
    rows = DAYS.filter(pl.col("day").is_between(date(2024, 1, 30), date(2024, 3, 31)))
    ((train, test),) = pe.TimeFolds(1, time="day", window="1mo").split(rows)
    assert rows["day"][test].min() == date(2024, 3, 1)
    assert (rows["day"][train].min(), len(train)) == (date(2024, 2, 1), 29)


def test_a_day_is_a_calendar_day_when_the_clocks_change():
    hours = pl.datetime_range(
        datetime(2024, 3, 30), datetime(2024, 4, 2), "1h", time_zone="Europe/Paris", eager=True
    )
    ((train, _),) = pe.TimeFolds(1, time="t", window="1d").split(pl.DataFrame({"t": hours}))
    assert len(train) == 23


def test_nanoseconds_are_not_rounded():
    rows = pl.select(t=(pl.int_range(6) + 1_700_000_000 * 10**9).cast(pl.Datetime("ns")))
    ((train, test),) = pe.TimeFolds(1, time="t", gap="1ns").split(rows)
    assert (train.tolist(), test.tolist()) == ([0, 1], [3, 4, 5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": None}, "time= takes column names"),
        ({"time": "day", "k": 0}, "1 or more"),
        ({"time": pl.col("day").dt.month()}, "'day' has 4 distinct values, but this split needs 6"),
        ({"time": "day", "gap": "1y"}, "Fold 0 has no training rows in the time column 'day'"),
        ({"time": "number", "gap": 1000}, "Fold 0 has no training rows"),
        ({"time": "day", "window": "0d"}, "lengthen window="),
        ({"time": "day", "gap": 3}, "does not suit the time column 'day'"),
        ({"time": "number", "gap": "3d"}, "does not suit the time column 'number'"),
        *(
            ({"time": "day", "gap": gap}, "not a duration")
            for gap in ("-1d", "soon", -1, timedelta(-1))
        ),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(pe.InputError, match=message):
        pe.TimeFolds(**options).split(DAYS)


@pytest.mark.parametrize(
    ("times", "unit"),
    [
        (pl.Series(range(20), dtype=pl.UInt8), lambda n: n),
        (pl.Series(range(20)) / 10, lambda n: n / 10),
        (pl.Series(range(19800, 19820)).cast(pl.Date), "{}d".format),
        (pl.Series(range(20)).cast(pl.Datetime("ms")), "{}ms".format),
    ],
)
def test_blocks_of_a_given_length_are_scikit_learns_on_even_times(times, unit):
    ours = pe.TimeFolds(4, time="t", test_size=unit(3), gap=unit(1), window=unit(5))
    theirs = TimeSeriesSplit(4, test_size=3, gap=1, max_train_size=5)
    assert [(list(a), list(b)) for a, b in ours.split(times.to_frame("t"))] == [
        (list(a), list(b)) for a, b in theirs.split(times)
    ]


@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime("us")])
@pytest.mark.parametrize("last_month", [3, 4])
def test_monthly_blocks_are_whole_months(dtype, last_month):
    last = pl.date(2023, last_month, 1).dt.month_end()
    days = pl.select(t=pl.date_range(pl.date(2022, 11, 1), last).cast(dtype))
    folds = pe.TimeFolds(3, time="t", test_size="1mo").split(days)
    months = [days["t"][test].dt.month().unique().item() for _, test in folds]
    assert months == [last_month - 2, last_month - 1, last_month]


@pytest.mark.parametrize(
    ("test_size", "message"),
    [
        (5, "leave no rows of the time column 't' to train on"),
        (2, "fold 0 has no rows"),
        (0.2, "a length of time, not a share"),
        (0, "has no rows"),
        ("1d", "does not suit the time column"),
        (-1, "not a duration"),
    ],
)
def test_a_test_size_that_does_not_fit_is_explained(test_size, message):
    with pytest.raises(pe.InputError, match=message):
        pe.TimeFolds(2, time="t", test_size=test_size).split(pl.DataFrame({"t": [0, 1, 2, 8, 9]}))


@pytest.mark.parametrize("argument", ["test_size", "gap"])
def test_a_duration_beyond_the_calendar_is_explained(argument):
    with pytest.raises(pe.InputError, match="out of the calendar"):
        pe.TimeFolds(2, time="day", **{argument: "9999999y"}).split(DAYS)
