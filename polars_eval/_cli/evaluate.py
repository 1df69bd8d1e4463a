"""From the arguments to the report: read the files and call the verbs."""

import inspect
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

import polars as pl

import polars_eval as pe
from polars_eval._cli.arguments import Arguments
from polars_eval._cli.reading import read_files
from polars_eval._cli.reading.values import BOOLEANS
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.labels import Label
from polars_eval._inputs.task import Task, infer_task
from polars_eval._jobs.metric_set import PRESETS
from polars_eval._metrics.mechanism.declaration import DECLARED

_COUNTS = ("n", "n_missing", "n_positive")


def evaluate(arguments: Arguments, note: Callable[[str], None]) -> pl.DataFrame:
    """The report. The dashboard, if asked for, is saved on the way."""
    with (
        TemporaryDirectory(prefix="polars-eval-") as scratch,
        read_files(arguments.files, arguments.request, Path(scratch), note) as frame,
    ):
        try:
            return _call_verbs(frame, arguments, note)
        except InputError as error:
            raise InputError(_with_option_names(str(error))) from error


def _call_verbs(
    frame: pl.LazyFrame, arguments: Arguments, note: Callable[[str], None]
) -> pl.DataFrame:
    positive = _positive(arguments, frame.collect_schema()[arguments.truth])
    asked = arguments.metrics
    if not asked:
        task = infer_task(frame, arguments.truth, arguments.pred, positive, arguments.threshold)
        note(f"using the {task} preset; choose other metrics with --metrics.")
        asked = [task]
    shared: dict[str, Any] = {
        "truth": arguments.truth,
        "pred": arguments.pred,
        "by": arguments.by or None,
        "weight": arguments.weight,
        "positive": positive,
        "threshold": arguments.threshold,
    }
    report = pe.report(frame, metrics=_metrics(asked, arguments), **shared).collect()
    if arguments.html is not None:
        pe.dashboard(frame, task=_implied_task(frame, arguments, positive), **shared).save(
            arguments.html
        )
    if arguments.require and report["n_missing"].sum():
        note('rows with a missing value were left out; forbid that with --require "n_missing==0".')
    return report


def _implied_task(frame: pl.LazyFrame, arguments: Arguments, positive: Label | None) -> Task | None:
    """The task, if --metrics settles it. Whole numbers may be classes or amounts."""
    if not arguments.metrics or positive is not None or arguments.threshold is not None:
        return None
    kinds = {name if name in PRESETS else DECLARED[name].family.task for name in arguments.metrics}
    if kinds == {"regression"}:
        return "regression"
    if "regression" in kinds:
        return None
    presets: list[Task] = [task for task in get_args(Task) if task in kinds]
    if len(presets) == 1:
        return presets[0]
    if "decision" in kinds and infer_task(frame, arguments.truth, arguments.pred) == "regression":
        return "multiclass"
    return None


def _positive(arguments: Arguments, truth_type: pl.DataType) -> Label | None:
    """`--positive` in the type of the truth column."""
    text = arguments.positive
    if text is None:
        return None
    with suppress(KeyError, ValueError):
        if truth_type == pl.Boolean:
            return BOOLEANS[text.lower()]
        if truth_type.is_numeric():
            return int(text) if text.lstrip("+-").isdigit() else float(text)
        return unicodedata.normalize("NFC", text)
    kind = "true and false" if truth_type == pl.Boolean else "numbers"
    raise InputError(
        f"--positive {text!r} cannot be a label of {arguments.truth!r}, which holds {kind}."
    )


def _metrics(asked: list[str], arguments: Arguments) -> list[str | pe.Metric]:
    """Those asked for, then those required. A preset's member keeps the preset's meaning."""
    required = [each.column for each in arguments.require if each.column not in _COUNTS]
    in_presets = {member for name in asked for member in PRESETS.get(name, ())}
    names = [name for name in dict.fromkeys([*asked, *required]) if name not in in_presets]
    if arguments.average is None:
        return list(names)
    if in_presets:
        raise InputError(
            "--average does not change a preset; name each metric, as in --metrics f1."
        )
    return [
        pe.Metric(name, average=arguments.average) if _takes_average(name) else name
        for name in names
    ]


def _takes_average(name: str) -> bool:
    is_metric = name in pe.catalog()["name"]
    return is_metric and "average" in inspect.signature(getattr(pe, name)).parameters


def _with_option_names(message: str) -> str:
    """The library says `positive=` where the user types `--positive`."""
    return re.sub(r"\b(average|positive|threshold|weight)=(?=[ ,.;)]|$)", r"--\1", message)
