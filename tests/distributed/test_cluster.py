"""The cluster itself: lost workers, what travels where, what is left behind, and the manual."""

import asyncio
import inspect
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk

import polars_eval as pe
from polars_eval.distributed._tasks import Tasks
from tests.references import sample

DF = sample("scores", 600)
RANKED = {"truth": "y", "pred": "p", "metrics": ["roc_auc", "average_precision", "brier"]}
REFERENCES = (sk.roc_auc_score, sk.average_precision_score, sk.brier_score_loss)
MANUAL = (Path(__file__).parents[2] / "docs" / "cluster.md").read_text(encoding="utf-8")


def test_a_worker_that_dies_changes_nothing(client, write, tmp_path, monkeypatch):
    """It dies as late as can be, so that work of every stage is lost and done again."""
    death = tmp_path / "died"

    def rank_or_die(*inputs, **constants):
        from polars_eval.distributed._shuffle import _rank  # the worker's, which is not patched

        if constants["at"] == 2 and not death.exists():
            death.touch()
            os._exit(1)
        return _rank(*inputs, **constants)

    monkeypatch.setattr("polars_eval.distributed._shuffle._rank", rank_or_die)
    report = pe.distributed.report(write(DF.iter_slices(100)), client, by="g", **RANKED)
    assert death.exists()
    groups = [DF.filter(g=group) for group in range(3)]
    expected = [[score(rows["y"], rows["p"]) for score in REFERENCES] for rows in groups]
    np.testing.assert_allclose(report.select(RANKED["metrics"]), expected, rtol=1e-9)


def test_no_row_reaches_the_client_and_no_result_stays_behind(client, write, monkeypatch):
    received, gather = [], client.gather

    def recorded(futures):
        received.extend(results := gather(futures))
        return results

    monkeypatch.setattr(client, "gather", recorded)
    pe.distributed.report(write(DF.iter_slices(100)), client, **RANKED)
    frames = [result for result in received if isinstance(result, pl.DataFrame)]
    assert [frame.height for frame in frames] == [1, 1]  # the totals, then the readings
    assert sum(frame.estimated_size() for frame in frames) < 500
    client.sync(lambda: asyncio.sleep(0))  # releases go through the client's loop
    assert not client.futures


def test_merges_form_a_tree(client):
    def widest_merge(*parts):
        return max(len(parts), *parts)

    with Tasks(client, progress=False) as tasks:
        leaves = [tasks.add(int) for _ in range(70)]
        assert tasks.fetch("", [tasks.tree(widest_merge, leaves)], leaves) == [8]


@pytest.mark.parametrize("progress", [True, False])
def test_progress(client, write, capsys, progress):
    pe.distributed.report(write(DF.iter_slices(200)), client, progress=progress, **RANKED)
    shown = capsys.readouterr()
    assert shown.out == ""
    assert [step in shown.err for step in ("Reading", "Ranking", "/3")] == [progress] * 3


def test_nothing_listens_beyond_this_machine(client):
    psutil = pytest.importorskip("psutil")
    pids = [os.getpid(), *client.run(os.getpid).values()]
    sockets = [socket for pid in pids for socket in psutil.Process(pid).net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert not client.cluster.scheduler.http_application.applications  # where a dashboard would be


@pytest.mark.parametrize("name", pe.distributed.__all__)
def test_verbs_take_the_local_arguments(name):
    _, *local = inspect.signature(getattr(pe, name)).parameters
    found = inspect.signature(getattr(pe.distributed, name)).parameters
    assert [*found] == ["source", "client", "prepare", "progress", *local]


def test_the_manual(client, tmp_path):
    """As one script: its first call starts a cluster, and its custom metric lives in __main__."""
    first, *others = re.findall(r"```py\n(.*?)```", MANUAL, re.DOTALL)
    closed = "import multiprocessing\nassert not multiprocessing.active_children()\n"
    rest = re.sub(r"tcp://[\w.:-]+", client.scheduler.address, "".join([closed, *others]))
    (tmp_path / "manual.py").write_text(first + textwrap.indent(rest, "    "), encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "-X", "utf8", "manual.py"],
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout == "".join(re.findall(r"```text\n(.*?)```", MANUAL, re.DOTALL))
