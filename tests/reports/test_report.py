import pickle
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import dummy
from sklearn import metrics as sk

import polars_eval as pe
from polars_eval._statistics import ranking
from tests.references import CLASSES, sample

BINARY = ["roc_auc", "average_precision", "log_loss", "brier"]
BINARY += ["accuracy", "precision", "recall", "specificity", "f1"]


def report(df, metrics, **arguments):
    return df.eval.report(**{"truth": "y", "pred": "p", "metrics": metrics, **arguments})


def test_columns_of_the_presets():
    def columns(kind, preset):
        return report(sample(kind, 30), preset).columns

    sizes = ["model", "n", "n_missing"]
    assert columns("amounts", "regression") == [*sizes, "mae", "rmse", "r2", "note"]
    assert columns("scores", "binary") == [*sizes, "n_positive", *BINARY, "note"]
    assert columns("labels", "multiclass") == [
        *sizes,
        "accuracy",
        "balanced_accuracy",
        "f1",
        "mcc",
        "note",
    ]


def test_sizes_are_unweighted_and_per_model():
    df = pl.DataFrame(
        {
            "y": [1, 1, 0, None, 1],
            "p": [0.9, None, 0.2, 0.3, 0.6],
            "q": [0.5] * 5,
            "w": [5, 1, 1, 1, 0],
        }
    )
    result = report(df, "tp", pred=["p", "q"], weight="w")
    assert result.rows() == [("p", 3, 2, 2, 5.0, None), ("q", 4, 1, 3, 0.0, None)]


def test_one_odd_group_spoils_no_other():
    df = pl.DataFrame(
        {"g": list("aaaabb"), "y": [0, 1, 0, 1, 1, 1], "p": [0.1, 0.4, 0.5, 0.8, 0.3, 0.6]}
    )
    result = report(df, ["roc_auc", "specificity"], by="g")
    assert result["roc_auc"].to_list() == [0.75, None]
    assert result["note"].to_list() == [None, "roc_auc: only one class; specificity: no negatives"]


def test_a_null_key_is_a_group_and_comes_last():
    df = pl.DataFrame({"g": [None, None, "a", "a"], "y": [1, 0, 1, 0], "p": [0, 0, 1, 0]})
    assert report(df, "accuracy", by="g").select("g", "accuracy").rows() == [
        ("a", 1.0),
        (None, 0.5),
    ]


def test_time_buckets():
    df = pl.DataFrame(
        {"day": [date(2025, 2, 3), date(2025, 1, 9), date(2025, 1, 2)], "y": [1, 2, 3]}
    )
    result = report(df, "mae", pred=pl.lit(0), by=pl.col("day").dt.truncate("1mo"))
    assert result.select("day", "mae").rows() == [(date(2025, 1, 1), 2.5), (date(2025, 2, 1), 1.0)]


def test_no_rows():
    assert report(sample("amounts", 3).clear(), "regression").rows() == [
        ("p", 0, 0, None, None, None, "no rows")
    ]


def test_a_preset_excuses_what_a_name_does_not():
    df = sample("scores", 60).with_columns(logit=pl.col("p") * 4 - 2, label=pl.col("p") > 0.5)
    result = report(df, "binary", pred=["p", "logit", "label"], threshold={"logit": 0})
    assert result["f1"].n_unique() == 1
    assert result["roc_auc"].is_null().to_list() == [False, False, True]
    assert result["log_loss"].is_null().to_list() == [False, True, True]
    assert "log_loss: column 'logit' runs from" in result["note"][1]
    assert "roc_auc: column 'label' is Boolean" in result["note"][2]
    for metrics in ("log_loss", ["binary", "log_loss"]):
        with pytest.raises(pe.InputError, match="'logit' runs from"):
            report(df, metrics, pred="logit", threshold=0)
    with pytest.raises(pe.InputError, match="threshold="):
        report(df, "binary", pred="logit")


