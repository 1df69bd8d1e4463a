"""Where a model wins and loses, unit by unit."""

import datetime as dt
import json
import math

import numpy as np
import polars as pl
import pytest

import polars_eval as pe
from polars_eval import InputError, plot
from tests.plot.drawing import draw, rows_of


def report(metric="ndcg", units=None, **models):
    """A report made by hand, from each model's value in each unit."""
    return pl.concat(
        pl.DataFrame({"query": units or range(len(values)), "model": model, "n": 5}).with_columns(
            pl.Series(metric, values, pl.Float64)
        )
        for model, values in models.items()
    )


def texts(result, **options):
    return draw(plot.differences(result, reference="old", **options)).texts()


def named(chart):
    lines = sorted((row["line"], row["label"]) for row in rows_of(chart) if "label" in row)
    return [text.replace("\u2003", " ") for _, text in lines]


SMALL = {"old": [0.5, 0.5, 0.3, 0.5, None, 0.5], "new": [0.25, 1, 0.1 + 0.2, 0.75, 0.5, None]}


def test_few_units_are_all_named_from_the_largest_win_down():
    chart = plot.differences(report(**SMALL), reference="old")
    assert named(chart) == ["+0.500 query 1", "+0.250 query 3", "0.000 query 2", "−0.250 query 0"]
    shown = draw(chart).texts()
    assert "new: 2 wins, 1 tie, 1 loss" in shown
    assert "Mean difference +0.125; 2 left out for lack of a value" in shown


@pytest.mark.parametrize(
    ("column", "options", "counts"),
    [
        ("mae", {}, "1 win, 1 tie, 2 losses"),
        ("MAE", {}, "1 win, 1 tie, 2 losses"),
        ("brier(positive=1)", {}, "1 win, 1 tie, 2 losses"),
        ("ndcg@10", {}, "2 wins, 1 tie, 1 loss"),
        ("miss", {}, "2 higher, 1 equal, 1 lower"),
        ("miss", {"better": "lower"}, "1 win, 1 tie, 2 losses"),
    ],
)
def test_which_way_wins_is_never_guessed(column, options, counts):
    assert f"new: {counts}" in texts(report(column, **SMALL), **options)


def test_a_metric_with_a_target_goes_by_its_distance_from_it():
    chart = plot.differences(report("bias", old=[-3, 1, 2], new=[1, -4, -2]), reference="old")
    assert named(chart) == ["−2.000 query 0", "0.000 query 2", "+3.000 query 1"]
    slopes = report("calibration_slope", old=[0.5, 0.9], new=[1.1, 1.5])
    assert "new: 1 win, 0 ties, 1 loss" in texts(slopes)


def test_many_units_fit_the_same_screen():
    old, new = np.random.default_rng(0).lognormal(0, 2, (2, 100_000)).round(1)
    chart = plot.differences(report("mae", old=old, new=new), reference="old")
    drawing = draw(chart)
    counts = (
        f"{(new < old).sum():,} wins, {(new == old).sum():,} ties, {(new > old).sum():,} losses"
    )
    assert {f"new: {counts}", "The longest bars are cut off"} <= {*drawing.texts()}
    assert float(drawing.svg.get("height")) < 500
    assert len(rows_of(chart)) < 350
    order = np.argsort(new - old)
    assert [int(text.split()[-1]) for text in named(chart)] == [*order[:8], *order[-8:]]
    for outcome, share in enumerate([(new < old).mean(), (new == old).mean(), (new > old).mean()]):
        bars = [row for row in rows_of(chart) if "top" in row and row["outcome"] == outcome]
        assert sum(bar["end"] - bar["top"] for bar in bars) == pytest.approx(share)


def test_units_are_paired_by_key_whatever_the_order_and_the_gaps():
    result = report(
        units=["a", None, "c"], old=[0.1, 0.5, 0.9], new=[0.2, 0.7, 0.3], next=[1, 1, 1]
    )
    gappy = result.filter((pl.col("model") != "next") | (pl.col("query") == "c")).reverse()
    shown = texts(gappy)
    assert {"new: 2 wins, 0 ties, 1 loss", "+0.200\u2003(missing)"} <= {*shown}
    assert "Mean difference +0.100; 2 left out for lack of a value" in shown


