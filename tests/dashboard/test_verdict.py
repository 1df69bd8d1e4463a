"""When the page says "Use", and what it says instead."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

import polars_eval as pe
from tests.dashboard import pages
from tests.dashboard.pages import AMOUNT, COST, LOGIT, NEW, OLD, ROWS, WEIGHT, Y, top


def costs(score, amount=AMOUNT, rows=slice(None)):
    """Each row's cost, at the cut with the lowest total."""
    every = [5 * (~Y & (score > cut)) + amount * (Y & (score <= cut)) for cut in np.r_[-9, score]]
    return min(every, key=lambda each: each[rows].sum())[rows]


def test_the_cost_ranks_the_models_everywhere_whatever_their_auc():
    amount = np.where(np.arange(600) % 6 == 0, 30, 1)
    ranker = np.where(Y & (np.arange(600) % 24 == 0), 0.0001, NEW)
    scores = {"ranker": ranker, "saver": np.where(amount > 1, Y, OLD / 2), "old": OLD}
    assert metrics.roc_auc_score(Y, ranker) > metrics.roc_auc_score(Y, scores["saver"])
    rows = pl.DataFrame({"y": Y, "amount": amount, **scores})
    page = pe.dashboard(rows, truth="y", pred=list(scores), cost=COST)
    assert pages.verdict(page) == "Use “saver”: it clearly has the lowest total cost."

    of_rows = {name: costs(score, amount) for name, score in scores.items()}
    order = sorted(scores, key=lambda name: of_rows[name].sum())
    board = pages.table(page, "Comparison")
    assert board["Model"] == [*order, "flagging nothing"]
    assert board["Could be the best"] == ["yes", "no", "no", "no"]
    saving, likely = pages.tiles(page)[f"Saving against “{order[1]}”"]
    gaps, (lower, upper) = of_rows[order[1]] - of_rows["saver"], pages.numbers(likely)
    assert pages.numbers(saving) == [gaps.sum()]
    assert upper - lower == pytest.approx(2 * 1.96 * 600 * stats.sem(gaps), rel=0.1)


def test_a_model_does_not_lead_by_skipping_the_dear_rows():
    kept = AMOUNT < 15
    assert costs(OLD, rows=kept).sum() < costs(NEW).sum()
    pred = {"picky": pl.when(pl.col("amount") < 15).then("old"), "new": "new"}
    page = top(ROWS, truth="y", pred=pred, cost=COST)
    assert pages.numbers(pages.tiles(page)["Total cost of “new”"][0]) == [
        costs(NEW, rows=kept).sum()
    ]
    assert f"{(~kept).sum()} rows ({1 - kept.mean():.1%}) are left out for all" in pages.warnings(
        page
    )


def test_the_better_ranker_is_not_recommended_at_a_threshold_where_it_decides_worse():
    shared = {"truth": "y", "pred": ["old", "new"]}
    page = top(ROWS, **shared, threshold={"old": 0.3, "new": 0.95})
    assert pages.tiles(page)["F1 of “old”"][0] == f"{metrics.f1_score(Y, OLD > 0.3):.3f}"
    page = top(ROWS, **shared, threshold={"new": 0.9})
    assert pages.verdict(page).endswith("ROC AUC, but at these thresholds “old” decides better.")
    assert "“new” misses most positive cases." in pages.warnings(page)


def test_noise_is_never_recommended():
    noise = pl.lit(pl.Series("noise", np.random.default_rng(1).random(600)))
    guess = "“noise” is not clearly better than a guess that uses no model."
    assert pages.verdict(top(ROWS, truth="y", pred=noise)) == guess
    assert pages.verdict(top(ROWS, truth="y", pred=noise, cost={"fp": 3, "fn": 7})) == guess
    page = pe.dashboard(ROWS, truth="y", pred=noise, cost={"fn": 1})
    assert pages.verdict(page) == "No model saves anything: flagging everything costs least."


def test_a_lead_that_chance_explains_is_no_recommendation():
    a, b = LOGIT + np.random.default_rng(1).normal(0, 0.5, (2, 600))
    b = b + 0.1 * Y
    page = pe.dashboard(ROWS.with_columns(a=a, b=b), truth="y", pred=["old", "a", "b"])
    board = pages.table(page, "Comparison")
    aucs = sorted((metrics.roc_auc_score(Y, score) for score in (OLD, a, b)), reverse=True)
    assert board["ROC AUC"] == [f"{auc:.3f}" for auc in aucs]
    assert board["Could be the best"] == ["yes", "yes", "no"]
    assert pages.verdict(page).endswith(f"chance may explain its lead over “{board['Model'][1]}”.")
    assert "owes a little to luck" in " ".join(pages.blocks(page, "How this", "points")[0].items)


