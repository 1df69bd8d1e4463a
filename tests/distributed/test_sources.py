"""Which rows are read: globs, lists, datasets, Hive folders, `prepare` and large files."""

import os
from datetime import date, datetime
from pathlib import Path
from uuid import uuid4

import fsspec
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.dirfs import DirFileSystem
from polars.testing import assert_frame_equal
from pyarrow.fs import FSSpecHandler, LocalFileSystem, PyFileSystem, SubTreeFileSystem
from sklearn import metrics as sk

import polars_eval as pe
from tests.references import sample

DF = sample("scores", 120)
COUNTED = {"truth": "y", "pred": "p", "metrics": "brier"}


def assert_read(report, df):
    brier = sk.brier_score_loss(df["y"], df["p"])
    assert report.select("n", "brier").row(0) == (df.height, pytest.approx(brier))


def write_under(folder, df):
    folder.mkdir(parents=True)
    df.write_parquet(folder / "part.parquet")


@pytest.mark.parametrize(
    "source_in",
    [
        lambda folder: folder,
        lambda folder: "**/*.parquet",
        lambda folder: list(folder.rglob("*.parquet")),
        lambda folder: ds.dataset(folder, partitioning="hive"),
        lambda folder: ds.dataset(
            "", partitioning="hive", filesystem=SubTreeFileSystem(str(folder), LocalFileSystem())
        ),
    ],
    ids=["folder", "relative glob", "list", "dataset", "dataset on another file system"],
)
def test_hive_folders_are_columns(client, tmp_path, monkeypatch, source_in):
    folder = tmp_path / "scores [new]"
    for group, name in enumerate(["7", "a%20b", "__HIVE_DEFAULT_PARTITION__"]):
        write_under(folder / f"shop={name}", DF.filter(g=group))
    (folder / "_SUCCESS").touch()
    monkeypatch.chdir(folder)
    report = pe.distributed.report(source_in(folder), client, by="shop", **COUNTED)
    assert report["shop"].to_list() == ["7", "a b", None]
    for group in range(3):
        assert_read(report[group], DF.filter(g=group))


def test_hive_values_are_typed_and_never_replace_a_stored_column(client, tmp_path):
    write_under(tmp_path / "y=1/i=07/f=1.5/b=True/d=2024-03-01/t=2024-03-01 10%3A30%3A00", DF)
    report = pe.distributed.report(tmp_path, client, by=[*"ifbdt"], **COUNTED)
    assert report.row(0)[:5] == (7, 1.5, True, date(2024, 3, 1), datetime(2024, 3, 1, 10, 30))
    assert_read(report, DF)


def test_prepare_filters_joins_and_adds_columns(client, write):
    names = pl.LazyFrame({"g": [0, 1], "name": ["zero", "one"]})
    report = pe.distributed.report(
        write(DF.rename({"p": "raw"}).iter_slices(50)),
        client,
        prepare=lambda rows: rows.join(names, on="g").filter(pl.col("w") > 0).rename({"raw": "p"}),
        by="name",
        **COUNTED,
    )
    assert report["name"].to_list() == ["one", "zero"]
    assert_read(report[0], DF.filter(pl.col("w") > 0, g=1))


def test_files_may_order_their_columns_differently(client, write):
    source = write([DF[:60], DF[60:].select(DF.columns[::-1])])
    report = pe.distributed.report(source, client, truth=pl.nth(0), pred=pl.nth(1), metrics="brier")
    assert_read(report, DF)


@pytest.mark.parametrize("as_source", [Path, ds.dataset])
def test_a_large_file_is_divided_and_each_row_is_read_once_by_a_worker(
    client, tmp_path, monkeypatch, as_source
):
    monkeypatch.setattr("polars_eval.distributed._partitions.PARTITION_ROWS", 45)
    monkeypatch.setattr("polars_eval.distributed._run.RANGE_ENTRIES", 20)
    DF.write_parquet(tmp_path / "large.parquet", row_group_size=20)

    def logged(rows):
        seen = rows.collect()
        if seen.height:
            (tmp_path / f"{uuid4()}.log").write_text(f"{os.getpid()} {seen.height}")
        return seen

    arguments = {"truth": "y", "pred": "p", "metrics": "binary"}
    source = as_source(tmp_path / "large.parquet")
    report = pe.distributed.report(source, client, prepare=logged, **arguments)
    assert_frame_equal(report, pe.report(DF, **arguments), rel_tol=1e-9)
    reads = [[*map(int, log.read_text().split())] for log in tmp_path.glob("*.log")]
    assert [n_rows for _, n_rows in reads] == [40, 40, 40]
    assert {pid for pid, _ in reads} <= {*client.run(os.getpid).values()}


@pytest.mark.parametrize("as_source", [str, ds.dataset])
def test_a_rewritten_file_is_read_afresh(client, tmp_path, as_source):
    path = tmp_path / "scores.parquet"
    DF[:50].write_parquet(path)
    source = as_source(path)
    assert_read(pe.distributed.report(source, client, **COUNTED), DF[:50])
    DF.write_parquet(path, row_group_size=30)
    assert_read(pe.distributed.report(source, client, **COUNTED), DF)


@pytest.mark.parametrize("as_source", [str, ds.dataset])
def test_files_without_rows(client, write, tmp_path, as_source):
    write([DF.clear(), DF])
    assert_read(pe.distributed.report(as_source(tmp_path), client, **COUNTED), DF)


def under(folder):
    return SubTreeFileSystem(str(folder), LocalFileSystem())