def test_a_metrics_own_options_come_before_the_verbs():
    df = sample("scores", 60)
    metrics = {"shared": "recall", "own": pe.Metric("recall", threshold=0.8), "auc": "roc_auc"}
    result = report(df, metrics, threshold=0.2)
    assert result.select("shared", "own").row(0) == pytest.approx(
        [sk.recall_score(df["y"], df["p"] > t) for t in (0.2, 0.8)]
    )


def test_thresholds_per_model_in_long_form():
    df = pl.DataFrame({"model": ["a", "b"], "y": [1, 1], "p": [0.4, 0.4]})
    assert report(df, "tp", by="model", threshold={"a": 0.3, "b": 0.6})["tp"].to_list() == [1, 0]
    with pytest.raises(pe.InputError, match="no `threshold`"):
        report(df, "tp", by="model", threshold={"a": 0.3, "B": 0.6})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metrics": ["f1", pe.Metric("f1", threshold=0.3)]}, "named 'f1'.*dict"),
        ({"metrics": {"n": "f1"}}, "own column 'n'"),
        ({"metrics": "binry"}, "Did you mean 'binary'"),
        ({"metrics": "acuracy"}, "Did you mean 'accuracy'"),
        ({"metrics": []}, "`metrics` is empty"),
        ({"metrics": "f1", "threshold": {"q": 0.3}}, "names 'q'"),
        ({"metrics": "f1", "truth": None}, "truth="),
        ({"metrics": "f1", "pred": {"baseline": "p"}, "baseline": True}, "named 'baseline'"),
        ({"metrics": "roc_auc", "approx_bins": 0}, "`approx_bins` must be"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(pe.InputError, match=message):
        report(sample("scores", 9).lazy(), **arguments)


def test_labels_are_checked_across_groups():
    df = pl.DataFrame({"g": [0, 0, 1, 1], "y": [0, 1, -1, 1], "p": [0.1, 0.9] * 2})
    with pytest.raises(pe.InputError, match="not 0/1 or -1/1"):
        report(df, "roc_auc", by="g")


def test_one_sort_per_model_and_each_total_once(monkeypatch):
    sorts, sort = [], ranking.sort_labels
    monkeypatch.setattr(ranking, "sort_labels", lambda *given: sorts.append(1) or sort(*given))
    df = sample("scores", 60).with_columns(q=1 - pl.col("p"))
    report(df, ["binary", "gini", "ks"], pred=["p", "q"], by="g")
    assert len(sorts) == 2

    def n_totals(*metrics):
        return len(
            pe.report._job(df.lazy(), truth="y", pred="p", metrics=metrics).request.plan.totals
        )

    assert n_totals("precision", "recall", "f1", "mcc", "npv") == n_totals("precision")
    assert n_totals("mse", "rmse", "sse") == n_totals("mse")


class TestBaseline:
    def baseline(self, df, metrics, **arguments):
        result = report(df, metrics, baseline=True, **arguments)
        return result.filter(model="baseline").row(0, named=True)

    def test_always_saying_no_scores_99_percent(self):
        df = pl.DataFrame({"y": [1] + [0] * 99, "p": [None] + [0.2] * 99})
        row = self.baseline(df, "binary", threshold=0.001)
        assert (row["n"], row["accuracy"], row["recall"], row["roc_auc"]) == (100, 0.99, 0, 0.5)
        assert row["log_loss"] == pytest.approx(sk.log_loss(df["y"], [0.01] * 100))
        assert (row["average_precision"], row["note"]) == (0.01, "precision: nothing flagged")

    def test_each_regression_metric_gets_its_best_constant(self):
        df = sample("amounts", 41)
        y = np.repeat(df["y"], df["w"])
        metrics = ["mae", "rmse", "r2", "wape", pe.Metric("pinball", alpha=0.9)]
        row = self.baseline(df, metrics, weight="w")
        assert row["mae"] == pytest.approx(min(abs(y - guess).mean() for guess in y))
        assert row["wape"] == pytest.approx(row["mae"] / y.mean())
        assert (row["rmse"], row["r2"]) == pytest.approx((y.std(), 0))
        losses = [sk.mean_pinball_loss(y, np.full(len(y), guess), alpha=0.9) for guess in y]
        assert row["pinball"] == pytest.approx(min(losses))

    def test_many_classes(self):
        df = sample("classes", 60).filter(pl.col("w") > 0)
        row = self.baseline(df, ["multiclass", "log_loss", "roc_auc"], weight="w")
        y, w = [CLASSES.index(label) for label in df["y"]], df["w"].to_numpy()
        prior = dummy.DummyClassifier().fit(y, y, w)
        assert row["f1"] == pytest.approx(
            sk.f1_score(y, prior.predict(y), average="macro", sample_weight=w)
        )
        assert row["log_loss"] == pytest.approx(
            sk.log_loss(y, prior.predict_proba(y), sample_weight=w)
        )
        assert (row["roc_auc"], row["balanced_accuracy"]) == pytest.approx((0.5, 0.25))

    def test_each_group_has_its_own(self):
        df = pl.DataFrame({"g": list("bbbaaa"), "y": [1, 1, 0, 0, 0, 1], "p": [0.5] * 6})
        result = report(df, ["tp", "tn"], by="g", baseline=True).filter(model="baseline")
        assert result.select("g", "tp", "tn").rows() == [("a", 0, 2), ("b", 2, 0)]

    def test_the_truths_type_does_not_change_it(self):
        df = pl.DataFrame({"y": [1, 1, 1, 0], "p": [0.9, 0.8, 0.6, 0.2]})
        assert self.baseline(df, "rmse", truth=pl.col("y") == 1)["rmse"] == pytest.approx(
            0.1875**0.5
        )
        signs = self.baseline(df, "kl_divergence", truth=pl.col("y") * 2.0 - 1)
        assert signs["kl_divergence"] == pytest.approx(sk.log_loss(df["y"], [0.75] * 4))

    def test_its_name_must_be_free_in_long_form(self):
        with pytest.raises(pe.InputError, match="named 'baseline'"):
            self.baseline(sample("scores", 9), "f1", by=pl.lit("baseline").alias("model"))


def test_the_verbs_positive_picks_the_probability_that_is_cut():
    df = sample("scores", 60)
    both = pl.struct((1 - pl.col("p")).alias("0"), pl.col("p").alias("1"))
    result = report(df, pe.Metric("f1", average="macro"), pred=both, positive=0, threshold=0.305)
    expected = sk.f1_score(df["y"] == 0, 1 - df["p"] > 0.305, average="macro")
    assert result["f1"].item() == pytest.approx(expected)


def test_a_metric_can_be_pickled():
    metric = pe.Metric("f1", threshold=0.3)
    assert pickle.loads(pickle.dumps(metric)) == metric


def test_a_pandas_frame_may_have_nan_and_mixed_columns():
    frame = pd.DataFrame({"y": [1, 2, 3], "p": [2, np.nan, 3], "mixed": [1, "a", None]})
    assert pe.report(frame, truth="y", pred="p", metrics="mae").row(0) == ("p", 2, 1, 0.5, None)
    with pytest.raises(pe.InputError, match="'mixed' is Object"):
        pe.report(frame, truth="y", pred="mixed", metrics="mae")


@pytest.mark.parametrize("name", ["reason", "defined", "p_value"])
def test_a_key_may_be_named_as_a_verbs_working_column(name):
    df = sample("scores", 60).with_columns(pl.lit("all").alias(name))
    shared = {"truth": "y", "pred": "p", "metrics": "recall", "by": name}
    assert df.eval.intervals(**shared)[name].to_list() == ["all"]
    assert df.eval.disparity(**shared, across="g")[name].to_list() == ["all"]
