import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from sklearn import metrics as sk

import polars_eval as pe
from tests.references import CASES, Case, sample

INF = float("inf")
COST = {"tp": 1, "fp": 5, "fn": "amount", "tn": -pl.col("amount") / 100}


@pytest.fixture
def df():
    rng = np.random.default_rng(1)
    return sample("scores", 150).with_columns(amount=rng.gamma(2, 10, 150), fold=np.arange(150) % 3)


def sweep(df, **arguments):
    return df.eval.threshold_sweep(truth="y", pred="p", **arguments)


def best(df, **arguments):
    return df.eval.best_threshold(truth="y", pred="p", **arguments).row(0, named=True)


def cost_at(df, threshold):
    y, p, w, amount = (df[name].to_numpy() for name in ("y", "p", "w", "amount"))
    return w @ np.where(p > threshold, np.where(y, 1, 5), np.where(y, amount, -amount / 100))


def test_columns(df):
    counts = ["model", "threshold", "tp", "fp", "fn", "tn", "flag_rate"]
    assert sweep(df).columns == [*counts, "accuracy", "precision", "recall", "specificity", "f1"]
    assert sweep(df, metrics=["tp", "mcc", "flag_rate"], cost=COST).columns == [
        *counts,
        "mcc",
        "cost",
    ]
    chosen = best(df, metrics=[], maximize="youden_j", where=pl.col("npv") > 0, folds="fold")
    assert list(chosen) == [*counts, "youden_j", "npv", "held_out", "note"]


def test_every_decision_metric_works_in_a_sweep(df):
    decisions = pe.catalog().filter(task="decision")["name"]
    cases = [
        c
        for c in CASES
        if c.name in decisions and c.kind == "scores" and "threshold" not in c.options
    ]
    cases.append(Case("hamming_loss", "scores", lambda y, p: np.mean(y != (p > 0.5))))
    assert {case.name for case in cases} == set(decisions)
    row = sweep(df, thresholds=[0.5], metrics=[case.metric for case in cases])
    for case in cases:
        assert row[case.name].item() == pytest.approx(case.expected(df))


def test_a_score_on_the_threshold_is_not_flagged():
    df = pl.DataFrame({"y": [1, 1, 0, 0], "p": [0.9, 0.5, 0.5, 0.1]})
    assert sweep(df, thresholds=[0.5])["recall"].item() == 0.5


def test_an_even_grid_has_the_numbers_one_would_type(df):
    grid = sweep(df, thresholds=11)
    assert grid["threshold"].to_list() == [1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.0]
    single = df.with_columns(pl.col("p").cast(pl.Float32))
    assert sweep(single, thresholds=11).equals(grid)


@pytest.mark.parametrize("thresholds", [None, 21])
def test_cost_is_the_weighted_total(df, thresholds):
    result = sweep(df, weight="w", cost=COST, thresholds=thresholds)
    assert result["cost"].to_list() == pytest.approx([cost_at(df, t) for t in result["threshold"]])


def test_a_cost_may_be_null_where_it_cannot_apply(df):
    holed = df.with_columns(amount=pl.when(pl.col("y") == 1).then("amount"))
    assert sweep(holed, cost={"fn": "amount"}).equals(sweep(df, cost={"fn": "amount"}))
    with pytest.raises(pe.InputError, match="'amount' is null where fp needs a cost"):
        sweep(holed, cost={"fp": "amount"})


def test_the_best_f1_and_the_cheapest(df):
    assert best(df)["f1"] == pytest.approx(max(sk.f1_score(df["y"], df["p"] >= t) for t in df["p"]))
    cheapest = best(df, minimize="cost", cost=COST, weight="w", where=pl.col("flag_rate") <= 0.3)
    allowed = [t for t in df["p"] if np.average(df["p"] > t, weights=df["w"]) <= 0.3]
    assert cheapest["cost"] == pytest.approx(min(cost_at(df, t) for t in allowed))


def test_among_equals_the_highest_threshold_wins():
    df = pl.DataFrame({"y": [1, 0, 1, 0], "p": [4, 3, 2, 1], "w": [0.1, 0.3, 0.1 + 0.2, 0.7]})
    assert best(df, maximize="accuracy")["threshold"] == 3.5
    assert best(df, maximize="accuracy", weight="w")["threshold"] == 3.5


def test_notes(df):
    def outcome(frame, **arguments):
        row = best(frame, **arguments)
        return row["threshold"], row["note"]

    assert outcome(df)[1] is None
    assert outcome(df, where=pl.col("recall") > 1) == (None, "no threshold meets the constraint")
    assert outcome(df.clear()) == (None, "no rows")
    assert outcome(df.filter(y=0), maximize="recall") == (
        None,
        "recall: undefined at every threshold",
    )
    assert outcome(df.filter(y=0))[1].startswith("only one class")
    assert outcome(df, minimize="fp", metrics=[])[0] > df.filter(y=0)["p"].max()
    assert outcome(df.with_columns(p=0.5), minimize="fp", metrics=[]) == (
        INF,
        "the best is to flag nothing",
    )


