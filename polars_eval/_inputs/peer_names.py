"""What scikit-learn, LightGBM, XGBoost, yardstick and trec_eval call the things that we have."""

import re
from typing import NamedTuple

_THEIRS = {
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
_OURS = {theirs: ours for ours, names in _THEIRS.items() for theirs in [ours, *names.split()]}
_AT_A_CUT = {"p": "precision_at_k", "precision": "precision_at_k", "recall": "recall_at_k"}
_IMPLIED = {
    "f2": "beta=2",
    "qwk": "penalty='quadratic'",
    "roc_auc_ovo": "average='hand_till'",
    "map": "retrieval=True",
    "mean_average_precision": "retrieval=True",
}
_PARTS = re.compile(
    r"(?:neg_)?(?P<name>.+?)(?:_score)?(?:_(?P<average>macro|micro|weighted|samples))?"
    r"(?:(?:@|_at_|_)(?P<cut>\d+|k))?",
    re.DOTALL,
)


class Meaning(NamedTuple):
    name: str
    options: list[str]


def in_our_words(word: str) -> Meaning | None:
    """Our name for a peer's, and the options that theirs implies."""
    if (parts := _PARTS.fullmatch(word)) is None:
        return None
    name, average, cut = parts.groups()
    bare = name.removesuffix("_loss").removesuffix("_score")
    ours = (cut and _AT_A_CUT.get(name)) or _OURS.get(name) or _OURS.get(bare)
    implied = [_IMPLIED.get(name), average and f"average={average!r}"]
    implied.append(f"k={cut}" if cut and cut != "k" else None)
    return Meaning(ours, [*filter(None, implied)]) if ours else None
