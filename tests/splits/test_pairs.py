"""`cv=` as pairs of training and test row numbers."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import model_selection as ms
from sklearn.linear_model import Ridge

import polars_eval as pe

X, Y = np.random.default_rng(0).normal(size=(2, 12))
ROWS = pl.DataFrame({"x": X, "y": Y, "g": np.arange(12) // 2})
PAIRS = list(ms.KFold(3, shuffle=True, random_state=0).split(X))
OPTIONS = {"models": {"m": Ridge()}, "truth": "y", "features": "x"}


def each_side(convert):
    return lambda pairs: [tuple(map(convert, pair)) for pair in pairs]


@pytest.mark.parametrize(
    "form",
    [
        list,
        tuple,
        iter,
        *map(each_side, (list, tuple, pl.Series, np.uint8, lambda rows: rows - 12)),
        each_side(lambda rows: np.isin(np.arange(12), rows)),
    ],
)
def test_pairs_give_what_scikit_learn_gives(form):
    oof = pe.cross_predict(ROWS, **OPTIONS, cv=form(PAIRS))
    assert_allclose(oof["m"], ms.cross_val_predict(Ridge(), X[:, None], Y, cv=PAIRS))
    scores = pe.cross_validate(ROWS, **OPTIONS, metrics="r2", cv=form(PAIRS))
    assert_allclose(scores["test"], ms.cross_val_score(Ridge(), X[:, None], Y, cv=PAIRS))
    folds = pe.with_folds(ROWS, form(PAIRS))["fold"]
    assert [folds[test].unique().item() for _, test in PAIRS] == [0, 1, 2]


def test_pairs_may_leave_rows_out_and_train_on_a_row_twice():
    pairs = [([0, 0, 1, 2], [5, 4, 3]), (range(4), range(4, 8))]
    listed = [(list(train), list(test)) for train, test in pairs]
    scores = pe.cross_validate(ROWS, **OPTIONS, metrics="r2", cv=pairs)
    assert_allclose(scores["test"], ms.cross_val_score(Ridge(), X[:, None], Y, cv=listed))
    with pytest.raises(pe.InputError, match="with_folds cannot take"):
        pe.with_folds(ROWS, pairs)
    with pytest.raises(pe.InputError, match="collect the frame"):
        pe.with_folds(ROWS.lazy(), PAIRS)


def test_a_parted_group_and_a_repeated_test_row_draw_a_warning():
    with pytest.warns(UserWarning, match="group of group= on both sides"):
        pe.with_folds(ROWS, PAIRS, group="g")
    with pytest.warns(UserWarning, match="test row more than once"):
        pe.cross_predict(ROWS, **OPTIONS, cv=[([0, 1], [2, 2])])


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        ([], "gave no split"),
        (iter([]), "read once"),
        (list(range(1000)), "split 0 is not a pair"),
        (PAIRS[0], "split 0 is not a pair"),
        ([[0, 1], [2, 3]], "pass a list of"),
        ([([0], [1]), ([0], range(1000))], "split 1 has the row 12; pass positions from 0 to 11"),
        ([([0.0], [1.0])], "integer row numbers"),
        ([([True, False], [False, True])], "a Boolean for each of the 12 rows"),
        ([([0], [])], "no rows on one side"),
        ([([0, 1], [1])], "trains on rows that it tests"),
        (dict(enumerate(PAIRS * 9)), "is not a scheme"),
    ],
)
def test_bad_pairs_get_a_short_error(cv, message):
    with pytest.raises(pe.InputError, match=message) as raised:
        pe.cross_predict(ROWS, **OPTIONS, cv=cv)
    assert len(str(raised.value)) < 300


def test_groups_of_several_columns_beside_a_scheme_s_own():
    df = pl.DataFrame({"a": [1, 1, 2, 2] * 3, "b": [1, 2] * 6})
    assert len(list(pe.KFold(2, group=["a", "b"]).split(df, groups=df))) == 2
