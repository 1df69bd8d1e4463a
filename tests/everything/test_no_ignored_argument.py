"""An argument or option changes the result, or draws a note, or is refused.

And no note says that something has no effect when it has one.
"""

import os
from itertools import cycle
from pprint import pformat

import polars as pl
import pytest

import polars_eval as pe
from polars_eval._inputs.predictions import READING_OPTIONS
from polars_eval._metrics.mechanism.declaration import BUILT_IN
from tests.everything.calls import (
    EVALUATING_VERBS,
    KINDS,
    LEVELS,
    outcome_of,
    parameters,
    plain_arguments,
    rows_of,
)
from tests.references import CLASSES

FULL = "POLARS_EVAL_FULL" in os.environ  # every argument with every kind, which takes minutes
# For each option of a metric: values other than its default, of which one must make a difference.
OPTIONS = {
    "alpha": [0.25],
    "average": ["macro", "weighted", "micro"],
    "beta": [2, 3],
    "bins": [2],
    "classes": [CLASSES[::-1], [*CLASSES, "other"], [0, 1]],
    "delta": [0.01],
    "eps": [0.3],
    "k": [3, 1, 50],
    "max_fpr": [0.3],
    "method": ["bootstrap", "streaming", "isotonic"],
    "min_precision": [0.4, 0.9, 0.05],
    "min_recall": [0.1, 0.9],
    "nominal": [0.5],
    "penalty": ["quadratic"],
    "power": [1.5],
    "quantiles": [LEVELS, LEVELS[::-1], [0.2, 0.3, 0.4, 0.5]],
    "retrieval": [True],
    "scale": ["w", "site"],
    "strategy": ["quantile"],
    "threshold": [0.3],
}
_DECAYING = pl.when(pl.col("day") < 6).then("p").otherwise(pl.col("p") + 20)
# The same for the verbs. An entry holds the argument first, and then any that it depends on.
ARGUMENTS = {
    "across": [{"across": "g"}],
    "approx_bins": [{"approx_bins": 1}],
    "baseline": [{"baseline": True}],
    "bins": [{"bins": 2}, {"bins": 2, "strategy": "isotonic"}],
    "by": [{"by": ["g", "day"]}],
    "cluster": [{"cluster": "unit"}],
    "columns": [{"columns": "q"}],
    "cost": [{"cost": {"fp": 1, "fn": 5}}],
    "counts": [{"counts": "w"}],
    "depth": [{"depth": 2}, {"depth": 2, "over": ["site", "g"], "min_rows": 5}],
    "diff": [{"diff": 0.01}],
    "folds": [{"folds": "g"}],
    "harm": [{"harm": 0.1}],
    "horizon": [{"horizon": 2}],
    "if_undefined": [{"if_undefined": 0.123, "per": "unit"}],
    "level": [{"level": 0.5}],
    "margin": [
        {"margin": 10.0, "reference": "q"},
        {"margin": 100.0, "horizon": 1, "pred": _DECAYING},
    ],
    "max_psi": [{"max_psi": 0.25}],
    "maximize": [{"maximize": "specificity"}],
    "metric": [{"metric": "bias"}],
    "metrics": [{"metrics": "mcc"}, {"metrics": "regression"}],
    "min_rows": [{"min_rows": 100}],
    "minimize": [{"minimize": "fp"}],
    "over": [{"over": "g"}],
    "paired": [{"paired": False}],
    "per": [{"per": "g"}],
    "period": [{"period": pl.col("day") // 2}],
    "power": [{"power": 0.9}],
    "pred": [{"pred": {"r": "p", "q": "q"}}],
    "reference": [{"reference": "p"}],
    "reference_frame": [
        {"reference_frame": pl.DataFrame({"p": [0.5], "g": 0}), "reference_rows": None}
    ],
    "reference_rows": [{"reference_rows": pl.col("day") < 4}],
    "repeats": [{"repeats": "site"}],
    "resamples": [{"resamples": 21, "method": m} for m in ("bootstrap", "streaming", "wilson")],
    "seed": [{"seed": 1, "method": method} for method in ("bootstrap", "wilson")],
    "strategy": [{"strategy": "uniform"}],
    "thresholds": [{"thresholds": [0.123]}],
    "time": [{"time": "day"}],
    "truth": [{"truth": pl.col("y").reverse()}],
    "weight": [{"weight": "w"}, {"weight": pl.col("g") + 1, "per": "g"}],
    "where": [{"where": pl.col("specificity") > 0.95}],
}


def faults(name, plain, changed):
    """What is wrong with the outcomes of some values of an argument, beside the plain outcome."""
    is_heard = [each != plain for each in changed]
    is_denied = [
        each.numbers != plain.numbers and f"{name}= has no effect" in note
        for each in changed
        for note in each.notes
    ]
    return ["is ignored"] * (not any(is_heard)) + ["is said to have no effect"] * any(is_denied)


def values_of(option, kind):
    return [KINDS[kind].positive] if option == "positive" else OPTIONS[option]


def spoilt(kind):
    """The rows with a null truth and a null prediction, which some arguments are about."""
    row = pl.int_range(pl.len())
    return rows_of(kind).with_columns(pl.when(row % 4 > 0).then("y"), pl.when(row > 5).then("p"))


def in_a_report(rows, name, options):
    return pe.report(rows, truth="y", pred="p", metrics=pe.Metric(name, **options), by="day")


def as_an_expression(rows, name, options):
    return rows.select(getattr(pe, name)("p", truth="y", **options))


def accepted_options(name, kind):
    """The fewest options with which the metric takes this kind of input, if it does."""
    known = BUILT_IN[name].options
    required = {o: OPTIONS[o][0] for o, each in known.items() if each.default is each.empty}
    required |= {o: value for o, value in KINDS[kind].needs.items() if o in known}
    required |= {"scale": "w"} if "scale" in known else {}
    for more in ({}, {"average": "macro"}, {"positive": KINDS[kind].positive}):
        options = required | more
        if more.keys() <= known.keys():
            plain = outcome_of(in_a_report, spoilt(kind), name, options)
            if not plain.is_refused:
                return options, plain
    return None, None


@pytest.mark.parametrize("kind", KINDS)
def test_options_of_metrics(kind):
    rows, found = spoilt(kind), {}
    for name, declared in BUILT_IN.items():
        options, plain = accepted_options(name, kind)
        if options is None or plain.numbers[1][0][-1] is None:
            continue
        for option in declared.options:
            trials = [options | {option: value} for value in values_of(option, kind)]
            if not (trials := [trial for trial in trials if trial != options]):
                continue
            changed = [outcome_of(in_a_report, rows, name, trial) for trial in trials]
            if wrong := faults(option, plain, changed):
                found[name, option] = wrong
            # An expression has no note, so it warns of the same.
            for trial, reported in zip(trials, changed, strict=True):
                if any("no effect" in note for note in reported.notes):
                    [warning] = outcome_of(as_an_expression, rows, name, trial).notes
                    assert any(warning.partition(": ")[2] in note for note in reported.notes)
    assert not found, pformat(found)


def trials_of(verb, name, kind):
    """Lists of trials, of which one must make a difference, with the arguments that they need."""
    if name not in ARGUMENTS:
        return [([{name: value} for value in values_of(name, kind)], {})]
    if (verb, name) == ("weak_segments", "seed"):  # it resamples no mean and no proportion
        return [([{"seed": 1}], {"metric": "mcc", "min_rows": 5})]
    trials = [trial for trial in ARGUMENTS[name] if trial.keys() <= parameters(verb).keys()]
    if verb == "leaderboard":  # it ranks by resamples with any method, and may find the same ranks
        trials = [trial for trial in trials if trial.get("method") != "wilson"]
    return [
        ([{name: trial[name]}], {k: v for k, v in trial.items() if k != name}) for trial in trials
    ]


@pytest.mark.parametrize("verb", EVALUATING_VERBS)
def test_arguments_of_verbs(verb):
    """Those that say how to read a prediction meet every kind of input; the others take turns."""
    known, found = parameters(verb), {}

    def outcome(kind, changes):
        given = plain_arguments(verb, kind) | changes
        if "resamples" in known and given.get("method", "auto") in ("auto", "bootstrap"):
            given.setdefault("resamples", 20)
        return outcome_of(getattr(pe, verb), spoilt(kind), **given)

    plain = {kind: each for kind in KINDS if not (each := outcome(kind, {})).is_refused}
    in_turn = cycle(plain)
    if verb == "weak_segments":  # its method matters only from 20,000 rows
        del known["method"]
    for name in known:
        kinds = plain if name in READING_OPTIONS or FULL else [next(in_turn)]
        for kind in ["amounts"] if name == "margin" else kinds:  # whose decay raises an alert
            for trials, needed in trials_of(verb, name, kind):
                base = outcome(kind, needed) if needed else plain[kind]
                changed = [outcome(kind, needed | trial) for trial in trials]
                if not base.is_refused and (wrong := faults(name, base, changed)):
                    found[kind, name, str(needed)] = wrong
    assert plain
    assert not found, pformat(found)
