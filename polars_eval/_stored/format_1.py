"""The names that statistics have in a summary file of format 1.

Files that users have saved hold these very names, so no entry here may ever change. If a formula
renames a statistic, change the key on the left and keep the name on the right. A statistic that
is not listed is stored under the name that its formula gives it.
"""

from polars_eval._statistics.names import Asker, StatisticName

_TRUTH_RANGE = {"lowest truth": "min", "highest truth": "max"}
_OVER_ROWS = {"value of a row": "sum", "defined rows": "sum 2", "undefined rows": "sum 3"}
_OVER_LABELS = {
    "tp of labels": "sum",
    "fp of labels": "sum 2",
    "fn of labels": "sum 3",
    "true labels": "sum",
    "value of a row": "sum",
}

# For each built-in metric: the name that its formula gives a statistic, and the name in the file.
_STORED_AS = {
    "average_precision": _OVER_ROWS,
    "bias": {"error": "sum"},
    "brier": {"squared error": "sum"},
    "cohen_kappa": {"distance": "sum"},
    "crps": {"pinball loss": "sum"},
    "deviance": {"log loss": "sum"},
    "ece": {"gaps": "tally"},
    "explained_variance": {
        "moments of error": "moments",
        "moments of truth": "moments 2",
        **_TRUTH_RANGE,
    },
    "f1": _OVER_LABELS,
    "fbeta": _OVER_LABELS,
    "gamma_deviance": {"deviance": "sum"},
    "hamming_loss": {"wrong labels": "sum"},
    "huber": {"huber loss": "sum"},
    "interval_score": {"interval score": "sum"},
    "interval_width": {"width": "sum"},
    "jaccard": _OVER_LABELS,
    "kl_divergence": {"divergence": "sum"},
    "log_likelihood": {"log loss": "sum"},
    "log_loss": {"log loss": "sum"},
    "mae": {"absolute error": "sum"},
    "mape": {"relative error": "sum"},
    "mase": {"scaled error": "sum"},
    "max_error": {"highest absolute error": "max"},
    "mean": {"value": "sum"},
    "mse": {"squared error": "sum"},
    "pass_at_k": {"lowest unit": "min", "highest unit": "max"},
    "pearson": {
        "moments of truth": "moments",
        "moments of pred": "moments 2",
        "moments of truth and pred": "moments 3",
        "lowest pred": "min 2",
        "highest pred": "max 2",
        **_TRUTH_RANGE,
    },
    "perplexity": {"log loss": "sum"},
    "pinball": {"pinball loss": "sum"},
    "poisson_deviance": {"deviance": "sum"},
    "precision": _OVER_LABELS,
    "r2": {"squared error": "sum", "moments of truth": "moments", **_TRUTH_RANGE},
    "recall": _OVER_LABELS,
    "rmse": {"squared error": "sum"},
    "rmsle": {"squared log error": "sum"},
    "rmsse": {"scaled error": "sum"},
    "roc_auc": _OVER_ROWS,
    "smape": {"relative error": "sum"},
    "sse": {"squared error": "sum"},
    "token_perplexity": {
        "log probability": "sum",
        "tokens of a list": "sum",
        "log probability of a list": "sum 2",
    },
    "top_k_accuracy": {"in the top k": "sum"},
    "tweedie_deviance": {"deviance": "sum"},
    "wape": {"absolute error": "sum", "absolute truth": "sum 2"},
}

# Only notes read these statistics, so a file that lacks one merely lacks that note.
_OPTIONAL = {
    "unjudged",
    "repeated labels",
    "lightest positive",
    "heaviest positive",
    "lightest negative",
    "heaviest negative",
}
# This stands in a metric's place in the names of some counts that only a merge reads.
AS_SCORES = "as scores"


def stored_asker(asker: Asker) -> str:
    """Spells an asker as the file does, such as "new: f1(threshold=0.3)".

    An asker is the model and the metric that asked for a statistic. A file keeps no separate
    statistics for pairs of models, so `paired` plays no part.
    """
    return f"{asker.model}: {asker.call}" if asker.call else str(asker.model)


def stored_name(name: StatisticName) -> str:
    """Spells a statistic's name as the file does, such as "_new: pearson: moments 2"."""
    words = [_STORED_AS.get(name.asker.metric, {}).get(name.what, name.what)]
    if name.against:
        words.append(f"against {stored_asker(name.against)}")
    if name.occurrence > 1:
        words.append(str(name.occurrence))
    if name.by_bucket:
        words.append("by bucket")
    return f"_{stored_asker(name.asker)}: {' '.join(words)}"


def is_optional(name: StatisticName) -> bool:
    """Whether a file may lack this statistic."""
    return name.what in _OPTIONAL or name.asker.call == AS_SCORES
