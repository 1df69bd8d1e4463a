"""Runs the frame verbs on a Dask cluster, over Parquet files. It needs the extra `dask`."""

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
