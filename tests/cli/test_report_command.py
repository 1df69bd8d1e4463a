"""The options reach the verbs, and bad input gets one line."""

from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from sklearn import metrics

import polars_eval as pe


def test_values_match_scikit_learn(report):
    result = report(
        "--truth y --pred old --pred new --by country --weight w --threshold 0.35 "
        "--metrics roc_auc,f1 --metrics log_loss --format json"
    )
    data = pd.read_csv("data.csv", keep_default_na=False)
    expected = [
        {
            "country": country,
            "model": model,
            "n": 4,
            "n_missing": 0,
            "n_positive": 2,
            "roc_auc": metrics.roc_auc_score(rows.y, rows[model], sample_weight=rows.w),
            "f1": metrics.f1_score(rows.y, rows[model] > 0.35, sample_weight=rows.w),
            "log_loss": metrics.log_loss(rows.y, rows[model], sample_weight=rows.w),
            "note": None,
        }
        for country, rows in data.groupby("country")
        for model in ["old", "new"]
    ]
    assert (result.code, result.err) == (0, "")
    assert result.rows == [pytest.approx(row) for row in expected]


@pytest.mark.parametrize(
    ("content", "preset", "metric", "value"),
    [
        ("y,p\nTRUE,0.9\nFALSE,0.2\n", "binary", "brier", 0.025),
        ("y,p\n1.5,2\n4,3\n7.5,7.5\n", "regression", "mae", 0.5),
        ("y,p\ncat,cat\ndog,cat\nowl,owl\nowl,owl\n", "multiclass", "accuracy", 0.75),
    ],
)
def test_the_preset_fits_the_data_and_is_named(report, content, preset, metric, value):
    result = report("--truth y --pred p --format json", content)
    assert result.rows[0][metric] == pytest.approx(value)
    assert f"the {preset} preset" in result.err


def test_a_preset_and_a_name_together(report):
    [row] = report("--truth y --pred new --metrics regression,mcc,mae --format json").rows
    assert list(row)[-5:] == ["mae", "rmse", "r2", "mcc", "note"]
    assert row["mcc"] == pytest.approx((3 * 3 - 1 * 1) / 16)


@pytest.mark.parametrize("average", ["macro", "micro", "weighted"])
def test_average_reaches_the_metrics_that_take_it(report, average):
    y, p = "aaabbc", "aabbcc"
    result = report(
        f"--truth y --pred p --metrics accuracy,f1 --require 'precision>0' --average {average} "
        "--format json",
        "y,p\n" + "".join(f"{actual},{guess}\n" for actual, guess in zip(y, p, strict=True)),
    )
    precision, _, f1, _ = metrics.precision_recall_fscore_support([*y], [*p], average=average)
    [row] = result.rows
    assert (row["accuracy"], row["precision"], row["f1"]) == pytest.approx((4 / 6, precision, f1))


