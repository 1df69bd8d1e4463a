import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics as sk

import polars_eval as pe
from polars_eval._formulas.multiple_testing import benjamini_hochberg, holm
from tests.references import sample


def compare(df, metrics, **options):
    options = {"pred": "new", "reference": "old", **options}
    return pe.compare(df, truth="y", metrics=metrics, **options)


def test_auto_names_the_method_it_took(scores):
    metrics = ["roc_auc", "accuracy", "recall"]
    assert compare(scores, metrics)["method"].to_list() == ["delong", "mcnemar", "bootstrap"]
    assert compare(scores, metrics, weight="w")["method"][1] == "bootstrap"
    assert set(compare(scores, metrics, cluster="user")["method"]) == {"bootstrap"}


def test_mcnemar_is_the_binomial_test_of_the_discordant_rows(scores):
    rows = scores.head(150)
    new, old = ((rows[model] > 0.5) == rows["y"] for model in ("new", "old"))
    wins, losses = (new & ~old).sum(), (old & ~new).sum()
    row = compare(rows, "accuracy").row(0, named=True)
    assert row["p_value"] == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)
    lead = new.to_numpy().astype(int) - old.to_numpy()
    expected = stats.ttest_1samp(lead, 0).confidence_interval()
    assert (row["lower"], row["upper"]) == pytest.approx(tuple(expected), abs=0.003)


def test_the_bootstrap_of_a_mean_follows_the_paired_t_test(scores):
    rows = scores.head(100)
    expected = stats.ttest_rel(*((rows[m] - rows["y"]) ** 2 for m in ("new", "old")))
    row = compare(rows, "brier", resamples=5000).row(0, named=True)
    interval = tuple(expected.confidence_interval())
    assert (row["lower"], row["upper"]) == pytest.approx(interval, abs=0.002)
    assert np.log(row["p_value"]) == pytest.approx(np.log(expected.pvalue), rel=0.1)


def test_the_bootstrap_agrees_with_delong_under_weights(scores):
    closed, resampled = (
        compare(scores, "roc_auc", weight="w", method=method, resamples=3000)["lower", "upper"]
        for method in ("delong", "bootstrap")
    )
    assert_frame_equal(closed, resampled, abs_tol=0.005)


def test_p_values_go_below_one_over_the_resamples(scores):
    found = compare(scores, "log_loss", pred={"reversed": 1 - pl.col("new")}, resamples=200)
    assert found["p_value"].item() < 1e-10


def test_each_pair_uses_the_rows_that_both_have(scores):
    row = pl.int_range(pl.len())
    gaps = scores.with_columns(
        old=pl.when(row >= 100).then("old"), gappy=pl.when(row < 400).then("new")
    )
    found = compare(gaps, "roc_auc", pred=["new", "gappy"])
    assert found.select("model", "n").rows() == [("new", 500), ("gappy", 300)]
    expected = [sk.roc_auc_score(*scores[100:400]["y", model]) for model in ("new", "old")]
    assert found.select("value", "reference_value").row(1) == pytest.approx(expected)
    shared = compare(scores[100:400], "roc_auc")
    assert found["lower", "p_value"].row(1) == pytest.approx(shared["lower", "p_value"].row(0))


def test_class_probabilities_with_a_gap_are_left_out_for_both():
    df = sample("classes", 80).rename({"p": "new"})
    gap = pl.field("low").alias("low") + pl.when(pl.int_range(pl.len()) >= 20).then(0.0)
    found = compare(df.with_columns(old=pl.col("new").struct.with_fields(gap)), "log_loss")
    assert found.select("n", "diff").row(0) == (60, 0.0)


def test_the_reference_may_be_among_the_models_and_have_its_own_threshold(scores):
    options = {"threshold": {"new": 0.4, "old": 0.6}}
    found = compare(scores, "f1", pred=["old", "new"], **options)
    assert_frame_equal(found, compare(scores, "f1", **options))
    expected = sk.f1_score(scores["y"], scores["new"] > 0.4)
    expected -= sk.f1_score(scores["y"], scores["old"] > 0.6)
    assert found.select("model", "reference", "diff").rows() == [
        ("new", "old", pytest.approx(expected))
    ]


def test_a_difference_without_variation_has_no_interval_and_no_test():
    df = pl.DataFrame({"y": [0, 1] * 40, "new": [0.2, 0.8] * 40, "old": 0.5})
    found = compare(df, ["roc_auc", "mae"])
    assert found["diff"].to_list() == pytest.approx([0.5, -0.3])
    assert found.select("lower", "upper", "p_value").rows() == [(None, None, None)] * 2
    assert found["note"].str.contains("no variation").all()


def test_the_note_says_when_the_reference_is_undefined(scores):
    found = compare(scores.with_columns(old=0.1), "precision")
    assert found.select("diff", "p_adjusted", "note").row(0) == (
        None,
        None,
        "precision: nothing flagged (reference)",
    )


def test_a_reference_that_flags_few_rows_gives_a_warning(scores):
    found = compare(scores, "precision", threshold={"new": 0.5, "old": 0.85})
    flagged = (scores["old"] > 0.85).sum()
    assert f"few rows in the reference's denominator ({flagged})" in found["note"].item()


def test_holm_runs_over_all_rows_of_the_result(scores):
    found = compare(scores, ["roc_auc", "accuracy"], by="g").sort("p_value")
    expected = np.maximum.accumulate(found["p_value"].to_numpy() * [6, 5, 4, 3, 2, 1])
    assert found["p_adjusted"].to_numpy() == pytest.approx(expected.clip(max=1))


def test_adjustments_skip_nulls():
    p = [0.04, 0.01, 0.03, 0.03, 0.9]
    df = pl.DataFrame({"p": [None, *p]})
    assert df.select(holm(pl.col("p")))["p"].to_list() == pytest.approx(
        [None, 0.12, 0.05, 0.12, 0.12, 0.9]
    )
    assert df.select(benjamini_hochberg(pl.col("p")))["p"].to_list() == pytest.approx(
        [None, *stats.false_discovery_control(p)]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": pl.col("g").alias("model")}, "'model' in `by`.*cannot be paired.*pivot"),
        ({"reference": "odl"}, "no model or column 'odl'; the models are 'new'"),
        ({"reference": pl.col("old")}, "`reference` must be the name of a model"),
        ({"pred": "old"}, "only the reference 'old'; add a model"),
        ({"method": "mcnemar", "weight": "w"}, "serves unweighted accuracy"),
    ],
)
def test_bad_arguments(scores, options, message):
    with pytest.raises(pe.InputError, match=message):
        compare(scores.lazy(), "accuracy", **options)
