"""`polars-eval report`: metrics per model and segment, with an optional gate and page."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import Any, get_args

import polars_eval as pe
from polars_eval._cli.command import Command, CommandResult, Context
from polars_eval._cli.design import FOLD_COLUMNS, add_design, design_of, with_numeric_time
from polars_eval._cli.gate import Requirement, failures
from polars_eval._cli.metrics import Asked, MetricColumns
from polars_eval._cli.options import add_output, add_predictions
from polars_eval._cli.predictions import Predictions, read_predictions
from polars_eval._dashboard.result import Dashboard
from polars_eval._formatting import threshold_text
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.rows import DEFAULT_THRESHOLD
from polars_eval._inputs.task import Task, infer_task
from polars_eval._jobs.metric_set import is_preset
from polars_eval._jobs.request import reading_unnamed
from polars_eval._metrics.mechanism.declaration import DECLARED

_COUNTS = [Asked(name) for name in ("n", "n_missing", "n_positive", "n_units")]


def _add_options(parser: ArgumentParser) -> None:
    add_predictions(parser, per=True)
    parser.add_argument_group("gate").add_argument(
        "--require",
        metavar="CONDITION",
        type=Requirement.parse,
        action="append",
        default=[],
        help='exit with 1 unless every row meets it, as in "roc_auc>=0.8"; repeatable',
    )
    add_output(parser, page="the dashboard")
    add_design(parser.add_argument_group("for the page of --html"))


def _run(options: Namespace, context: Context) -> CommandResult:
    tested = [each.metric for each in options.require if each.metric not in _COUNTS]
    design, has_page = design_of(options), options.html is not None
    if design and not has_page:
        raise InputError(
            f"--{next(iter(design))} serves only the page", "add --html", "use compare"
        )
    with read_predictions(
        options,
        context,
        per=options.per,
        keys=[*design.values()],
        if_present=FOLD_COLUMNS if has_page else (),
        metrics=tested,
        suspects=has_page,
    ) as read:
        chosen = MetricColumns(read.metrics, tested, options.average)
        required = [replace(each, column=chosen.column(each.metric)) for each in options.require]
        report = pe.report(read.frame, metrics=chosen.metrics, **read.shared).collect()
        if has_page:
            content: dict[str, Any] = {}
            if _needs_own_page(read, chosen):
                content["metrics"] = chosen.metrics
            elif options.metrics:
                content["task"] = _implied_task(read)
            frame = with_numeric_time(read.frame, options.time)
            with reading_unnamed():
                page = pe.dashboard(frame, **content, **design, **read.shared)
            page.save(options.html)
            if isinstance(page, Dashboard):
                _note_differences(page, chosen, read.metrics[0].name, context)
    if options.folds or options.repeats:
        context.note("only the page allows for folds and repeats; the report pools their rows.")
    if required and report["n_missing"].sum() and not chosen.is_retrieval:
        context.note(
            'rows with a missing value were left out; forbid that with --require "n_missing==0".'
        )
    return CommandResult(report, failures(report, required), ", ".join(map(str, required)))


def _note_differences(page: Dashboard, chosen: MetricColumns, first: str, context: Context) -> None:
    """Says where the page made a choice that the table did not."""
    picked = [
        f"{name!r} at {threshold_text(value)}"
        for name, value in page._picked.items()
        if value != DEFAULT_THRESHOLD
    ]
    if picked and any(family.task == "decision" for family in chosen.families):
        context.note(
            f"the page takes the threshold with the best F1 ({', '.join(picked)}), and the table "
            f"{DEFAULT_THRESHOLD}; to make them agree, pass --threshold for every model."
        )
    if not is_preset(first) and page._ranked_by not in (None, first):
        context.note(f"the page ranks the models by {page._ranked_by}, not by {first}.")


def _needs_own_page(read: Predictions, chosen: MetricColumns) -> bool:
    """Whether the usual metrics of a classifier or a regression would miss what was asked."""
    schema, shared = read.frame.collect_schema(), read.shared
    if shared["truth"] is None or shared["quantiles"] or "per" in shared:
        return True
    is_nested = any(schema[name].is_nested() for name in read.columns)
    return (
        schema[shared["truth"]].is_nested()
        or any(each.further_columns for each in read.metrics)
        or any(family.unit or not family.has_truth for family in chosen.families)
        or (is_nested and any(family.task == "regression" for family in chosen.families))
    )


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
