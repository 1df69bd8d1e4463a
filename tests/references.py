"""For every metric, an input that it accepts and a value from outside: a peer or a direct formula.

A reference gets the truth and the prediction as NumPy arrays, unweighted. The common tests repeat
rows to check weights against it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
from scipy import special, stats
from sklearn import metrics as sk

import polars_eval as pe
from polars_eval._jobs.request import Request
from polars_eval._metrics.mechanism.binding import as_read_by

CLASSES = ["low", "mid", "high", "top"]  # not in alphabetical order
# Any column would do as a scale, but a reference sees only the truth and the prediction.
_SCALES = {"mae_scale": pl.col("y").sqrt(), "mse_scale": pl.col("y")}


def sample(kind, n, seed=0):
    """Columns y and p, with ties in p. `w` holds whole-number weights and `g` three groups."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % 3 == 0).astype(np.int64)
    p = special.expit(rng.normal(size=n) + y - 0.5).round(2).clip(0.01, 0.99)
    label = rng.permutation(np.arange(n) % 4)
    chances = special.softmax((rng.normal(size=(n, 4)) + np.eye(4)[label]), axis=1)
    if kind == "amounts":
        y = rng.gamma(3, 2, n).round(1) + 0.1
        p = (y * rng.lognormal(0, 0.4, n)).round(1) + 0.1
    elif kind == "soft":
        y = rng.random(n).round(1)
    elif kind == "labels":
        y, p = label, chances.argmax(axis=1)
    elif kind == "classes":
        y, p = np.array(CLASSES)[label], pl.DataFrame(chances, CLASSES, orient="row").to_struct()
    elif kind == "tokens":
        p = np.log(p)
    elif kind == "passes":
        p = (p > 0.7).astype(np.float64)
    elif kind == "results":
        y, p = y * rng.integers(1, 4, n), p.clip(max=0.7)  # the first place is always tied
    elif kind == "bands":
        y = rng.gamma(3, 2, n).round(1) + 0.1
        spread = np.sort(y[:, None] * rng.lognormal(0, 0.4, (n, 4)), axis=1).round(1) + 0.1
        p = pl.DataFrame(spread, CLASSES, orient="row").to_struct()
    elif kind in ("label lists", "label scores"):
        has = rng.random((n, 4)) < [0.6, 0.4, 0.3, 0.3]
        scores = special.expit(rng.normal(size=(n, 4)) + has - 0.7).round(2)
        y, p = _as_lists(has), pl.DataFrame(scores, CLASSES, orient="row").to_struct()
        p = _as_lists(scores > 0.5) if kind == "label lists" else p
    return pl.DataFrame(
        {"y": y, "p": p, "w": rng.integers(0, 4, n), "g": np.arange(n) % 3}
    ).with_columns(pl.col("g").shuffle(seed), **(_SCALES if kind == "amounts" else {}))


def _as_lists(has):
    return pl.Series([[c for c, is_in in zip(CLASSES, row, strict=True) if is_in] for row in has])


def _as_numpy(column):
    """A List of labels becomes a matrix of indicators."""
    if column.dtype == pl.List:
        return np.column_stack([column.list.contains(label) for label in CLASSES])
    return column.to_numpy()


@dataclass(frozen=True)
class Case:
    name: str
    kind: str
    reference: Callable
    options: dict = field(default_factory=dict)

    def __str__(self):
        return "-".join([self.name, self.kind, *map(str, self.options.values())])

    @property
    def metric(self):
        return pe.Metric(self.name, **self.options)

    @cached_property
    def declared(self):
        """The facts as they stand for this case's options and types."""
        request = Request(sample(self.kind, 4).lazy(), truth=self.truth, pred="p")
        return self.metric._declared_for(as_read_by(self.metric, request.models["p"]))

    @property
    def truth(self):
        return None if self.kind in ("tokens", "passes") else "y"

    def expr(self, pred="p", **more):
        truth = {"truth": self.truth} if self.truth else {}
        return getattr(pe, self.name)(pred, **truth, **self.options, **more)

    def expected(self, df, weighted=False):
        if weighted:
            df = df[np.repeat(np.arange(df.height), df["w"])]
        y, p = _as_numpy(df["y"]), _as_numpy(df["p"])
        if self.kind == "classes":
            y = np.array([CLASSES.index(label) for label in y])
        return float(self.reference(y, p))


def _cut(reference, **options):
    return lambda y, p: reference(y, p > 0.5, **options)


def _with(reference, **options):
    return lambda y, p: reference(y, p, **options)


def _cell(index):
    return lambda y, p: sk.confusion_matrix(y, p > 0.5).ravel()[index]


