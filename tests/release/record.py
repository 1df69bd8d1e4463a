"""Records the public interface. To pin a release, from the repository's root:

PYTHONPATH=<a checkout of the release> python tests/release/record.py > tests/release/<commit>.json

Pin its summary files too, with `record_summaries.py`.
"""

import argparse
import inspect
import json
from importlib.util import find_spec

import polars as pl

import polars_eval as pe
from polars_eval._cli.arguments import _parser

_ROW = pl.int_range(120)
DF = pl.select(
    y=_ROW % 2,
    p=(_ROW * 37 % 60 + _ROW % 2 * 30 + 5) / 100,
    q=(_ROW * 11 % 97 + 1) / 100,
    label=(_ROW % 3).replace_strict({0: "a", 1: "b", 2: "c"}),
    guess=(_ROW % 7 % 3).replace_strict({0: "a", 1: "b", 2: "c"}),
    shares=pl.struct(a=(_ROW % 5 + 1) / 10, b=(6 - _ROW % 5) / 10, c=pl.lit(0.3)),
    amount=_ROW / 7 + 1,
    g=(_ROW // 60).cast(pl.String),
    w=_ROW % 4 + 0.5,
    part=_ROW // 2 % 3,
    id=_ROW,
    band=pl.struct(low=_ROW / 9, mid=_ROW / 8 + 1, high=_ROW / 6 + 2),
    tags=pl.concat_list(_ROW % 3, _ROW % 2 + 3),
    guessed_tags=pl.concat_list(_ROW % 7 % 3, _ROW % 2 + 3),
    times=_ROW % 3 + 1,
)
# For verbs that give back the frame's own columns: those that the first release was pinned with.
NARROW = DF.drop("band", "tags", "guessed_tags", "times")

CLASSES = {"truth": "label", "pred": "shares"}
NUMBERS = {"truth": "amount", "pred": "p"}
COST = {"cost": {"fp": 1, "fn": "amount"}}
SHARED = {"plain": {}, "by": {"by": "g"}, "weight": {"weight": "w"}, "models": {"pred": ["p", "q"]}}
LABELS = {"classes": CLASSES, "labels": {"truth": "label", "pred": "guess"}}
CURVES = {"approx_bins": {"approx_bins": 16}, "one class": {**CLASSES, "positive": "a"}}
SWEEPS = {**CURVES, "cost": COST, "thresholds": {"thresholds": [0.3, 0.6]}}
SCORES = {"classes": {**CLASSES, "metrics": "accuracy"}, "numbers": {**NUMBERS, "metrics": "mae"}}
SOME = {"metrics": ["roc_auc", "f1", "tp"]}
BANDS = {"level": {"level": 0.9}, "counts": {"level": 0.9, "counts": "times"}}
TAGS = {"truth": "tags", "pred": "guessed_tags"}
DESIGNS = {
    "cluster": {"cluster": "id"},
    "counts": {"counts": "times"},
    "folds": {"folds": "part"},
    "per": {"per": "part"},
    "per, if_undefined": {"per": "part", "if_undefined": 0},
}
PERIODS = {"period": "part", "reference_rows": pl.col("part") == 0}

# For each verb: the arguments of all its calls, and its modes beyond the shared ones.
VERBS = {
    "report": (
        {"metrics": "binary"},
        {
            "classes": {**CLASSES, "metrics": "multiclass"},
            "numbers": {**NUMBERS, "metrics": "regression"},
            "options": {"metrics": [pe.Metric("fbeta", beta=2), "tp"]},
            "approx_bins": {"approx_bins": 16},
            "baseline": {"baseline": True},
            "per": {"per": "part"},
            "retrieval": {"metrics": "retrieval", "per": "part"},
            "quantiles": {
                "truth": "amount",
                "pred": "band",
                "metrics": "quantile",
                "quantiles": [0.1, 0.5, 0.9],
            },
            "multilabel": {**TAGS, "metrics": ["accuracy", "hamming_loss"]},
            "no truth": {"truth": None, "metrics": "mean"},
        },
    ),
    "confusion_matrix": ({}, LABELS),
    "class_report": ({}, {**LABELS, "multilabel": TAGS}),
    "roc_curve": ({}, {**CURVES, **BANDS, "classes": CLASSES}),
    "pr_curve": ({}, {**CURVES, **BANDS, "classes": CLASSES}),
    "gain_curve": ({}, {**CURVES, "classes": CLASSES}),
    "calibration_curve": (
        {},
        {
            "classes": CLASSES,
            "uniform": {"strategy": "uniform"},
            "isotonic": {"strategy": "isotonic"},
            **BANDS,
        },
    ),
    "decision_curve": ({}, {"classes": CLASSES}),
    "threshold_sweep": ({}, SWEEPS),
    "best_threshold": (
        {},
        {**SWEEPS, "folds": {"folds": "part"}, "least cost": {**COST, "minimize": "cost"}},
    ),
    "cv_summary": ({**SOME, "folds": "part"}, SCORES),
    "intervals": (
        {**SOME, "resamples": 20},
        {**SCORES, **DESIGNS, "streaming": {"method": "streaming"}},
    ),
    "compare": (
        {**SOME, "pred": ["p", "q"], "reference": "q", "resamples": 20},
        {
            **DESIGNS,
            "margin": {"margin": 0.1},
            "corrected_t": {"method": "corrected_t", "folds": "part"},
        },
    ),
    "leaderboard": ({"pred": ["p", "q"], "metric": "roc_auc", "resamples": 20}, DESIGNS),
    "monitor": ({"metrics": ["roc_auc", "f1"], **PERIODS}, {"cluster": {"cluster": "id"}}),
    "disparity": ({**SOME, "across": "part"}, SCORES),
    "weak_segments": ({"metric": "brier", "over": ["part", "amount"]}, {"depth": {"depth": 2}}),
}


def _predicted(prediction, **arguments):
    def model(train, test):
        return test[prediction]

    return pe.cross_predict(NARROW, {"model": model}, progress=False, **arguments)


def _estimated(truth):
    from sklearn.dummy import DummyClassifier

    models = {"model": DummyClassifier()}
    return pe.cross_predict(NARROW, models, truth=truth, features="p", cv=3, progress=False)


def _validated(**arguments):
    from sklearn.dummy import DummyClassifier

    given = {"truth": "y", "features": "p", "metrics": "accuracy", "cv": 3, "progress": False}
    return pe.cross_validate(DF, {"model": DummyClassifier()}, **given | arguments)


def _of_a_summary():
    metrics = ["roc_auc", "f1"]
    summary = pe.summarize(DF, truth="y", pred=["p", "q"], metrics=metrics, by=["part", "g"])
    for mode, by in {"plain": None, "by": "g"}.items():
        yield f"Summary.report: {mode}", summary.report(by=by)
        yield f"Summary.intervals: {mode}", summary.intervals(by=by)
        yield f"Summary.compare: {mode}", summary.compare(reference="q", margin=0.1, by=by)
        yield f"Summary.monitor: {mode}", summary.monitor(**PERIODS, by=by)
        yield f"Summary.drift: {mode}", summary.drift(**PERIODS, by=by)


def _results():
    for verb, (always, modes) in VERBS.items():
        for mode, arguments in (SHARED | modes).items():
            given = {"truth": "y", "pred": "p"} | always | arguments
            yield f"{verb}: {mode}", getattr(pe, verb)(DF, **given)
    yield "catalog", pe.catalog()
    yield from zip(["train", "test"], pe.train_test_split(NARROW, stratify="y"), strict=True)
    for cv in (pe.KFold(3), pe.Holdout(), pe.LeaveOneOut("part")):
        yield f"with_folds: {type(cv).__name__}", pe.with_folds(NARROW, cv)
    yield "cross_predict: function", _predicted("p", truth="y", cv=3)
    yield "cross_predict: folds", _predicted("p", truth="y", cv="part")
    yield "cross_predict: time", _predicted("p", truth="y", cv=pe.TimeFolds(2, time="id"))
    yield "cross_predict: estimator", _estimated("y")
    yield "cross_predict: classes", _estimated("label")
    yield "cross_predict: repeats", _predicted("p", truth="y", cv=pe.KFold(3, repeats=2))
    yield "cross_validate: plain", _validated()
    yield "cross_validate: repeats", _validated(cv=pe.KFold(3, repeats=2))
    yield "cross_validate: train_sizes", _validated(train_sizes=[0.5, 1.0])
    for mode, by in {"plain": None, "by": "g"}.items():
        yield f"drift: {mode}", pe.drift(DF, ["p", "label"], **PERIODS, by=by)
        yield f"naive_scale: {mode}", pe.naive_scale(DF, truth="amount", time="id", by=by)
    yield from _of_a_summary()


def schemas():
    return {
        call: [f"{name}: {dtype}" for name, dtype in result.schema.items()]
        for call, result in _results()
    }


def parameters(function):
    """The pieces of the signature as Python prints it, without annotations."""
    found = inspect.signature(function).parameters.values()
    pieces = [str(p.replace(annotation=p.empty)) for p in found]
    kinds = [p.kind for p in found]
    if inspect.Parameter.KEYWORD_ONLY in kinds and inspect.Parameter.VAR_POSITIONAL not in kinds:
        pieces.insert(kinds.index(inspect.Parameter.KEYWORD_ONLY), "*")
    if count := kinds.count(inspect.Parameter.POSITIONAL_ONLY):
        pieces.insert(count, "/")
    return pieces


def _commands(parser):
    """As signatures. Each choice of a flag, and repeating it, counts as an optional keyword."""
    positional, flags = [], []
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from _commands(command)
        elif not action.option_strings:
            positional.append(action.dest + (action.nargs or ""))
        for flag in action.option_strings:
            flags.append(flag if action.required else f"{flag}=")
            flags += [f"{flag} {choice}=" for choice in action.choices or []]
            flags += [f"{flag} again="] * isinstance(action, argparse._AppendAction)
    yield parser.prog, [*positional, "*", *flags]


def signatures():
    modules = {"pe": pe, "pe.plot": pe.plot}
    if find_spec("distributed"):
        modules["pe.distributed"] = pe.distributed
    public = {f"{at}.{name}": getattr(m, name) for at, m in modules.items() for name in m.__all__}
    if datasets := public.pop("pe.datasets", None):
        public |= {f"pe.datasets.{name}": getattr(datasets, name) for name in datasets.__all__}
    owners = {name: value for name, value in public.items() if inspect.isclass(value)} | {
        "Page": type(pe.dashboard(DF, **NUMBERS)),
        "Table": type(pe.table(DF.select("p"))),
        "Expr.eval": pl.col("p").eval,
        "DataFrame.eval": DF.eval,
        "LazyFrame.eval": DF.lazy().eval,
    }
    for at, owner in owners.items():
        members = {name: getattr(owner, name) for name in dir(owner) if not name.startswith("_")}
        public |= {f"{at}.{name}": member for name, member in members.items() if callable(member)}
    found = dict(_commands(_parser()))
    for name, function in public.items():
        # An exception's constructor and methods are Python's own, and have no signature.
        if not name.startswith("pe.InputError"):
            found[name] = parameters(function)
    return found | {"pe.InputError": []}


def _section(name, entries):
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    return f'"{name}": {{\n{lines}\n}}'


if __name__ == "__main__":
    metrics = f'"metrics": {json.dumps(pe.catalog()["name"].to_list())}'
    sections = [metrics, _section("signatures", signatures()), _section("schemas", schemas())]
    print("{\n" + ",\n".join(sections) + "\n}")
