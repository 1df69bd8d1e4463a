"""Every fact that a declaration states is true of its formula."""

import dataclasses

import numpy as np
import polars as pl
import pytest
from scipy import stats

import polars_eval as pe
from polars_eval._metrics.mechanism.declaration import Declaration, oriented
from tests.references import CASES, CLASSES, sample

every_case = pytest.mark.parametrize("case", CASES, ids=str)


def where(holds):
    return pytest.mark.parametrize(
        "case", [case for case in CASES if holds(case, case.declared)], ids=str
    )


def value(case, df, **more):
    return df.select(case.expr(**more)).item()


def is_plain(case):
    return case.kind == "scores" and not case.options


def test_no_fact_goes_untested():
    """A new field of Declaration needs a test here."""
    tested = {"better", "bounds", "undefined", "form", "class_weighting"}
    tested |= {
        "methods",
        "class_rate",
        "biased_upwards",
        "n_bins",
        "is_symmetric",
        "predicted_class",
    }
    tested |= {"top_rows", "grows_with_rows", "fits_noise", "best_constant"}
    tested |= {"narrower_bounds", "may_be_infinite", "for_many_classes", "should_stay"}
    no_facts = {"name", "family", "formula", "with_options", "with_inputs", "doc", "definition"}
    assert {field.name for field in dataclasses.fields(Declaration)} == tested | no_facts


@where(lambda case, declared: declared.should_stay and is_plain(case))
def test_a_metric_that_should_stay_alerts_either_way(case):
    week, at = np.indices((3, 200)).reshape(2, -1)
    df = pl.DataFrame({"week": week, "y": at % 2, "p": (at < np.array([100, 0, 200])[week]) * 1.0})
    periods = {"period": "week", "reference_rows": pl.col("week") == 0}
    found = pe.monitor(df, truth="y", pred="p", metrics=case.declared.name, **periods)
    assert found["alert"].to_list() == [True, True]


@where(lambda case, declared: declared.form)
def test_form(case):
    df, form = sample(case.kind, 90).filter(pl.col("w") > 0), case.declared.form
    rows = df.with_row_index().group_by("index").agg(pl.first("w"), own=case.expr()).drop_nulls()
    own, weight = rows["own"].to_numpy(), rows["w"].to_numpy()
    if form in ("proportion", "count"):
        assert set(own) == {0, 1}
    if form != "proportion":
        assert len(own) == df.height
    total = own @ weight
    expected = {"sum": total, "count": total, "maximum": own.max()}.get(form, total / weight.sum())
    assert value(case, df, weight="w") == pytest.approx(expected)


@where(lambda case, declared: declared.form != "maximum")
def test_growth_with_rows(case):
    df = sample(case.kind, 90)
    changes = value(case, pl.concat([df] * 3)) != pytest.approx(value(case, df), rel=1e-9)
    is_within_a_tie = case.kind == "results" and case.declared.top_rows
    if case.options.get("strategy") != "quantile" and not is_within_a_tie:  # edges move by a row
        assert changes == case.declared.depends_on_size


