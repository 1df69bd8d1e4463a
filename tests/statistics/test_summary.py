import polars as pl
import pytest
from sklearn import metrics as sk

import polars_eval as pe
from polars_eval._inputs.columns import Column
from polars_eval._inputs.predictions import Inputs
from polars_eval._metrics.mechanism.views import Numbers
from polars_eval._statistics.gather import summarise
from polars_eval._statistics.names import Asker
from polars_eval._statistics.plan import Plan
from tests.references import sample


def summarised(df, metrics, **more):
    job = pe.report._job(df.lazy(), **{"truth": "y", "pred": "p", "metrics": metrics, **more})
    return job, summarise(job.request.plan, job.request.select(df.lazy()), job.keys)


def test_statistics_have_names_that_say_what_they_are():
    _, summary = summarised(sample("scores", 30), ["brier", pe.Metric("f1", threshold=0.3)])
    names = {(name.asker.model, name.asker.call, name.what) for name in summary.plan.columns}
    assert {
        ("p", "brier", "squared error"),
        ("p", "f1(threshold=0.3)", "tp"),
        ("p", "", "n"),
    } <= names


def test_a_formula_cannot_give_one_name_to_two_statistics():
    rows = Inputs(Column(pl.col("y"), pl.Float64(), "y"), Column(pl.col("p"), pl.Float64(), "p"))
    view = Numbers.of(rows, Plan(), Asker("p", "mine", "mine"))
    assert view.sum(view.truth, "amount").meta.eq(view.sum(view.truth, "amount"))
    with pytest.raises(ValueError, match="the name 'amount' to two statistics"):
        view.sum(view.pred, "amount")


def test_the_order_of_the_metrics_does_not_matter_to_a_merge():
    df = sample("amounts", 100)
    job, first = summarised(df[:30], ["mae", "mse", "rmse"])
    _, second = summarised(df[30:], ["rmse", "mse", "mae"])
    expected = [f(df["y"], df["p"]) for f in (sk.mean_absolute_error, sk.mean_squared_error)]
    assert job.finish(first.merge(second)).select("mae", "mse").row(0) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"metrics": "recall"}, "statistics: .*'tp'"),
        ({"metrics": pe.Metric("f1", threshold=0.3)}, "statistics"),
        ({"pred": {"other": "p"}}, "statistics"),
        ({"threshold": 0.3}, "arguments: 'threshold'"),
        ({"weight": "w"}, "arguments: 'weight'"),
        ({"by": "w"}, "keys"),
        ({"by": pl.col("g").cast(pl.String)}, "keys"),
    ],
)
def test_unlike_summaries_do_not_merge(change, difference):
    df, same = sample("scores", 30), {"metrics": "f1", "by": "g"}
    with pytest.raises(pe.InputError, match=f"differ in their {difference}"):
        summarised(df, **same)[1].merge(summarised(df, **same | change)[1])


def test_a_roll_up_is_the_summary_of_all_rows():
    df = sample("scores", 90)
    whole, _ = summarised(df, ["roc_auc", "r2"])
    _, by_group = summarised(df, ["roc_auc", "r2"], by="g")
    expected = sk.roc_auc_score(df["y"], df["p"]), sk.r2_score(df["y"], df["p"])
    found = whole.finish(by_group.roll_up([]))
    assert found.select("roc_auc", "r2").row(0) == pytest.approx(expected)


def test_no_number_can_be_read_before_the_checks():
    df = pl.DataFrame({"y": [0, 1], "p": [0.5, float("nan")]})
    _, summary = summarised(df, "roc_auc")
    for read in (lambda: summary.values, lambda: summary.entries(*summary.plan.tables)):
        with pytest.raises(pe.InputError, match="'p' holds NaN"):
            read()
