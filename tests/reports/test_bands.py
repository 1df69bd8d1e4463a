from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from scipy.special import expit, ndtr, ndtri
from sklearn.isotonic import IsotonicRegression

import polars_eval as pe
from tests.references import sample

COLUMNS = {"truth": "y", "pred": "p"}
CURVES = {
    "roc": (pe.roc_curve, "tpr"),
    "binned roc": (partial(pe.roc_curve, approx_bins=8), "tpr"),
    "pr": (pe.pr_curve, "precision"),
    "quantile": (pe.calibration_curve, "observed"),
    "uniform": (partial(pe.calibration_curve, strategy="uniform"), "observed"),
    "isotonic": (partial(pe.calibration_curve, strategy="isotonic"), "observed"),
}
every_curve = pytest.mark.parametrize("curve", [c for c, _ in CURVES.values()], ids=CURVES)


def wilson(hits, n, level=0.95):
    return tuple(stats.binomtest(round(hits), round(n)).proportion_ci(level, "wilson"))


@pytest.mark.parametrize(("curve", "height"), CURVES.values(), ids=CURVES)
@pytest.mark.parametrize("kind", ["scores", "classes"])
def test_a_band_adds_two_columns_around_the_same_curve(curve, height, kind):
    run = partial(curve, **COLUMNS, by="g", weight="w")
    df = sample(kind, 200)
    plain, narrow, wide = run(df), run(df, level=0.5), run(df.lazy(), level=0.95).collect()
    assert wide.columns == [*plain.columns, "lower", "upper"]
    assert_frame_equal(wide.drop("lower", "upper"), plain)
    assert wide["lower"].is_null().equals(wide[height].is_null(), check_names=False)
    rising = [wide["lower"], narrow["lower"], plain[height], narrow["upper"], wide["upper"]]
    assert np.nanmin(np.diff(np.stack(rising), axis=0)) >= -1e-12
    apart = curve(df.filter(g=1), **COLUMNS, weight="w", level=0.95)
    assert_frame_equal(wide.filter(g=1).drop("g"), apart)


@every_curve
def test_counts_match_the_expanded_rows(curve):
    df = sample("scores", 200)
    expanded = df[np.repeat(np.arange(df.height), df["w"])]
    run = partial(curve, **COLUMNS, by="g", level=0.9)
    assert_frame_equal(run(df, counts="w"), run(expanded))


@every_curve
def test_the_scale_of_sampling_weights_does_not_matter(curve):
    run = partial(curve, sample("scores", 200), **COLUMNS, level=0.9)
    assert_frame_equal(run(weight=pl.col("w") * 0 + 0.001), run())


@every_curve
def test_weights_that_look_like_counts_draw_a_warning(curve):
    with pytest.warns(UserWarning, match="pass them as counts="):
        curve(sample("scores", 60), **COLUMNS, weight=pl.col("w") * 100, level=0.95)


@every_curve
def test_bad_arguments(curve):
    run = partial(curve, sample("scores", 60), **COLUMNS)
    with pytest.raises(pe.InputError, match="`level` must be a number between 0 and 1, got 95"):
        run(level=95)
    with pytest.raises(pe.InputError, match="not both"):
        run(level=0.95, weight="w", counts="w")
    with pytest.raises(pe.InputError, match=r"'w' holds .*whole numbers"):
        run(level=0.95, counts=pl.col("w") / 2)


@every_curve
@pytest.mark.parametrize("weight", [None, "w"])
def test_no_rows_keep_the_columns(curve, weight):
    df, run = sample("scores", 30), partial(curve, **COLUMNS, weight=weight, level=0.9)
    for by in (None, "g"):
        for empty in (df.clear(), df.with_columns(p=pl.lit(None, pl.Float64))):
            assert_frame_equal(run(empty, by=by), run(df, by=by).clear())


@pytest.mark.parametrize("label", [0, 1])
def test_one_class_has_no_roc_band(label):
    curve = pe.roc_curve(pl.DataFrame({"y": label, "p": [0.2, 0.7]}), **COLUMNS, level=0.95)
    assert curve.select("lower", "upper").rows() == [(None, None)] * 3


def test_bins_get_wilsons_interval():
    curve = pe.calibration_curve(sample("scores", 200), **COLUMNS, level=0.9)
    for n, observed, *bounds in curve.select("n", "observed", "lower", "upper").rows():
        assert bounds == pytest.approx(wilson(n * observed, n, 0.9))