@pytest.mark.parametrize(
    "dataset",
    [lambda: ds.dataset("scores"), lambda: ds.dataset("", filesystem=under("scores"))],
    ids=["relative path", "relative file system"],
)
def test_a_relative_dataset_is_read_from_the_clients_folder(client, tmp_path, monkeypatch, dataset):
    write_under(tmp_path / "client" / "scores", DF)
    (tmp_path / "worker" / "scores").mkdir(parents=True)
    DF[:50].write_parquet(tmp_path / "worker" / "scores" / "part.parquet", row_group_size=20)
    monkeypatch.chdir(tmp_path / "client")
    before = client.run(os.getcwd)
    client.run(os.chdir, tmp_path / "worker")
    try:
        assert_read(pe.distributed.report(dataset(), client, **COUNTED), DF)
    finally:
        for worker, folder in before.items():
            client.run(os.chdir, folder, workers=[worker])


LOGS = {
    "Delta": "_delta_log/00000000000000000000.json",
    "Hudi": ".hoodie/hoodie.properties",
    "Iceberg": "metadata/v1.metadata.json",
}
IN_TABLE = {
    "folder": lambda table: table,
    "folder above": lambda table: table.parent,
    "partition": lambda table: table / "day=1",
    "glob": lambda table: table / "*" / "*.parquet",
    "list": lambda table: list(table.rglob("*.parquet")),
    "dataset": lambda table: ds.dataset(table / "day=1"),
    "subtree": lambda table: ds.dataset("", filesystem=under(table / "day=1")),
    "other file system": lambda table: ds.dataset(
        str(table / "day=1"), filesystem=PyFileSystem(FSSpecHandler(fsspec.filesystem("file")))
    ),
}


def write_table(table, log):
    write_under(table / "day=1", DF)
    (table / log).parent.mkdir(exist_ok=True)
    (table / log).touch()


@pytest.mark.parametrize("source", IN_TABLE)
@pytest.mark.parametrize("kind", LOGS)
def test_a_table_that_keeps_deleted_rows_is_refused(no_cluster, tmp_path, kind, source):
    write_table(tmp_path / "sales", LOGS[kind])
    with pytest.raises(pe.InputError, match=f"sales is an? {kind} table"):
        pe.distributed.report(IN_TABLE[source](tmp_path / "sales"), **COUNTED)


@pytest.mark.parametrize("other", ["metadata", "metadata/columns.json"])
def test_plain_files_near_a_table_or_other_metadata_are_read(client, tmp_path, other):
    write_table(tmp_path / "sales", LOGS["Delta"])
    write_table(tmp_path / "plain", other)
    source = tmp_path / "sales" / ".." / "plain" / "*" / "*.parquet"
    assert_read(pe.distributed.report(source, client, **COUNTED), DF)


def test_live_files_chosen_by_a_tables_own_reader_are_read(client, tmp_path):
    """`DeltaTable.to_pyarrow_dataset()` names them on a file system rooted at the table."""
    write_table(tmp_path, LOGS["Delta"])
    write_under(tmp_path / "day=0", DF)
    rooted = PyFileSystem(FSSpecHandler(DirFileSystem(str(tmp_path), fsspec.filesystem("file"))))
    source = ds.dataset(["day=1/part.parquet"], filesystem=rooted)
    assert_read(pe.distributed.report(source, client, **COUNTED), DF)


@pytest.mark.parametrize("as_source", [str, lambda path: ds.dataset(path, partitioning="hive")])
def test_times_at_an_offset_that_polars_lacks(client, tmp_path, as_source):
    kind, instants = pa.timestamp("us", "+05:30"), [0, 0, 3_600_000_000]
    table = pa.table({"y": [1, 2, 3], "p": [2, 4, 9], "t": pa.array(instants, kind)})
    table = table.append_column(
        "log", pa.array([[{"at": 0}]] * 3, pa.list_(pa.struct({"at": kind})))
    )
    for shop in "12":
        (tmp_path / f"shop={shop}").mkdir()
        pq.write_table(table, tmp_path / f"shop={shop}" / "part.parquet")
    arguments = {"truth": "y", "pred": "p", "metrics": "mae"}
    unused = pe.distributed.report(as_source(tmp_path), client, by="shop", **arguments)
    assert unused.select("shop", "n", "mae").rows() == [(1, 3, 3.0), (2, 3, 3.0)]
    used = pe.distributed.report(as_source(tmp_path), client, by="t", **arguments)
    assert used.select(pl.col("t").dt.epoch("s"), "mae").rows() == [(0, 1.5), (3600, 6.0)]


@pytest.mark.parametrize("as_source", [str, lambda path: ds.dataset(path, partitioning="hive")])
def test_names_that_look_like_patterns(client, tmp_path, as_source):
    rows = {"a": 0, "*": [0, 1, 0, 1], "^a$": [0.1, 0.9, 0.8, 0.7], "^.*$": list("uuvv")}
    write_under(tmp_path / "shop=1", pl.DataFrame(rows))
    report = pe.distributed.report(
        as_source(tmp_path), client, truth="*", pred="^a$", by="^.*$", metrics="roc_auc"
    )
    assert report.rows() == [("u", "^a$", 2, 0, 1, 1.0, None), ("v", "^a$", 2, 0, 1, 0.0, None)]


def test_pooled_questions_get_the_note_though_each_file_has_one(client, write):
    source = write([pl.DataFrame({"task_id": task, "ok": [True, False]}) for task in "ab"])
    report = pe.distributed.report(source, client, pred="ok", metrics=pe.Metric("pass_at_k", k=2))
    assert "takes all rows as one question" in report["note"].item()