@pytest.mark.parametrize("thresholds", [None, 21])
def test_held_out_scores_each_fold_at_the_others_threshold(df, thresholds):
    goal = {"minimize": "cost", "cost": COST, "weight": "w", "thresholds": thresholds}
    expected = sum(
        cost_at(df.filter(fold=fold), best(df.filter(pl.col("fold") != fold), **goal)["threshold"])
        for fold in range(3)
    )
    row = best(df, folds="fold", **goal)
    assert row["held_out"] == pytest.approx(expected)
    assert row["held_out"] > row["cost"]


def test_held_out_pools_counts_and_leaves_out_null_folds(df):
    cut = {fold: best(df.filter(fold=1 - fold))["threshold"] for fold in (0, 1)}
    tested = df.filter(pl.col("fold") < 2)
    expected = sk.f1_score(tested["y"], tested["p"] > tested["fold"].replace_strict(cut))
    assert best(df, folds=pl.col("fold").replace(2, None))["held_out"] == pytest.approx(expected)
    lone = best(df.filter(fold=0), folds="fold")
    assert (lone["held_out"], lone["note"]) == (None, "held_out: fewer than two folds")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"maximize": "f1", "minimize": "fp"}, "not both"),
        ({"where": pl.col("tp")}, "one condition"),
        ({"where": pl.all_horizontal(pl.col("npv", "f1") > 0)}, "add it to `metrics`"),
        ({"minimize": "cost"}, "no cost"),
        ({"maximize": "roc_auc"}, "does not depend on a threshold"),
        ({"where": pl.col("precison") > 0.5}, "Did you mean 'precision'"),
        ({"cost": {"FP": 1}}, "`cost` must be a dict"),
        ({"cost": {"fp": np.nan}}, "finite"),
        ({"thresholds": 0.5}, "`thresholds` must be"),
        ({"thresholds": 5, "approx_bins": 5}, "approx_bins"),
        ({"metrics": pe.Metric("f1", threshold=0.2)}, "own threshold"),
    ],
)
def test_bad_arguments(df, arguments, message):
    with pytest.raises(pe.InputError, match=message):
        best(df, **arguments)


def test_an_even_grid_does_not_fit_logits(df):
    with pytest.raises(pe.InputError, match=r"grid on \[0, 1\]"):
        sweep(df.with_columns(pl.col("p") * 10), thresholds=11)


def test_a_constraint_may_use_selectors(df):
    expected = best(df, maximize="recall", where=pl.col("precision") >= 0.7)
    assert expected["precision"] >= 0.7 > best(df, maximize="recall")["precision"]
    for columns in (
        cs.starts_with("prec"),
        pl.col("^precision$"),
        pl.col("precision", "specificity"),
    ):
        found = best(df, maximize="recall", where=pl.all_horizontal(columns >= 0.7))
        assert found["threshold"] == expected["threshold"]


def test_folds_of_any_type(df):
    for folds in (pl.struct("fold", pl.lit("a")), pl.concat_list("fold")):
        assert best(df, folds=folds) == best(df, folds="fold")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"maximize": "accuracy", "by": "g"},
        {"maximize": "recall", "where": pl.col("precision") >= 0.6},
        {"maximize": "precision", "weight": "w"},
        {"minimize": "cost", "cost": {"fp": 1, "fn": 30}},
        {"minimize": "cost", "cost": {"fp": 30, "fn": 1}},
        {"thresholds": 11},
    ],
)
@pytest.mark.parametrize("digits", [1, 6])
def test_leave_one_out_takes_a_shortcut_to_the_same_value(options, digits, monkeypatch):
    rng = np.random.default_rng(digits)
    y = rng.random(40) < 0.5
    p = (1 / (1 + np.exp(-rng.normal(size=40) - y))).round(digits)
    df = pl.DataFrame({"y": y, "p": p, "g": np.arange(40) % 2, "w": rng.choice([0.1, 0.3], 40)})

    def held_out():
        return pe.best_threshold(
            df.with_row_index(), truth="y", pred="p", folds="index", **options
        )["held_out"].to_list()

    with monkeypatch.context() as patched:
        patched.setattr("polars_eval._reports.held_out._fold_by_fold", None)
        found = held_out()
    monkeypatch.setattr("polars_eval._reports.held_out._is_leave_one_out", lambda *_: False)
    assert found == pytest.approx(held_out())
