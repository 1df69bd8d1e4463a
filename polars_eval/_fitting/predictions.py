"""Turning whatever models return, fold by fold, into one column in the frame's row order."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from polars_eval._inputs.errors import InputError
from polars_eval._inputs.frames import as_eager
from polars_eval._splits.columns import Integers, working_name


def as_predictions(returned: object, n_rows: int, source: str, may_nest: bool) -> pl.Series:
    """Converts what a model returned to a Series with one value for each test row.

    A frame becomes a Struct. With `may_nest`, a matrix becomes an Array. `source` names the model
    in errors.
    """
    predictions = _as_series(returned, source, may_nest)
    if len(predictions) != n_rows:
        raise InputError(
            f"{source} returned {len(predictions)} predictions for {n_rows} test rows",
            "return one for each row, in the order of the rows",
        )
    return predictions


def stacked(per_fold: Sequence[pl.Series], name: str) -> pl.Series:
    """Concatenates the folds' predictions into a Series of one type."""
    if all(isinstance(part.dtype, pl.Struct) for part in per_fold):
        per_fold = _with_all_classes(per_fold)
    if len(kinds := {_kind(part) for part in per_fold if part.dtype != pl.Null}) > 1:
        raise InputError(
            f"Model {name!r} returned {' and '.join(sorted(kinds))} in different folds",
            "return one type",
        )
    frames = [part.to_frame(working_name(name)) for part in per_fold]
    return pl.concat(frames, how="vertical_relaxed").to_series()


def in_row_order(predictions: pl.Series, rows: Integers, height: int) -> pl.Series:
    """Puts each prediction in its row, and null in the rows that were never tested."""
    places = pl.repeat(None, height, dtype=pl.Int64, eager=True)
    return predictions.gather(places.scatter(rows, np.arange(len(rows))))


def _as_series(returned: object, source: str, may_nest: bool) -> pl.Series:
    if isinstance(returned, pl.Series):
        return returned.alias("")
    if isinstance(returned, pl.LazyFrame) or hasattr(returned, "columns"):
        return as_eager(returned).to_struct()  # type: ignore[arg-type]
    if isinstance(returned, list | tuple):
        if may_nest and all(isinstance(row, list | tuple | set) for row in returned):
            return pl.Series([list(row) for row in returned], strict=False)
        if not any(np.ndim(item) for item in returned[:1]):
            return pl.Series(returned, strict=False)
    array = np.asarray(returned)
    if may_nest and array.ndim == 2 and array.shape[1] > 1:
        return pl.Series(array)
    if array.ndim == 1 or array.shape[1:] == (1,):
        flat = array.ravel()
        return pl.Series(flat.tolist(), strict=False) if flat.dtype == object else pl.Series(flat)
    raise InputError(
        f"{source} returned {type(returned).__name__} of shape {array.shape}",
        "return one value for each test row, or a DataFrame with a column of probabilities "
        "named after each class",
    )


def _with_all_classes(per_fold: Sequence[pl.Series]) -> list[pl.Series]:
    """Gives every fold's Struct the same fields. A class that a fold lacks has probability 0."""
    classes = dict.fromkeys(field for part in per_fold for field in part.struct.fields)
    if len(classes) == 1:  # no classes at all, but a one-column frame of plain predictions
        return [part.struct.unnest().to_series() for part in per_fold]
    if all(part.struct.fields == list(classes) for part in per_fold):
        return list(per_fold)
    frames = [part.struct.unnest() for part in per_fold]
    return [
        pl.DataFrame(
            {label: frame.get_column(label, default=np.zeros(len(frame))) for label in classes}
        ).to_struct()
        for frame in frames
    ]


def _kind(predictions: pl.Series) -> str:
    """Names the type of the predictions, counting all numeric types as one."""
    return "numbers" if predictions.dtype.is_numeric() else predictions.dtype.base_type().__name__
