"""Bad files, values and arguments fail by name, and never give a partial answer."""

import os
import re
import subprocess
import sys

import polars as pl
import polars.selectors as cs
import pyarrow.dataset as ds
import pytest

import polars_eval as pe
from tests.references import CASES, sample

DF = sample("scores", 90)
AUC = {"truth": "y", "pred": "p", "metrics": "roc_auc"}


def fails_with(message):
    """The message must be in the error's first line."""
    return pytest.raises(pe.InputError, match=f"^.*{re.escape(message)}")


def overwrite_pages(path):
    content = path.read_bytes()
    path.write_bytes(content[:4] + b"\xff" * 300 + content[304:])


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "no bytes": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-20]),
    "bad pages": overwrite_pages,
    "other type": lambda path: DF.cast({"p": pl.Float32}).write_parquet(path),
    "column missing": lambda path: DF.drop("p").write_parquet(path),
    "column added": lambda path: DF.with_columns(extra=1).write_parquet(path),
}


@pytest.mark.parametrize("as_source", [list, ds.dataset])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_file_is_named(client, write, tmp_path, damage, as_source):
    write([DF] * 3)
    source = as_source(sorted(map(str, tmp_path.iterdir())))
    DAMAGE[damage](tmp_path / "part-01.parquet")
    with fails_with("part-01.parquet"):
        pe.distributed.report(source, client, **AUC)


def test_a_bad_first_file_is_named(no_cluster, write, tmp_path):
    source = write([DF] * 2)
    DAMAGE["truncated"](tmp_path / "part-00.parquet")
    with fails_with("part-00.parquet cannot be evaluated"):
        pe.distributed.report(source, **AUC)


def test_a_file_that_changes_during_the_run_is_named(client, write, tmp_path):
    source, client_pid = write([DF]), os.getpid()

    def touch(rows):
        if os.getpid() != client_pid:
            os.utime(tmp_path / "part-00.parquet", (0, 0))
        return rows

    with fails_with("part-00.parquet changed during the run"):
        pe.distributed.report(source, client, prepare=touch, **AUC)


def test_errors_of_prepare_name_the_file(client, write):
    source = write([DF.with_columns(text=pl.lit(text)) for text in ("1", "one")])

    def checked(rows):
        if "one" in rows.collect()["text"]:
            raise RuntimeError("no words, please")
        return rows

    with pytest.raises(RuntimeError, match=r"(?s)no words.*part-01\.parquet"):
        pe.distributed.report(source, client, prepare=checked, **AUC)
    with fails_with("part-01.parquet cannot be evaluated"):
        pe.distributed.report(source, client, by=pl.col("text").cast(pl.Int64), **AUC)


@pytest.mark.parametrize(
    ("spoilt", "arguments", "message"),
    [
        ({"p": float("nan")}, {}, "Column 'p' holds NaN"),
        ({"p": float("inf")}, {}, "Column 'p' holds infinity"),
        ({"y": pl.col("y") * 2 - 1}, {}, "Column 'y' holds labels from -1 to 1"),
        ({"w": -pl.col("w")}, {"weight": "w"}, "Column 'w' holds the negative weight -3"),
        ({"y": pl.col("y") + 2}, {"positive": 7}, "set positive= to one of 0, 1, 2, 3."),
    ],
)
def test_value_checks_span_the_files(client, write, spoilt, arguments, message):
    source = write([DF, DF.with_columns(**spoilt)])
    with fails_with(message):
        pe.distributed.report(source, client, **AUC, **arguments)


def test_a_positive_class_may_be_absent_from_a_file_but_not_from_all(client, write):
    source = write([DF.with_columns(y=pl.lit(label)) for label in ("ham", "spam")])
    report = pe.distributed.report(source, client, positive="spam", **AUC)
    assert report.select("n_positive", "roc_auc").row(0) == (90, 0.5)
    with fails_with("has no label 'Spam'; set positive= to one of 'ham', 'spam'"):
        pe.distributed.roc_curve(source, client, truth="y", pred="p", positive="Spam")


