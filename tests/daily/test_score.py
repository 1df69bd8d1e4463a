import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_matrix
from sklearn import metrics

import polars_eval as pe

Y, P, W = [0, 1, 0, 1, 1], [0, 0.4, 0.5, 0.8, 1], [1, 2, 3, 1, 1]
LABELS = [0, 1, 2, 2]
MATRIX = np.array([[0.7, 0.2, 0.1], [0.3, 0.3, 0.4], [0.1, 0.2, 0.7], [0.2, 0.5, 0.3]])
CONTAINERS = {
    "list": list,
    "tuple": tuple,
    "array": np.array,
    "objects": lambda values: np.array(values, dtype=object),
    "scalars": lambda values: list(np.array(values)),
    "column": lambda values: np.array(values)[:, None],
    "polars": lambda values: pl.Series(np.array(values)),
    "pandas": lambda values: pd.Series(values, index=pd.Index([9, 3, 3, 1, 0], name="id")),
    "frame": lambda values: pd.DataFrame({"x": values}),
    "index": pd.Index,
    "nullable": pd.array,
    "arrow": pa.array,
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_any_container(container):
    found = pe.score("roc_auc", truth=container(Y), pred=container(P), weight=container(W))
    assert found == pytest.approx(metrics.roc_auc_score(Y, P, sample_weight=W))


@pytest.mark.parametrize("metric", ["fbeta", pe.fbeta, pe.Metric("fbeta", beta=5)])
def test_any_spelling_of_the_metric(metric):
    found = pe.score(metric, truth=Y, pred=P, beta=2)
    assert found == pytest.approx(metrics.fbeta_score(Y, np.array(P) > 0.5, beta=2))


def test_a_count_is_a_float_and_undefined_is_none():
    assert repr(pe.score("tp", truth=Y, pred=P)) == "2.0"
    assert pe.score("roc_auc", truth=[1, 1], pred=[0.1, 0.2]) is None
    assert pe.score("mae", truth=[], pred=[]) is None


@pytest.mark.parametrize(
    "pred",
    [
        [2, None, 5],
        pd.array([2, None, 5]),
        pd.Series([2, np.nan, 5]),
        np.ma.array([2, 99, 5], mask=[0, 1, 0]),
    ],
)
def test_missing_rows_are_left_out(pred):
    assert pe.score("mae", truth=[1, 2, 3], pred=pred) == 1.5


@pytest.mark.parametrize("pred", [MATRIX, MATRIX.tolist(), list(MATRIX), pd.DataFrame(MATRIX)])
def test_class_probabilities(pred):
    found = pe.score("log_loss", truth=LABELS, pred=pred)
    assert found == pytest.approx(metrics.log_loss(LABELS, MATRIX))


def test_whole_numbers_among_probabilities_do_not_truncate_them():
    assert pe.score("brier", truth=[0, 1], pred=[[1, 0], [0.5, 0.5]]) == 0.125
    assert pe.score("mae", truth=[0, 0], pred=[True, 0.5]) == 0.75


def test_classes_are_not_guessed():
    for truth in (list("bacc"), [1, 2, 2, 1]):
        with pytest.raises(pe.InputError, match="classes="):
            pe.score("log_loss", truth=truth, pred=MATRIX)
    found = pe.score("log_loss", truth=list("bacc"), pred=MATRIX, classes=list("bac"))
    assert found == pytest.approx(metrics.log_loss(LABELS, MATRIX))


def test_no_truth():
    assert pe.score("mean", pred=[True, False, True, True]) == 0.75
    assert pe.score("token_perplexity", pred=[[-1, -2], [-3.0]]) == pytest.approx(np.exp(2))


def test_an_option_with_a_value_for_each_row():
    @pe.define_metric(better="lower")
    def priced(truth, pred, *, price):
        return (pred - truth).abs() * price

    assert pe.score(priced, truth=[1, 2], pred=[2, 4], price=np.array([10, 1])) == 6
    assert pe.score(priced, truth=[1, 2], pred=[2, 4], price=10) == 15


def test_a_note_is_a_warning():
    with pytest.warns(UserWarning, match="cast labels"):
        pe.score("accuracy", truth=[0.0, 1.0], pred=[0.0, 1.0], positive=0)


@pytest.mark.parametrize(
    ("metric", "arguments", "message"),
    [
        ("mae", {"truth": [1], "pred": [1, 2]}, "`truth` has 1 values"),
        ("mae", {"truth": "y", "pred": [1]}, "pe.report"),
        ("mae", {"pred": [1]}, "needs truth="),
        ("mae", {"truth": [1], "pred": np.array([np.nan])}, "NaN"),
        ("mae", {"truth": [1], "pred": np.zeros((1, 1, 1))}, "shape"),
        ("mae", {"truth": [1], "pred": [1], "beta": 2}, "no option 'beta'"),
        ("fbeta", {"truth": [1], "pred": [1]}, "needs beta="),
        ("mae", {"truth": [1], "pred": [1], "sample_weight": [2]}, "as weight="),
        ("mae", {"truth": [1, [2]], "pred": [1, 2]}, "mixes int and list"),
        ("binary", {"truth": [1], "pred": [1]}, "preset"),
        ("accuracy", {"truth": ["a", np.nan], "pred": ["a", "b"]}, "mixes"),
        ("fpr", {"truth": ["a", "b"], "pred": [0.1, 0.9], "positive": "B"}, "no label 'B'"),
    ],
)
def test_bad_input(metric, arguments, message):
    with pytest.raises(pe.InputError, match=message):
        pe.score(metric, **arguments)


@pytest.mark.parametrize("container", [np.array, list, pd.DataFrame, csr_matrix])
def test_label_indicators(container):
    truth, flags = [[0, 1, 1], [1, 0, 0], [1, 1, 0], [0, 0, 1]], (MATRIX > 0.25) * 1
    found = pe.score("f1", truth=container(truth), pred=container(flags.tolist()), average="macro")
    assert found == pytest.approx(metrics.f1_score(truth, flags, average="macro"))
    found = pe.score("roc_auc", truth=container(truth), pred=MATRIX, average="micro")
    assert found == pytest.approx(metrics.roc_auc_score(truth, MATRIX, average="micro"))


def test_sets_of_labels():
    found = pe.score("recall", truth=[{"a", "b"}, {"c"}], pred=[{"a"}, set()], average="micro")
    assert found == pytest.approx(1 / 3)


@pytest.mark.parametrize("levels", [[0.9], [0.1, 0.5, 0.9]])
def test_quantiles(levels):
    pred = 3 * np.sort(MATRIX)[:, : len(levels)]
    losses = [
        metrics.mean_pinball_loss(LABELS, p, alpha=q) for q, p in zip(levels, pred.T, strict=True)
    ]
    found = pe.score("pinball", truth=LABELS, pred=pred, quantiles=levels)
    assert found == pytest.approx(np.mean(losses))


def test_a_scale_is_given_as_values():
    assert pe.score("mase", truth=[1, 2], pred=[2, 5], scale=2) == 1
    assert pe.score("mase", truth=[1, 2, 0], pred=[2, 5, 9], scale=[1, 2, None]) == 1.25
    with pytest.raises(pe.InputError, match="needs scale="):
        pe.score("mase", truth=[1], pred=[2])


def test_an_unretrieved_row_counts():
    found = pe.score("average_precision", truth=[1, 0, 1], pred=[0.2, 0.9, None], retrieval=True)
    assert found == 0.25


TARGETS, GUESSES = np.random.default_rng(0).integers(1, 50, (2, 5, 3)) * [1, 10, 100]


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("mae", metrics.mean_absolute_error),
        ("mse", metrics.mean_squared_error),
        ("rmse", metrics.root_mean_squared_error),
        ("rmsle", metrics.root_mean_squared_log_error),
        ("r2", metrics.r2_score),
        ("explained_variance", metrics.explained_variance_score),
        ("median_ae", metrics.median_absolute_error),
        ("mape", metrics.mean_absolute_percentage_error),
        ("pinball", metrics.mean_pinball_loss),
    ],
)
@pytest.mark.parametrize("container", [np.array, np.ndarray.tolist, pd.DataFrame])
def test_several_targets_give_their_mean(name, theirs, container):
    for weight in (None, W):
        found = pe.score(name, truth=container(TARGETS), pred=container(GUESSES), weight=weight)
        repeated = (
            np.repeat(each, 1 if weight is None else weight, 0) for each in (TARGETS, GUESSES)
        )
        assert found == pytest.approx(theirs(*repeated))