def test_a_weighted_bin_gets_the_interval_of_a_weighted_share():
    df = sample("scores", 200).with_columns(pl.col("w") + 0.5)
    curve = pe.calibration_curve(df, **COLUMNS, weight="w", bins=1, level=0.95)
    share = pe.intervals(df, **COLUMNS, weight="w", threshold=0.0, metrics="precision")
    assert_frame_equal(curve.select("lower", "upper"), share.select("lower", "upper"))


def test_the_ends_of_the_curves():
    df = sample("scores", 90)
    roc, pr = (curve(df, **COLUMNS, level=0.95) for curve in (pe.roc_curve, pe.pr_curve))
    assert roc[[0, -1], -2:].rows() == [(0, 0), (1, 1)]
    assert pr.row(0)[-2:] == (None, None)
    assert pr.row(-1)[-2:] == pytest.approx(wilson(30, 90))


def test_widths_match_the_large_sample_formulas():
    """Normal scores, evenly spread. Each formula has a term for the error of the other axis."""
    m, n, lead = 20_000, 60_000, 1.5
    scores = [ndtri((np.arange(k) + 0.5) / k) for k in (m, n)]
    df = pl.DataFrame({"y": np.arange(m + n) < m, "p": np.r_[scores[0] + lead, scores[1]]})
    tpr, fpr = ndtr(lead - 1), ndtr(-1)
    slope = stats.norm.pdf(1 - lead) / stats.norm.pdf(1)
    of_tpr, of_fpr = tpr * (1 - tpr) / m, fpr * (1 - fpr) / n
    precision = m * tpr / (m * tpr + n * fpr)
    of_log_odds = 1 / m + 1 / n + (of_fpr + of_tpr / slope**2) / fpr**2
    variances = {
        pe.roc_curve: of_tpr + slope**2 * of_fpr,
        pe.pr_curve: (precision * (1 - precision)) ** 2 * of_log_odds,
    }
    for curve, variance in variances.items():
        *_, lower, upper = curve(df, **COLUMNS, level=0.95).filter(pl.col("threshold") < 1).row(0)
        assert upper - lower == pytest.approx(2 * 1.96 * np.sqrt(variance), rel=0.02)


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_roc_band_covers_the_true_curve(weight):
    rng, n = np.random.default_rng(0), 400 * 300
    y = rng.random(n) < 0.4
    columns = {"y": y, "p": expit(rng.normal(size=n) + y), "w": rng.lognormal(0, 0.7, n)}
    df = pl.DataFrame(columns | {"trial": np.arange(n) // 300})
    curves = pe.roc_curve(df, **COLUMNS, by="trial", weight=weight, level=0.95)
    rows = curves.filter(pl.col("fpr") >= 0.2).unique("trial", keep="first")
    truth = pl.Series(ndtr(ndtri(rows["fpr"].to_numpy()) + 1))
    assert 0.93 <= truth.is_between(rows["lower"], rows["upper"]).mean() <= 0.985


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_isotonic_curve_against_scikit_learn(weight):
    df = sample("scores", 600).with_columns(pl.col("w") + 0.1)
    curves = pe.calibration_curve(df, **COLUMNS, by="g", weight=weight, strategy="isotonic")
    for (g,), rows in df.group_by("g"):
        w = rows["w"] if weight else pl.ones(rows.height, eager=True)
        fit = IsotonicRegression().fit_transform(rows["p"], rows["y"], sample_weight=w)
        blocks = (
            rows.with_columns(w=w, observed=fit.round(10))
            .group_by("observed")
            .agg(n=pl.len().cast(pl.Int64), mean_pred=pl.col("p").dot("w") / pl.sum("w"))
            .sort("observed")
            .select(pl.int_range(pl.len()).alias("bin"), "n", "mean_pred", "observed")
        )
        assert_frame_equal(curves.filter(g=g).drop("g", "model"), blocks)


def test_a_small_isotonic_block_is_bounded_by_its_neighbours():
    counted = {"y": [0, 0, 1, 1], "p": [0.1, 0.5, 0.5, 0.9], "n": [1, 60, 40, 1]}
    curve = pe.calibration_curve(
        pl.DataFrame(counted), **COLUMNS, counts="n", strategy="isotonic", level=0.95
    )
    low, high = wilson(40, 100)
    np.testing.assert_allclose(curve.select("lower", "upper"), [(0, high), (low, high), (low, 1)])
