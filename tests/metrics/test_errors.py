"""Bad input names the column, what was found and the fix, in the first line."""

import re

import numpy as np
import polars as pl
import pytest

import polars_eval as pe
from tests.metrics.test_cases import struct

AB = struct(a=[0.9, 0.2], b=[0.1, 0.8])


@pytest.mark.parametrize(
    ("name", "y", "p", "options", "message"),
    [
        ("roc_auc", [0, 1], [0.1, np.nan], {}, "'p' holds NaN.*fill_nan\\(None\\)"),
        ("roc_auc", [0.0, np.nan], [0.1, 0.2], {}, "'y' holds NaN"),
        ("mae", [0, 1], [np.inf, -np.inf], {}, "'p' holds .*infinity"),
        ("roc_auc", ["churn", "stay"], [0.8, 0.5], {}, "'y' holds text labels.*positive="),
        ("roc_auc", [1, 2], [0.8, 0.5], {}, "'y' holds labels from 1 to 2.*positive="),
        ("roc_auc", [-1, 0, 1], [0.8, 0.5, 0.1], {}, "'y' holds labels from -1 to 1"),
        ("roc_auc", [0.0, 0.5], [0.8, 0.5], {}, "'y' holds 0.5, but a label"),
        ("roc_auc", [0, 1], [0.8, 0.5], {"positive": "1"}, "'y' is Int64, so positive='1'"),
        ("roc_auc", ["0", "1"], [0.8, 0.5], {"positive": 1}, "'y' holds text, so positive=1"),
        ("roc_auc", [0, 1], [0, 2**53 + 1], {}, "'p' holds 9007199254740993.*2\\^53"),
        ("roc_auc", [0, 1], ["a", "b"], {}, "'p' is String, but must hold scores"),
        (
            "roc_auc",
            [0, 1],
            [0.1, 0.2],
            {"average": "macro"},
            "'p' is Float64.*class probabilities",
        ),
        ("log_loss", [0, 1], [0.1, 1.001], {}, "'p' runs from 0.1 to 1.001.*logits"),
        ("kl_divergence", [0.0, 1.5], [0.1, 0.9], {}, "'y' runs from 0 to 1.5"),
        ("f1", [0, 1], [-2.0, 3.0], {}, "'p' runs from -2 to 3.*threshold="),
        ("f1", [0, 1], [300, 700], {}, "'p' holds integers.*threshold="),
        ("f1", [0, 1], [0.2, 0.7], {"average": "macro"}, "'p' holds 0.7.*threshold="),
        ("f1", ["a", "b"], ["a", "b"], {"average": "macro", "positive": "a"}, "only one"),
        ("f1", ["a", "b"], AB, {}, "positive="),
        ("accuracy", ["0", "1"], [0, 1], {}, "'p' is Int64 and 'y' is String"),
        ("accuracy", [-1, 1], [0, 1], {}, "mix -1/1 and 0/1"),
        ("mae", [1, 2], ["1", "2"], {}, "'p' is String, but must hold numbers"),
        ("rmsle", [1, 2], [-1, 2], {}, "'p' holds -1, but rmsle needs values above -1"),
        ("poisson_deviance", [0, 2], [0, 2], {}, "'p' holds 0"),
        ("gamma_deviance", [0, 2], [1, 2], {}, "'y' holds 0"),
        ("ndcg", [-1, 2], [1, 2], {}, "'y' holds -1, but relevance"),
        ("cohen_kappa", ["a"], ["b"], {"penalty": "linear"}, "'y' is String.*Enum"),
        ("log_loss", ["a", "c"], AB, {}, "'y' holds the label 'c', which has no probability"),
        ("log_loss", ["a"], struct(a=[0.5], b=[0.3]), {}, "'p' .* sum to 0.8"),
        ("log_loss", ["a"], struct(a=[2.0], b=[-1.0]), {}, "'p' runs from -1 to 2.*softmax"),
        ("log_loss", [0, 1], AB, {}, "'p' has the class 'a', but 'y' is Int64"),
        ("log_loss", [0], [[0.5, 0.5]], {}, "'p' is List.*classes="),
        ("log_loss", [0], [[0.5, 0.5]], {"classes": [0, 1, 2]}, "2 probabilities for 3 classes"),
    ],
)
def test_bad_data(name, y, p, options, message):
    df = pl.DataFrame({"y": y, "p": p})
    for run in (
        lambda: df.select(getattr(pe, name)("p", truth="y", **options)),
        lambda: (
            df.lazy()
            .group_by(pl.lit(0))
            .agg(getattr(pe, name)("p", truth="y", **options))
            .collect()
        ),
        lambda: df.eval.report(truth="y", pred="p", metrics=pe.Metric(name, **options)),
    ):
        with pytest.raises(pe.InputError) as raised:
            run()
        assert re.search(message, str(raised.value).splitlines()[0])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("rocauc", {}, "Did you mean 'roc_auc'"),
        ("f1", {"treshold": 0.3}, "Did you mean 'threshold'"),
        ("mae", {"threshold": 0.3}, "mae has no option 'threshold'"),
        ("f1", {"threshold": np.nan}, "`threshold` must be a number"),
        ("f1", {"average": "mean"}, "`average` must be one of 'macro'"),
        ("fbeta", {}, "fbeta needs beta="),
        ("fbeta", {"beta": 0}, "`beta` must be a number above 0"),
        ("precision_at_k", {"k": 2.5}, "`k` must be a count"),
        ("tweedie_deviance", {"power": 0.5}, "`power` must be"),
    ],
)
def test_bad_options(name, options, message):
    with pytest.raises(pe.InputError, match=message):
        pe.Metric(name, **options)


def test_truth_cannot_be_passed_by_position():
    with pytest.raises(TypeError):
        pe.mae("p", "y")
    with pytest.raises(TypeError, match="truth="):
        pe.mae("p")


def test_values_are_not_columns():
    with pytest.raises(pe.InputError, match="`pred` must be a column name"):
        pe.mae([1, 2], truth="y")


def test_a_misspelt_method_gets_a_suggestion():
    with pytest.raises(AttributeError, match="Did you mean 'rmse'"):
        pl.col("p").eval.rsme("y")


def test_probabilities_are_not_log_probabilities():
    with pytest.raises(pe.InputError, match=r"'p' holds 0\.9.*take the log"):
        pl.DataFrame({"p": [0.2, 0.9]}).select(pe.token_perplexity("p"))