def test_several_targets_are_matched_by_name_and_miss_values_each_on_its_own():
    truth = pl.DataFrame({"a": [1, 2], "b": [10, None]})
    pred = pd.DataFrame({"b": [14, 0], "a": [1, 4]})
    assert pe.score("mae", truth=truth, pred=pred) == (1 + 4) / 2
    assert pe.score("mase", truth=truth, pred=pred, scale=[[1, 8], [1, 8]]) == (1 + 0.5) / 2
    assert pe.score("r2", truth=truth, pred=pred) is None
    assert pe.score("mae", truth=[[1], [2]], pred=[1, 4]) == 1


@pytest.mark.parametrize(
    ("metric", "arguments", "message"),
    [
        ("max_error", {}, "no mean over targets; score one target at a time"),
        ("mae", {"quantiles": [0.1, 0.5, 0.9]}, "one target at a time"),
        ("crps", {}, "one target at a time"),
        ("mae", {"pred": P}, "`truth` has 3 targets and `pred` has 1"),
        ("mae", {"truth": [[2, 3]] * 4 + [[2]]}, "rows of `truth` have 1, 2 values"),
        (
            "mae",
            {"truth": pd.DataFrame(TARGETS), "pred": pd.DataFrame(GUESSES, columns=[1, 2, 3])},
            "same names",
        ),
        ("fpr", {"truth": list("ababa"), "pred": P}, "with positive=.$"),
        ("fpr", {"truth": Y, "pred": [0, 1, 2, 3, 4]}, "or pass positive= if they"),
        ("fpr", {"truth": LABELS, "pred": MATRIX}, "with positive=.$"),
        ("f1", {"truth": list("ababa"), "pred": P}, "or use average="),
        ("f1", {"truth": TARGETS % 2, "pred": Y, "average": "macro"}, "predict a matrix.$"),
        ("f1", {"truth": ["a"], "pred": [["a"]], "average": "macro"}, "lists too.$"),
        ("crps", {"truth": Y, "pred": P, "quantiles": [0.1, 0.9]}, "predict a matrix.$"),
        ("mae", {"truth": [1], "pred": [np.nan]}, "put None in its place"),
    ],
)
def test_an_error_advises_only_what_this_caller_can_do(metric, arguments, message):
    with pytest.raises(pe.InputError, match=message):
        pe.score(metric, **{"truth": TARGETS, "pred": GUESSES, **arguments})


def test_a_users_metric_gets_each_target_unless_it_reads_whole_rows():
    @pe.define_metric(better="lower")
    def of_one(truth, pred):
        return (pred - truth).abs()

    @pe.define_metric(better="lower")
    def of_all(truth, pred):
        return (pred - truth).arr.max()

    errors = GUESSES - TARGETS
    assert pe.score(of_one, truth=TARGETS, pred=GUESSES) == pytest.approx(np.abs(errors).mean())
    assert pe.score(of_all, truth=TARGETS, pred=GUESSES) == pytest.approx(errors.max(axis=1).mean())
