"""Translates names from scikit-learn, LightGBM, XGBoost, yardstick and trec_eval into ours.

The translations serve only to suggest a name in an error.
"""

import re
from typing import NamedTuple

_PEER_NAMES = {
    "accuracy": "acc",
    "average_precision": "ap auc_pr aucpr auprc aupr pr_auc prauc map mean_average_precision",
    "bias": "mean_error",
    "brier": "brier_class",
    "cohen_kappa": "kap kappa qwk",
    "crps": "continuous_ranked_probability",
    "ece": "calibration_error expected_calibration_error",
    "f1": "dice f_meas f_measure",
    "fbeta": "f2 f_beta",
    "gamma_deviance": "gamma mean_gamma_deviance",
    "hit_rate": "hits success",
    "jaccard": "iou",
    "ks": "kolmogorov_smirnov ks_statistic",
    "log_loss": "binary_logloss logloss mlogloss mn_log_loss multi_logloss nll",
    "mae": "l1 mean_absolute_error",
    "mape": "mean_absolute_percentage_error",
    "mcc": "matthews_corrcoef",
    "median_ae": "medae median_absolute_error",
    "mse": "l2 mean_squared_error",
    "ndcg": "ndcg_cut",
    "pinball": "mean_pinball quantile_loss",
    "poisson_deviance": "mean_poisson_deviance poisson",
    "precision": "ppv",
    "r2": "r_squared rsq_trad",
    "r_precision": "rprec",
    "recall": "sens tpr",
    "reciprocal_rank": "mean_reciprocal_rank mrr recip_rank",
    "rmse": "l2_root root_mean_squared_error",
    "rmsle": "mean_squared_log_error msle root_mean_squared_log_error",
    "roc_auc": "auc auc_roc auroc c_statistic roc roc_auc_ovo roc_auc_ovr",
    "specificity": "spec tnr",
    "tweedie_deviance": "mean_tweedie_deviance tweedie",
    "wape": "wmape",
    "youden_j": "informedness j_index",
    "positive": "event_level pos_label",
    "classes": "labels",
    "class_report": "classification_report",
    "confusion_matrix": "conf_mat",
    "cross_predict": "cross_val_predict",
    "cross_validate": "cross_val",
    "pr_curve": "precision_recall_curve",
    "scorer": "get_scorer make_scorer",
}
_OUR_NAME = {
    theirs: ours for ours, names in _PEER_NAMES.items() for theirs in [ours, *names.split()]
}
_NAME_WITH_CUTOFF = {"p": "precision_at_k", "precision": "precision_at_k", "recall": "recall_at_k"}
_IMPLIED_OPTION = {
    "f2": "beta=2",
    "qwk": "penalty='quadratic'",
    "roc_auc_ovo": "average='hand_till'",
    "map": "retrieval=True",
    "mean_average_precision": "retrieval=True",
}
_NAME_PARTS = re.compile(
    r"(?:neg_)?(?P<name>.+?)(?:_score)?(?:_(?P<average>macro|micro|weighted|samples))?"
    r"(?:(?:@|_at_|_)(?P<cut>\d+|k))?",
    re.DOTALL,
)


class Meaning(NamedTuple):
    """One of our names, with the options (such as "beta=2") that make it mean the same."""

    name: str
    options: list[str]


def in_our_words(word: str) -> Meaning | None:
    """Translates a lower-case name such as "f1_macro" or "ndcg@10", or returns None if unknown."""
    if (parts := _NAME_PARTS.fullmatch(word)) is None:
        return None
    name, average, cut = parts.groups()
    bare = name.removesuffix("_loss").removesuffix("_score")
    ours = (cut and _NAME_WITH_CUTOFF.get(name)) or _OUR_NAME.get(name) or _OUR_NAME.get(bare)
    implied = [_IMPLIED_OPTION.get(name), average and f"average={average!r}"]
    implied.append(f"k={cut}" if cut and cut != "k" else None)
    return Meaning(ours, [*filter(None, implied)]) if ours else None
