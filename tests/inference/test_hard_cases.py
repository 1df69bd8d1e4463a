"""The methods for scarce or extreme AUCs, ece, ks and rare classes."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import optimize, special, stats
from sklearn import metrics as sk

import polars_eval as pe
from benchmarks import hard_cases

Z = stats.norm.ppf(0.975)
MACRO_F1, MACRO_RECALL = (pe.Metric(name, average="macro") for name in ("f1", "recall"))


def interval(df, metric, **options):
    return pe.intervals(df, truth="y", pred="p", metrics=metric, **options).row(0, named=True)


def bounds(row):
    return row["lower"], row["upper"]


def wilson(hits, n):
    return np.array(stats.binomtest(int(hits), int(n)).proportion_ci(method="wilson"))


def newcombes(auc, m, n):
    def excess(t):
        shape = (1 - t) / (2 - t) + t / (1 + t)
        return abs(auc - t) - Z * np.sqrt(t * (1 - t) * (1 + ((m + n) / 2 - 1) * shape) / (m * n))

    upper = 1.0 if auc == 1 else optimize.brentq(excess, auc, 1)
    return optimize.brentq(excess, 0, auc - 1e-9), upper


def test_a_perfect_auc_has_a_bound():
    df = pl.DataFrame({"y": [0] * 70 + [1] * 20, "p": np.arange(90.0)})
    row, (lower, _) = interval(df, "roc_auc"), newcombes(1, 20, 70)
    assert (row["method"], row["note"], row["upper"]) == ("newcombe", None, 1.0)
    assert row["lower"] == pytest.approx(lower)
    reverse = interval(df.with_columns(-pl.col("p")), "roc_auc")
    assert bounds(reverse) == pytest.approx((0, 1 - lower))


def test_newcombe_takes_the_outer_bounds_of_its_two_intervals():
    positives, negatives = np.r_[5.5, 20.5, 50:60], np.arange(55.0)
    wins = (np.sign(np.subtract.outer(positives, negatives)) + 1) / 2
    parts = np.array([stats.sem(wins.mean(axis=axis)) ** 2 for axis in (1, 0)])
    auc, degrees = wins.mean(), parts.sum() ** 2 / (parts**2 / [11, 54]).sum()
    error = parts.sum() ** 0.5 / (auc * (1 - auc))
    seen = special.expit(stats.t.interval(0.95, degrees, special.logit(auc), error))
    assumed = newcombes(auc, 12, 55)
    df = pl.DataFrame({"y": [1] * 12 + [0] * 55, "p": np.r_[positives, negatives]})
    expected = min(seen[0], assumed[0]), max(seen[1], assumed[1])
    assert bounds(interval(df, "roc_auc")) == pytest.approx(expected)
    assert seen[0] < assumed[0]


@pytest.mark.parametrize("sign", [1, -1])
def test_ks_lies_between_kolmogorovs_bound_and_newcombes(scores, sign):
    df = scores.select("y", p=sign * pl.col("old"))
    m, n = df["y"].sum(), (~df["y"]).sum()
    fpr, recall, _ = sk.roc_curve(scores["y"], scores["old"])
    best = np.argmax(recall - fpr)
    ks = recall[best] - fpr[best]
    above = wilson(round(recall[best] * m), m)[1] - recall[best]
    below = fpr[best] - wilson(round(fpr[best] * n), n)[0]
    lower = ks - stats.kstwobign.isf(0.05) * np.sqrt(1 / m + 1 / n)
    row = interval(df, "ks")
    assert row["method"] == "kolmogorov"
    assert bounds(row) == pytest.approx((lower, ks + np.hypot(above, below)), abs=1e-6)


def test_a_perfect_ks_is_bounded_by_how_little_such_rates_vary():
    row = interval(pl.DataFrame({"y": [0, 1] * 500, "p": [0.1, 0.9] * 500}), "ks")
    assert bounds(row) == pytest.approx((250 / (250 + (2 * 1.3581) ** 2), 1), abs=1e-5)


def test_ece_allows_for_the_noise_in_every_bin():
    """Four bins of 2,500 rows, each off by 3 of its standard errors."""
    p = np.array([0.15, 0.35, 0.55, 0.85])
    errors = np.sqrt(2500 * p * (1 - p))
    hits = np.rint(2500 * p + 3 * errors * [-1, -1, 1, 1])
    df = pl.DataFrame({"y": (np.arange(2500) < hits[:, None]).ravel(), "p": p.repeat(2500)})
    noise = abs(np.random.default_rng(0).normal(size=(100_000, 4))) @ errors / 10_000
    row = interval(df, "ece")
    assert (row["method"], row["note"]) == ("per_bin", None)
    assert row["value"] - row["lower"] == pytest.approx(np.quantile(noise, 0.975), rel=0.01)
    assert row["upper"] - row["value"] == pytest.approx(Z * np.hypot.reduce(errors) / 1e4, rel=0.03)


def test_ece_with_clear_gaps_is_as_narrow_as_the_bootstrap():
    rng = np.random.default_rng(0)
    df = pl.DataFrame({"y": rng.random(3000) < 0.5, "p": rng.choice([0.25, 0.35, 0.65], 3000)})
    resampled = interval(df, "ece", method="bootstrap", resamples=400)
    assert bounds(interval(df, "ece")) == pytest.approx(bounds(resampled), abs=0.003)


@pytest.mark.parametrize("labels", [(False, True), ("cat", "dog")])
def test_a_mean_of_recalls_combines_each_classes_bounds(labels):
    hits, n = np.array([160, 8]), np.array([200, 8])
    first, second = labels
    df = pl.DataFrame({"y": [first] * 200 + [second] * 8, "p": [first] * 160 + [second] * 48})
    reach = np.hypot.reduce([wilson(x, m) - x / m for x, m in zip(hits, n, strict=True)])
    eased = (hits + 0.5) / (n + 1)
    reach = np.maximum(reach, Z * np.sqrt((eased * (1 - eased) / n).sum())) / 2
    for metric in ("balanced_accuracy", MACRO_RECALL):
        row = interval(df, metric)
        assert (row["method"], row["note"]) == ("per_class", None)
        assert bounds(row) == pytest.approx((0.9 - reach[0], 0.9 + reach[1]))


def test_macro_f1_agrees_with_the_bootstrap_on_ample_rows(scores):
    """With two classes, every mistake lowers both F1s."""
    df = scores.select("y", "w", p=pl.col("new") > 0.5)
    own, resampled = (
        interval(df, MACRO_F1, weight="w", method=method, resamples=4000)
        for method in ("per_class", "auto")
    )
    assert resampled["method"] == "bootstrap"
    assert np.ptp(bounds(own)) == pytest.approx(np.ptp(bounds(resampled)), rel=0.05)


def test_a_class_that_is_only_predicted_counts_as_its_metric_counts_it():
    df = pl.DataFrame({"y": list("aaaabbbb") * 3, "p": list("aaacbbba") * 3})
    for metric in ("balanced_accuracy", MACRO_RECALL, MACRO_F1):
        row = interval(df, metric)
        assert row["lower"] < row["value"] < row["upper"]
    assert interval(df, MACRO_RECALL)["upper"] > 0.5 + 1 / 3


@pytest.mark.parametrize(
    ("metric", "methods"),
    [
        ("roc_auc", ["newcombe", "delong"]),
        ("balanced_accuracy", ["per_class", "bootstrap"]),
        ("ks", ["kolmogorov"] * 2),
        (pe.Metric("ece", strategy="quantile"), ["per_bin"] * 2),
    ],
)
def test_each_group_gets_its_own_method(scores, metric, methods):
    """The first group has no rows to judge, and the second has few."""
    df = scores.with_columns(g=1 + (pl.col("user") > 1) + (pl.col("user") > 7))
    df = df.with_columns(p=pl.when(pl.col("g") > 1).then("old"))
    arguments = {"truth": "y", "pred": "p", "metrics": metric, "weight": "w", "by": "g"}
    found = pe.intervals(df, **arguments)
    assert found["lower"].is_null().to_list() == [True, False, False]
    for group, method in zip((2, 3), methods, strict=True):
        alone = pe.intervals(df.filter(g=group), **arguments, method=method)
        assert_frame_equal(found.filter(g=group), alone, rel_tol=1e-9)


@pytest.mark.parametrize("method", ["newcombe", "kolmogorov", "per_bin", "per_class"])
def test_a_method_refuses_what_it_cannot_serve(scores, method):
    df = scores.rename({"new": "p"})
    with pytest.raises(pe.InputError, match=f"method='{method}' serves .*, not 'f1'"):
        interval(df, "f1", method=method)
    with pytest.raises(pe.InputError, match="needs independent rows"):
        interval(df, "f1", method=method, cluster="user")


@pytest.mark.parametrize(
    "case",
    [
        hard_cases.binormal(0.99, 20, 200),
        hard_cases.forecasts(300).weighted(),
        hard_cases.separated(0.05, 100, 200),
        hard_cases.classes("f1", 5, 0.01, 300),
    ],
    ids=lambda case: case.name,
)
def test_hard_cases_are_covered(case):
    assert case.results(200).select(hard_cases.covers(case.true_value()).mean()).item() >= 0.93


def test_hard_cases_that_are_resampled_or_paired_say_so():
    rng = np.random.default_rng(0)
    chance, noise = rng.random((2, 600))
    df = pl.DataFrame({"y": rng.random(600) < chance, "ece": chance, "ks": noise}).with_columns(
        roc_auc=pl.col("y") + 1.1 * noise, user=pl.int_range(600) // 2
    )
    for metric, said in [("ece", "biased"), ("ks", "biased"), ("roc_auc", "near 0 or 1")]:
        both = df.with_columns(old=pl.col(metric).round(1))
        arguments = {"truth": "y", "pred": metric, "metrics": metric, "resamples": 100}
        assert said in pe.intervals(df, **arguments, cluster="user")["note"].item()
        assert said in pe.compare(both, **arguments, reference="old")["note"].item()
