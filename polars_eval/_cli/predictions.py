"""Turns the options of `add_predictions` into a frame and the arguments that all verbs share."""

import re
import shlex
import unicodedata
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import polars as pl

from polars_eval._cli.command import Context
from polars_eval._cli.metrics import Asked, MetricColumns
from polars_eval._cli.reading import ReadRequest, read_files
from polars_eval._cli.reading.values import BOOLEANS
from polars_eval._cli.units import note_pooled_models, unit_names
from polars_eval._inference.undeclared import ID_NAMES, TIME_NAMES
from polars_eval._inputs.columns import exactly
from polars_eval._inputs.errors import InputError, did_you_mean, listing
from polars_eval._inputs.labels import Label
from polars_eval._inputs.task import infer_task
from polars_eval._jobs.request import MODEL, Threshold

_MAY_BE_A_VALUE = "If it is a value of a column named model, add --by model."
_SUM_SLACK = 0.02  # our allowance for probabilities that were rounded
_ROWS_TRIED_FIRST = 100  # these usually settle the check, and save a full pass


@dataclass(frozen=True)
class Predictions:
    """The rows that were read, the verbs' shared keyword arguments, and the metrics to compute.

    `metrics` are those of `--metrics`, or else the preset that fits the data. `columns` are those
    that hold the predictions.
    """

    frame: pl.LazyFrame
    shared: dict[str, Any]
    metrics: list[Asked]
    columns: list[str]

    @property
    def with_truth(self) -> pl.LazyFrame:
        """The rows that have a truth, or all rows if the call names none."""
        truth = self.shared["truth"]
        return self.frame if truth is None else self.frame.filter(exactly(truth).is_not_null())


@contextmanager
def read_predictions(
    options: Namespace,
    context: Context,
    *,
    models: Sequence[str] = (),
    per: Sequence[str] = (),
    keys: Sequence[str] = (),
    if_present: Sequence[str] = (),
    metrics: Sequence[Asked] = (),
    suspects: bool = False,
    may_be_blank: bool = False,
) -> Iterator[Predictions]:
    """Reads the files that the options name. Run the verb inside the `with` block.

    A command may ask for more columns. `models` are read like those of `--pred`, `per` and `keys`
    like those of `--by`, and `if_present` only from files that have them. The columns that
    `metrics` name in their options are read too, and with `suspects` any by which rows may depend
    on each other. With `may_be_blank`, a column may have no value at all.
    """
    _refuse_twice(options.pred, "--pred {} is given twice; name each model once.")
    fields, threshold = _fields(options), _threshold(options.threshold)
    if options.truth is None and not options.metrics:
        raise InputError(
            "There is no --truth",
            "name the column of true values",
            "choose --metrics that need none, such as mean or pass_at_k",
        )
    further = [column for each in [*options.metrics, *metrics] for column in each.further_columns]
    chosen = MetricColumns(options.metrics, metrics, options.average)
    may_pool_models = bool(per) and len(options.pred) <= 1 and MODEL not in options.by
    request = ReadRequest(
        options.truth,
        [*options.pred, *models],
        by=[*options.by, *per, *keys],
        weight=options.weight,
        numbers=[*fields.values(), *further],
        if_present=if_present,
        unit_names=[
            *unit_names(chosen.metrics),
            *[ID_NAMES, TIME_NAMES] * suspects,
            *[MODEL] * may_pool_models,
        ],
        hints=dict.fromkeys(models, _MAY_BE_A_VALUE) if may_pool_models else {},
        dates=suspects,
        may_be_blank=may_be_blank,
        text=options.text,
        decimal=options.decimal,
        encoding=options.encoding,
    )
    for column in options.text:
        if column not in request.columns:
            hint = did_you_mean(column, request.columns)
            raise InputError(
                f"--text {column!r} is not a column that the report uses.", hints=[hint]
            )

    if chosen.ignores_average:
        context.note("--average has no effect, since each metric takes none or has its own.")

    with read_files(options.files, request, context.scratch, context.note) as frame:
        pred = options.pred
        if fields:
            packed = pl.struct(exactly(column).alias(field) for field, column in fields.items())
            pred = [packed.alias("quantiles" if options.quantile else "probabilities")]
        elif options.truth is not None:
            _check_not_classes(frame, options.truth, pred, context)
        if may_pool_models:
            note_pooled_models(frame, [*options.by, *per], context.note)
        shared = {
            "truth": options.truth,
            "pred": pred,
            "by": options.by or None,
            "weight": options.weight,
            "positive": _positive(options, _label_type(frame.collect_schema(), options)),
            "threshold": threshold,
            "quantiles": [level for level, _ in options.quantile] or None,
        } | ({"per": per} if per else {})
        asked = options.metrics or [Asked(_preset(frame, options.pred, shared, context))]
        yield Predictions(frame, shared, asked, [*options.pred, *fields.values()])


