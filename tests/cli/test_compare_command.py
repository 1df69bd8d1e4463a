"""`polars-eval compare` passes only on evidence."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import polars_eval as pe
from polars_eval._cli.commands.compare import verdict_failures


def predictions(n=2000):
    random = np.random.default_rng(0)
    y, noise, other = random.integers(2, size=n), random.normal(size=n), random.normal(size=n)
    return pl.DataFrame(
        {
            "y": y,
            "old": y + noise,
            "strong": 2 * y + noise,
            "twin": y + noise + 0.1 * other,
            "weak": 0.3 * y + noise,
            "part": np.arange(n) % 5,
            "user": np.arange(n) // 4,
        }
    )


DATA = predictions()
AUC = "--truth y --reference old --metrics roc_auc --format json"


@pytest.fixture
def compare(run):
    return lambda options, data=DATA: run("compare", options, data.write_csv())


@pytest.mark.parametrize(
    ("model", "margin", "verdict", "code"),
    [
        ("strong", "", "better", 0),
        ("twin", "--margin roc_auc=0.01", "not worse", 0),
        ("twin", "--margin 0.01", "not worse", 0),
        ("twin", "", "unclear", 1),
        ("weak", "--margin roc_auc=0.01", "worse", 1),
    ],
)
def test_verdicts(compare, model, margin, verdict, code):
    result = compare(f"{AUC} --pred {model} {margin}")
    [row] = result.rows
    new, old = (metrics.roc_auc_score(DATA["y"], DATA[name]) for name in (model, "old"))
    assert (result.code, row["verdict"], row["diff"]) == (code, verdict, pytest.approx(new - old))
    assert result.err.startswith(
        f"failed: roc_auc for model='{model}': {verdict}" if code else "passed: not worse than"
    )


def test_one_failing_model_fails_the_gate(compare):
    result = compare(f"{AUC} --pred old --pred strong --pred weak")
    assert (result.code, [row["model"] for row in result.rows]) == (1, ["strong", "weak"])
    assert "strong" not in result.err


def test_each_metric_has_its_own_margin(compare):
    options = "--truth y --pred twin --reference old --metrics 'roc_auc,fbeta(beta=2)' "
    options += "--threshold 0.5 --format json"
    assert compare(f"{options} --margin roc_auc=0.01,fbeta=0.05").code == 0
    rows = compare(f"{options} --margin 'fbeta(beta=2)=0.05'").rows
    assert [row["verdict"] for row in rows] == ["unclear", "not worse"]


def repeated(data):
    return pl.concat(data.with_columns(repeat=n) for n in range(3))


@pytest.mark.parametrize(
    ("design", "data"),
    [
        ({"folds": "part"}, DATA),
        ({"folds": "part", "repeats": "repeat"}, repeated(DATA)),
        ({"cluster": "user"}, DATA.head(400)),
        ({"time": "user"}, DATA.head(400)),
        ({"time": "user"}, DATA.head(400).with_columns(pl.col("user") * 1.5)),
        ({"method": "bootstrap"}, DATA.head(400)),
    ],
    ids=["folds", "repeats", "cluster", "time", "fractional time", "method"],
)
def test_the_design_reaches_the_verb(compare, design, data):
    options = " ".join(f"--{name} {column}" for name, column in design.items())
    [row] = compare(f"{AUC} --pred twin {options}", data).rows
    told, untold = (
        pe.compare(data, truth="y", pred="twin", reference="old", metrics="roc_auc", **given)
        for given in (design, {})
    )
    assert row["lower"] == pytest.approx(told["lower"].item())
    assert row["lower"] != pytest.approx(untold["lower"].item())


def test_a_pass_says_that_folds_and_repeats_were_not_named(compare):
    result = compare(f"{AUC} --pred strong", repeated(DATA.rename({"part": "fold"})))
    assert result.code == 0
    assert "--folds" in result.err
    assert "--repeats" in result.err


@pytest.mark.parametrize(
    ("column", "option"), [("date", "--time"), ("day", "--time"), ("user_id", "--cluster")]
)
def test_a_pass_names_the_option_for_rows_that_depend_on_each_other(run, column, option):
    random, key = np.random.default_rng(0), np.arange(2000) // 20
    shared = random.normal(size=100).cumsum() if option == "--time" else random.normal(size=100)
    values = pl.Series(key + 19_000).cast(pl.Date) if column == "date" else key
    noise = random.normal(size=2000)
    data = pl.DataFrame({"y": 0.0, "new": 50 + shared[key] + noise, "old": 90.0, column: values})
    options = "--truth y --pred new --reference old --metrics mae"
    untold = run("compare", options, data.write_csv())
    told = run("compare", f"{options} {option} {column}", data.write_csv())
    assert (untold.code, told.code) == (0, 0)
    assert f"pass {option} {column}" in untold.err
    assert "similar errors" not in told.err


def test_a_pass_on_part_of_the_rows_says_so(compare):
    data = DATA.with_columns(strong=pl.when(pl.col("part") > 0).then("strong"))
    result = compare(f"{AUC} --pred strong", data)
    assert result.code == 0
    assert "'strong' is missing in 400 of the rows" in result.err


@pytest.mark.parametrize(
    "change",
    [
        {"y": pl.when(pl.col("part") > 0).then("y").otherwise(1)},
        {"strong": pl.when(pl.col("part") > 0).then("strong")},
    ],
    ids=["one class", "no predictions"],
)
def test_a_segment_without_evidence_fails_whatever_the_margin(compare, change):
    result = compare(f"{AUC} --pred strong --by part --margin 1", DATA.with_columns(**change))
    [line] = [line for line in result.err.splitlines() if line.startswith("failed")]
    assert (result.code, "part=0" in line) == (1, True)


def test_no_rows_and_no_verdict_are_no_pass(compare):
    assert compare(f"{AUC} --pred strong --margin 1", DATA.clear()).code == 2
    row = dict.fromkeys(["model", "metric", "verdict", "diff", "lower", "upper", "note"]) | {"n": 9}
    for rows in ([], [row], [row | {"n": 0, "verdict": "not worse"}]):
        assert len(verdict_failures(pl.DataFrame(rows), "old")) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--pred old", "--pred holds only the reference"),
        ("--pred twin --margin f1=0.1", "--margin names 'f1'"),
        ("--pred twin --margin roc_auc=-1", "--margin must be 0 or more"),
        ("--pred twin --margin 0,005", "as in roc_auc=0.005"),
        ("--pred twin --margin roc_auc=0,005", "as in roc_auc=0.005"),
        ("--pred twin --margin roc_auc=1e999", "finite"),
        ("--pred twin --margin 0.1 --margin roc_auc=0.1", "one for each metric"),
        ("--pred twin --margin roc_auc=0.1 --margin roc_auc=0.2", "one for each metric"),
        ("--pred twin --folds prt", "Did you mean 'part'?"),
        ("--pred twin --require 'f1>0'", "See polars-eval compare --help"),
    ],
)
def test_bad_input(compare, options, message):
    result = compare(f"{AUC} {options}")
    assert (result.code, result.out) == (2, "")
    assert message in result.err
