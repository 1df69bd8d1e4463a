"""A scan that fails part-way must never give a result from the rows before the failure."""

import polars as pl
import pytest

import polars_eval as pe
from polars_eval._cli import main

CALLS = {
    "totals": ("report", {"metrics": "brier", "by": "g"}),
    "ranking": ("report", {"metrics": "roc_auc"}),
    "grouped ranking": ("report", {"metrics": "roc_auc", "by": "g"}),
    "binned": ("report", {"metrics": "roc_auc", "approx_bins": 64}),
    "class table": ("confusion_matrix", {}),
    "grid": ("threshold_sweep", {"thresholds": 11}),
}


@pytest.mark.parametrize("call", CALLS)
def test_a_verb_fails(damaged, call):
    verb, options = CALLS[call]
    query = getattr(pe, verb)(pl.scan_parquet(damaged), truth="y", pred="p", **options)
    with pytest.raises((pl.exceptions.PanicException, pl.exceptions.PolarsError)):
        query.collect()


def test_a_cluster_names_the_file(damaged):
    distributed = pytest.importorskip("polars_eval.distributed._cluster")
    with distributed.local_client(n_workers=1) as client:
        for verb, options in CALLS.values():
            with pytest.raises(pe.InputError, match=r"b_bad\.parquet cannot be evaluated"):
                getattr(pe.distributed, verb)(damaged, client, truth="y", pred="p", **options)


@pytest.mark.parametrize(
    "more", [["--metrics", "roc_auc", "--by", "g"], ["--metrics", "brier"], []]
)
def test_the_gate_does_not_pass(damaged, capsys, more):
    code = main(["report", damaged, "--truth", "y", "--pred", "p", "--require", "n>0", *more])
    out, err = capsys.readouterr()
    assert (code, out) == (2, "")
    assert "b_bad.parquet is damaged" in err
