"""`polars-eval report`: metrics per model and segment, with an optional gate and page."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import get_args

import polars_eval as pe
from polars_eval._cli.command import Command, CommandResult, Context
from polars_eval._cli.gate import Requirement, failures
from polars_eval._cli.metrics import Asked, MetricColumns
from polars_eval._cli.options import add_output, add_predictions
from polars_eval._cli.predictions import Predictions, read_predictions
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.task import Task, infer_task
from polars_eval._jobs.metric_set import is_preset
from polars_eval._metrics.mechanism.declaration import DECLARED

_COUNTS = [Asked(name) for name in ("n", "n_missing", "n_positive")]


def _add_options(parser: ArgumentParser) -> None:
    add_predictions(parser)
    parser.add_argument_group("gate").add_argument(
        "--require",
        metavar="CONDITION",
        type=Requirement.parse,
        action="append",
        default=[],
        help='exit with 1 unless every row meets it, as in "roc_auc>=0.8"; repeatable',
    )
    add_output(parser, page="the dashboard")
    add = parser.add_argument_group("for the page of --html").add_argument
    add("--folds", metavar="COLUMN", help="the fold, if the predictions are out-of-fold")
    add("--repeats", metavar="COLUMN", help="the repeat, if cross-validation was repeated")


def _run(options: Namespace, context: Context) -> CommandResult:
    tested = [each.metric for each in options.require if each.metric not in _COUNTS]
    design = {"folds": options.folds, "repeats": options.repeats}
    keys = [column for column in design.values() if column is not None]
    if keys and options.html is None:
        raise InputError("--folds and --repeats serve only the page", "add --html", "use compare")
    forgotten = [] if options.html is None else ["fold", "repeat"]  # the page warns of these
    with read_predictions(
        options, context, keys=keys, if_present=forgotten, metrics=tested
    ) as read:
        chosen = MetricColumns(read.metrics, tested, options.average)
        required = [replace(each, column=chosen.column(each.metric)) for each in options.require]
        report = pe.report(read.frame, metrics=chosen.metrics, **read.shared).collect()
        if options.html is not None:
            task = _implied_task(read) if options.metrics else None
            pe.dashboard(read.frame, task=task, **design, **read.shared).save(options.html)
    if keys:
        context.note("only the page allows for folds and repeats; the report pools their rows.")
    if required and report["n_missing"].sum():
        context.note(
            'rows with a missing value were left out; forbid that with --require "n_missing==0".'
        )
    return CommandResult(report, failures(report, required), ", ".join(map(str, required)))


def _implied_task(read: Predictions) -> Task | None:
    """Returns the task that the chosen metrics imply, or None to let the dashboard infer it.

    The data alone may mislead, since whole numbers may be classes or amounts.
    """
    shared = read.shared
    if shared["positive"] is not None or shared["threshold"] is not None:
        return None
    names = [each.name for each in read.metrics]
    kinds = {name if is_preset(name) else DECLARED[name].family.task for name in names}
    if kinds == {"regression"}:
        return "regression"
    if "regression" in kinds:
        return None
    presets: list[Task] = [task for task in get_args(Task) if task in kinds]
    if len(presets) == 1:
        return presets[0]
    if "decision" not in kinds:
        return None
    by_data = infer_task(read.frame, shared["truth"], shared["pred"])
    return "multiclass" if by_data == "regression" else None


REPORT = Command(
    "report",
    "Print metrics per model and segment, and check them against requirements.",
    _add_options,
    _run,
    fails_when="a --require failed",
)
