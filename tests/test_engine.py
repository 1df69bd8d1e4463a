"""Small inputs that each stand for a kind of fault in the engine."""

import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import polars_eval as pe
from polars_eval._inputs.arguments import FurtherColumn
from polars_eval._jobs.metric_set import PRESETS
from polars_eval._metrics.mechanism import declaration, families, functions

YP = {"truth": "y", "pred": "p"}


def test_a_random_input_is_drawn_once():
    df = pl.DataFrame({"y": [0, 1, 0, 1], "h": [0, 1, 1, 0], "g": 0})
    drawn = pl.col("h").shuffle()
    found = {df.select(pe.f1(drawn, truth="y")).item() for _ in range(40)}
    found |= {df.group_by("g").agg(pe.f1(drawn, truth="y")).item(0, 1) for _ in range(40)}
    found |= {pe.report(df, truth="y", pred=drawn, metrics="f1")["f1"].item() for _ in range(40)}
    assert found == {0, 0.5, 1}


@pytest.mark.parametrize("role", ["pred", "truth", "weight"])
def test_a_users_function_sees_each_row_once(role):
    df, seen = pl.DataFrame({"pred": [0.2, 0.9, 0.7], "truth": [0, 1, 0], "weight": [1, 2, 1]}), []
    counted = pl.col(role).map_batches(lambda s: seen.extend(s) or s, df.schema[role])
    given = {name: name for name in df.columns} | {role: counted}
    assert df.select(pe.f1(**given)).item() == 0.8
    assert len(seen) == 3
    assert pe.report(df, **given, metrics="binary")["f1"].item() == 0.8
    assert len(seen) == 6


LONG_RUN = """
import numpy as np, polars as pl, polars_eval as pe, scipy.special
rng = np.random.default_rng(0)
df = pl.DataFrame({"y": rng.random(100_000), "p": rng.random(100_000), "g": np.arange(100_000) % 2})
print("ready", flush=True)
pl.LazyFrame.collect(pe.intervals(FRAME, truth="y", pred="p", metrics="mae", by="g", resamples=200_000).lazy())
"""  # noqa: E501


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("frame", ["df", "df.lazy()"])
def test_ctrl_c_stops_a_long_run(frame):
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + LONG_RUN
    command = [sys.executable, "-c", code.replace("FRAME", frame)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            time.sleep(1.5)
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=20)[1]  # it would take minutes
        finally:
            child.kill()


@pytest.mark.parametrize("dtype", [pl.Float16, pl.Float32])
def test_a_threshold_parts_narrow_floats(dtype):
    low = pl.Series([0.7007], dtype=dtype).to_numpy()
    df = pl.DataFrame({"y": [0, 1], "p": np.append(low, np.nextafter(low, np.ones_like(low)))})
    threshold, f1 = pe.best_threshold(df, **YP).select("threshold", "f1").row(0)
    assert (df["p"] > threshold).to_list() == [False, True]
    assert f1 == df.select(pe.f1(**YP, threshold=threshold)).item() == 1
    for cut in (0.7007, 0.7009, 0.701):
        assert df.select(pe.flag_rate(**YP, threshold=cut)).item() == (df["p"] > cut).mean()


@pytest.mark.parametrize("w", [1, 0.3, 0.1, 0.7, 1e-3])
@pytest.mark.parametrize(
    ("where", "precision"),
    [
        (pl.col("recall") >= 0.8, 1.0),
        (pl.col("recall") > 0.8, 0.625),
        (pl.col("fnr").is_between(0.1, 0.2), 1.0),
    ],
)
def test_rounding_does_not_decide_a_constraint(w, where, precision):
    df = pl.DataFrame({"y": [1, 1, 1, 1, 0, 0, 0, 1], "p": np.linspace(0.9, 0.1, 8), "w": w})
    best = pe.best_threshold(df, **YP, weight="w", maximize="precision", where=where)
    assert best["precision"].item() == pytest.approx(precision)


