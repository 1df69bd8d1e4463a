"""The page's figures, against scikit-learn's, SciPy's, and sums worked out here."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

import polars_eval as pe
from polars_eval._dashboard.facts import operating_points
from polars_eval._dashboard.facts.cuts import Cuts
from tests.dashboard import pages
from tests.dashboard.pages import AMOUNT, COST, NEW, OLD, ROWS, WEIGHT, Y

EVEN, ODD = slice(0, None, 2), slice(1, None, 2)


def cost_of(flagged, rows=slice(None)):
    return (WEIGHT * (5 * (flagged & ~Y) + AMOUNT * (~flagged & Y)))[rows].sum()


def cheapest(score, rows=slice(None)):
    """By trying every cut; among equals, the highest."""
    cuts = np.sort(score[rows])[::-1]
    return min((cuts[1:] + cuts[:-1]) / 2, key=lambda cut: cost_of(cut < score, rows))


def test_every_figure_of_a_binary_page_is_at_one_operating_point(monkeypatch):
    monkeypatch.setattr(operating_points, "LONGEST_SWEEP", 100)
    monkeypatch.setattr(operating_points, "THINNED_SWEEP", 8)
    shared = {"truth": "fraud", "pred": ["old", "new"], "weight": "w", "threshold": {"old": 0.3}}
    rows = ROWS.rename({"y": "fraud"}).lazy()
    page = rows.eval.dashboard(**shared, by="half", cost=COST, folds="half")
    cut = pages.tiles(page)["Flag scores above"][0]
    assert ((float(cut) < NEW) == (cheapest(NEW) < NEW)).all()

    weighted, by_half = {"sample_weight": WEIGHT}, pages.table(page, "Every segment")
    for rank, (name, score, at) in enumerate([("new", NEW, float(cut)), ("old", OLD, 0.3)]):
        flags = score > at
        assert pages.figures(page, name) == {
            "Total cost": f"{cost_of(flags):,}",
            "ROC AUC": f"{metrics.roc_auc_score(Y, score, **weighted):.3f}",
            "Fraud cases found": f"{metrics.recall_score(Y, flags, **weighted):.1%}",
            "Flags that are right": f"{metrics.precision_score(Y, flags, **weighted):.1%}",
            "Other cases left alone": f"{metrics.recall_score(~Y, ~flags, **weighted):.1%}",
            "F1": f"{metrics.f1_score(Y, flags, **weighted):.3f}",
            "Accuracy": f"{metrics.accuracy_score(Y, flags, **weighted):.1%}",
            "Log loss": f"{metrics.log_loss(Y, score, **weighted):.3f}",
            "Average precision": f"{metrics.average_precision_score(Y, score, **weighted):.3f}",
            "Brier score": f"{metrics.brier_score_loss(Y, score, **weighted):.3f}",
        }
        missed = pages.table(page, "Threshold")["Missed (weighted)"][rank]
        assert pages.numbers(missed) == [WEIGHT[Y & ~flags].sum()]
        at = list(zip(by_half["half"], by_half["Model"], strict=True)).index(("1", name))
        assert by_half["Total cost"][at] == f"{cost_of(flags, ODD):,}"
        found = np.average(flags[ODD], weights=(WEIGHT * Y)[ODD])
        assert by_half["Fraud cases found"][at] == f"{found:.1%}"
    starts = [row["figures"][-1] for row in pages.chart_rows(page, "Threshold") if "start" in row]
    assert starts == pages.table(page, "Comparison")["Total cost"][:2]
    for heading in ("Comparison", "Segments", "Every segment", "All metrics", "Ranking"):
        rules = f"Thresholds: “new” {cut}, “old” 0.3."
        assert rules in pages.prose(page, heading)

    held_out = cost_of(cheapest(NEW, EVEN) < NEW, ODD) + cost_of(cheapest(NEW, ODD) < NEW, EVEN)
    assert pages.table(page, "The best thresholds")["In a fair trial"][0] == f"{held_out:,}"
    assert "picked for the lowest cost on this data" in pages.prose(page, "Threshold")
    assert pages.figures(page, "With no model")["Accuracy"] == f"{np.average(~Y, None, WEIGHT):.1%}"
    assert not any("(AUC" in block.json for block in pages.blocks(page, "Ranking", "chart"))
    assert pages.headings(page, folded=False) == [
        *("Summary", "Threshold", "Comparison", "Segments by half")
    ]


def test_a_threshold_that_was_passed_is_the_operating_point_and_a_cheaper_one_an_aside():
    page = pe.dashboard(ROWS, truth="y", pred="new", weight="w", cost=COST, threshold=0.6)
    shown = pages.tiles(page)
    assert shown["Flag scores above"] == ("0.6", "your threshold")
    assert shown["Total cost of “new”"][0] == f"{cost_of(NEW > 0.6):,}"
    saving = cost_of(NEW > 0) - cost_of(NEW > 0.6)
    assert shown["Saving against flagging everything"][0] == f"{saving:,}"
    cut, cost = pages.numbers(pages.prose(page, "Threshold").partition("aside")[2])
    assert cost == cost_of(cut < NEW) == cost_of(cheapest(NEW) < NEW)
    caption = pages.blocks(page, "Summary", "verdict")[0].caption
    assert "5 per false alarm, plus the amount of each missed positive case, weighted" in caption


def test_class_probabilities(default_methods):
    order = ["eel", "cat", "dog"]
    shares = pl.concat_arr(pl.col("shares").struct.field(name) for name in order)
    page = pe.dashboard(ROWS, truth="animal", pred={"m": shares}, classes=order)
    truth, predicted = pages.CLASS, pages.SHARES.argmax(axis=1)
    assert pages.figures(page, "m") == {
        "Accuracy": f"{metrics.accuracy_score(truth, predicted):.1%}",
        "Balanced accuracy": f"{metrics.balanced_accuracy_score(truth, predicted):.1%}",
        "Macro F1": f"{metrics.f1_score(truth, predicted, average='macro'):.3f}",
        "MCC": f"{metrics.matthews_corrcoef(truth, predicted):.3f}",
        "Log loss": f"{metrics.log_loss(truth, pages.SHARES):.3f}",
    }
    low, high = stats.binomtest(int((truth == predicted).sum()), 600).proportion_ci(method="wilson")
    assert pages.tiles(page)["Accuracy"][1] == f"likely {low:.1%} to {high:.1%}"
    for heading in ("Confusions", "Ranking"):
        spec = pages.blocks(page, heading, "chart")[0].json
        assert sorted(order, key=spec.index) == order


def test_regression_ranks_by_the_lowest_error_and_holds_no_row():
    value, guess = pages.VALUE, pages.GUESS
    pred = {"far": pl.col("guess") + 40, "near": pl.col("guess") + 4}
    page = pe.dashboard(ROWS, truth="value", pred=pred)
    assert pages.verdict(page) == "Use “near”: it clearly has the lowest average error."
    error, constant = abs(guess + 4 - value).mean(), abs(value - np.median(value)).mean()
    assert pages.tiles(page)["Average error of “near”"][0] == f"{error:.3f}"
    assert pages.tiles(page)["With no model"][0] == f"{constant:.3f}"
    assert pages.figures(page, "near")["R²"] == f"{metrics.r2_score(value, guess + 4):.3f}"
    bias = (guess + 4 - value).mean()
    assert pages.warnings(page) == f"“near” predicts too high, by {bias:.3f} on average."
    assert "The bias has the opposite sign" in pages.prose(page, "Errors")

    drawn = pages.chart_rows(page, "Errors")
    assert sum(row.get("n", 0) for row in drawn) == 2 * 2 * 600
    assert not {row.get("y") for row in drawn} & {*value}


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_threshold_has_the_fewest_digits_that_flag_the_same_rows(dtype):
    scores = np.unique(np.random.default_rng(0).uniform(0.1, 1, 200).astype(dtype))
    for low, high in zip(scores[:-1:4], scores[1::4], strict=False):
        short = Cuts(scores).shortest(float(low))
        assert low <= dtype(short) < high
        fewer = np.arange(10 ** (len(repr(short)) - 3) + 1) / 10 ** (len(repr(short)) - 3)
        assert not ((low <= fewer.astype(dtype)) & (fewer.astype(dtype) < high)).any()
