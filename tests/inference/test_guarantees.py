"""What the manual promises of corrections, and of where a note or a verdict begins."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import polars_eval as pe


def test_a_resampled_difference_of_six_rows_is_as_wide_as_the_paired_t_interval():
    df = pl.DataFrame({"y": 0.0, "old": 1.0, "new": [0.5, 1.0, 1.5, 2.0, 2.5, 3.0]})
    found = pe.compare(df, truth="y", pred="new", reference="old", metrics="mae", resamples=20_000)
    expected = stats.ttest_rel(df["new"], df["old"])
    width = (found["upper"] - found["lower"]).item()
    assert width == pytest.approx(np.ptp(expected.confidence_interval()), rel=0.02)
    assert found["p_value"].item() == pytest.approx(expected.pvalue, rel=0.05)


@pytest.mark.parametrize("flagged", [2, 3])
def test_there_are_no_bounds_if_over_a_tenth_of_the_resamples_are_undefined(flagged):
    at = np.arange(200)
    df = pl.DataFrame({"y": at % 2 == 0, "p": at < flagged})
    found = pe.intervals(df, truth="y", pred="p", metrics="precision", method="bootstrap")
    none_flagged = stats.binom.pmf(0, 200, flagged / 200)  # 13% and 5%
    assert (found["lower"].item() is None) == (none_flagged > 0.1)


@pytest.mark.parametrize("rare", [True, False])
@pytest.mark.parametrize("count", [9, 11])
def test_a_weighted_proportion_gets_a_note_below_ten_hits_or_misses(rare, count):
    at = np.arange(200)
    df = pl.DataFrame({"y": True, "p": (at < count) == rare, "w": 1 + at % 2 / 10})
    found = pe.intervals(df, truth="y", pred="p", metrics="accuracy", weight="w")
    assert (found["note"].item() is not None) == (count < 10)


@pytest.mark.parametrize("percent", [9, 11])
def test_a_segment_is_not_tested_if_it_lacks_classes_that_are_over_a_tenth_of_the_rest(percent):
    y = np.r_[np.arange(200 - percent) % 2, [2] * percent]
    p = np.where(np.arange(200) % 5 == 0, (y + 1) % 3, y)
    df = pl.DataFrame({"g": np.repeat(["lacks", "rest"], 100), "y": y, "p": p})
    found = pe.weak_segments(df, truth="y", pred="p", metric="mcc", over="g")
    assert (found.filter(segment="g = lacks")["p_adjusted"].item() is None) == (percent > 10)


def test_a_streaming_p_value_is_two_sided_and_agrees_with_the_bounds():
    old, new = np.random.default_rng(0).normal(size=(2, 2000))
    df = pl.DataFrame({"y": 0.0, "old": old, "new": 1.05 * new})
    found = pe.compare(
        df, truth="y", pred="new", reference="old", metrics="mae", method="streaming"
    )
    diff, upper, p_value = found.select("diff", "upper", "p_value").row(0)
    of_buckets = stats.t(32 - 1)
    error = (upper - diff) / of_buckets.ppf(0.975)
    assert p_value == pytest.approx(2 * of_buckets.sf(abs(diff) / error))


@pytest.mark.parametrize(("reference", "is_said"), [("sharp too", True), ("blunt", False)])
def test_compare_says_that_the_auc_is_near_one_only_if_both_are(reference, is_said):
    y = np.arange(200) % 2 == 0
    noise = np.random.default_rng(0).random((3, len(y)))
    scores = noise + np.outer([0.75, 0.75, 0.2], y)
    df = pl.DataFrame(scores, ["sharp", "sharp too", "blunt"], orient="col").with_columns(y=y)
    found = pe.compare(df, truth="y", pred="sharp", reference=reference, metrics="roc_auc")
    misranked = [100 * (1 - roc_auc_score(y, df[name])) for name in ("sharp", reference)]
    assert [each < 5 for each in misranked] == [True, is_said]
    assert ("near" in (found["note"].item() or "")) == is_said