def _specificity(average):
    def reference(y, p):
        (tn, fp), (fn, tp) = sk.multilabel_confusion_matrix(y, p).transpose(1, 2, 0)
        if average == "micro":
            return tn.sum() / (tn + fp).sum()
        return np.average(tn / (tn + fp), weights=tp + fn if average == "weighted" else None)

    return reference


def _found_in_top(y, p, k):
    """Every row gets the mean truth of its tie."""
    expected = np.array([y[p == score].mean() for score in np.sort(p)[::-1]])
    return np.interp(k, np.arange(len(y) + 1), np.append(0, expected.cumsum()))


def _best_where(target, minimum):
    def reference(y, p):
        precision, recall, _ = sk.precision_recall_curve(y, p)
        if target == "recall":
            return recall[precision >= minimum].max()
        return precision[recall >= minimum].max()

    return reference


def _ece(edges_of):
    def reference(y, p):
        if p.ndim == 2:
            y, p = p.argmax(axis=1) == y, p.max(axis=1)
        bins = np.searchsorted(edges_of(p)[1:-1], p)
        return sum(abs((p - y)[bins == b].sum()) for b in set(bins)) / len(y)

    return reference


def _uniform(p):
    return np.arange(11) / 10


def _log_likelihood(y, p):
    return stats.bernoulli.logpmf(y, p).sum()


_AVERAGED = {
    "precision": sk.precision_score,
    "recall": sk.recall_score,
    "f1": sk.f1_score,
    "jaccard": sk.jaccard_score,
}
_AGREEMENT = {
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "mcc": sk.matthews_corrcoef,
    "cohen_kappa": sk.cohen_kappa_score,
}
_AVERAGES = ("macro", "weighted", "micro")

