"""Model evaluation for Polars. Importing it adds `.eval` to expressions and frames."""

import importlib as _importlib
import typing as _typing

from polars_eval import _metrics, datasets
from polars_eval._calibration.fit import fit_calibration
from polars_eval._calibration.recalibrate import recalibrate
from polars_eval._dashboard import dashboard
from polars_eval._fitting.cross_predict import cross_predict
from polars_eval._fitting.cross_validate import cross_validate
from polars_eval._forecasts.naive_scale import naive_scale
from polars_eval._inference.compare import compare
from polars_eval._inference.disparity import disparity
from polars_eval._inference.intervals import intervals
from polars_eval._inference.leaderboard import leaderboard
from polars_eval._inference.power_analysis import power_analysis
from polars_eval._inference.sample_size import required_test_size
from polars_eval._inference.weak_segments import weak_segments
from polars_eval._inference.worst_rows import worst_rows
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.errors import did_you_mean as _did_you_mean
from polars_eval._metrics import *  # noqa: F403 (every built-in metric)
from polars_eval._metrics.mechanism.custom import define_metric
from polars_eval._metrics.mechanism.declaration import Metric
from polars_eval._metrics.mechanism.functions import catalog
from polars_eval._monitoring.drift import drift
from polars_eval._monitoring.monitor import monitor
from polars_eval._namespace import register as _register
from polars_eval._page import save_html
from polars_eval._preparation.join_judgments import join_judgments
from polars_eval._preparation.spans import spans
from polars_eval._reports.best_threshold import best_threshold
from polars_eval._reports.calibration_curve import calibration_curve
from polars_eval._reports.classes import class_report, confusion_matrix
from polars_eval._reports.curves import gain_curve, pr_curve, roc_curve
from polars_eval._reports.cv_summary import cv_summary
from polars_eval._reports.decision_curve import decision_curve
from polars_eval._reports.report import report
from polars_eval._reports.threshold_sweep import threshold_sweep
from polars_eval._scoring import score, scorer
from polars_eval._splits import Holdout, KFold, LeaveOneOut, TimeFolds, train_test_split, with_folds
from polars_eval._stored.summarize import read_summary, summarize
from polars_eval._stored.summary import Summary
from polars_eval._tables import table

if _typing.TYPE_CHECKING:
    from polars_eval import distributed as distributed
    from polars_eval import plot as plot
else:

    def __getattr__(name):
        # Altair is slow to import and Dask is optional, so they load on first use.
        if name in ("distributed", "plot"):
            return _importlib.import_module(f"{__name__}.{name}")
        hint = _did_you_mean(name, __all__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}. {hint}".strip())


__version__ = "0.2.0"

__all__ = [
    "Holdout",
    "InputError",
    "KFold",
    "LeaveOneOut",
    "Metric",
    "Summary",
    "TimeFolds",
    "best_threshold",
    "calibration_curve",
    "catalog",
    "class_report",
    "compare",
    "confusion_matrix",
    "cross_predict",
    "cross_validate",
    "cv_summary",
    "dashboard",
    "datasets",
    "decision_curve",
    "define_metric",
    "disparity",
    "drift",
    "fit_calibration",
    "gain_curve",
    "intervals",
    "join_judgments",
    "leaderboard",
    "monitor",
    "naive_scale",
    "power_analysis",
    "pr_curve",
    "read_summary",
    "recalibrate",
    "report",
    "required_test_size",
    "roc_curve",
    "save_html",
    "score",
    "scorer",
    "spans",
    "summarize",
    "table",
    "threshold_sweep",
    "train_test_split",
    "weak_segments",
    "with_folds",
    "worst_rows",
]
__all__ += _metrics.__all__

_register(
    report,
    confusion_matrix,
    class_report,
    roc_curve,
    pr_curve,
    gain_curve,
    threshold_sweep,
    best_threshold,
    calibration_curve,
    fit_calibration,
    recalibrate,
    decision_curve,
    cv_summary,
    dashboard,
    intervals,
    compare,
    leaderboard,
    weak_segments,
    disparity,
    worst_rows,
    power_analysis,
    naive_scale,
    join_judgments,
    spans,
    summarize,
    monitor,
    drift,
    train_test_split,
    with_folds,
    cross_predict,
    cross_validate,
    table,
)