def test_labels_stored_as_floats_get_a_note():
    df = pl.DataFrame({"y": [0.0, 1.0, 0.0, 1.0], "p": [0.0, 1.0, 0.0, 1.0], "fold": [0, 0, 1, 1]})
    asked = {**YP, "positive": 0}
    assert pe.report(df, **asked, metrics="accuracy")["accuracy"].item() == 0
    for result in (
        pe.report(df, **asked, metrics="accuracy"),
        pe.intervals(df, **asked, metrics="accuracy"),
        pe.cv_summary(df, **asked, metrics="accuracy"),
        pe.disparity(df, **asked, metrics="accuracy", across="fold"),
        pe.compare(df.with_columns(q=0), **asked, metrics="accuracy", reference="q"),
        pe.class_report(df, **asked),
    ):
        assert result["note"].str.contains("cast labels to integers").all(ignore_nulls=False)
    for harmless in (df.cast(pl.Int64), df.with_columns(pl.col("p") * 0.9)):
        assert pe.report(harmless, **asked, metrics="accuracy")["note"].item() is None


def test_many_classes_stored_as_floats_get_advice_that_works():
    df = pl.DataFrame({"y": [0, 1, 2, 3], "p": [0.0, 1.0, 3.0, 2.0]})
    for call in (lambda: df.select(pe.accuracy(**YP)), lambda: pe.confusion_matrix(df, **YP)):
        with pytest.raises(pe.InputError, match=r"^Column 'p' .* cast 'p' to integers") as error:
            call()
        assert "average=" not in str(error.value)
    assert df.cast(pl.Int64).select(pe.accuracy(**YP)).item() == 0.5


def test_one_groups_baseline_does_not_spoil_another():
    df = pl.DataFrame({"g": list("aabb"), "y": [0, 0, 1, 2], "p": 1.0})
    report = pe.report(df, **YP, by="g", metrics="poisson_deviance", baseline=True)
    a, b = report.filter(model="baseline").select("poisson_deviance", "note").rows()
    assert a[0] is None
    assert "needs values above 0" in a[1]
    assert b == (pytest.approx(sk.mean_poisson_deviance([1, 2], [1.5, 1.5])), None)


def test_baseline_is_a_flag():
    df = pl.DataFrame({"y": [1.0], "p": [1.0]})
    with pytest.raises(pe.InputError, match="add that column to `pred`"):
        pe.report(df, **YP, metrics="mae", baseline="naive")
    assert pe.report(df, **YP, metrics="mae", baseline=np.True_).height == 2


def test_the_baseline_of_a_users_metric():
    @pe.define_metric(better="higher")
    def covered(truth, pred):
        return truth.is_between(pred.struct["lower"], pred.struct["upper"])

    @pe.define_metric(better="lower")
    def cubed(truth, pred):
        return (truth - pred).abs() ** 3

    df = pl.DataFrame({"y": [1, 5], "lower": [0, 0], "upper": [2, 2]})
    band = {"band": pl.struct("lower", "upper")}
    report = pe.report(df, truth="y", pred=band, metrics=covered, baseline=True)
    assert report.select("covered", "note").rows() == [
        (0.5, None),
        (None, "covered: no constant prediction fits"),
    ]
    report = pe.report(df, truth="y", pred="upper", metrics=cubed, baseline=True)
    assert report.row(1)[-2:] == (8, "cubed: predicts the mean, which another constant may beat")


@pytest.mark.parametrize(
    ("call", "limit"),
    [
        (lambda df: pe.confusion_matrix(df, truth="price", pred="price"), "5,000 classes"),
        (lambda df: pe.confusion_matrix(df, truth="k", pred="k", by="price"), "100,000,000 cells"),
        (lambda df: pe.threshold_sweep(df, **YP, thresholds=10**9), "10,000,000"),
        (lambda df: pe.best_threshold(df, **YP, thresholds=range(10**9)), "10,000,000"),
        (lambda df: pe.intervals(df, **YP, metrics="f1", resamples=10**9), "1,000,000"),
        (lambda df: pe.TimeFolds(10**9, time="price"), "a million"),
        (lambda df: pe.KFold(10**9, key="price"), "a million"),
    ],
)
def test_a_size_that_is_a_slip_is_refused(call, limit):
    price = pl.int_range(10_000)
    with pytest.raises(pe.InputError, match=limit):
        call(pl.select(price=price, k=price % 200, y=price % 2, p=price / 10_000))