@where(lambda case, declared: declared.fits_noise)
def test_fits_noise(case):
    df = sample(case.kind, 600)
    tenths = df.group_by(pl.int_range(600) // 60).agg(own=case.expr())
    assert tenths["own"].mean() > 1.05 * value(case, df)


@where(lambda case, declared: declared.may_be_infinite)
def test_may_be_infinite(case):
    assert value(case, sample(case.kind, 90).with_columns(pl.col("p") * 1e4)) == np.inf


@where(lambda case, declared: case.options.keys() & {*declared.for_many_classes})
def test_for_many_classes(case):
    two = sample(case.kind, 90).with_columns(pl.col("y", "p") % 2)
    plain = two.select(getattr(pe, case.name)("p", truth="y")).item()
    assert case.expected(two) == pytest.approx(plain)


@where(lambda case, declared: declared.top_rows)
def test_top_rows(case):
    df = sample(case.kind, 90).with_columns(pl.col("p").rank("ordinal") / 100).sort("p")

    def with_lowest_reversed(n):
        return value(case, df.with_columns(p=pl.concat([df["p"][:n].reverse(), df["p"][n:]])))

    below = 90 - case.declared.top_rows
    assert with_lowest_reversed(below) == pytest.approx(value(case, df))
    assert any(with_lowest_reversed(below + n) != pytest.approx(value(case, df)) for n in (1, 2, 3))


def perfect(case, df):
    if case.kind == "classes":
        fields = df["p"].struct.fields
        return pl.struct(((pl.col("y") == name) * 1.0).alias(name) for name in fields)
    if case.kind == "bands":
        return pl.struct(pl.col("y").alias(name) for name in CLASSES)
    if case.kind == "label scores":
        return pl.struct((pl.col("y").list.contains(name) * 1.0).alias(name) for name in CLASSES)
    if case.truth is None:
        return pl.lit(0.0 if case.kind == "tokens" else 1.0)
    return pl.col("y").cast(df["p"].dtype)


@every_case
def test_better_and_bounds(case):
    df, declared = sample(case.kind, 150), case.declared
    ordinary, ideal = value(case, df), value(case, df.with_columns(p=perfect(case, df)))
    low, high = declared.value_range
    assert low <= case.expected(df) <= high  # the reference is not clipped, as our value is
    # A perfect model has no false positives to divide by, and flags as many as are positive.
    is_fitted = case.name in ("calibration_slope", "calibration_intercept")  # it separates the fit
    if case.name not in ("positive_likelihood_ratio", "flag_rate") and not is_fitted:
        assert oriented(declared.better, ideal) > oriented(declared.better, ordinary)


@where(lambda case, declared: case.kind != "tokens")
def test_a_metric_that_can_be_undefined_says_when(case):
    one_row_each = sample(case.kind, 24).with_row_index()
    report = one_row_each.eval.report(truth=case.truth, pred="p", metrics=case.metric, by="index")
    undefined = case.declared.undefined
    notes = report.filter(pl.col(case.name).is_null())["note"].to_list()
    assert all(undefined and note == f"{case.name}: {undefined}" for note in notes)


@where(lambda case, d: (d.methods or d.class_rate) and is_plain(case))
def test_methods_and_class_rate(case):
    df = sample(case.kind, 90)
    y, p = df["y"].to_numpy(), df["p"].to_numpy()
    gaps = np.bincount(np.ceil((p * 10).round(9)).astype(int), p - y)
    expected = {
        "mcnemar": np.mean(y == (p > 0.5)),
        "delong": stats.mannwhitneyu(p[y == 1], p[y == 0])[0] / (y.sum() * (1 - y).sum()),
        "per_bin": abs(gaps).sum() / len(y),
        "f1": 2 * y @ (p > 0.5) / (y.sum() + (p > 0.5).sum()),
        "kolmogorov": stats.ks_2samp(p[y == 1], p[y == 0], method="asymp")[0],
        "recall of true classes": (np.mean(p[y == 1] > 0.5) + np.mean(p[y == 0] <= 0.5)) / 2,
        "recall": np.mean(p[y == 1] > 0.5),
    }
    [quantity, *_] = case.declared.methods or [case.declared.class_rate]
    assert value(case, df) == pytest.approx(expected[quantity])


@where(lambda case, declared: declared.biased_upwards and is_plain(case))
def test_biased_upwards(case):
    """Either the scores are calibrated, or they say nothing, so that the true value is 0."""
    rng = np.random.default_rng(0)
    p = rng.uniform(size=20_000)
    y = rng.uniform(size=len(p)) < (p if case.declared.n_bins else 0.5)
    df = pl.DataFrame({"y": y, "p": p})
    small = df.group_by(pl.int_range(pl.len()) // 100).agg(value=case.expr())["value"]
    assert small.mean() > 5 * value(case, df) > 0


@where(lambda case, declared: declared.predicted_class and is_plain(case))
def test_predicted_class(case):
    """More weight for the other class lowers it."""
    df = sample(case.kind, 90)
    is_other = pl.col("y") == (case.declared.predicted_class == "negative")
    assert value(case, df, weight=1 + 1e9 * is_other) < value(case, df) / 2


def test_n_bins():
    assert [pe.Metric("ece", **o)._declared.n_bins for o in ({}, {"bins": 7})] == [10, 7]


@where(lambda case, declared: declared.is_symmetric and is_plain(case))
def test_is_symmetric(case):
    df = sample(case.kind, 90)
    assert value(case, df.with_columns(y=1 - pl.col("y"), p=-pl.col("p"))) == pytest.approx(
        value(case, df)
    )


def has_many_classes(case, declared):
    # Each further class adds true negatives, so pooled specificity moves with it.
    is_exempt = (case.name, case.options.get("average")) == ("specificity", "micro")
    return case.kind in ("labels", "classes") and "positive" not in case.options and not is_exempt


@where(has_many_classes)
def test_class_weighting(case):
    """One more class, with a single light row that is predicted badly, moves only an equal say."""
    df = sample(case.kind, 120).with_columns(w=1.0)
    is_last = pl.col("y") == df["y"].max()
    if case.kind == "labels":
        df = df.filter(~is_last, pl.col("p") != 3).vstack(df.filter(is_last, p=0)[:1])
    light = df.with_columns(w=pl.when(is_last).then(1e-9).otherwise(1.0))
    moved = value(case, light, weight="w") - value(case, df.filter(~is_last))
    assert (abs(moved) > 1e-6) == (case.declared.class_weighting == "equal")


@where(
    lambda case, declared: (
        declared.family.task in ("regression", "probability") and case.kind in ("amounts", "scores")
    )
)
def test_no_constant_beats_the_baseline_unless_a_note_says_so(case):
    df = sample(case.kind, 150)
    if case.kind == "amounts":
        df = df.with_columns(pl.col("y") ** 3 / 100)
    grid = (
        np.quantile(df["y"], np.linspace(0, 1, 41)) if case.kind == "amounts" else df["p"].unique()
    )
    constants = df.drop("p").join(pl.DataFrame({"p": grid}), how="cross")
    others = constants.group_by(pl.col("p").alias("constant")).agg(v=case.expr(weight="w"))["v"]
    report = df.eval.report(truth="y", pred="p", metrics=case.metric, weight="w", baseline=True)
    found, note = report[case.name][1], report["note"][1]
    if found is None:
        assert others.is_null().all()
        return
    loss = {"higher": np.negative, "lower": np.positive, "zero": np.abs}[case.declared.better]
    is_beaten = loss(others.to_numpy()).min() < loss(found) - 1e-9
    assert is_beaten == (note is not None)


def test_the_majority_class_is_not_passed_off_as_the_best_f1():
    df = pl.DataFrame({"y": [0, 0, 1], "p": [0, 1, 1]})
    report = pe.report(df, truth="y", pred="p", metrics=["accuracy", "f1"], baseline=True)
    assert report.row(1)[-3:] == (
        pytest.approx(2 / 3),
        0.0,
        "f1: predicts the majority class, which another constant may beat",
    )
