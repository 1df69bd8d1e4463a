"""`report --html` gives the page what was asked, and how the rows came about."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import polars_eval as pe
from tests.dashboard.pages import numbers, tiles, warnings

SCORES = "y,p,mae_scale\n1,0.5,2\n0,0.2,2\n"
LISTS = '{"y":1,"p":[0.5,1.5],"tags":["a"],"guess":["a"]}\n'


@pytest.mark.parametrize(
    ("options", "content", "expected"),
    [
        ("--truth y --pred p --metrics f1", SCORES, None),
        ("--truth y --pred p --metrics mape", SCORES, None),
        ("--truth y --pred p --metrics mape --per mae_scale", SCORES, ["mape"]),
        ("--truth y --pred p --metrics mase,mae", SCORES, ["mase", "mae"]),
        ("--truth y --pred p --metrics ndcg", SCORES, ["ndcg"]),
        ("--truth y --pred p --metrics mean", SCORES, ["mean"]),
        ("--pred p --metrics mean", SCORES, ["mean"]),
        ("--truth y --quantile 0.5=p", SCORES, ["quantile"]),
        ("--truth y --pred p --metrics 'crps(quantiles=[0.1,0.9])'", LISTS, ["crps"]),
        ("--truth tags --pred guess --metrics f1 --average micro", LISTS, ["f1"]),
    ],
)
def test_which_calls_get_a_page_of_their_metrics(report, monkeypatch, options, content, expected):
    asked = []

    def dashboard(_, metrics=None, **__):
        asked.append(metrics and list(metrics))
        return SimpleNamespace(save=str)

    monkeypatch.setattr(pe, "dashboard", dashboard)
    assert report(f"{options} --html page.html", content).code == 0
    assert asked == [expected]


@pytest.fixture
def backtest():
    """Errors that are alike within a day, which is written as a fraction."""
    random, day = np.random.default_rng(0), np.arange(30).repeat(10)
    sold = random.normal(50, 9, len(day))
    mid = sold + random.normal(0, 5, 30)[day] + random.normal(0, 1, len(day))
    columns = {"sold": sold, "low": mid - 6, "mid": mid, "high": mid + 6}
    return pl.DataFrame({"day": day + 0.5, "item": np.arange(len(day)) % 10, **columns})


@pytest.mark.parametrize("grouping", ["per", "cluster"])
def test_the_page_has_the_librarys_interval(report, pages, backtest, grouping):
    options = "--truth sold --quantile 0.1=low --quantile 0.9=high --metrics crps --time day"
    assert report(f"{options} --{grouping} item --html page.html", backtest.write_csv()).code == 0
    shared = {"truth": "sold", "pred": pl.struct("low", "high"), "quantiles": [0.1, 0.9]}
    expected = pe.intervals(backtest, metrics="crps", time="day", **{grouping: "item"}, **shared)
    shown = numbers(" ".join(tiles(pages[0])["CRPS"]))
    assert shown == pytest.approx(expected.select("value", "lower", "upper").row(0), abs=1e-3)


def test_the_page_warns_of_a_time_that_is_not_named(report, pages, backtest):
    content = backtest.cast({"day": pl.Int64}).write_csv()
    report("--truth sold --pred mid --html page.html", content)
    assert "pass --time day" in warnings(pages[0])


def test_the_page_warns_of_folds_and_repeats_until_they_are_named(report, pages):
    rows = [f"{n}.5,{n + n % 3},{n % 2},{repeat}\n" for repeat in (0, 1) for n in range(20)]
    content = "y,p,fold,repeat\n" + "".join(rows)
    options = "--truth y --pred p --metrics mae --html page.html"
    assert report(options, content).err == ""
    result = report(f"{options} --folds fold --repeats repeat", content)
    assert "the report pools their rows" in result.err
    unnamed, named = pages
    for advice in ("pass --folds fold", "pass --repeats repeat"):
        assert advice in warnings(unnamed)
        assert advice not in warnings(named)
    assert "20 rows, in 2 repeats" in named.subtitle


def test_a_note_says_where_the_page_and_the_table_chose_differently(report, pages):
    content = "y,a,b\n" + "1,0.4,0.9\n0,0.1,0.2\n" * 4
    options = "--truth y --pred a --pred b --html page.html --metrics"
    said = report(f"{options} recall --threshold b=0.6", content).err
    assert f"('a' at {tiles(pages[0])['Flag scores above'][0]}), and the table 0.5" in said
    assert "ranks the models by roc_auc, not by recall" in said
    assert report(f"{options} f1 --threshold 0.3", content).err == ""
