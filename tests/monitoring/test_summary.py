"""From saved days, any roll-up gives the rows' own numbers, and nothing merges wrongly."""

import json
import shutil
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit
from sklearn import metrics as sk

import polars_eval as pe
from tests.references import CASES, sample

ASKED = {"truth": "y", "pred": ["old", "new"], "metrics": "binary", "by": ["day", "g"]}
WEEK = pl.col("day").dt.truncate("1w")
RANKING = pl.col("metric").is_in(["roc_auc", "average_precision"])


@pytest.fixture(scope="module")
def rows():
    rng, n = np.random.default_rng(0), 6000
    y, at = rng.random(n) < 0.3, pl.int_range(pl.len())
    return pl.DataFrame(
        {
            "day": [date(2024, 1, 5) + timedelta(int(d)) for d in rng.integers(5, size=n)],
            "g": rng.choice(["a", "b", None], n).tolist(),
            "y": y,
            "old": expit(rng.normal(size=n) + y - 1),
            "new": expit(rng.normal(size=n) + 1.3 * y - 1),
            "w": rng.lognormal(0, 0.5, n),
            "user": rng.integers(700, size=n).astype(str),
        }
    ).with_columns(pl.when(at % 11 > 0).then("y"), pl.when(at % 7 > 0).then("new"))


