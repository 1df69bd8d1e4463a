import numpy as np
import polars as pl
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit

import polars_eval as pe
from tests import references_calibration as reference
from tests.references import sample

FITS = ["calibration_slope", "calibration_intercept"]
PARTS = ["brier_miscalibration", "brier_discrimination"]
OUR_NAMES = {
    "miscalibration": "brier_miscalibration",
    "discrimination": "brier_discrimination",
    "calibration_intercept_offset": "calibration_intercept",
}


def report(y, p, metrics=FITS, **more):
    df = pl.DataFrame({"y": y, "p": p})
    return pe.report(df, truth="y", pred="p", metrics=metrics, **more).row(0, named=True)


def drawn(n, confidence, seed=0):
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-1, 1.5, n)
    return (rng.random(n) < expit(log_odds)) * 1, expit(confidence * log_odds)


def test_published_values(published_data):
    published = pl.read_csv(published_data / "published_next.csv").filter(capability="calibration")
    assert published.height == 5
    for row in published.iter_rows(named=True):
        truth = dict(option.split("=") for option in row["options"].split(";"))["truth"]
        metric = getattr(pe, OUR_NAMES.get(row["metric"], row["metric"]))
        found = pl.read_csv(published_data / row["file"]).select(metric(row["pred"], truth=truth))
        assert found.item() == pytest.approx(row["value"], abs=row["tolerance"]), row["metric"]


@pytest.mark.parametrize("kind", ["scores", "classes", "two classes"])
def test_the_parts_add_up_to_the_brier_score(kind):
    df = sample("classes" if kind == "classes" else "scores", 200).with_columns(pl.col("w") / 3)
    if kind == "two classes":
        named = pl.col("y").replace_strict({0: "cat", 1: "dog"})
        df = df.with_columns(named, p=pl.struct(cat=1 - pl.col("p"), dog="p"))
    found = pe.report(df, truth="y", pred="p", weight="w", metrics=["brier", *PARTS], baseline=True)
    (brier, miscalibration, discrimination), baseline = found.select("brier", *PARTS).rows()
    assert brier == pytest.approx(miscalibration - discrimination + baseline[0])
    assert baseline[1:] == pytest.approx((0, 0), abs=1e-12)


@pytest.mark.parametrize(
    ("y", "p"),
    [
        ([0, 0, 1, 1], [0.1, 0.2, 0.7, 0.8]),
        ([1, 1, 0, 0], [0.1, 0.2, 0.7, 0.8]),
        ([0, 0, 1, 1], [0.1, 0.5, 0.5, 0.8]),
        ([0, 1, 0, 0], [0.3, 0.3, 0.3, 0.3]),
    ],
    ids=["separated", "reversed", "tied at the border", "constant"],
)
def test_without_overlap_there_is_an_intercept_but_no_slope(y, p):
    row = report(y, p)
    assert row["calibration_slope"] is None
    assert row["note"].startswith("calibration_slope: the logistic fit does not converge")
    assert row["calibration_intercept"] == pytest.approx(reference.intercept(np.array(y), p))


@pytest.mark.parametrize(("y", "p"), [([1, 1], [0.2, 0.9]), ([0, 0, 1], [0.0, 0.0, 1.0])])
def test_one_class_or_a_perfect_prediction_has_neither(y, p):
    row = report(y, p)
    assert [row[name] for name in FITS] == [None, None]
    assert row["note"].count("does not converge") == 2


def test_a_fit_that_barely_exists():
    p = np.linspace(0.01, 0.99, 200)
    y = (p > 0.5) * 1
    y[[99, 100]] = 1, 0
    assert report(y, p)["calibration_slope"] == pytest.approx(reference.slope(y, p), rel=1e-8)


@pytest.mark.parametrize(("scale", "shift"), [(1, -20), (1, 12), (1e-4, 0), (-1, 0), (3, -5)])
def test_a_start_far_from_the_fit(scale, shift):
    y, p = drawn(300, 1)
    log_odds = scale * logit(p) + shift
    row = report(y, expit(log_odds))
    assert row["calibration_slope"] == pytest.approx(reference.slope(y, p) / scale, rel=1e-6)
    matching = brentq(lambda a: expit(log_odds + a).sum() - y.sum(), -50, 50)
    assert row["calibration_intercept"] == pytest.approx(matching, abs=1e-6)


