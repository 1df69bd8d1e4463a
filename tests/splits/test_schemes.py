import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import model_selection
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB

import polars_eval as pe

ROWS = pl.DataFrame({"id": range(103), "y": [0] * 80 + [1] * 21 + [2] * 2, "g": np.arange(103) % 7})


def listed(splits) -> list[tuple[list[int], list[int]]]:
    return [(train.tolist(), test.tolist()) for train, test in splits]


def test_the_default_is_ten_shuffled_folds_within_one_row():
    folded = pe.with_folds(ROWS, pe.KFold())
    assert folded.drop("fold").equals(ROWS)
    assert folded.schema["fold"] == pl.Int32
    assert np.bincount(folded["fold"]).tolist() == [11] * 3 + [10] * 7
    assert not folded["fold"].is_sorted()
    assert pe.with_folds(ROWS, 10).equals(folded)


def test_more_folds_than_a_byte_can_count():
    folded = pe.with_folds(pl.DataFrame({"id": range(600)}), 300)
    assert np.bincount(folded["fold"]).tolist() == [2] * 300


def test_stratified_folds_are_within_one_row_overall_and_in_each_class():
    folded = pe.with_folds(ROWS, pe.KFold(5, stratify="y"))
    for rows in [folded, *folded.partition_by("y")]:
        assert np.ptp(np.bincount(rows["fold"], minlength=5)) <= 1


def test_keyed_folds_survive_filtering_and_are_even_after_a_keyed_holdout():
    rows, scheme = pl.DataFrame({"id": range(20_000)}), pe.KFold(4, key="id")
    train, _ = pe.train_test_split(rows, test_size=0.5, key="id")
    folded = pe.with_folds(train, scheme)
    assert folded.equals(pe.with_folds(rows, scheme)[train["id"]])
    assert np.bincount(folded["fold"]) == pytest.approx([2500] * 4, rel=0.06)


def test_a_holdout_is_the_train_test_split():
    options = {"test_size": 0.3, "stratify": "y", "seed": 4}
    train, test = pe.train_test_split(ROWS, **options)
    assert listed(pe.Holdout(**options).split(ROWS)) == [(list(train["id"]), list(test["id"]))]
    sides = pe.with_folds(ROWS, pe.Holdout(**options), name="side")["side"]
    assert sides.to_list() == [0 if row in test["id"] else None for row in range(103)]


def test_leave_one_out_matches_scikit_learn():
    X = ROWS.to_numpy()
    assert listed(pe.LeaveOneOut().split(X)) == listed(model_selection.LeaveOneOut().split(X))
    by_group = listed(model_selection.LeaveOneGroupOut().split(X, groups=ROWS["g"]))
    assert listed(pe.LeaveOneOut(group="g").split(ROWS)) == by_group
    assert listed(pe.LeaveOneOut().split(X, groups=ROWS["g"])) == by_group


@pytest.mark.parametrize(
    ("scheme", "count"),
    [
        (pe.KFold(4), 4),
        (pe.Holdout(), 1),
        (pe.LeaveOneOut(), 103),
        (pe.LeaveOneOut(group="g"), 7),
        (pe.TimeFolds(3, time="id"), 3),
    ],
)
def test_get_n_splits_counts_the_splits(scheme, count):
    assert scheme.get_n_splits(ROWS) == len(listed(scheme.split(ROWS))) == count


@pytest.mark.parametrize(
    "X",
    [
        np.zeros((103, 2)),
        sparse.eye(103),
        ["text"] * 103,
        pd.DataFrame({"x": range(103)}),
        ROWS.lazy(),
    ],
)
def test_y_and_groups_stand_in_for_columns_that_x_lacks(X):
    scheme = pe.KFold(3, stratify="y", group="g")
    y, groups = ROWS["y"].to_numpy(), pd.Series(ROWS["g"].cast(pl.String).to_list())
    assert listed(scheme.split(X, y, groups)) == listed(scheme.split(ROWS))


def test_groups_are_kept_together_even_if_the_scheme_names_none():
    given = pe.KFold(3).split(ROWS, groups=ROWS["g"])
    assert listed(given) == listed(pe.KFold(3, group="g").split(ROWS))


def test_a_scheme_serves_as_cv_in_scikit_learn():
    X, y = load_iris(return_X_y=True)
    scheme = pe.KFold(3, stratify="species")
    folds = pe.with_folds(pl.DataFrame({"species": y}), scheme)["fold"]
    expected = model_selection.cross_val_score(
        GaussianNB(), X, y, cv=model_selection.PredefinedSplit(folds)
    )
    search = model_selection.GridSearchCV(GaussianNB(), {"var_smoothing": [1e-9]}, cv=scheme)
    assert search.fit(X, y).best_score_ == pytest.approx(expected.mean())


def test_a_scheme_prints_as_it_is_written():
    assert repr(pe.KFold(5, stratify="y")) == "KFold(k=5, stratify='y', seed=0)"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pe.KFold(1), "2 or more; got 1"),
        (lambda: pe.KFold(2.5), "must be an integer"),
        (lambda: pe.with_folds(ROWS, 104), "104 folds from 103 rows"),
        (lambda: pe.with_folds(ROWS.clear(), pe.KFold(stratify="y")), "10 folds from 0 rows"),
        (lambda: pe.with_folds(ROWS.clear(), pe.KFold(group="g")), "'g' has 0 groups"),
        (lambda: pe.with_folds(ROWS, pe.KFold(8, group="g")), "'g' has 7 groups"),
        (lambda: pe.with_folds(ROWS[:1], pe.LeaveOneOut()), "out of 1 rows"),
        (lambda: pe.with_folds(ROWS, "g"), "is not a scheme"),
        (lambda: pe.with_folds(ROWS, name="y"), "'y' is already taken"),
        (lambda: pe.with_folds(ROWS.lazy(), name="y"), "'y' is already taken"),
        (lambda: pe.with_folds(ROWS, pe.TimeFolds(3, time="id")), "train on the future"),
        (lambda: pe.LeaveOneOut().get_n_splits(), "pass X"),
        (lambda: pe.KFold(stratify="y").split(np.zeros((20, 1))), "there is no column 'y'"),
        (lambda: pe.KFold().split(ROWS, groups=[1, 2]), "each of the 103 rows"),
        (lambda: pe.TimeFolds(time="id").split(ROWS, groups=ROWS["g"]), "cannot keep groups"),
        (lambda: listed(pe.KFold(5, key="y").split(ROWS)), "has no test rows"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(pe.InputError, match=message):
        call()