@pytest.fixture
def later_built_in(monkeypatch):
    """A built-in metric with a further column, and a preset, both newer than version 0.1."""
    before = dict(declaration.BUILT_IN)

    @functions.metric(families.NUMBERS, "lower", functions.NON_NEGATIVE, form="mean")
    def scaled(rows, *, by: FurtherColumn = "s"):
        """Mean of |error| / `by`."""
        return rows.mean(rows.error.abs() / by.values, "scaled error")

    monkeypatch.setitem(PRESETS, "later", {"scaled": {}})
    yield scaled
    declaration.BUILT_IN.clear()
    declaration.BUILT_IN.update(before)


SCALED = pl.DataFrame(
    {"y": [1, 2, 3, 9], "p": [2, 6, 3, 0], "s": [1, 2, 4, None], "fold": [0, 1] * 2}
)


def test_an_option_that_is_a_column(later_built_in):
    @pe.define_metric(better="lower")
    def own(truth, pred, *, by):
        return (pred - truth).abs() / by

    for function, options in ((later_built_in, {}), (own, {"by": pl.col("s")})):
        metric = pe.Metric(function.__name__, **options)
        assert SCALED.select(function(**YP, **options)).item() == 1
        report = pe.report(SCALED, **YP, metrics={"m": metric, "mae": "mae"}, baseline=True)
        assert report.select("n", "n_missing", "m", "mae").rows() == [
            (3, 1, 1, pytest.approx(5 / 3)),
            (3, 1, pytest.approx(1.25 / 3), pytest.approx(2 / 3)),
        ]
        assert pe.intervals(SCALED, **YP, metrics=metric).select("value", "n").row(0) == (1, 3)
        assert pe.cv_summary(SCALED, **YP, metrics=metric)["mean"].item() == 1.25
        with pytest.raises(pe.InputError, match="`by`: there is no column 's'"):
            pe.report(SCALED.drop("s"), **YP, metrics=metric)


def test_a_users_metric_may_take_the_name_of_a_later_built_in(later_built_in):
    built_in = pe.Metric("scaled")
    for name in ("scaled", "later"):
        assert pe.report(SCALED, **YP, metrics="later")["scaled"].item() == 1
        pe.define_metric(better="lower", name=name)(lambda truth, pred: pred * 0 + 7)
        assert pe.report(SCALED, **YP, metrics=name)[name].item() == 7
    assert SCALED.select(pl.col("p").eval.scaled("y")).item() == 7
    assert SCALED.select(later_built_in(**YP)).item() == 1
    for same in (later_built_in, pickle.loads(pickle.dumps(built_in))):
        assert pe.report(SCALED, **YP, metrics=same)["scaled"].item() == 1


def test_a_struct_of_many_classes():
    chances = np.random.default_rng(0).dirichlet(np.ones(300), 600)
    df = pl.DataFrame(chances, [str(at) for at in range(300)]).with_row_index("y")
    df = df.with_columns(pl.when(pl.col("y") > 0).then("7"), pl.col("y") % 300)
    df = df.select("y", p=pl.struct(pl.exclude("y")))
    expected = sk.log_loss(df["y"][1:], chances[1:])
    assert df.select(pe.log_loss(**YP)).item() == pytest.approx(expected)
    job = pe.report._job(df.lazy(), **YP, metrics=["log_loss", "brier", "accuracy"])
    assert len(job.request.plan.stages) == 3  # complete rows, the probabilities, the true class
    assert job.run(df.lazy()).select("n", "log_loss").row(0) == (599, pytest.approx(expected))
