"""Intervals in one pass."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats
from scipy.special import expit

import polars_eval as pe
from polars_eval._statistics.hashing import as_fractions, hash_ids
from tests.references import CASES, sample

STREAMING = {"truth": "y", "method": "streaming"}


@pytest.fixture(scope="module")
def rows():
    rng, n = np.random.default_rng(1), 20_000
    y = rng.random(n) < 0.3
    logit = rng.normal(size=n) + 1.2 * y - 1
    return pl.DataFrame(
        {
            "y": y,
            "p": expit(logit),
            "twin": expit(logit + rng.normal(0, 0.01, n)),
            "other": expit(rng.normal(size=n) + y - 1),
            "w": rng.lognormal(0, 0.5, n),
            "user": rng.integers(2000, size=n),
            "g": rng.choice(["a", "b", None], n).tolist(),
        }
    )


def width(found):
    return (found["upper"] - found["lower"]).to_numpy()


def bucket_of(df):
    return pl.Series((as_fractions(hash_ids(df["user"], 0)) * 32).astype(int))


@pytest.mark.parametrize("case", CASES, ids=str)
def test_every_metric_streams_or_is_refused_by_name(case):
    df = sample(case.kind, 300).with_row_index("user").with_columns(pl.col("w") + 1)
    truth = "y" if case.metric._declared.family.has_truth else None
    asked = {"truth": truth, "pred": "p", "metrics": case.metric, "weight": "w", "cluster": "user"}
    try:
        row = pe.intervals(df, **asked, method="streaming").row(0, named=True)
    except pe.InputError as error:
        refusal = str(error)
    else:
        assert row["value"] == pytest.approx(case.expected(df, weighted=True))
        if row["lower"] is None:
            assert "not valid" in row["note"] or "no variation" in row["note"]
        else:
            assert row["lower"] < row["value"] < row["upper"]
        return
    assert refusal.startswith(f"{case.name!r} needs all of a group's rows")
    job = pe.report._job(df.lazy(), truth=truth, pred="p", metrics=case.metric)
    assert not all(table.compacts for table in job.request.plan.tables.values())


@pytest.mark.parametrize(
    ("metric", "tolerance"),
    [("brier", 1e-9), ("r2", 1e-9), ("mcc", 1e-9), ("roc_auc", 0.01), ("average_precision", 0.05)],
)
def test_a_difference_has_the_jackknifes_error(rows, metric, tolerance):
    def difference(df):
        found = pe.report(df, truth="y", pred=["p", "other"], metrics=metric, weight="w")[metric]
        return found[0] - found[1]

    rows = rows[:4000]
    bucket = bucket_of(rows)
    left_out = np.array([difference(rows.filter(bucket != b)) for b in range(32)])
    error = np.sqrt(31 * left_out.var())
    found = pe.compare(
        rows, **STREAMING, pred="p", reference="other", metrics=metric, weight="w", cluster="user"
    )
    assert found["diff"].item() == pytest.approx(difference(rows))
    assert width(found) == pytest.approx(2 * stats.t.ppf(0.975, 31) * error, rel=tolerance)


def test_the_value_is_the_reports_in_any_order_and_batches(rows, monkeypatch):
    asked = {"truth": "y", "pred": "p", "metrics": "binary", "by": "g", "approx_bins": 64}
    expected = pe.report(rows, **asked).select(
        pl.selectors.float() - pl.selectors.ends_with("_error")
    )
    found = pe.intervals(rows, **asked, method="streaming", cluster="user")
    assert found["value"].to_numpy() == pytest.approx(expected.to_numpy().ravel())
    monkeypatch.setattr("polars_eval._statistics.gather._BATCH_ROWS", 3000)
    again = pe.intervals(rows.reverse().lazy(), **asked, method="streaming", cluster="user")
    assert_frame_equal(again.collect(), found, rel_tol=1e-3)


@pytest.mark.parametrize("score", [lambda z: z, np.exp, lambda z: np.maximum(z, 0)])
def test_a_first_grid_from_a_sample_changes_nothing(score, monkeypatch):
    rng = np.random.default_rng(0)
    y = rng.random(20_000) < 0.3
    df = pl.DataFrame({"y": y, "p": score(rng.normal(y)), "user": np.arange(20_000) // 2})
    given = {"truth": "y", "pred": "p", "metrics": "roc_auc", "cluster": "user"}
    sampled = pe.summarize(df, **given).intervals()
    monkeypatch.setattr("polars_eval._statistics.cell_tables._SAMPLE", df.height)
    assert_frame_equal(sampled, pe.summarize(df, **given).intervals(), rel_tol=1e-10)


def test_nearly_equal_models_get_delongs_narrow_interval(rows):
    asked = {"truth": "y", "pred": "twin", "reference": "p", "metrics": "roc_auc"}
    widths = [width(pe.compare(rows, **asked, method="streaming", seed=s)) for s in range(6)]
    assert np.mean(widths) == pytest.approx(width(pe.compare(rows, **asked)).item(), rel=0.2)


def test_tied_rows_do_not_share_a_bucket(rows):
    asked = {"truth": "y", "pred": pl.col("p") > 0.5, "metrics": ["f1", "tp"]}
    streamed = width(pe.intervals(rows, **asked, method="streaming"))
    assert streamed == pytest.approx(width(pe.intervals(rows, **asked)), rel=0.35)


@pytest.mark.parametrize("weight", [None, "w"])
def test_closed_forms_stream_and_agree_with_the_rows(rows, weight):
    asked = {"truth": "y", "pred": "p", "weight": weight, "by": "g"}
    beside_rows = pe.intervals(rows, **asked, metrics=["recall", "roc_auc"]).filter(metric="recall")
    for method in ("auto", "wilson", "streaming"):
        assert_frame_equal(
            pe.intervals(rows, **asked, metrics="recall", method=method), beside_rows
        )
        job = pe.intervals._job(rows.lazy(), **asked, metrics="recall", method=method)
        assert not job.request.plan.tables


def test_mcnemar_streams(rows):
    asked = {"truth": "y", "pred": "p", "reference": "other"}
    beside_rows = pe.compare(rows, **asked, metrics=["accuracy", "roc_auc"])[:1].drop("p_adjusted")
    found = pe.compare(rows, **asked, metrics="accuracy", method="streaming")
    assert_frame_equal(found.drop("p_adjusted"), beside_rows)


def test_a_users_metric_streams(rows):
    @pe.define_metric(better="lower", task="probability", bounds=(0, 2))
    def own(truth, pred):
        return (pred - truth) ** 2

    found = pe.intervals(rows, **STREAMING, pred="p", metrics=[own, "brier"])
    assert found["lower"][0] == pytest.approx(found["lower"][1])


@pytest.mark.parametrize(
    ("change", "metric", "more", "said"),
    [
        (lambda df: df, "roc_auc", {"approx_bins": 1024, "cluster": "user"}, None),
        (lambda df: df[:500], "brier", {}, "few rows (500 in effect) for streaming"),
        (lambda df: df.filter(~pl.col("y") | (pl.col("user") < 30)), "f1", {}, "rarest class"),
        (lambda df: df, "brier", {"cluster": pl.col("user") % 50}, "few clusters (about"),
        (lambda df: df, "brier", {"cluster": pl.lit(1)}, "too few clusters"),
        (lambda df: df, "ece", {}, "biased upwards"),
        (lambda df: df, "roc_auc", {"approx_bins": 4}, "raise `approx_bins`"),
        (lambda df: df.with_columns(p=pl.col("y") * 0.9), "roc_auc", {}, "no variation"),
        (
            lambda df: df.with_columns(
                p=pl.when(pl.col("user") < 100).then("p").otherwise(0.3 + pl.col("p") / 1e6)
            ),
            "roc_auc",
            {},
            "scores crowd",
        ),
    ],
)
def test_notes(rows, change, metric, more, said):
    note = pe.intervals(change(rows), **STREAMING, pred="p", metrics=metric, **more)["note"].item()
    assert note is None if said is None else said in note


@pytest.mark.parametrize("by", [None, "g"])
def test_no_rows(rows, by):
    found = pe.intervals(
        rows.clear(), **STREAMING, pred="p", metrics="binary", by=by, approx_bins=8
    )
    assert found.height == (0 if by else 9)
    assert found["note"].str.ends_with("no rows").all()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"counts": "user"}, "does not serve counts="),
        ({"per": "user"}, "does not serve per="),
        ({"method": "auto", "approx_bins": 8}, "`approx_bins` serves method='streaming'"),
        ({"cluster": "g"}, "'g' has rows with no cluster"),
    ],
)
def test_bad_input(rows, more, message):
    with pytest.raises(pe.InputError, match=message):
        pe.intervals(rows, **STREAMING | more, pred="p", metrics="f1")


def test_any_plain_type_of_cluster(rows):
    user = pl.col("user")
    for cluster in (
        pl.struct(user, "g"),
        user.cast(pl.Duration),
        user.cast(pl.String).cast(pl.Binary),
        user / 2,
    ):
        found = pe.intervals(rows, **STREAMING, pred="p", metrics="brier", cluster=cluster)
        assert found["note"].item() is None