def test_wide_and_long_predictions_and_any_kind_of_frame_give_one_chart():
    wide = pl.DataFrame({"shop": list("abc"), "y": 5, "new": [5, 6, 8], "old": [4, 7, 5]})
    long = wide.unpivot(index=["shop", "y"], variable_name="model")
    given = {"truth": "y", "metrics": ["rmse", "mae"]}
    result = pe.report(wide, pred=["new", "old"], by="shop", **given)
    results = [pe.report(long, pred="value", by=["model", "shop"], **given), result.lazy()]
    results += [result, result.to_pandas(), result.to_arrow()]
    for each in results:
        chart = plot.differences(each, reference="old", metric="mae")
        assert named(chart) == ["−1.000 a", "−1.000 b", "+3.000 c"]
    assert "rmse against old, by shop" in texts(result)


def test_other_keys_name_the_unit_or_get_panels():
    result = pl.concat(
        report(old=[0.5, 0.5], new=new).select(pl.lit(split).alias("*"), pl.all())
        for split, new in {"dev": [1, 1], "test": [0, 1]}.items()
    ).select(pl.lit(dt.date(2024, 3, 1)).alias("day"), pl.all())
    assert {"day = 2024-03-01", "−0.500\u2003test, query 0"} <= {*texts(result)}
    shown = texts(result, facet="*")
    assert "* = dev, new: 2 wins, 0 ties, 0 losses" in shown
    assert "* = test, new: 1 win, 0 ties, 1 loss" in shown


@pytest.mark.parametrize(
    ("new", "counts"),
    [
        ([1, math.inf], "0 wins, 2 ties, 0 losses"),
        ([math.inf, 2], "1 win, 0 ties, 1 loss"),
        ([math.nan, None], "0 wins, 0 ties, 0 losses"),
    ],
)
def test_infinite_and_undefined_values(new, counts):
    chart = plot.differences(report("log_loss", old=[1, math.inf], new=new), reference="old")
    assert f"new: {counts}" in draw(chart).texts()
    json.dumps(chart.to_dict(validate=False), allow_nan=False)


def test_names_stay_text_and_notes_are_mentioned():
    result = report(units=["</script>", "if"], **{"old": [0, 1], '<!-- "x\\': [1, 0]})
    noted = result.with_columns(note=pl.Series(["ndcg: doubtful", "ndcg_2: other", None, None]))
    chart = plot.differences(noted, reference="old")
    shown = draw(chart).texts()
    assert {"+1.000\u2003</script>", "The report has a note on 1 of these values"} <= {*shown}
    html = chart.to_html()  # checks the chart against Vega-Lite's schema, too
    assert html.count("</script>") == html.count("<script")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda r: r, {"reference": "odl"}, "no model 'odl'. Did you mean 'old'"),
        (lambda r: r, {"metric": "ndgc"}, "Did you mean 'ndcg'"),
        (lambda r: r, {"metric": ["ndcg"]}, "one column"),
        (lambda r: r, {"better": "up"}, "'higher', 'lower'"),
        (lambda r: r, {"facet": "query"}, "no key that names a unit"),
        (lambda r: r.filter(query=0).drop("query"), {}, "no key that names a unit"),
        (lambda r: r.filter(model="old"), {}, "no model besides 'old'"),
        (lambda r: r.drop("model"), {}, "not a report"),
        (lambda r: pl.concat([r, r]), {}, "Two rows have the same"),
        (lambda r: r.clear(), {}, "no rows"),
    ],
)
def test_bad_input(change, options, message):
    with pytest.raises(InputError, match=message):
        plot.differences(change(report(**SMALL)), **{"reference": "old"} | options)


def test_the_chart_of_a_report_points_here_when_it_has_many_groups():
    def subtitle(n):
        return plot.report(report(old=[0.5] * n, new=[0.6] * n)).title.to_dict().get("subtitle")

    assert subtitle(10) is None
    assert "plot.differences" in subtitle(150)[0]
    with pytest.raises(InputError, match=r"plot\.differences"):
        subtitle(300)