def test_groups_that_fail_or_take_long_do_not_touch_the_others():
    df = pl.DataFrame(dict(zip("yp", drawn(40_000, 2), strict=True)))
    df = df.with_columns(g=pl.int_range(pl.len()) // 8)
    found = pe.report(df, truth="y", pred="p", by="g", metrics=[*FITS, *PARTS])
    assert 0 < found["calibration_slope"].null_count() < found.height
    for row in found.gather_every(199).iter_rows(named=True):
        y, p = (df.filter(g=row["g"])[name].to_numpy() for name in "yp")
        overlaps = any(p[y == 0] > p[y == 1, None].min(initial=1)) and any(
            p[y == 0] < p[y == 1].max(initial=0)
        )
        assert row["calibration_slope"] == (
            pytest.approx(reference.slope(y, p), rel=1e-6) if overlaps else None
        )
        assert row["brier_discrimination"] == pytest.approx(reference.discrimination(y, p))


def test_certain_predictions_are_clipped_with_a_note():
    y, p = drawn(300, 1)
    plain, right = report(y, p), report([*y, 0, 1], [*p, 0.0, 1.0])
    assert plain["note"] is None
    assert [right[name] for name in FITS] == pytest.approx([plain[name] for name in FITS])
    assert right["note"].count("0 or 1 are clipped to eps") == 2

    y, p = np.r_[y, 1], np.r_[p, 0.0]
    wrong = report(y, p, [pe.Metric("calibration_slope", eps=1e-4)])
    assert wrong["calibration_slope"] == pytest.approx(reference.slope(y, p.clip(1e-4)))
    unclipped = report(y, p, [pe.Metric(name, eps=0) for name in FITS])
    assert [unclipped[name] for name in FITS] == [None, None]


def test_class_probabilities_need_a_positive_class_for_a_fit():
    df = sample("classes", 120)
    with pytest.raises(pe.InputError, match=r"'p' holds class probabilities.*with positive="):
        df.select(pe.calibration_slope("p", truth="y"))
    found = df.select(pe.calibration_slope("p", truth="y", positive="mid")).item()
    y, p = (df["y"] == "mid").to_numpy() * 1, df["p"].struct["mid"].to_numpy()
    assert found == pytest.approx(reference.slope(y, p))


def test_miscalibration_has_a_note_until_its_bias_is_small():
    calibrated = pl.DataFrame(dict(zip("yp", drawn(500, 1), strict=True)))
    found = pe.intervals(calibrated, truth="y", pred="p", metrics=PARTS[0], resamples=200)
    assert "biased upwards" in found["note"].item()
    assert report(*drawn(50_000, 4), PARTS)["note"] is None


@pytest.mark.parametrize("confidence", [1, 2])
def test_the_bounds_of_miscalibration_allow_for_its_bias(confidence):
    log_odds = np.random.default_rng(1).normal(-1, 1.5, 1_000_000)
    truth = np.mean((expit(confidence * log_odds) - expit(log_odds)) ** 2)
    df = pl.DataFrame(dict(zip("yp", drawn(40 * 300, confidence), strict=True)))
    trial = pl.int_range(pl.len()).alias("trial") // 300
    found = pe.intervals(df, truth="y", pred="p", metrics=PARTS[0], by=trial, resamples=50)
    assert ((found["lower"] <= truth) & (found["upper"] >= truth)).sum() >= 37


def test_clear_miscalibration_is_told_from_none():
    (y, good), (_, bad) = drawn(3000, 1), drawn(3000, 2)
    df, given = pl.DataFrame({"y": y, "good": good, "bad": bad}), {"metrics": PARTS[0]}
    lower = pe.intervals(df, truth="y", pred=["good", "bad"], **given, resamples=100)["lower"]
    assert lower[0] == 0 < lower[1]
    found = pe.compare(df, truth="y", pred="bad", reference="good", **given, resamples=100)
    assert found["lower"].item() > 0
    assert found["p_value"].item() < 0.05