@pytest.mark.parametrize(
    ("yes", "no", "positive"),
    [
        ("spam", "ham", "spam"),
        ("2", "1", "2"),
        ("0", "1", "0"),
        ("-1", "1", "-1"),
        ("2.0", "1.0", "2"),
        ("2", "1", "2.0"),
        ("FALSE", "TRUE", "false"),
        ("FALSE", "TRUE", "0"),
        ("007", "7", "007 --text y"),
        ("sûr", "non", "su\u0302r"),
    ],
)
def test_positive_takes_the_type_of_the_truth(report, yes, no, positive):
    content = f"y,p\n{yes},0.9\n{no},0.2\n{no},0.6\n"
    options = f"--truth y --pred p --metrics precision --format json --positive {positive}"
    [row] = report(options, content).rows
    assert (row["n_positive"], row["precision"]) == (1, 0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--pred --class-probability --quantile is required"),
        ("--pred nw", "Did you mean 'new'?"),
        ("--pred new --pred new", "'new'"),
        ("--pred new --truth old", "--truth: can be given only once"),
        ("--pred new --metrics rocauc", "Did you mean 'roc_auc'?"),
        ("--pred new --metrics ,", "expected names"),
        ("--pred new --require 'rocauc>0.5'", "Did you mean 'roc_auc'?"),
        ("--pred new --require roc_auc", "in quotes"),
        ("--pred new --require 'roc_auc>=nan'", "in quotes"),
        ("--pred new --require 'binary>0'", "'binary'"),
        ("--pred new --metrics mae --require 'n_positive>0'", "'n_positive'"),
        ("--pred new --threshold nan", "expected a number"),
        ("--pred new --threshold 0,5", "expected a number"),
        ("--pred new --threshold new=x", "expected a number"),
        ("--pred new --threshold old=0.3", "names 'old', but the models are 'new'"),
        ("--pred new --threshold 0.3 --threshold 0.4", "one for each model"),
        ("--pred new --threshold 0.3 --threshold new=0.4", "one for each model"),
        ("--pred new --threshold new=0.3 --threshold new=0.4", "one for each model"),
        ("--quantile 90=new", "between 0 and 1"),
        ("--quantile new", "as in 0.9=q90"),
        ("--quantile 0.1=new --quantile .10=old", "0.1 twice"),
        ("--quantile 0.1=new --quantile 0.9=new", "'new' twice"),
        ("--quantile 0.1=new --quantile 0.9=country", "'DE' on line 2"),
        ("--quantile 0.1=new --pred old", "not allowed with"),
        ("--pred new --require 'n_units>0'", "'n_units'"),
        ("--pred new --time w", "--time serves only the page; add --html"),
        ("--pred new --cluster w", "--cluster serves only the page; add --html"),
        ("--pred new --positive yes", "--positive 'yes' cannot be a label of 'y'"),
        ("--pred new --positive 7", "7"),
        ("--pred new --average macro", "does not change a preset"),
        ("--pred new --format xml", "invalid choice"),
        ("--pred new --encoding hex", "not a known text encoding"),
        ("--pred new --text country", "not a column that the report uses"),
        ("--pred new --html data.csv", "data.csv"),
        ("--pred new --folds country", "add --html"),
        ("--pred w --metrics log_loss", "'w'"),
        ("--pred country --metrics mae", "'country'"),
        ("--pred new --level 0.9", "See polars-eval report --help"),
        ("--pred new --class-probability 1=old", "not allowed with"),
        ("--class-probability new", "as in cat=p_cat"),
        ("--class-probability 1=new", "for every class"),
        ("--class-probability 1=new --class-probability 1=old", "'1' twice"),
        ("--class-probability 1=new --class-probability 0=new", "'new' twice"),
        ("--class-probability 1=new --class-probability 0=old", "not 1"),
        ("--class-probability 1=new --class-probability 0=country", "'DE' on line 2"),
    ],
)
def test_bad_input_gets_one_line(report, options, message):
    result = report(f"--truth y {options}")
    assert (result.code, result.out) == (2, "")
    [line] = result.err.splitlines()
    assert line.startswith("error: ")
    assert message in line


def test_library_errors_name_options_not_python_arguments(report):
    result = report("--truth y --pred p --metrics roc_auc", "y,p\nspam,0.9\nham,0.2\n")
    assert result.code == 2
    assert "--positive" in result.err


@pytest.mark.parametrize("kind", [ValueError, MemoryError, pl.exceptions.PanicException])
def test_a_crash_is_not_a_failed_gate(report, monkeypatch, kind):
    def crash(*_, **__):
        raise kind("a bug")

    monkeypatch.setattr(pe, "report", crash)
    result = report("--truth y --pred new --require 'f1>0'")
    assert (result.code, result.out) == (3, "")
    assert "a bug" in result.err


def test_dashboard_is_saved_even_when_the_gate_fails(report):
    result = report("--truth y --pred new --by country --html page.html --require 'f1>0.99'")
    assert result.code == 1
    page = Path("page.html").read_text(encoding="utf-8")
    assert page.lower().startswith("<!doctype html")
    assert "country" in page


def numbers_up_to(count):
    return "y,p\n" + "".join(f"{n % count},{n // 2 % count}\n" for n in range(120))


@pytest.mark.parametrize(
    ("options", "content", "task"),
    [
        ("--metrics mae", numbers_up_to(5), "Regression, as asked"),
        ("--metrics mae", "y,p\ntrue,0.9\nfalse,0.2\ntrue,0.4\n", "Regression, as asked"),
        ("--metrics multiclass", numbers_up_to(2), "Multiclass classification, as asked"),
        ("--metrics accuracy", numbers_up_to(60), "Multiclass classification, as asked"),
        ("--metrics mae,accuracy", numbers_up_to(2), "Binary classification, worked out"),
    ],
    ids=["ratings", "Booleans", "preset", "many classes", "unsettled"],
)
def test_the_page_takes_the_task_that_the_metrics_imply(report, options, content, task):
    result = report(f"--truth y --pred p {options} --html page.html", content)
    assert result.code == 0, result.err
    assert task in Path("page.html").read_text(encoding="utf-8")
