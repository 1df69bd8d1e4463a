import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics as sk

import polars_eval as pe


def interval(df, metric, pred="new", **options):
    return pe.intervals(df, truth="y", pred=pred, metrics=metric, **options).row(0, named=True)


def bounds(row):
    return row["lower"], row["upper"]


def test_auto_names_the_method_it_took(scores):
    metrics = {
        "recall": "recall",
        "macro": pe.Metric("recall", average="macro", threshold=0.5),
        "auc": "roc_auc",
        "partial": pe.Metric("roc_auc", max_fpr=0.2),
    }
    found = pe.intervals(scores, truth="y", pred="new", metrics=metrics, resamples=20)
    assert found["method"].to_list() == ["wilson", "bootstrap", "delong", "bootstrap"]
    found = pe.intervals(scores, truth="y", pred="new", metrics=metrics, cluster="user")
    assert set(found["method"]) == {"bootstrap"}


@pytest.mark.parametrize("level", [0.8, 0.99])
def test_wilson_counts_the_rows_of_the_denominator(scores, level):
    flagged = scores.filter(pl.col("new") > 0.5)
    expected = stats.binomtest(flagged["y"].sum(), flagged.height).proportion_ci(level, "wilson")
    assert bounds(interval(scores, "precision", level=level)) == pytest.approx(tuple(expected))


def test_uneven_weights_cover_a_rare_outcome_or_warn():
    rng, size = np.random.default_rng(0), 2000 * 200
    df = pl.DataFrame({"new": rng.random(size) < 0.98, "w": rng.lognormal(size=size)})
    df = df.with_columns(y=True, trial=pl.int_range(size) // 200)
    found = pe.intervals(df, truth="y", pred="new", metrics="recall", weight="w", by="trial")
    assert 0.94 < ((found["lower"] < 0.98) & (found["upper"] > 0.98)).mean() < 0.985
    assert "uneven weights and few rows of one outcome" in found["note"][0]


def test_equal_weights_are_no_weights(scores):
    weighted = interval(scores.head(12), "accuracy", weight=pl.lit(0.3))
    assert weighted == pytest.approx(interval(scores.head(12), "accuracy"))


def test_weighted_delong_matches_the_pairwise_definition(scores):
    pos, neg = (scores.filter(pl.col("w") > 0, y=side) for side in (True, False))
    wins = (np.sign(np.subtract.outer(pos["new"].to_numpy(), neg["new"].to_numpy())) + 1) / 2
    u, v = (side["w"].to_numpy() / side["w"].sum() for side in (pos, neg))
    auc = u @ wins @ v
    variance = sum(
        ((w * (placed - auc)) ** 2).sum() * len(w) / (len(w) - 1)
        for w, placed in [(u, wins @ v), (v, u @ wins)]
    )
    expected = stats.norm.interval(0.95, auc, variance**0.5)
    assert bounds(interval(scores, "roc_auc", weight="w")) == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["accuracy", "roc_auc"])
def test_the_bootstrap_agrees_with_the_closed_forms_under_weights(scores, metric):
    resampled = interval(scores, metric, weight="w", method="bootstrap", resamples=4000)
    closed = interval(scores, metric, weight="w")
    assert np.ptp(bounds(resampled)) == pytest.approx(np.ptp(bounds(closed)), rel=0.05)


def test_the_bootstrap_follows_scipys_bca_on_skewed_errors():
    errors = np.random.default_rng(0).exponential(size=200)
    expected = stats.bootstrap([errors], np.mean, random_state=0).confidence_interval
    row = interval(pl.DataFrame({"y": 0.0, "new": errors}), "mae", resamples=5000)
    assert bounds(row) == pytest.approx(tuple(expected), abs=0.015)
    assert row["upper"] - row["value"] > 1.1 * (row["value"] - row["lower"])


def test_few_resamples_give_a_symmetric_interval_of_about_the_same_width(scores):
    losses = (scores["new"] - scores["y"]) ** 2
    row = interval(scores, "brier", resamples=100)
    assert row["lower"] + row["upper"] == pytest.approx(
        2 * sk.brier_score_loss(*scores["y", "new"])
    )
    assert row["upper"] - row["value"] == pytest.approx(1.96 * stats.sem(losses), rel=0.2)


