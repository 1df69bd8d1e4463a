"""A failure of the storage is tried again, and is not taken for a damaged file."""

import errno
import itertools
from pathlib import Path

import fsspec
import polars as pl
import pyarrow.dataset as ds
import pytest
from pyarrow.fs import FSSpecHandler, PyFileSystem

import polars_eval as pe
from polars_eval.distributed import _storage

DF = pl.DataFrame({"y": [1.0, 2.0], "p": [2.0, 5.0]})
MAE = {"truth": "y", "pred": "p", "metrics": "mae", "progress": False}
TIMEOUT = TimeoutError("timed out")


def flaky(folder, error, *, opening=(), listing=()):
    """A dataset whose file system fails at these calls. Files count them for all processes."""

    def call(kind, failing):
        for number in itertools.count():
            try:
                (folder / f"_{kind}{number}").touch(exist_ok=False)
            except FileExistsError:
                continue
            if number in failing:
                raise error
            return

    class Handler(FSSpecHandler):
        def open_input_file(self, path):
            call("opening", opening)
            return super().open_input_file(path)

        def get_file_info_selector(self, selector):
            call("listing", listing)
            return super().get_file_info_selector(selector)

    paths = [path.as_posix() for path in sorted(folder.glob("*.parquet"))]
    system = PyFileSystem(Handler(fsspec.filesystem("file")))
    return ds.dataset(paths, DF.to_arrow().schema, filesystem=system)


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (TIMEOUT, 0),  # on the client
        (ConnectionResetError(errno.ECONNRESET, "Connection reset by peer"), 2),  # a footer
        (OSError("AWS Error NETWORK_CONNECTION during GetObject operation"), 4),  # the rows
    ],
)
def test_one_failure_does_not_end_the_run(client, write, tmp_path, error, call):
    write([DF])
    report = pe.distributed.report(flaky(tmp_path, error, opening=[call]), client, **MAE)
    assert report.select("n", "mae").row(0) == (2, 2.0)
    assert (tmp_path / f"_opening{call + 1}").exists()


def test_one_failed_listing_does_not_hide_a_tables_log(no_cluster, write, tmp_path):
    write([DF])
    with pytest.raises(pytest.fail.Exception, match="work was started"):
        pe.distributed.report(flaky(tmp_path, TIMEOUT), **MAE)
    # The deepest folder is the last, and a Delta log the first of its three signs.
    at_the_log = 2 * len(list(tmp_path.glob("_listing*"))) - 3
    (tmp_path / "_delta_log").mkdir()
    (tmp_path / "_delta_log" / "0.json").touch()
    with pytest.raises(pe.InputError, match="is a Delta table"):
        pe.distributed.report(flaky(tmp_path, TIMEOUT, listing=[at_the_log]), **MAE)


@pytest.mark.parametrize("kind", ["opening", "listing"])
def test_a_lasting_failure_says_what_it_is(no_cluster, write, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(_storage, "_PAUSES", (0, 0, 0))
    write([DF])
    with pytest.raises(OSError, match=r"storage failed 4 times.*\(TimeoutError: timed out\)"):
        pe.distributed.report(flaky(tmp_path, TIMEOUT, **{kind: range(99)}), **MAE)
    assert len(list(tmp_path.glob(f"_{kind}*"))) == 4


@pytest.mark.parametrize(
    ("failing", "message"), [([], "cannot be evaluated"), ([0], "cannot be opened; get access")]
)
def test_damage_and_lack_of_access_fail_at_once(no_cluster, tmp_path, failing, message):
    Path(tmp_path, "network timeouts.parquet").write_bytes(b"PAR1, and no more")
    with pytest.raises(pe.InputError, match=message):
        pe.distributed.report(flaky(tmp_path, PermissionError(), opening=failing), **MAE)
    assert len(list(tmp_path.glob("_opening*"))) == 1
