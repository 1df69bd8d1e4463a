"""The `recalibrate` verb, which adds repaired probabilities to a frame."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from typing import Any

import polars as pl

from polars_eval._calibration.fit import Method, fit_calibration, method_for
from polars_eval._calibration.maps import Maps, calibrated_type
from polars_eval._inputs.arguments import checked
from polars_eval._inputs.columns import Column, IntoColumn
from polars_eval._inputs.errors import InputError, no_effect, warn
from polars_eval._inputs.frames import Frame, as_eager
from polars_eval._inputs.labels import Label
from polars_eval._jobs.repeats import is_ungrouped_column
from polars_eval._jobs.request import Columns, Request
from polars_eval._jobs.row_verbs import Pending, check_no_clash, row_verb
from polars_eval._messages import Message, arg, kwarg

_ROW = "_row"


@row_verb
def recalibrate(
    frame: pl.LazyFrame,
    *,
    pred: Columns,
    fit: Frame | None = None,
    by: Columns | None = None,
    truth: IntoColumn | None = None,
    folds: IntoColumn | None = None,
    repeats: IntoColumn | None = None,
    method: Method | None = None,
    weight: IntoColumn | None = None,
    positive: Label | None = None,
    classes: Sequence[Label] | None = None,
) -> pl.LazyFrame | Pending:
    """The frame, with each model's repaired probabilities added as `{pred}_calibrated`.

    Pass a `fit`, or else `truth` and `folds`. Class probabilities keep their type and fields. A
    null prediction stays null, and so does one whose group has a null fit. The note of a fit that
    is used becomes a warning.

    Parameters
    ----------
    fit
        The result of `fit_calibration`, whose `model` must match the names in `pred`. It needs no
        truth, and the frame streams.
    by
        As it was for the fit. A group that the fit lacks is an error.
    folds
        In place of a `fit`: each fold is calibrated by a fit on the other folds, so that the result
        can be scored honestly. Rows with a null fold get null.
    repeats
        The column that numbers repeated splits. Each fit then stays within its repeat.
    method
        As for `fit_calibration`.

    Notes
    -----
    The keys of a fit that was read from text, such as CSV, are cast to the frame's types.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.2, 0.6, 0.9]})
    >>> fit = df.eval.fit_calibration(truth="y", pred="p", method="isotonic")
    >>> pl.DataFrame({"p": [0.4, 0.75]}).eval.recalibrate(pred="p", fit=fit).rows()
    [(0.4, 0.5), (0.75, 0.75)]
    """
    if (fit is None) == (folds is None) or (fit is None and truth is None):
        raise InputError(
            "Say where the calibration comes from, in one of two ways",
            "pass the result of fit_calibration() as " + arg("fit"),
            "pass " + arg("truth") + " and " + arg("folds"),
        )
    request = Request(frame, pred=pred, by=by)
    keys = request.key_columns
    # For each column to add: the model, which is None in long form, and its prediction.
    models = {
        f"{m or each.pred.name}_calibrated": (m, each.pred) for m, each in request.models.items()
    }
    check_no_clash(models, request.source_schema)
    for_fit = {
        "truth": truth,
        "method": method,
        "weight": weight,
        "positive": positive,
        "classes": classes,
    }
    if fit is None:
        assert folds is not None
        return _cross_fitted(request, keys, models, for_fit, folds, repeats)
    for argument, value in (for_fit | {"repeats": repeats}).items():
        if value is not None:
            warn(no_effect(argument, arg("fit") + " is already fitted"))
    if isinstance(fit, str | PathLike):
        raise InputError(
            arg("fit") + " must be a frame", "read the file first, as with pl.read_csv()"
        )
    maps = Maps(as_eager(fit), keys)

    def calibrated(model: str | None, column: Column) -> pl.Expr:
        maps.check_model(model, column)
        return pl.struct(each.values for each in (*keys.values(), column)).map_batches(
            lambda batch: maps.apply(batch.struct.unnest(), model, column),
            calibrated_type(column.dtype),
            is_elementwise=True,
        )

    rows = frame.with_columns(request.selected)
    private = [name for name in rows.collect_schema() if name not in request.source_schema]
    added = {name: calibrated(*each) for name, each in models.items()}
    return rows.with_columns(**added).drop(pl.selectors.by_name(private))


def _cross_fitted(
    request: Request,
    keys: dict[str, Column],
    models: dict[str, tuple[str | None, Column]],
    for_fit: dict[str, Any],
    folds: IntoColumn,
    repeats: IntoColumn | None,
) -> Pending:
    """Plans a result in which each fold is calibrated by a fit on the others of its repeat."""
    method = method_for(checked("method", for_fit["method"], Method | None), request)
    fold = request.column(folds, "folds")
    if repeats is not None:
        keys = keys | {"_repeat": request.column(repeats, "repeats")}
    elif is_ungrouped_column("repeat", request):
        cause = "column 'repeat' suggests that a row is also in other folds, which then fit its map"
        warn(Message(cause, "pass " + kwarg("repeats", "repeat")))
    truth = request.column(for_fit["truth"], "truth")
    weight = None if for_fit["weight"] is None else request.column(for_fit["weight"], "weight")
    given: dict[str, Any] = for_fit | {
        "method": method,
        "truth": truth.values.alias(truth.name),
        "pred": {model or c.name: c.values.alias(c.name) for model, c in models.values()},
        "by": {name: column.values for name, column in keys.items()},
        "weight": None if weight is None else weight.values.alias(weight.name),
    }

    def compute() -> pl.DataFrame:
        whole = request.source.collect()
        rows = request.select(whole.lazy()).with_row_index(_ROW).collect().drop_nulls(fold.key)
        if rows[fold.key].n_unique() < 2:
            raise fold.error("has fewer than two folds", "give each fold others to be fitted on")
        parts = []
        for own in rows.partition_by(fold.key):
            # The fold stays, with no truth, so that a group with no other rows gets a null fit.
            hidden = pl.when(~pl.col(_ROW).is_in(own[_ROW].implode())).then(truth.values)
            fit = fit_calibration(rows.with_columns(hidden.alias(truth.key)), **given)
            apply = partial(Maps(fit, keys).apply, own)
            parts.append(own.select(_ROW, **{name: apply(*each) for name, each in models.items()}))
        every = pl.DataFrame(height=whole.height).with_row_index(_ROW)
        added = every.join(pl.concat(parts), _ROW, "left", maintain_order="left")
        return whole.hstack(added.drop(_ROW))

    added = {name: calibrated_type(column.dtype) for name, (_, column) in models.items()}
    return Pending(compute, pl.Schema({**request.source_schema, **added}))
