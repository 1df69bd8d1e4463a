"""The page's figures, against scikit-learn's and SciPy's."""

import numpy as np
import polars as pl
from scipy import stats
from sklearn import metrics

import polars_eval as pe
from polars_eval._dashboard import choice, effort
from tests.dashboard import pages
from tests.dashboard.pages import AMOUNT, NEW, OLD, ROWS, WEIGHT, Y

COST = {"fp": 5, "fn": "amount"}


def cost_of(flagged, rows=slice(None)):
    return (WEIGHT * (5 * (flagged & ~Y) + AMOUNT * (~flagged & Y)))[rows].sum()


def cheapest(rows=slice(None)):
    """By trying every cut; among equals, the highest."""
    scores = np.sort(NEW[rows])[::-1]
    return min((scores[1:] + scores[:-1]) / 2, key=lambda cut: cost_of(cut < NEW, rows))


def test_a_weighted_binary_review():
    shared = {"truth": "y", "pred": ["old", "new"], "weight": "w", "threshold": {"old": 0.3}}
    page = ROWS.lazy().eval.dashboard(**shared, by="half", cost=COST, folds="half")
    assert page.subtitle.startswith("Binary classification, worked out from the data")

    weighted = {"sample_weight": WEIGHT}
    for name, score, cut in (("old", OLD, 0.3), ("new", NEW, 0.5)):
        expected = {
            "ROC AUC": metrics.roc_auc_score(Y, score, **weighted),
            "Average precision": metrics.average_precision_score(Y, score, **weighted),
            "Log loss": metrics.log_loss(Y, score, **weighted),
            "Brier score": metrics.brier_score_loss(Y, score, **weighted),
            "Accuracy": metrics.accuracy_score(Y, score > cut, **weighted),
            "Precision": metrics.precision_score(Y, score > cut, **weighted),
            "Recall": metrics.recall_score(Y, score > cut, **weighted),
            "Specificity": metrics.recall_score(~Y, score <= cut, **weighted),
            "F1": metrics.f1_score(Y, score > cut, **weighted),
        }
        counts = {"Rows used": "600", "Positive rows": str(Y.sum())}
        assert pages.headline(page, name) == {k: f"{v:.3f}" for k, v in expected.items()} | counts
    assert pages.headline(page, "Baseline")["Accuracy"] == f"{np.average(~Y, weights=WEIGHT):.3f}"
    assert "“new” is ahead of “old” on ROC AUC, average precision, log loss," in pages.findings(
        page
    )

    even, odd = slice(0, None, 2), slice(1, None, 2)
    held_out = cost_of(cheapest(even) < NEW, odd) + cost_of(cheapest(odd) < NEW, even)
    best = {name: cells[1] for name, cells in pages.table(page, "Choosing").items()}
    assert ((float(best["Threshold"]) < NEW) == (cheapest() < NEW)).all()
    costs = ["Cost", "Held-out cost", "Cost untuned", "Cost of flagging nothing"]
    expected = [cost_of(cheapest() < NEW), held_out, cost_of(NEW > 0.5), cost_of(NEW > 1)]
    assert [best[name] for name in costs] == [f"{cost:,}" for cost in expected]

    by_half = pages.table(page, "Segments")
    shown = dict(zip(zip(by_half["half"], by_half["Model"]), by_half["ROC AUC"]))  # noqa: B905
    auc = metrics.roc_auc_score(Y[odd], NEW[odd], sample_weight=WEIGHT[odd])
    assert shown["1", "new"] == f"{auc:.3f}"


def test_class_probabilities():
    page = pe.dashboard(ROWS, truth="animal", pred="shares")
    assert page.subtitle.startswith("Multiclass")
    assert {"Classes", "Confusions", "Ranking"} <= {*pages.headings(page)}
    truth, predicted = pages.CLASS, pages.SHARES.argmax(axis=1)
    expected = {
        "Accuracy": metrics.accuracy_score(truth, predicted),
        "Balanced accuracy": metrics.balanced_accuracy_score(truth, predicted),
        "Macro F1": metrics.f1_score(truth, predicted, average="macro"),
        "MCC": metrics.matthews_corrcoef(truth, predicted),
        "Log loss": metrics.log_loss(truth, pages.SHARES),
    }
    shown = {name: f"{value:.3f}" for name, value in expected.items()}
    assert pages.headline(page, "shares") == shown | {"Rows used": "600"}
    right = int((truth == predicted).sum())
    low, high = stats.binomtest(right, 600).proportion_ci(method="wilson")
    assert f"(95% interval {low:.3f} to {high:.3f})" in pages.findings(page)


def test_regression_ranks_by_the_lowest_error_and_holds_no_row():
    value, guess = pages.VALUE, pages.GUESS
    page = pe.dashboard(ROWS, truth="value", pred={"far": pl.col("guess") + 40, "near": "guess"})
    assert page.subtitle.startswith("Regression")
    mae, constant = metrics.mean_absolute_error(value, guess), abs(value - np.median(value)).mean()
    assert pages.headline(page, "near")["R²"] == f"{metrics.r2_score(value, guess):.3f}"
    assert pages.headline(page, "Baseline")["MAE"] == f"{constant:.3f}"
    assert f"“near” has the lowest MAE, {mae:.3f}" in pages.findings(page)
    assert "“near” is better than “far” on MAE and RMSE." in pages.findings(page)
    assert "“far” has an MAE no better than always guessing the median" in pages.warnings(page)
    assert f"“far” predicts too high, by {(guess + 40 - value).mean():.3f}" in pages.warnings(page)
    assert "“near”" not in pages.warnings(page)

    drawn = pages.chart_rows(page, "Errors")
    assert sum(row.get("n", 0) for row in drawn) == 2 * 2 * 600
    assert not {row.get("y") for row in drawn} & {*value}


def test_large_data_gets_every_interval_in_one_pass_and_keeps_exact_figures(monkeypatch):
    monkeypatch.setattr(effort, "LARGE", 100)
    monkeypatch.setattr(effort, "HUGE", 100)
    monkeypatch.setattr(choice, "POINTS", 8)
    pred = {"old": "old", "new": "new", "patchy": pl.when(half=1).then("new").otherwise("old")}
    page = pe.dashboard(ROWS, truth="y", pred=pred, weight="w", by="half", cost=COST)

    average_precision = metrics.average_precision_score(Y, NEW, sample_weight=WEIGHT)
    assert pages.headline(page, "new")["Average precision"] == f"{average_precision:.3f}"
    for column in pages.blocks(page, "Headline", "table")[0].columns[1:4]:
        for value, span in zip(column.cells[:9], column.details, strict=True):
            lower, upper = pages.numbers(span)
            assert lower < float(value) < upper
    assert "resamples" not in pages.methods(page)
    assert pages.table(page, "Leaderboard")["Could be the best"] == ["yes", "no", "no"]
    assert "“patchy” has a clearly worse ROC AUC where half = 0" in pages.warnings(page)
    assert "“new” has a clearly worse" not in pages.warnings(page)
    assert not any("(AUC" in block.json for block in pages.blocks(page, "Ranking", "chart"))
    stops = [row["figures"][-1] for row in pages.chart_rows(page, "Choosing")]
    assert f"{cost_of(cheapest() < NEW):,}" in stops