@pytest.fixture(scope="module")
def saved(rows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("days")
    for (day,), part in rows.group_by("day"):
        summary = part.eval.summarize(**ASKED, weight="w", cluster="user")
        summary.write_parquet(folder / f"{day}.parquet")
    return pe.read_summary(folder / "*.parquet")


@pytest.mark.parametrize("by", [None, WEEK, ["g", "day"]])
def test_a_report_of_any_roll_up(rows, saved, by):
    found, expected = saved.report(by=by), pe.report(rows, **ASKED | {"by": by}, weight="w")
    ranking = ["roc_auc", "average_precision"]
    assert_frame_equal(found[expected.columns].drop(ranking), expected.drop(ranking), rel_tol=1e-9)
    for name in ranking:
        assert ((found[name] - expected[name]).abs() <= found[f"{name}_error"] + 1e-12).all()
        assert found[f"{name}_error"].max() < 0.03


@pytest.mark.parametrize("verb", ["intervals", "compare"])
def test_a_cluster_that_spans_days_stays_one_cluster(rows, saved, verb):
    own = {"by": WEEK} | ({"reference": "old", "margin": 0.01} if verb == "compare" else {})
    found = getattr(saved, verb)(**own)
    expected = getattr(pe, verb)(
        rows, **ASKED | own, weight="w", cluster="user", method="streaming"
    )
    exact = pl.exclude("p_adjusted")
    assert_frame_equal(
        found.filter(~RANKING).select(exact), expected.filter(~RANKING).select(exact)
    )
    for end in ("lower", "upper"):
        assert found[end].to_numpy() == pytest.approx(expected[end].to_numpy(), abs=2e-3)


def test_closed_forms_and_picked_metrics(rows):
    summary, asked = pe.summarize(rows, **ASKED), ASKED | {"by": "g", "metrics": ["accuracy"]}
    assert_frame_equal(summary.intervals(by="g", metrics="accuracy"), pe.intervals(rows, **asked))
    assert_frame_equal(
        summary.compare(by="g", metrics=pe.accuracy, reference="new"),
        pe.compare(rows, **asked, reference="new"),
    )
    assert_frame_equal(
        summary.filter(pl.col("g") == "a").report(metrics=["f1", "brier"]),
        pe.report(rows.filter(g="a"), **ASKED | {"by": None, "metrics": ["f1", "brier"]}),
    )
    for call, message in (
        (lambda: summary.report(metrics="mcc"), "has no Metric.'mcc'., only 'roc_auc'"),
        (lambda: summary.report(metrics=pe.Metric("f1", threshold=0.3)), "has no Metric"),
        (lambda: summary.report(by="user"), "no column 'user'. The columns are 'day', 'g'"),
    ):
        with pytest.raises(pe.InputError, match=message):
            call()


@pytest.mark.parametrize("case", {(c.name, c.kind): c for c in CASES}.values(), ids=str)
def test_every_metric_is_stored_or_refused_by_name(case, tmp_path):
    df = sample(case.kind, 150)
    truth = "y" if case.metric._declared.family.has_truth else None
    try:
        summary = pe.summarize(df, truth=truth, pred="p", metrics=case.metric, weight="w", by="g")
    except pe.InputError as error:
        refusal = str(error)
    else:
        summary.write_parquet(tmp_path / "s.parquet")
        row = pe.read_summary(tmp_path / "s.parquet").report().row(0, named=True)
        error = row.get(f"{case.name}_error", 0) + 1e-9
        assert row[case.name] == pytest.approx(case.expected(df, weighted=True), abs=error)
        return
    assert refusal.startswith(f"{case.name!r} needs all of a group's rows")


def test_long_form_and_unfit_members(rows):
    long = rows.unpivot(["old", "new"], index=["y", "day"], variable_name="model")
    asked = {"truth": "y", "pred": pl.col("value") * 3, "metrics": "binary", "threshold": 1}
    found = pe.summarize(long, **asked, by=["day", "model"]).report()
    expected = pe.report(long, **asked, by="model")
    assert_frame_equal(
        found.select("model", "f1", "brier", "note"),
        expected.select("model", "f1", "brier", "note"),
    )


def test_days_that_differ_harmlessly_merge():
    def day(number, y, p, g, metrics, dtype=pl.String):
        df = pl.DataFrame({"y": y, "p": p, "g": g}, {"y": dtype, "p": dtype, "g": pl.String})
        return pe.summarize(
            df, truth="y", pred="p", metrics=metrics, by=[pl.lit(number).alias("day"), "g"]
        )

    days = [
        day(1, [*"aab"], [*"abb"], [*"xxx"], ["mcc", "cohen_kappa", "accuracy"]),
        day(2, [], [], [], ["accuracy", "mcc", "cohen_kappa"]),
        day(3, [*"cca"], [*"cba"], [*"xyy"], ["cohen_kappa", "accuracy", "mcc"], pl.Categorical),
    ]
    y, p = [*"aabcca"], [*"abbcba"]
    expected = sk.matthews_corrcoef(y, p), sk.cohen_kappa_score(y, p), 4 / 6
    assert pe.Summary.merge(days).report().row(0)[-4:-1] == pytest.approx(expected)
    assert days[1].report()["note"].item() == "no rows"


@pytest.fixture
def files(rows, tmp_path):
    def write(name, day, **changes):
        summary = pe.summarize(
            rows.filter(day=date(2024, 1, day))[:200], **ASKED | {"metrics": "f1"} | changes
        )
        summary.write_parquet(tmp_path / name)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"metrics": "recall"}, "the metric 'f1' is f1 in the first and absent"),
        ({"metrics": pe.Metric("f1", threshold=0.3)}, r"f1\(threshold=0.3\) in the second"),
        ({"threshold": 0.3}, "the argument 'threshold' is absent in the first and 0.3"),
        ({"pred": "new"}, "the model 'old'"),
        ({"weight": "w"}, "the column for 'weight'"),
        ({"cluster": "user"}, "the column for 'cluster'"),
        ({"approx_bins": 64}, "'approx_bins' is 1024 in the first and 64"),
        (
            {"by": [pl.col("day").cast(pl.String), "g"]},
            "the key 'day' is Date in the first and String",
        ),
    ],
)
def test_unlike_files_do_not_merge(files, change, difference):
    with pytest.raises(
        pe.InputError, match=rf"a.parquet and .*b.parquet cannot be merged: .*{difference}"
    ):
        pe.read_summary([files("a.parquet", 5), files("b.parquet", 6, **change)])