def test_copies_within_a_cluster_add_no_certainty(scores):
    once = scores.with_row_index("id")
    copied = interval(pl.concat([once] * 9), "log_loss", cluster="id")
    assert bounds(copied) == pytest.approx(bounds(interval(once, "log_loss")), abs=0.008)
    assert copied["n"] == 9 * scores.height


ONE_POSITIVE = pl.DataFrame({"y": [1] + [0] * 49, "new": np.linspace(0.6, 0.7, 50)[::-1]})
PERFECT = pl.DataFrame({"y": [0, 1] * 40, "new": [0.2, 0.8] * 40})


@pytest.mark.parametrize(
    ("df", "metric", "options", "note"),
    [
        (ONE_POSITIVE, "roc_auc", {}, "too few positives"),
        (ONE_POSITIVE, "f1", {}, "too few positives"),
        (ONE_POSITIVE, "recall", {"method": "bootstrap"}, "too few rows in the denominator"),
        (ONE_POSITIVE.head(1), "mae", {}, "too few rows"),
        (ONE_POSITIVE, "brier", {"cluster": pl.col("y") * 0}, "too few clusters"),
        (PERFECT, "roc_auc", {"cluster": "y"}, "too few clusters with positives"),
        (PERFECT, "roc_auc", {"method": "delong"}, "no variation"),
        (PERFECT, "f1", {}, "no variation"),
        (PERFECT, "mae", {}, "no variation"),
        (ONE_POSITIVE, "r2", {}, "of 1000 resamples"),
    ],
)
def test_too_little_data_gives_null_bounds_and_a_note(df, metric, options, note):
    row = interval(df, metric, **options)
    assert row["value"] is not None
    assert bounds(row) == (None, None)
    assert note in row["note"]


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", "log_loss"])
def test_little_data_gives_a_warning(scores, metric):
    rare = pl.concat([scores.filter(~pl.col("y")), scores.filter("y").head(8)])
    for row, note in [
        (
            interval(rare, metric, method="delong" if metric == "roc_auc" else "auto"),
            "few positives (8)",
        ),
        (interval(scores, metric, cluster=pl.col("user") % 10), "few clusters (10)"),
    ]:
        assert row["lower"] < row["upper"]
        assert row["note"] == f"{metric}: {note}, so the interval is likely too narrow"


def test_a_short_top_list_gives_a_warning(scores):
    row = interval(scores, pe.Metric("precision_at_k", k=25), pred="old")
    assert "few rows in the top k (25)" in row["note"]


def test_an_outlier_or_a_biased_metric_gives_a_warning():
    rng = np.random.default_rng(0)
    errors = pl.DataFrame({"y": 0.0, "new": np.append(rng.normal(size=300), 100)})
    assert "a few rows decide" in interval(errors, "mse")["note"]
    chance = rng.random(1000)
    calibrated = pl.DataFrame({"y": rng.random(1000) < chance, "new": chance})
    assert "biased" in interval(calibrated, pe.Metric("ece", bins=20), method="bootstrap")["note"]


def test_an_undefined_group_spoils_no_other(scores):
    odd = scores.with_columns(
        y=pl.col("y") | (pl.col("g") == "a"), new=pl.when(pl.col("g") != "b").then("new")
    )
    arguments = {"truth": "y", "pred": "new", "metrics": ["roc_auc", "gini", "specificity"]}
    found = pe.intervals(odd, **arguments, by="g")
    assert found["note"].to_list()[:4] == [
        "roc_auc: only one class",
        "gini: only one class",
        "specificity: no negatives",
        "roc_auc: no rows",
    ]
    assert found["lower"].head(6).null_count() == 6
    assert_frame_equal(found.tail(3).drop("g"), pe.intervals(scores.filter(g="c"), **arguments))


def test_a_presets_member_that_does_not_fit_is_null(scores):
    found = pe.intervals(scores, truth="y", pred=pl.col("new") > 0.5, metrics="binary")
    auc, accuracy = (
        found.row(by_predicate=pl.col("metric") == m, named=True) for m in ("roc_auc", "accuracy")
    )
    assert (auc["value"], auc["lower"], auc["method"]) == (None, None, None)
    assert "must hold scores" in auc["note"]
    assert bounds(accuracy) == bounds(interval(scores, "accuracy"))


