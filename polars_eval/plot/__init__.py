"""Charts of result frames. Each function returns a plain Altair chart that holds its own data."""

from polars_eval.plot._calibration import calibration
from polars_eval.plot._confusion import confusion_matrix
from polars_eval.plot._curves import gain, pr, roc
from polars_eval.plot._decision import decision_curve
from polars_eval.plot._differences import differences
from polars_eval.plot._estimates import compare, intervals
from polars_eval.plot._explorer import threshold_explorer
from polars_eval.plot._leaderboard import leaderboard
from polars_eval.plot._monitoring import drift, monitor
from polars_eval.plot._regression import predicted_vs_actual, residuals
from polars_eval.plot._report import report
from polars_eval.plot._sweep import threshold_sweep
from polars_eval.plot._validation import cross_validation, learning_curve

__all__ = [
    "calibration",
    "compare",
    "confusion_matrix",
    "cross_validation",
    "decision_curve",
    "differences",
    "drift",
    "gain",
    "intervals",
    "leaderboard",
    "learning_curve",
    "monitor",
    "pr",
    "predicted_vs_actual",
    "report",
    "residuals",
    "roc",
    "threshold_explorer",
    "threshold_sweep",
]
