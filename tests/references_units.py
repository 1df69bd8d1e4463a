"""References for retrieval, forecasts and multilabel."""

import warnings

import numpy as np
from scipy import stats
from sklearn import metrics as sk

LEVELS = (0.1, 0.25, 0.5, 0.75)


def _ties(y, p):
    """The number of rows ahead of each tie, of the relevant among them, and the tie's own."""
    for score in np.unique(p)[::-1]:
        ahead, tied = y[p > score] > 0, y[p == score] > 0
        yield len(ahead), ahead.sum(), len(tied), tied.sum()


def _found(y, p, k):
    return sum(r / n * np.clip(k - ahead, 0, n) for ahead, _, n, r in _ties(y, p))


def _average_precision(y, p, k=np.inf):
    """McSherry and Najork's mean over the orders of ties, place by place."""
    terms = [
        r / n * (found + 1 + j * (r - 1) / max(n - 1, 1)) / (ahead + j + 1)
        for ahead, found, n, r in _ties(y, p)
        for j in range(n)
        if ahead + j < k
    ]
    return sum(terms) / (y > 0).sum()


def _first_relevant(y, p):
    """The positions that it can have, and their chances."""
    ahead, _, n, r = next(tie for tie in _ties(y, p) if tie[3])
    return ahead + 1 + np.arange(n), stats.nhypergeom.pmf(np.arange(n), n, n - r, 1)


def _reciprocal_rank(y, p):
    position, chance = _first_relevant(y, p)
    return (chance / position).sum()


def _hit_rate(y, p):
    position, chance = _first_relevant(y, p)
    return chance[position <= 1].sum()


def _plain_average_precision_at_7(y, p):
    in_top = np.clip((7 - (p[:, None] < p).sum(axis=1)) / (p[:, None] == p).sum(axis=1), 0, 1)
    return sum(in_top[i] * y[p >= p[i]].mean() for i in np.flatnonzero(y)) / y.sum()


def _pinball(y, p):
    return np.mean([sk.mean_pinball_loss(y, p[:, at], alpha=q) for at, q in enumerate(LEVELS)])


def _winkler(y, p):
    lower, upper = p[:, 1], p[:, 3]
    return np.mean(upper - lower + 2 / 0.5 * np.abs(y - y.clip(lower, upper)))


def _averaged(score, average, **options):
    return lambda y, p: score(y, p > 0.5, average=average, zero_division=0, **options)


def _ranked(score, average):
    def reference(y, p):
        if average == "samples" and score is sk.roc_auc_score:
            has_both = y.any(axis=1) & ~y.all(axis=1)
            pairs = [p[i, y[i], None] - p[i, ~y[i]] for i in np.flatnonzero(has_both)]
            return np.mean([np.mean(np.sign(each) + 1) / 2 for each in pairs])
        if average == "samples":  # a direct formula, since scikit-learn takes a call per row
            at_least = p[:, None, :] >= p[:, :, None]
            precision = (at_least & y[:, None, :]).sum(axis=2) / at_least.sum(axis=2)
            return np.mean((precision * y).sum(axis=1) / y.sum(axis=1).clip(min=1))
        with warnings.catch_warnings(action="ignore"):
            return score(y, p, average=average)

    return reference


def cases(Case):
    trec, held = {"retrieval": True}, {"quantiles": LEVELS}
    return [
        Case("average_precision", "scores", _plain_average_precision_at_7, {"k": 7}),
        Case("average_precision", "results", _average_precision, trec),
        Case("precision_at_k", "results", lambda y, p: _found(y, p, 10) / 10, {"k": 10, **trec}),
        Case(
            "recall_at_k",
            "results",
            lambda y, p: _found(y, p, 10) / (y > 0).sum(),
            {"k": 10, **trec},
        ),
        Case("r_precision", "results", lambda y, p: _found(y, p, (y > 0).sum()) / (y > 0).sum()),
        Case("reciprocal_rank", "results", _reciprocal_rank),
        Case("hit_rate", "results", _hit_rate, {"k": 1}),
        Case("mase", "amounts", lambda y, p: np.mean(abs(p - y) / np.sqrt(y))),
        Case("rmsse", "amounts", lambda y, p: np.sqrt(np.mean((p - y) ** 2 / y))),
        Case("pinball", "bands", _pinball, held),
        Case("crps", "bands", lambda y, p: 2 * _pinball(y, p), held),
        Case("mae", "bands", lambda y, p: sk.mean_absolute_error(y, p[:, 2]), held),
        Case("coverage", "bands", lambda y, p: np.mean((p[:, 0] <= y) & (y <= p[:, 3])), held),
        Case("interval_width", "bands", lambda y, p: np.mean(p[:, 3] - p[:, 0]), held),
        Case("interval_score", "bands", _winkler, {"nominal": 0.5, **held}),
        Case("f1", "label lists", _averaged(sk.f1_score, "macro"), {"average": "macro"}),
        Case(
            "precision",
            "label scores",
            _averaged(sk.precision_score, "weighted"),
            {"average": "weighted"},
        ),
        Case(
            "jaccard", "label lists", _averaged(sk.jaccard_score, "samples"), {"average": "samples"}
        ),
        Case("recall", "label scores", _averaged(sk.recall_score, "micro"), {"average": "micro"}),
        Case("accuracy", "label lists", sk.accuracy_score),
        Case("hamming_loss", "label scores", lambda y, p: sk.hamming_loss(y, p > 0.5)),
        Case("hamming_loss", "labels", sk.hamming_loss),
        *(
            Case(name, "label scores", _ranked(score, average), {"average": average})
            for name, score, average in [
                ("roc_auc", sk.roc_auc_score, "macro"),
                ("roc_auc", sk.roc_auc_score, "samples"),
                ("average_precision", sk.average_precision_score, "weighted"),
                ("average_precision", sk.average_precision_score, "micro"),
            ]
        ),
    ]