@pytest.mark.parametrize(
    "case",
    [c for c in CASES if re.search("median_ae|spearman|ndcg|quantile|hand_till", str(c))],
    ids=str,
)
def test_a_metric_that_cannot_merge_is_refused_by_name(no_cluster, write, case):
    source = write([sample(case.kind, 20)])
    metrics = ["mae" if case.kind == "amounts" else "log_loss", case.metric]
    with pytest.raises(pe.InputError, match=rf"^Cannot merge (Metric\()?'{case.name}'"):
        pe.distributed.report(source, truth="y", pred="p", metrics=metrics)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metrics": "regression", "baseline": True}, "Cannot merge the baseline"),
        ({"pred": pl.col("p").rank()}, "`pred` has an expression that looks beyond"),
        ({"pred": {"centred": pl.col("p") - pl.col("p").mean()}}, "`pred` has an expression"),
        ({"pred": cs.float() / cs.float().max()}, "`pred` has an expression"),
        ({"truth": pl.col("y").shift()}, "`truth` has an expression"),
        ({"by": ["g", pl.int_range(pl.len()) // 10]}, "`by` has an expression"),
        ({"weight": 1 / pl.len().over("y")}, "`weight` has an expression"),
        ({"pred": "q"}, "there is no column 'q'"),
        ({"by": {"n": "g"}}, "'n' clashes with a column of the result"),
        ({"prepare": pl.col("g") > 0}, "`prepare` must be a function"),
        ({"prepare": lambda rows: None}, "`prepare` returned NoneType"),
        ({"client": "a scheduler's address"}, "`client` must be a blocking Dask client"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(no_cluster, write, arguments, message):
    with fails_with(message):
        pe.distributed.report(write([DF]), **(AUC | arguments))


def test_a_cost_must_be_row_by_row(no_cluster, write):
    cost = {"fp": 1, "fn": pl.col("w").mean()}
    with fails_with("`cost` has an expression"):
        pe.distributed.threshold_sweep(write([DF]), truth="y", pred="p", cost=cost)


@pytest.mark.parametrize(
    ("source_in", "message"),
    [
        (lambda folder: folder / "*.pq", "No file matches"),
        (lambda folder: [], "`source` has no files"),
        (lambda folder: DF.lazy(), "for a frame, use its .eval methods"),
        (lambda folder: f"file://{folder}", "is a URL"),
        (lambda folder: ds.dataset(DF.to_arrow()), "not a dataset of Parquet files"),
        (lambda folder: ds.dataset(folder).filter(ds.field("g") == 0), "filter in prepare="),
    ],
)
def test_bad_sources(no_cluster, write, tmp_path, source_in, message):
    write([DF])
    with fails_with(message):
        pe.distributed.report(source_in(tmp_path), **AUC)


def test_a_file_outside_the_hive_layout_is_named(no_cluster, write, tmp_path):
    write([DF])
    DF.write_parquet(tmp_path / "shop=1" / "part.parquet", mkdir=True)
    with fails_with("part-00.parquet differ in their partition folders ('shop')"):
        pe.distributed.report(tmp_path, **AUC)


def test_a_folder_that_cannot_be_opened_is_not_passed_over(no_cluster, tmp_path, monkeypatch):
    for name in ("open", "locked"):
        DF.write_parquet(tmp_path / name / "part.parquet", mkdir=True)
    # Real permissions would not stop a test that runs as root.
    monkeypatch.setattr(os, "access", lambda path, mode: path.name != "locked")
    with fails_with("locked cannot be opened"):
        pe.distributed.report(tmp_path / "*" / "*.parquet", **AUC)


def test_a_dataset_of_part_of_a_file_is_refused(client, write, tmp_path):
    write([DF], row_group_size=30)
    whole = ds.dataset(tmp_path)
    parts = [fragment.subset(row_group_ids=[0]) for fragment in whole.get_fragments()]
    source = ds.FileSystemDataset(parts, whole.schema, whole.format, whole.filesystem)
    with fails_with("part-00.parquet differ in their row groups"):
        pe.distributed.report(source, client, **AUC)


def test_without_dask_the_error_names_the_extra():
    code = "import sys; sys.modules['distributed'] = None; import polars_eval as pe; pe.distributed"
    failed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "polars-eval[dask]" in failed.stderr.splitlines()[-1]
