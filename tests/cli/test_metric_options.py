"""`--metrics "fbeta(beta=2)"`, and one model given as a column per class."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

BASE = "--truth y --pred old --format json --threshold 0.35"


def fbeta(beta):
    data = pd.read_csv("data.csv")
    return pytest.approx(metrics.fbeta_score(data.y, data.old > 0.35, beta=beta))


def test_options_reach_the_metric_and_the_column_keeps_its_name(report):
    [row] = report(f"{BASE} --metrics 'fbeta( beta = 2 ), ndcg(k=3) mae'").rows
    data = pd.read_csv("data.csv")
    assert list(row)[-4:] == ["fbeta", "ndcg", "mae", "note"]
    assert row["fbeta"] == fbeta(2)
    assert row["ndcg"] == pytest.approx(metrics.ndcg_score([data.y], [data.old], k=3))


def test_one_metric_with_several_options(report):
    result = report(f"{BASE} --metrics 'fbeta(beta=2)' --require 'fbeta(beta=0.5)>0.65'")
    [row] = result.rows
    assert (row["fbeta(beta=2)"], row["fbeta(beta=0.5)"]) == (fbeta(2), fbeta(0.5))
    assert result.code == 1  # the first is 0.71, the second 0.625


@pytest.mark.parametrize("name", ["fbeta", "fbeta(beta=2.0)"])
def test_a_condition_finds_the_column_that_was_asked_for(report, name):
    result = report(f"{BASE} --metrics 'fbeta(beta=2)' --require '{name}>0.7'")
    assert (result.code, result.rows[0]["fbeta"]) == (0, fbeta(2))


def test_options_beside_a_preset(report):
    [row] = report(f"{BASE} --metrics 'binary,recall(threshold=0.8),fbeta(beta=2)'").rows
    assert (row["recall"], row["f1"], row["fbeta"]) == (0.25, fbeta(1), fbeta(2))


@pytest.mark.parametrize(
    ("asked", "label"), [("positive=ham", "ham"), ("positive='a,(b)'", "a,(b)")]
)
def test_words_and_quoted_text(report, asked, label):
    content = f'y,p\n"{label}","{label}"\n"{label}",spam\nspam,spam\n'
    result = report(f'--truth y --pred p --format json --metrics "recall({asked})"', content)
    assert result.rows[0]["recall"] == 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--metrics 'fbeta(2)'", "by name"),
        ("--metrics 'fbeta(beta=1+1)'", "by name"),
        ("--metrics 'fbeta(beta=1,beta=2)'", "once"),
        ("--metrics 'fbeta(**x)'", "by name"),
        ("""--metrics 'fbeta(beta=open("made","w"))'""", "expected names"),
        ("--metrics 'fbeta(beta=2'", "expected names"),
        (f"--metrics 'fbeta(beta={'-' * 20_000}2)'", "by name"),
        ("--metrics 'fbeta(beta=two)'", "must be a number"),
        ("--metrics 'fbeta(bta=2)'", "Did you mean 'beta'?"),
        ("--metrics fbeta", 'write "fbeta(beta=…)"'),
        ("--metrics 'binary(k=1)'", "takes no options"),
        ("--metrics 'ndcg(k=1),ndcg(k=2)' --require 'ndcg>0'", "could be 'ndcg(k=1)', 'ndcg(k=2)'"),
        ("--metrics binary --require 'f1(threshold=0.1)>0'", "in place of the preset"),
    ],
    ids=lambda text: text[:40],
)
def test_bad_options(report, options, message):
    result = report(f"{BASE} {options}")
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert not Path("made").exists()


def with_a_column_per_class(labels):
    random = np.random.default_rng(0)
    shares = random.dirichlet(np.ones(len(labels)), 60)
    data = pd.DataFrame(shares).add_prefix("p")
    data["y"] = [labels[random.choice(len(labels), p=row)] for row in shares]
    return data, shares


@pytest.mark.parametrize("labels", [[0, 1, 2], ["cat", "dog", "owl"], ["<=50K", ">50K"]])
def test_a_column_per_class(report, labels):
    data, shares = with_a_column_per_class(labels)
    columns = [f"--class-probability '{label}=p{i}'" for i, label in enumerate(labels)]
    options = f"--truth y {' '.join(reversed(columns))} --metrics log_loss,accuracy --format json"
    [row] = report(options, data.to_csv()).rows
    assert row["log_loss"] == pytest.approx(metrics.log_loss(data.y, shares))
    assert row["accuracy"] == pytest.approx((data.y == np.take(labels, shares.argmax(1))).mean())


def test_a_column_per_class_with_the_default_metrics_and_a_page(report):
    data, _ = with_a_column_per_class(["a", "b", "c"])
    columns = "--class-probability a=p0 --class-probability b=p1 --class-probability c=p2"
    result = report(f"--truth y {columns} --html page.html", data.to_csv())
    assert (result.code, "multiclass preset" in result.err) == (0, True)
    assert "Multiclass classification" in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("labels", "code"), [([0, 1, 2], 2), (["a", "b", "c"], 2), ([0, 1], 0)])
def test_classes_given_as_models_are_noticed(report, labels, code):
    data, _ = with_a_column_per_class(labels)
    models = shlex.join(f"--pred=p{i}" for i in range(len(labels)))
    result = report(f"--truth y {models}", data.round(2).to_csv())
    assert result.code == code
    assert "--class-probability LABEL=p0" in result.err


def test_models_that_sum_to_one_only_at_first_are_models(report):
    content = "y,a,b,c\n" + "0,0.2,0.3,0.5\n" * 200 + "1,0.9,0.8,0.7\n"
    result = report("--truth y --pred a --pred b --pred c --metrics mae", content)
    assert (result.code, result.err) == (0, "")
