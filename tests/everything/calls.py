"""Ordinary rows of every kind of input, and a plain call of every verb on them."""

import inspect
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

import polars as pl

import polars_eval as pe
from polars_eval._namespace import VERBS
from tests.references import CLASSES, sample

LEVELS = [0.1, 0.25, 0.5, 0.75]
_NAMED = pl.col("y", "p", "q").replace_strict(range(4), CLASSES)


@dataclass(frozen=True)
class Kind:
    """A kind of input: a `sample`, changes to it, a metric for it, and what that needs."""

    sample: str
    metric: object
    positive: object = None  # a label other than the default
    needs: dict = field(default_factory=dict)
    change: tuple = ()


KINDS = {
    "scores": Kind("scores", "f1", 0),
    "flags": Kind("scores", "f1", 0, change=(pl.col("p", "q") > 0.5,)),
    "numbered labels": Kind("labels", "accuracy", 2),
    "named labels": Kind("labels", "accuracy", "mid", change=(_NAMED,)),
    "class probabilities": Kind("classes", "log_loss", "mid"),
    "array of probabilities": Kind(
        "classes",
        "log_loss",
        "mid",
        {"classes": CLASSES},
        tuple(pl.concat_arr(pl.col(name).struct.unnest()).alias(name) for name in "pq"),
    ),
    "amounts": Kind("amounts", "mae", 1),
    "quantiles": Kind("bands", "crps", 1, {"quantiles": LEVELS}),
    "label lists": Kind("label lists", pe.Metric("f1", average="micro"), "mid"),
    "label scores": Kind("label scores", pe.Metric("f1", average="micro"), "mid"),
    "grades": Kind("results", "r_precision", 1),
    "tokens": Kind("tokens", "token_perplexity", 0, {"truth": None}),
    "passes": Kind("passes", "mean", 0, {"truth": None}, (pl.col("p", "q") > 0,)),
}


@cache
def rows_of(kind, n=120):
    """The truth `y`, the models `p` and `q`, and columns to group, weigh and pair by."""
    own, row = KINDS[kind], pl.int_range(pl.len())
    rows = sample(own.sample, n).with_columns(q=sample(own.sample, n, seed=1)["p"])
    return rows.with_columns(*own.change).with_columns(
        w=pl.col("w") + 1, day=row % 8, site=row // 8 % 2, unit=row // 3, part=row // 2 % 3
    )


# What each verb needs besides the truth, the models and a metric.
_PERIODS = {"period": "day", "reference_rows": pl.col("day") < 6}
_NEEDS = {
    "cv_summary": {"folds": "part"},
    "compare": {"reference": "q"},
    "power_analysis": {"reference": "q", "diff": 0.05},
    "weak_segments": {"over": "site"},
    "disparity": {"across": "site"},
    "summarize": {"by": "day"},
    "monitor": _PERIODS,
    "drift": {"columns": "p", **_PERIODS},
}
# These have tests of their own arguments, beside their other tests.
_ELSEWHERE = {"train_test_split", "with_folds", "cross_predict", "cross_validate", "naive_scale"}
_ELSEWHERE |= {"recalibrate", "join_judgments", "spans"}
EVALUATING_VERBS = [name for name in VERBS if name not in {*_ELSEWHERE, "dashboard", "table"}]


def parameters(verb):
    return dict(list(inspect.signature(getattr(pe, verb)).parameters.items())[1:])


def plain_arguments(verb, kind):
    own, known = KINDS[kind], parameters(verb)
    given = {"truth": "y", "pred": ["p", "q"], "metric": own.metric, **own.needs}
    if "metrics" in known and known["metrics"].default is inspect.Parameter.empty:
        given["metrics"] = own.metric
    return {name: value for name, value in given.items() if name in known} | _NEEDS.get(verb, {})


@dataclass(frozen=True)
class Outcome:
    """What a user sees of a call: a refusal, or numbers with their notes and warnings."""

    numbers: object = None
    notes: frozenset = frozenset()

    @property
    def is_refused(self):
        return self.numbers is None


def _all_of(summary, options):
    """Its report, and what else can be repeated: its drift, and the intervals of clusters."""
    parts = [summary.report(by=options["by"])]
    if options.get("cluster"):
        parts.append(summary.intervals().select("lower"))
    with suppress(pe.InputError):
        parts.append(summary.drift(**_PERIODS).select("psi"))
    return pl.concat(parts, how="diagonal")


def outcome_of(function, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*arguments, **options)
        except pe.InputError:
            return Outcome()
        if isinstance(result, pe.Summary):
            result = _all_of(result, options)
    notes = result["note"].drop_nulls() if "note" in result else []
    numbers = result.drop("note", strict=False).with_columns(pl.col(pl.Float64).round_sig_figs(9))
    return Outcome(
        (numbers.columns, numbers.rows()), frozenset([*notes, *(str(w.message) for w in caught)])
    )
