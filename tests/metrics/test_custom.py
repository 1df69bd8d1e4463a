import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import polars_eval as pe
from tests.references import sample


def test_a_loss_gets_the_method_reports_and_weights():
    @pe.define_metric(better="lower")
    def cubic(truth, pred, *, power=3):
        """Mean cubed error."""
        return (pred - truth).abs() ** power

    df = sample("amounts", 50)
    error = abs(df["p"] - df["y"]).to_numpy()
    assert df.select(pl.col("p").eval.cubic("y")).item() == pytest.approx(np.mean(error**3))
    assert df.select(cubic("p", truth="y", power=1)).item() == pytest.approx(error.mean())
    report = df.eval.report(truth="y", pred="p", metrics=[cubic, "mae"], weight="w")
    assert report["cubic"].item() == pytest.approx(np.average(error**3, weights=df["w"]))
    assert pe.catalog().row(-1) == ("cubic", "regression", "lower", "Mean cubed error.")


def test_a_formula_over_counts_works_in_sweeps_and_averages():
    @pe.define_metric(better="higher")
    def threat(tp, fp, fn):
        return tp / (tp + fp + fn)

    df = sample("scores", 80)
    best = df.eval.best_threshold(truth="y", pred="p", maximize="threat").row(0, named=True)
    assert best["threat"] == pytest.approx(
        max(sk.jaccard_score(df["y"], df["p"] >= t) for t in df["p"])
    )
    labels = sample("labels", 80)
    assert labels.select(threat("p", truth="y", average="macro")).item() == pytest.approx(
        sk.jaccard_score(labels["y"], labels["p"], average="macro")
    )


def test_text_and_probabilities():
    @pe.define_metric(better="higher", task="text")
    def exact_match(truth, pred):
        return pred.str.strip_chars() == truth

    @pe.define_metric(better="lower", task="probability")
    def gap(truth, pred):
        return (truth - pred).abs()

    df = pl.DataFrame(
        {"y": ["a", "b", "b", "b"], "said": [" a", "c", "b", None], "p": [0.9, 0.2, 0.0, 0.1]}
    )
    report = df.eval.report(truth="y", pred="said", metrics="exact_match", baseline=True)
    assert report["exact_match"].to_list() == pytest.approx([2 / 3, 3 / 4])
    assert df.select(gap("p", truth="y", positive="a")).item() == pytest.approx(0.1)


def test_a_loss_that_gives_null_is_undefined_not_smaller():
    @pe.define_metric(better="lower")
    def partial(truth, pred):
        return pl.when(truth > 0).then(pred)

    report = pl.DataFrame({"y": [0, 1], "p": [5, 5]}).eval.report(
        truth="y", pred="p", metrics="partial"
    )
    assert report.row(0)[-2:] == (None, "partial: the formula gives no finite number")


def test_bad_definitions():
    define = pe.define_metric(better="lower", name="mine")
    with pytest.raises(pe.InputError, match="built-in"):
        pe.define_metric(better="lower", name="mae")(lambda truth, pred: pred)
    with pytest.raises(pe.InputError, match=r"takes \(y, p\)"):
        define(lambda y, p: p)
    with pytest.raises(pe.InputError, match="`better` must be"):
        pe.define_metric(better="less")
    for loss, message in [
        (lambda truth, pred: (pred - truth).mean(), "one value per row"),
        (lambda truth, pred: pred - truth.mean(), "one value per row"),
        (lambda truth, pred: pred * pl.col("w"), "reads the column 'w'"),
    ]:
        with pytest.raises(pe.InputError, match=message):
            sample("amounts", 5).select(define(loss)("p", truth="y"))


def test_a_loss_may_call_python_and_read_nested_columns():
    @pe.define_metric(better="higher")
    def longer(truth, pred):
        return pred.map_elements(len, pl.Int64) > truth.struct.field("limit")

    df = pl.DataFrame({"said": ["a", "abc", None], "limit": [2, 2, 2]})
    assert df.select(longer("said", truth=pl.struct("limit"))).item() == 0.5
    report = df.eval.report(truth=pl.struct("limit"), pred="said", metrics="longer")
    assert report["longer"].item() == 0.5


def test_a_variable_that_the_function_reads_may_change():
    costs = {"lost": 1}

    @pe.define_metric(better="lower")
    def shortfall(truth, pred):
        return costs["lost"] * (truth - pred)

    df = pl.DataFrame({"y": [3.0, 5.0], "p": [1.0, 1.0]})
    for costs["lost"] in (1, 10):
        for metrics in ("shortfall", pe.Metric("shortfall"), shortfall, {"shortfall": "shortfall"}):
            report = pe.report(df, truth="y", pred="p", metrics=metrics)
            assert report["shortfall"].item() == 3 * costs["lost"]
        assert df.select(pl.col("p").eval.shortfall("y")).item() == 3 * costs["lost"]
        assert pe.score("shortfall", truth=df["y"], pred=df["p"]) == 3 * costs["lost"]
