"""Runs the frame verbs on a Dask cluster, over Parquet files. It needs the extra `dask`.

The verbs take the arguments of the local ones, and run at once. `intervals` and `compare` use
`method="streaming"`, and need `approx_bins` for ranking metrics.

These need all of a group's rows at once, and are refused by name before any work starts: median_ae,
spearman, ndcg, the retrieval metrics, the calibration fits, the parts of the Brier score, ece with
quantile bins, roc_auc with `average="hand_till"`, and a regression baseline.

For object storage, pass `pyarrow.dataset.dataset("s3://…", partitioning="hive")`. A file that is
listed twice counts twice. In a folder, names that start with `.` or `_` are passed over, and a
column in the files wins over a folder of that name. Relative paths start from the client's working
folder at the time of the call. Times at an offset that Polars lacks, such as +05:30, are read as
the same instants in UTC; use `dt.convert_time_zone` to group by local days.

Files inside a Delta, Iceberg or Hudi table are refused, since its folder keeps the files of deleted
rows. Read such a table with its own reader, such as `pl.scan_delta`. The sign of a table is its
`_delta_log`, `metadata/*.metadata.json` or `.hoodie`, beside the files or in a folder above them; a
log that is kept elsewhere, or that you may not list, is not seen.

A partition is a file, or up to 4 million rows of a larger one, and a row group is never divided. An
expression in `truth`, `pred`, `by`, `weight` or `cost` that does not treat each row by itself is
refused. For exact ranking metrics, workers share out their ordered scores in ranges of about 4
million that never part a tie. Beyond 64 ranges each score travels twice, which keeps the number of
tasks down.

A failure never gives a partial answer:

- If a worker dies, Dask redoes its work, and the result is the same.
- If the storage times out or is unavailable, that read is tried again after 0.1, 1 and 4 seconds.
  Then an `OSError` gives the storage's own error.
- A file that is missing, corrupt or closed to you, or that changes during the run, raises an
  `InputError` that names it. So does one whose columns or types differ from the first file's,
  though their order may differ. A file that was rewritten since the last call is read afresh.
- A partition may be empty or have one class, since values and labels are checked over all the data.
"""

try:
    import distributed as _distributed  # noqa: F401
except ImportError as _error:
    raise ImportError(
        "pe.distributed needs Dask, as in the extra polars-eval[dask]; "
        "install it with: pip install dask distributed"
    ) from _error

import polars_eval as _pe
from polars_eval._stored.summarize import summarize as _summarize
from polars_eval.distributed._verbs import on_cluster as _on_cluster
from polars_eval.distributed._verbs import summarize_on_cluster as _summarize_on_cluster

report = _on_cluster(_pe.report)
confusion_matrix = _on_cluster(_pe.confusion_matrix)
class_report = _on_cluster(_pe.class_report)
threshold_sweep = _on_cluster(_pe.threshold_sweep)
roc_curve = _on_cluster(_pe.roc_curve)
pr_curve = _on_cluster(_pe.pr_curve)
gain_curve = _on_cluster(_pe.gain_curve)
intervals = _on_cluster(_pe.intervals, method="streaming")
compare = _on_cluster(_pe.compare, method="streaming")
summarize = _summarize_on_cluster(_summarize)

__all__ = [
    "class_report",
    "compare",
    "confusion_matrix",
    "gain_curve",
    "intervals",
    "pr_curve",
    "report",
    "roc_curve",
    "summarize",
    "threshold_sweep",
]