def test_long_form_equals_wide_form(scores):
    arguments = {"truth": "y", "metrics": ["f1", "roc_auc"], "threshold": {"new": 0.4, "old": 0.6}}
    long = scores.unpivot(["new", "old"], index="y", variable_name="model")
    assert_frame_equal(
        pe.intervals(long, pred="value", by="model", **arguments),
        pe.intervals(scores, pred=["new", "old"], **arguments),
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": 95}, "`level` must be a number between 0 and 1"),
        ({"resamples": 1}, "`resamples` must be a whole number, 2 or more"),
        ({"seed": -1}, "`seed` must be a whole number"),
        ({"method": "mcnemar"}, "`method` must be one of"),
        ({"method": "wilson"}, "serves proportions, not 'roc_auc'; use method='auto'"),
        ({"method": "delong", "cluster": "user"}, "with cluster=, use 'auto' or 'bootstrap'"),
        ({"cluster": "usr"}, "no column 'usr'. Did you mean 'user'"),
    ],
)
def test_bad_arguments_are_refused_before_a_row_is_read(scores, options, message):
    with pytest.raises(pe.InputError, match=message):
        pe.intervals(scores.lazy(), truth="y", pred="new", metrics="roc_auc", **options)


def test_a_null_cluster_is_refused(scores):
    with pytest.raises(pe.InputError, match="Column 'user' has rows with no cluster; drop"):
        interval(scores, "f1", cluster=pl.col("user").replace(3, None))


def test_only_a_long_run_shows_progress(scores, monkeypatch, capfd):
    interval(scores, "f1")
    assert capfd.readouterr().err == ""
    monkeypatch.setattr("polars_eval._progress._PATIENCE", 0)
    interval(scores, "f1")
    assert "intervals:" in capfd.readouterr().err


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("positives", "is_warned"), [(100, True), (400, False)])
def test_an_auc_near_an_end_needs_more_rows(positives, is_warned, sign):
    """A fifth of the positives rank below a tenth of the negatives: the AUC is 0.98."""
    new = np.r_[np.arange(1000), np.tile([899.5, 1000, 1000, 1000, 1000], positives // 5)]
    df = pl.DataFrame({"y": np.arange(len(new)) >= 1000, "new": sign * new})
    for how in ({"method": "delong"}, {"method": "bootstrap", "resamples": 50}):
        row = interval(df, "roc_auc", **how)
        assert row["lower"] < 0.5 + sign * 0.48 < row["upper"]
        assert ("near 0 or 1" in row["note"]) if is_warned else (row["note"] is None)
    row = interval(df, "roc_auc")
    assert (row["method"], row["note"]) == ("newcombe" if is_warned else "delong", None)


def test_a_rare_class_gives_a_warning_where_it_has_an_equal_say():
    rng = np.random.default_rng(0)
    y = np.r_[np.repeat([0, 1, 2], [200, 100, 7]), np.repeat([0, 1, 2], 100)]
    shares = rng.dirichlet(np.ones(3), len(y)) * 0.7 + 0.3 * np.eye(3)[y]
    df = pl.DataFrame({"y": y, "new": pl.DataFrame(shares, ["0", "1", "2"]).to_struct()})
    df = df.with_row_index("id").with_columns(g=pl.col("id") >= 307)

    def notes(metric, **options):
        arguments = {"truth": "y", "pred": "new", "by": "g", "resamples": 50}
        arguments["method"] = "bootstrap"
        return pe.intervals(df, metrics=metric, **arguments, **options)["note"].to_list()

    for metric in (pe.Metric("f1", average="macro"), "balanced_accuracy", "roc_auc"):
        rare, even = notes(metric)
        assert "few rows of the rarest class (7), so the interval is likely too narrow" in rare
        assert even is None
    assert "clusters with rows of the rarest class (7)" in notes("roc_auc", cluster="id")[0]
    assert notes(pe.Metric("f1", average="weighted")) == [None, None]
