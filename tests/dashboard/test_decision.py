"""The verdict and its figures, against sums worked out here."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

import polars_eval as pe
from polars_eval._dashboard import effort
from polars_eval._dashboard.cuts import Cuts
from tests.dashboard import pages
from tests.dashboard.pages import AMOUNT, LOGIT, NEW, OLD, ROWS, WEIGHT, Y

COST = {"fp": 5, "fn": "amount"}


def costs(score, amount=AMOUNT, rows=slice(None)):
    """Of each row, at the cut with the lowest total."""
    every = [5 * (~Y & (score > cut)) + amount * (Y & (score <= cut)) for cut in np.r_[-9, score]]
    return min(every, key=lambda each: each[rows].sum())[rows]


def test_with_costs_the_cheaper_model_is_chosen_whatever_its_auc():
    amount = np.where(np.arange(600) % 6 == 0, 200, 1)
    scores = {"ranker": NEW, "saver": np.where(amount > 1, Y, OLD / 2)}
    scores["ranker"] = np.where(Y & (np.arange(600) % 24 == 0), 0.0001, NEW)
    assert metrics.roc_auc_score(Y, scores["ranker"]) > metrics.roc_auc_score(Y, scores["saver"])
    rows = pl.DataFrame({"y": Y, "amount": amount, **scores})
    page = pe.dashboard(rows, truth="y", pred=["saver", "ranker"], cost=COST)

    dear, cheap = (costs(score, amount) for score in scores.values())
    shown = pages.tiles(page)
    assert pages.verdict(page).startswith("Use “saver”")
    assert pages.numbers(shown["Cost"][0]) == [cheap.sum()]
    flagged = scores["saver"] > float(shown["Threshold"][0])
    assert 5 * (flagged & ~Y).sum() + amount[Y & ~flagged].sum() == cheap.sum()
    assert shown["Positives found"][0] == f"{flagged[Y].mean():.1%}"

    saving, interval = shown["Saving over ranker"]
    lower, upper = pages.numbers(interval)
    assert pages.numbers(saving) == [dear.sum() - cheap.sum()]
    assert upper - lower == pytest.approx(2 * 1.96 * 600 * stats.sem(dear - cheap), rel=0.3)
    assert "“ranker” has the highest ROC AUC, but costs more than “saver”" in pages.warnings(page)
    assert "better than “" not in pages.findings(page)
    assert "at the default threshold of 0.5" in pages.findings(page)
    assert "set now" not in page.to_html()
    assert "own rows" not in pages.findings(page)


def test_a_model_is_not_cheaper_for_skipping_the_dear_rows():
    kept = AMOUNT < 15
    pred = {"picky": pl.when(pl.col("amount") < 15).then("old"), "new": "new"}
    page = pe.dashboard(ROWS, truth="y", pred=pred, cost=COST)
    assert costs(OLD, rows=kept).sum() < costs(NEW).sum()
    assert "less than “picky”" in pages.verdict(page)
    own = pages.tiles(page)["Cost on the rows that all models have"][0]
    assert pages.numbers(own) == [costs(NEW)[kept].sum()]
    for cost in (costs(NEW), costs(OLD, rows=kept)):
        assert f"costs {cost.sum():,} on its own rows" in pages.findings(page)


def test_the_better_ranker_is_not_recommended_at_a_threshold_where_it_decides_worse():
    page = pe.dashboard(ROWS, truth="y", pred=["old", "new"], threshold={"old": 0.3, "new": 0.99})
    assert "Use" not in pages.tiles(page)
    own, other = metrics.f1_score(Y, NEW > 0.99), metrics.f1_score(Y, OLD > 0.3)
    assert f"a worse F1 than “old”: {own:.3f} against {other:.3f}" in pages.warnings(page)


def test_counts_and_repeats_go_together():
    twice = pl.concat(ROWS.with_columns(repeat=n) for n in range(2))
    page = pe.dashboard(twice, truth="y", pred="new", counts="w", repeats="repeat")
    shown, auc = pages.headline(page, "new"), metrics.roc_auc_score(Y, NEW, sample_weight=WEIGHT)
    assert (shown["Rows used"], shown["ROC AUC"]) == (f"{WEIGHT.sum():,}", f"{auc:.3f}")


def test_noise_is_never_recommended():
    noise = pl.lit(pl.Series("noise", np.random.default_rng(1).random(600)))
    assert not pages.verdict(pe.dashboard(ROWS, truth="y", pred=noise, cost=COST)).startswith("Use")
    page = pe.dashboard(ROWS, truth="y", pred=noise)
    assert pages.verdict(page) == "“noise” is not clearly better than a guess that uses no model."
    page = pe.dashboard(ROWS, truth="y", pred=noise, cost={"fn": 1})
    assert pages.verdict(page).startswith("No model saves anything: flagging everything")


def test_a_lead_that_chance_explains_is_no_recommendation():
    logit, blurred = LOGIT + np.random.default_rng(1).normal(0, 0.5, (2, 600))
    rows = ROWS.with_columns(logit=logit, blurred=blurred)
    page = pe.dashboard(rows, truth="y", pred=["logit", "blurred"])
    assert "but chance may explain its lead" in pages.verdict(page)
    assert "Use" not in pages.tiles(page)
    assert "threshold=" not in pages.warnings(page)
    assert "Pass threshold=" in pages.methods(page)

    page = pe.dashboard(rows, truth="y", pred=["old", "blurred", "logit"])
    board = pages.table(page, "Leaderboard")
    aucs = sorted((metrics.roc_auc_score(Y, s) for s in (OLD, blurred, logit)), reverse=True)
    assert board["ROC AUC"] == [f"{auc:.3f}" for auc in aucs]
    assert board["Could be the best"] == ["yes", "yes", "no"]
    assert pages.verdict(page).endswith(f"its lead over “{board['Model'][1]}”.")


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_threshold_has_the_fewest_digits_that_flag_the_same_rows(dtype):
    scores = np.unique(np.random.default_rng(0).uniform(0.1, 1, 200).astype(dtype))
    for low, high in zip(scores[:-1:4], scores[1::4], strict=False):
        short = Cuts(scores).shortest(float(low))
        assert low <= dtype(short) < high
        fewer = np.arange(10 ** (len(repr(short)) - 3) + 1) / 10 ** (len(repr(short)) - 3)
        assert not ((low <= fewer.astype(dtype)) & (fewer.astype(dtype) < high)).any()


def test_folds_widen_the_intervals_and_repeats_are_not_more_rows():
    def width(page):
        lower, upper = pages.numbers(pages.tiles(page)["ROC AUC"][1])
        return upper - lower

    rows = ROWS.with_columns(fold=pl.int_range(pl.len()) % 3)
    thrice = pl.concat(rows.with_columns(repeat=n) for n in range(3))
    shared = {"truth": "y", "pred": "old", "by": "half"}
    plain, once = pe.dashboard(rows, **shared), pe.dashboard(rows, **shared, folds="fold")
    repeated = pe.dashboard(thrice, **shared, folds="fold", repeats="repeat")
    assert width(once) == pytest.approx(2**0.5 * width(plain), abs=0.003)
    assert pages.tiles(repeated) == pages.tiles(once)
    for heading in ("Headline", "Choosing", "Segments"):
        assert pages.table(repeated, heading) == pages.table(once, heading)
    counts = [row["count"] for row in pages.chart_rows(repeated, "Decisions")]
    assert counts == pytest.approx(metrics.confusion_matrix(Y, OLD > 0.5).ravel())

    assert "far lower" not in pages.warnings(plain)
    assert "No segment has a clearly worse ROC AUC than the rest" in pages.findings(plain)
    assert "“fold”" not in pages.warnings(once)
    forgotten = pe.dashboard(thrice, truth="value", pred="guess")
    for name in ("fold", "repeat"):
        assert f"a column “{name}”" in pages.warnings(forgotten)
        assert f"pass {name}s='{name}'" in pages.methods(forgotten)


@pytest.mark.parametrize(
    "shared", [{"truth": "y", "pred": "new", "cost": COST}, {"truth": "value", "pred": "guess"}]
)
def test_counts_give_the_page_of_the_expanded_rows(shared):
    counted = pe.dashboard(ROWS, **shared, by="half", counts="w")
    expanded = pe.dashboard(ROWS[np.arange(600).repeat(WEIGHT)], **shared, by="half")
    assert pages.verdict(counted) == pages.verdict(expanded)
    assert f"{WEIGHT.sum():,} rows, counted by w" in counted.subtitle
    for heading in ("Headline", "Segments"):
        assert pages.table(counted, heading) == pages.table(expanded, heading)
    if "cost" in shared:
        assert pages.tiles(counted)["Positives found"] == pages.tiles(expanded)["Positives found"]
    else:
        drawn = pages.chart_rows(counted, "Errors")
        assert sum(row.get("n", 0) for row in drawn) == 2 * WEIGHT.sum()


def test_scores_do_not_lose_to_labels_by_a_threshold_that_nobody_set():
    low, coin = NEW / 2, np.random.default_rng(1).random(600) < 0.5
    rows = pl.DataFrame({"y": Y, "w": WEIGHT, "low": low, "coin": coin})
    page = pe.dashboard(rows, truth="y", pred=["coin", "low"])
    assert pages.verdict(page).startswith("Use “low”, flagging scores above")
    precision, recall, _ = metrics.precision_recall_curve(Y, low)
    best = f"{(2 * precision * recall / (precision + recall)).max():.3f}"
    shown = pages.tiles(page)
    assert f"{metrics.f1_score(Y, low > float(shown['Threshold'][0])):.3f}" == best
    assert shown["F1"][0] == pages.headline(page, "low")["F1"] == best
    assert pages.table(page, "Choosing")["F1"] == [best]
    assert "chosen on these same rows" in pages.findings(page)
    assert shown["Threshold"][1] == "for the best F1 on these rows"

    page = pe.dashboard(rows, truth="y", pred="coin", weight="w")
    assert pages.verdict(page) == "“coin” is not clearly better by F1 than flagging everything."
    everything = metrics.f1_score(Y, np.ones(600), sample_weight=WEIGHT)
    assert f"against {everything:.3f} for flagging everything" in pages.findings(page)


@pytest.mark.parametrize(
    ("pred", "threshold", "fault"),
    [
        (["old", "new"], 1, "it flags nothing."),
        ("new", 0, "it flags everything."),
        ("new", np.sort(NEW)[-2], "it flags 0.2% of cases, not clearly better than at random."),
    ],
)
def test_a_threshold_that_tells_nothing_apart_is_not_recommended(pred, threshold, fault):
    page = pe.dashboard(ROWS, truth="y", pred=pred, threshold=threshold)
    assert "Use" not in pages.tiles(page)
    assert fault in pages.verdict(page)
    f1, cut = pages.numbers(pages.verdict(page).partition("Its best F1,")[2].rstrip("."))
    precision, recall, _ = metrics.precision_recall_curve(Y, NEW)
    best = (2 * precision * recall / (precision + recall)).max()
    assert f1 == round(best, 3) == round(metrics.f1_score(Y, cut < NEW), 3)


def test_the_verdict_says_when_a_few_rows_decide_a_comparison(monkeypatch):
    monkeypatch.setattr(effort, "MOST_RESAMPLES", 200)  # too few show no single row
    first = pl.int_range(pl.len()) == 0
    pred = {"p": "guess", "q": pl.when(first).then(1e5).otherwise(pl.col("guess") + 1)}
    page = pe.dashboard(ROWS, truth="value", pred=pred)
    assert "A few rows decide this comparison" in pages.verdict(page)
    assert "A few rows decide how “p” compares with “q” on MAE and RMSE" in pages.warnings(page)

    rows = ROWS.with_columns(amount=np.where(np.arange(600) == Y.argmax(), 1e6, 1))
    page = pe.dashboard(rows, truth="y", pred={"oracle": "y"}, cost={"fp": 1e4, "fn": "amount"})
    assert "A few rows decide this comparison" in pages.verdict(page)