def test_no_row_counts_twice(files, tmp_path):
    first, again = files("a.parquet", 5), files("b.parquet", 5)
    copy = shutil.copy(first, tmp_path / "copy.parquet")
    with pytest.raises(pe.InputError, match=r"a.parquet and .*copy.parquet hold the same run"):
        pe.read_summary([first, copy], overlap=True)
    with pytest.raises(
        pe.InputError, match=r"b.parquet both cover day = 2024-01-05, .*overlap=True"
    ):
        pe.read_summary([first, again])
    shards = pe.read_summary([first, again], overlap=True)
    assert shards.report()["n"].to_list() == (2 * pe.read_summary(first).report()["n"]).to_list()
    shards.write_parquet(tmp_path / "both.parquet")
    with pytest.raises(pe.InputError, match="hold the same run"):
        pe.read_summary([tmp_path / "both.parquet", again], overlap=True)


def test_foreign_newer_and_damaged_files(files, rows, tmp_path):
    good, bad = files("a.parquet", 5, metrics="brier"), tmp_path / "bad.parquet"
    rows.write_parquet(bad)
    with pytest.raises(pe.InputError, match=r"bad.parquet is no summary"):
        pe.read_summary(bad)
    table = pq.read_table(good)
    about = json.loads(table.schema.metadata[b"polars_eval"]) | {"format": 2}
    pq.write_table(table.replace_schema_metadata({"polars_eval": json.dumps(about)}), bad)
    with pytest.raises(pe.InputError, match=r"bad.parquet has format 2.*upgrade"):
        pe.read_summary(bad)

    content, expected, refused = good.read_bytes(), pe.read_summary(good).report(), 0
    for at in np.random.default_rng(0).integers(len(content), size=25):
        bad.write_bytes(content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :])
        try:
            assert_frame_equal(pe.read_summary(bad).report(), expected)
        except pe.InputError as error:
            refused += "bad.parquet" in str(error)
    assert refused > 5
    bad.write_bytes(content[:-100])
    with pytest.raises(pe.InputError, match=r"bad.parquet is damaged"):
        pe.read_summary(bad)


def test_a_custom_metric_must_be_defined_as_it_was(files):
    def define(power):
        pe.define_metric(better="lower", task="probability", name="own")(
            lambda truth, pred: (pred - truth).abs() ** power
        )

    define(2)
    path = files("a.parquet", 5, metrics=["own", "brier"])
    found = pe.read_summary(path).report()
    assert found["own"].to_list() == pytest.approx(found["brier"].to_list())
    define(3)
    with pytest.raises(pe.InputError, match=r"a.parquet: .*'own' was defined differently"):
        pe.read_summary(path)
    del pe._metrics.mechanism.declaration.DECLARED["own"]
    with pytest.raises(pe.InputError, match=r"a.parquet: .*'own' is not defined"):
        pe.read_summary(path)