def _fields(options: Namespace) -> dict[str, str]:
    """Maps each class or quantile level to its column, if one model has several columns."""
    for part in zip(*options.class_probability, strict=True):
        _refuse_twice(part, "--class-probability has {} twice; give each class its own column.")
    for part in zip(*options.quantile, strict=True):
        _refuse_twice(part, "--quantile has {} twice; give each level its own column.")
    if len(options.class_probability) == 1:
        raise InputError("Give --class-probability for every class", "for one score, use --pred")
    return {str(field): column for field, column in [*options.class_probability, *options.quantile]}


def _threshold(given: Sequence[tuple[str | None, float]]) -> Threshold | None:
    """Returns the value to pass as a verb's `threshold`: one number, or one for each model."""
    named = {model: threshold for model, threshold in given if model}
    if len(given) == 1 and not named:
        return given[0][1]
    if len(named) < len(given):
        raise InputError("Give --threshold one number, or one for each model, as in new=0.3.")
    return named or None


def _preset(
    frame: pl.LazyFrame, models: list[str], shared: dict[str, Any], context: Context
) -> str:
    """Returns the preset that fits the data, and says in a note which that is."""
    schema, truth = frame.collect_schema(), shared["truth"]
    typed = [name for name in models if schema[name] != pl.Null]
    preset, is_blank = "quantile", False
    if not shared["quantiles"]:
        pred = typed or shared["pred"]
        preset = infer_task(frame, truth, pred, shared["positive"], shared["threshold"])
        is_blank = schema[truth] == pl.Null or bool(models and not typed)
    if is_blank:
        context.note("without --metrics, this day takes the preset of the other days.")
    else:
        context.note(f"using the {preset} preset; choose other metrics with --metrics.")
    return preset


def _refuse_twice(names: Sequence[object], message: str) -> None:
    for name in names:
        if names.count(name) > 1:
            raise InputError(message.format(repr(name)))


def _check_not_classes(frame: pl.LazyFrame, truth: str, pred: list[str], context: Context) -> None:
    """Objects if the columns of `--pred` look like one model's class probabilities.

    They would otherwise pass for several models, all of them poor. Two such columns get a note, and
    more are an error.
    """
    schema = frame.collect_schema()
    columns = [name for name in pred if schema[name].is_float() or schema[name].is_decimal()]
    if len(columns) < 2:
        return
    shares = [exactly(name).cast(pl.Float64) for name in columns]
    total = pl.sum_horizontal(shares, ignore_nulls=False)
    sums_to_one = ((total - 1).abs().round(6) <= _SUM_SLACK) & (pl.min_horizontal(shares) >= 0)
    for rows in (frame.head(_ROWS_TRIED_FIRST), frame):
        if not rows.select(sums_to_one.all()).collect().item():
            return
    labels = frame.filter(sums_to_one).select(exactly(truth).drop_nulls().unique())
    found = labels.head(len(columns) + 1).collect().to_series()
    if not 0 < len(found) <= len(columns) or (found.dtype.is_float() and (found % 1 != 0).any()):
        return
    example = shlex.quote(f"LABEL={columns[0]}")
    message = (
        f"{listing(columns)} sum to 1 in every row, as one model's class probabilities do. "
        f"In place of --pred, name the class of each, as in --class-probability {example}."
    )
    if len(columns) > 2:
        raise InputError(message)
    context.note(message)  # each of two is a sound score, for its own class


def _label_type(schema: pl.Schema, options: Namespace) -> pl.DataType:
    """Returns the type of the truth or, if that is blank, of a prediction of the same labels."""
    types = [schema[name] for name in options.pred]
    is_number = re.fullmatch(r"[+-]?\d+", options.positive or "")
    labels = (dtype for dtype in types if dtype == pl.Boolean or (is_number and dtype.is_integer()))
    truth = schema.get(options.truth, pl.Null())
    return next(labels, truth) if truth == pl.Null else truth


def _positive(options: Namespace, truth_type: pl.DataType) -> Label | None:
    """Converts the text of `--positive` to the type of the truth column."""
    text: str | None = options.positive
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
        f"--positive {text!r} cannot be a label of {options.truth!r}, which holds {kind}."
    )