def test_a_saving_that_held_out_folds_do_not_bear_out_is_no_recommendation():
    # The second fold's scores are shifted, so each fold's threshold is ruinous in the other.
    rows = ROWS.with_columns(
        shifted=pl.col("logit") + 2.5 * pl.col("half"), rule=pl.col("old") > 0.2
    )
    shared = {"truth": "y", "pred": ["shifted", "rule"], "cost": {"fp": 5, "fn": 9}}
    assert pages.verdict(top(rows, **shared, folds=pl.int_range(600) % 3)).startswith("Use")
    assert "from choosing the threshold" in pages.verdict(top(rows, **shared, folds="half"))


def test_scores_do_not_lose_to_labels_by_a_threshold_that_nobody_set():
    low, coin = NEW / 2, np.random.default_rng(1).random(600) < 0.5
    rows = pl.DataFrame({"y": Y, "w": WEIGHT, "low": low, "coin": coin})
    page = top(rows, truth="y", pred=["coin", "low"])
    assert pages.verdict(page) == "Use “low”: it clearly has the highest F1."
    precision, recall, _ = metrics.precision_recall_curve(Y, low)
    cut, source = pages.tiles(page)["Flag scores above"]
    best = f"{(2 * precision * recall / (precision + recall)).max():.3f}"
    assert (
        pages.tiles(page)["F1 of “low”"][0]
        == f"{metrics.f1_score(Y, low > float(cut)):.3f}"
        == best
    )
    assert source == "best F1 on these rows"
    assert "Do not read the scores of “low” as probabilities" in pages.warnings(page)

    page = pe.dashboard(rows, truth="y", pred="coin", weight="w")
    assert pages.verdict(page) == "“coin” is not clearly better than flagging everything."
    everything = metrics.f1_score(Y, np.ones(600), sample_weight=WEIGHT)
    assert pages.figures(page, "With no model")["F1"] == f"{everything:.3f}"
    assert "Counts (weighted)" in pages.blocks(page, "Decisions", "chart")[0].json


def test_calibrated_scores_draw_no_warning():
    random = np.random.default_rng(0)
    chance = random.beta(1, 9, 600)
    assert (
        pages.warnings(
            top(pl.DataFrame({"y": random.random(600) < chance, "p": chance}), truth="y", pred="p")
        )
        == ""
    )


@pytest.mark.parametrize(
    ("threshold", "fault"),
    [
        (1, "flags nothing."),
        (0, "flags everything."),
        (np.sort(NEW)[-2], "flags cases no better than at random."),
    ],
)
def test_a_threshold_that_tells_nothing_apart_is_not_recommended(threshold, fault):
    page = top(ROWS, truth="y", pred="new", threshold=threshold)
    assert pages.verdict(page) == f"At your threshold, “new” {fault}"


def test_the_verdict_says_when_a_few_rows_decide_a_comparison():
    first = pl.int_range(pl.len()) == 0
    pred = {"p": "guess", "q": pl.when(first).then(1e5).otherwise(pl.col("guess") + 1)}
    assert pages.verdict(top(ROWS, truth="value", pred=pred)).endswith("a few rows decide that.")
    rows = ROWS.with_columns(amount=np.where(np.arange(600) == Y.argmax(), 1e6, 1))
    page = top(rows, truth="y", pred={"oracle": "y"}, cost={"fp": 1e4, "fn": "amount"})
    assert pages.verdict(page).endswith("a few rows decide that.")


def test_the_verdict_says_that_the_leader_has_lately_been_worse_and_weeks_are_in_order():
    week = np.arange(1200) // 100 + 1
    rows = pages.errors({"wk": [f"W{n}" for n in week]}, np.where(week > 10, 3, 1))
    rows = rows.with_columns(q=pl.col("y") + 2).reverse()
    page = pe.dashboard(rows, truth="y", pred=["q", "p"], by="wk")
    assert pages.verdict(page) == (
        "“p” has the lowest average error overall, but lately (W11 to W12) “q” is clearly better."
    )
    late = (rows["y"] - rows["p"]).abs()[:200].mean()
    assert pages.tiles(page)["Average error of “p” lately"] == (
        f"{late:.3f}",
        "against 2.000 for “q”",
    )
    assert pages.table(page, "Every period")["wk"][::2] == [f"W{n}" for n in range(1, 13)]
    assert "Over time" in pages.headings(page, folded=False)