def test_a_failed_write_leaves_the_old_file(files, saved, monkeypatch, tmp_path):
    path = files("a.parquet", 5)
    before = path.read_bytes()

    def fail(table, file, **_):
        file.write(b"PAR1")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pq, "write_table", fail)
    with pytest.raises(OSError, match=r"a.parquet"):
        saved.write_parquet(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_the_file_is_plain_parquet_and_holds_no_score(rows, tmp_path):
    pe.summarize(rows, **ASKED | {"by": "g"}).write_parquet(tmp_path / "s.parquet")
    stored, numbers = pl.read_parquet(tmp_path / "s.parquet"), []
    assert set(stored["g"]) == {"a", "b", None}
    for column in stored:
        parts = (
            column.explode(empty_as_null=False).struct.unnest()
            if column.dtype.is_nested()
            else [column]
        )
        numbers += [part.to_numpy() for part in parts if part.dtype == pl.Float64]
    assert not np.isin(np.concatenate(numbers), rows["old"]).any()


def test_drift_covers_rows_with_no_truth(rows, saved):
    asked = {"period": "day", "reference_rows": pl.col("day") < date(2024, 1, 7), "by": "g"}
    found, expected = saved.drift(**asked), pe.drift(rows, columns=["old", "new"], **asked)
    assert_frame_equal(found.drop("psi", "ks"), expected.drop("psi", "ks"), check_row_order=False)
    assert_frame_equal(found, expected, abs_tol=0.02)


def test_a_file_of_format_1():
    """Made from these rows. Never write it again: every release must open this very file."""
    y, p = [0, 1, 0, 1, 1, 0] * 20, np.tile([0.1, 0.4, 0.5, 0.8, 0.7, 0.3], 20)
    summary = pe.read_summary(Path(__file__).parent.parent / "data" / "summary_format_1.parquet")
    row = summary.report().row(0, named=True)
    assert (row["model"], row["n"]) == ("new", 120)
    assert (row["roc_auc"], row["log_loss"], row["f1"], row["ece"]) == pytest.approx(
        (sk.roc_auc_score(y, p), sk.log_loss(y, p), sk.f1_score(y, p > 0.5), 2 / 6)
    )
    first_day = {"period": "day", "reference_rows": pl.col("day") == date(2024, 1, 1)}
    assert summary.intervals()["lower"].null_count() == 0
    assert summary.compare(reference="old", metrics="roc_auc")["diff"].item() == pytest.approx(
        7 / 9
    )
    assert not summary.monitor(**first_day)["alert"].any()
    assert summary.drift(**first_day)["psi"].to_list() == [0, 0]
    again = pl.DataFrame({"day": date(2024, 1, 3), "y": y, "new": p, "old": 1 - p})
    more = pe.summarize(again, truth="y", pred=["new", "old"], metrics=["binary", "ece"], by="day")
    assert pe.Summary.merge([summary, more]).report()["roc_auc"][0] == pytest.approx(row["roc_auc"])


def test_a_day_may_lack_the_positive_class():
    def day(number, y):
        df = pl.DataFrame({"day": number, "y": y, "p": [0.9, 0.2]})
        return pe.summarize(
            df, truth="y", pred="p", metrics="precision", positive="fraud", by="day"
        )

    calm = day(1, ["ok", "spam"])
    assert pe.Summary.merge([calm, day(2, ["fraud", "ok"])]).report()["precision"].item() == 0.5
    with pytest.raises(
        pe.InputError, match="no label 'fraud'; set positive= to one of 'ok', 'spam'"
    ):
        calm.report()


def test_a_day_of_unfit_scores_can_be_filtered_out():
    days = [
        pl.DataFrame({"day": at, "y": [0, 1], "p": [0.5, p]}) for at, p in enumerate([0.5, 1.2])
    ]
    asked = {"truth": "y", "pred": "p", "metrics": "binary", "threshold": 0.5, "by": "day"}
    both = pe.Summary.merge([pe.summarize(day, **asked) for day in days])
    assert both.report()["brier"].item() is None
    assert both.filter(pl.col("day") == 0).report()["brier"].item() == 0.25
    found = both.monitor(period="day", reference_rows=pl.col("day") == 0).filter(metric="brier")
    assert found.select("value", "alert").row(0) == (None, None)
    with pytest.raises(pe.InputError, match="`counts` cannot be dealt"):
        pe.summarize(days[0], **asked, counts="y")


def of_day(number, segment, name="g"):
    df = pl.DataFrame({"day": number, name: [segment] * 4, "y": [0, 1] * 2, "p": 0.2 * number})
    return pe.summarize(df, truth="y", pred="p", metrics="brier", by=["day", name])


@pytest.mark.parametrize("segments", [(None, "a", None), ("a", None, "b"), (None, None, 7)])
def test_a_key_that_is_blank_for_a_day_merges(segments, tmp_path):
    days = [of_day(number, segment) for number, segment in enumerate(segments)]
    pe.Summary.merge(days).write_parquet(tmp_path / "all.parquet")
    found = pe.read_summary(tmp_path / "all.parquet").report(by=["day", "g"])
    assert tuple(found["g"]) == segments


def test_a_blank_key_does_not_let_two_types_through():
    with pytest.raises(pe.InputError, match="'g' is String in the first and Int64"):
        pe.Summary.merge([of_day(0, None), of_day(1, "a"), of_day(2, 7)])


@pytest.mark.parametrize("name", ["value", "count", "is_reference"])
def test_drift_by_a_key_of_any_name(name):
    def drift(key):
        days = pe.Summary.merge([of_day(1, "a", key), of_day(2, "a", key)])
        return days.drift(period="day", reference_rows=pl.col("day") == 1, by=key)

    assert drift(name).equals(drift("g").rename({"g": name}))
