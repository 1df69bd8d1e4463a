"""Model evaluation for Polars. Importing it adds `.eval` to expressions and frames."""

import importlib as _importlib
import typing as _typing

from polars_eval._dashboard import dashboard
from polars_eval._inference.compare import compare
from polars_eval._inference.disparity import disparity
from polars_eval._inference.intervals import intervals
from polars_eval._inference.sample_size import required_test_size
from polars_eval._inference.weak_segments import weak_segments
from polars_eval._inputs.errors import InputError
from polars_eval._metrics.agreement import accuracy, balanced_accuracy, cohen_kappa, mcc
from polars_eval._metrics.custom import define_metric
from polars_eval._metrics.decision import (
    f1,
    fbeta,
    flag_rate,
    fn,
    fnr,
    fp,
    fpr,
    jaccard,
    negative_likelihood_ratio,
    npv,
    positive_likelihood_ratio,
    precision,
    recall,
    sensitivity,
    specificity,
    tn,
    tp,
    youden_j,
)
from polars_eval._metrics.declaration import Metric
from polars_eval._metrics.functions import catalog
from polars_eval._metrics.language import token_perplexity
from polars_eval._metrics.probability import (
    brier,
    cross_entropy,
    deviance,
    ece,
    kl_divergence,
    log_likelihood,
    log_loss,
    perplexity,
    top_k_accuracy,
)
from polars_eval._metrics.ranking import (
    average_precision,
    gini,
    ks,
    lift_at_k,
    precision_at_k,
    precision_at_recall,
    recall_at_k,
    recall_at_precision,
    roc_auc,
)
from polars_eval._metrics.regression import (
    bias,
    explained_variance,
    gamma_deviance,
    huber,
    mae,
    mape,
    max_error,
    median_ae,
    mse,
    pearson,
    pinball,
    poisson_deviance,
    r2,
    rmse,
    rmsle,
    smape,
    spearman,
    sse,
    tweedie_deviance,
    wape,
)
from polars_eval._metrics.relevance import ndcg
from polars_eval._namespace import register as _register
from polars_eval._page import save_html
from polars_eval._reports.best_threshold import best_threshold
from polars_eval._reports.calibration_curve import calibration_curve
from polars_eval._reports.classes import class_report, confusion_matrix
from polars_eval._reports.curves import gain_curve, pr_curve, roc_curve
from polars_eval._reports.cv_summary import cv_summary
from polars_eval._reports.report import report
from polars_eval._reports.threshold_sweep import threshold_sweep
from polars_eval._splits import (
    Holdout,
    KFold,
    LeaveOneOut,
    TimeFolds,
    cross_predict,
    train_test_split,
    with_folds,
)

if _typing.TYPE_CHECKING:
    from polars_eval import distributed as distributed
    from polars_eval import plot as plot
else:

    def __getattr__(name):
        # Altair is slow to import and Dask is optional, so they load on first use.
        if name in ("distributed", "plot"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "Holdout",
    "InputError",
    "KFold",
    "LeaveOneOut",
    "Metric",
    "TimeFolds",
    "accuracy",
    "average_precision",
    "balanced_accuracy",
    "best_threshold",
    "bias",
    "brier",
    "calibration_curve",
    "catalog",
    "class_report",
    "cohen_kappa",
    "compare",
    "confusion_matrix",
    "cross_entropy",
    "cross_predict",
    "cv_summary",
    "dashboard",
    "define_metric",
    "deviance",
    "disparity",
    "ece",
    "explained_variance",
    "f1",
    "fbeta",
    "flag_rate",
    "fn",
    "fnr",
    "fp",
    "fpr",
    "gain_curve",
    "gamma_deviance",
    "gini",
    "huber",
    "intervals",
    "jaccard",
    "kl_divergence",
    "ks",
    "lift_at_k",
    "log_likelihood",
    "log_loss",
    "mae",
    "mape",
    "max_error",
    "mcc",
    "median_ae",
    "mse",
    "ndcg",
    "negative_likelihood_ratio",
    "npv",
    "pearson",
    "perplexity",
    "pinball",
    "poisson_deviance",
    "positive_likelihood_ratio",
    "pr_curve",
    "precision",
    "precision_at_k",
    "precision_at_recall",
    "r2",
    "recall",
    "recall_at_k",
    "recall_at_precision",
    "report",
    "required_test_size",
    "rmse",
    "rmsle",
    "roc_auc",
    "roc_curve",
    "save_html",
    "sensitivity",
    "smape",
    "spearman",
    "specificity",
    "sse",
    "threshold_sweep",
    "tn",
    "token_perplexity",
    "top_k_accuracy",
    "tp",
    "train_test_split",
    "tweedie_deviance",
    "wape",
    "weak_segments",
    "with_folds",
    "youden_j",
]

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
    cv_summary,
    dashboard,
    intervals,
    compare,
    weak_segments,
    disparity,
    train_test_split,
    with_folds,
    cross_predict,
)