CASES = [
    Case("mae", "amounts", sk.mean_absolute_error),
    Case("mse", "amounts", sk.mean_squared_error),
    Case("rmse", "amounts", sk.root_mean_squared_error),
    Case("sse", "amounts", lambda y, p: len(y) * sk.mean_squared_error(y, p)),
    Case("r2", "amounts", sk.r2_score),
    Case("explained_variance", "amounts", sk.explained_variance_score),
    Case("bias", "amounts", lambda y, p: np.mean(p - y)),
    Case("median_ae", "amounts", sk.median_absolute_error),
    Case("max_error", "amounts", sk.max_error),
    Case("mape", "amounts", sk.mean_absolute_percentage_error),
    Case("wape", "amounts", lambda y, p: abs(p - y).sum() / abs(y).sum()),
    Case("smape", "amounts", lambda y, p: np.mean(abs(p - y) / ((abs(y) + abs(p)) / 2))),
    Case("rmsle", "amounts", sk.root_mean_squared_log_error),
    Case("huber", "amounts", lambda y, p: special.huber(1.5, p - y).mean(), {"delta": 1.5}),
    Case("pinball", "amounts", _with(sk.mean_pinball_loss, alpha=0.9), {"alpha": 0.9}),
    *(
        Case("tweedie_deviance", "amounts", _with(sk.mean_tweedie_deviance, power=k), {"power": k})
        for k in (-1, 0, 1.5, 3)
    ),
    Case("poisson_deviance", "amounts", sk.mean_poisson_deviance),
    Case("gamma_deviance", "amounts", sk.mean_gamma_deviance),
    Case("pearson", "amounts", lambda y, p: stats.pearsonr(y, p).statistic),
    Case("spearman", "amounts", lambda y, p: stats.spearmanr(y, p).statistic),
    Case("ndcg", "amounts", lambda y, p: sk.ndcg_score([y], [p])),
    Case("ndcg", "amounts", lambda y, p: sk.ndcg_score([y], [p], k=7), {"k": 7}),
    Case("log_loss", "scores", sk.log_loss),
    Case("log_loss", "classes", sk.log_loss),
    Case("cross_entropy", "scores", sk.log_loss),
    Case("log_likelihood", "scores", _log_likelihood),
    Case("deviance", "scores", lambda y, p: -2 * _log_likelihood(y, p)),
    Case("perplexity", "scores", lambda y, p: np.exp(sk.log_loss(y, p))),
    Case("kl_divergence", "scores", sk.log_loss),
    Case("kl_divergence", "soft", lambda y, p: stats.entropy([y, 1 - y], [p, 1 - p]).mean()),
    Case("brier", "scores", sk.brier_score_loss),
    Case("brier", "classes", lambda y, p: ((p - np.eye(4)[y]) ** 2).sum(axis=1).mean()),
    Case("top_k_accuracy", "classes", _with(sk.top_k_accuracy_score, k=2), {"k": 2}),
    Case("ece", "scores", _ece(_uniform)),
    Case("ece", "classes", _ece(_uniform)),
    Case(
        "ece",
        "scores",
        _ece(lambda p: np.quantile(p, np.arange(5) / 4)),
        {"bins": 4, "strategy": "quantile"},
    ),
    *(Case(name, "scores", _cell(at)) for at, name in enumerate(["tn", "fp", "fn", "tp"])),
    *(Case(name, "scores", _cut(score)) for name, score in (_AVERAGED | _AGREEMENT).items()),
    *(Case(name, "labels", score) for name, score in _AGREEMENT.items()),
    *(
        Case(name, "labels", _with(score, average=average), {"average": average})
        for name, score in _AVERAGED.items()
        for average in _AVERAGES
    ),
    *(Case("specificity", "labels", _specificity(a), {"average": a}) for a in _AVERAGES),
    *(
        Case("cohen_kappa", "labels", _with(sk.cohen_kappa_score, weights=how), {"penalty": how})
        for how in ("linear", "quadratic")
    ),
    Case("accuracy", "classes", lambda y, p: sk.accuracy_score(y, p.argmax(axis=1))),
    Case("mcc", "classes", lambda y, p: sk.matthews_corrcoef(y, p.argmax(axis=1))),
    Case("f1", "scores", lambda y, p: sk.f1_score(y, p > 0.3), {"threshold": 0.3}),
    Case(
        "f1", "scores", _cut(sk.f1_score, average="macro"), {"average": "macro", "threshold": 0.5}
    ),
    Case("f1", "labels", lambda y, p: sk.f1_score(y == 2, p == 2), {"positive": 2}),
    Case("fbeta", "scores", _cut(sk.fbeta_score, beta=2), {"beta": 2}),
    Case(
        "fbeta",
        "labels",
        _with(sk.fbeta_score, beta=0.5, average="macro"),
        {"beta": 0.5, "average": "macro"},
    ),
    Case("sensitivity", "scores", _cut(sk.recall_score)),
    Case("specificity", "scores", _cut(sk.recall_score, pos_label=0)),
    Case("npv", "scores", _cut(sk.precision_score, pos_label=0)),
    Case("fpr", "scores", lambda y, p: np.mean(p[y == 0] > 0.5)),
    Case("fnr", "scores", lambda y, p: np.mean(p[y == 1] <= 0.5)),
    Case("flag_rate", "scores", lambda y, p: np.mean(p > 0.5)),
    Case("youden_j", "scores", _cut(sk.balanced_accuracy_score, adjusted=True)),
    *(
        Case(name, "scores", lambda y, p, at=at: sk.class_likelihood_ratios(y, p > 0.5)[at])
        for at, name in enumerate(["positive_likelihood_ratio", "negative_likelihood_ratio"])
    ),
    Case("roc_auc", "scores", sk.roc_auc_score),
    Case("roc_auc", "scores", _with(sk.roc_auc_score, max_fpr=0.3), {"max_fpr": 0.3}),
    Case("roc_auc", "classes", _with(sk.roc_auc_score, multi_class="ovr")),
    Case(
        "roc_auc",
        "classes",
        _with(sk.roc_auc_score, multi_class="ovr", average="weighted"),
        {"average": "weighted"},
    ),
    Case(
        "roc_auc", "classes", _with(sk.roc_auc_score, multi_class="ovo"), {"average": "hand_till"}
    ),
    Case("roc_auc", "classes", lambda y, p: sk.roc_auc_score(y == 1, p[:, 1]), {"positive": "mid"}),
    Case("average_precision", "scores", sk.average_precision_score),
    Case("average_precision", "classes", sk.average_precision_score),
    Case("gini", "scores", lambda y, p: stats.somersd(y, p).statistic),
    Case("ks", "scores", lambda y, p: stats.ks_2samp(p[y == 0], p[y == 1], method="asymp")[0]),
    Case("recall_at_precision", "scores", _best_where("recall", 0.5), {"min_precision": 0.5}),
    Case("precision_at_recall", "scores", _best_where("precision", 0.8), {"min_recall": 0.8}),
    Case("precision_at_k", "scores", lambda y, p: _found_in_top(y, p, 10) / 10, {"k": 10}),
    Case(
        "recall_at_k", "scores", lambda y, p: _found_in_top(y, p, len(y) / 4) / y.sum(), {"k": 0.25}
    ),
    Case("lift_at_k", "scores", lambda y, p: _found_in_top(y, p, 10) / 10 / y.mean(), {"k": 10}),
    Case("token_perplexity", "tokens", lambda y, p: 1 / stats.gmean(np.exp(p))),
    Case("mean", "passes", lambda y, p: p.mean()),
    Case("pass_at_k", "passes", lambda y, p: stats.hypergeom.sf(0, len(p), p.sum(), 3), {"k": 3}),
]

for _path in sorted(Path(__file__).parent.glob("references_*.py")):
    CASES += import_module(f"tests.{_path.stem}").cases(Case)
