"""Reads the frame that `fit_calibration` gave, and applies its maps to batches of predictions."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from polars_eval._calibration.fit import PARAMETERS, Method, expect_probability
from polars_eval._calibration.temperature import scaled
from polars_eval._formulas.arrays import Floats, Ints
from polars_eval._inputs import class_probabilities, numbers
from polars_eval._inputs.columns import Column, is_text
from polars_eval._inputs.errors import InputError, listing, warn
from polars_eval._jobs.request import MODEL
from polars_eval._messages import arg
from polars_eval._metrics.calibration import logit
from polars_eval._statistics.entries import GROUP, Entries


class Maps:
    """The maps of a fit, one for each group and model, with keys of the types that a frame has.

    `keys` are that frame's `by` columns by name, and its `model` column in long form.
    """

    def __init__(self, fit: pl.DataFrame, keys: Mapping[str, Column]) -> None:
        self.method = _method_of(fit)
        parameters, self._keys = PARAMETERS[self.method], keys
        fitted_by = [name for name in fit.columns if name not in (MODEL, *parameters, "note")]
        if {*fitted_by} != keys.keys() - {MODEL}:
            raise InputError(
                arg("fit")
                + f" was made by {listing(fitted_by) or 'no column'}, and "
                + arg("by")
                + f" names {listing(keys.keys() - {MODEL}) or 'none'}",
                "pass the same " + arg("by") + " as to fit_calibration()",
            )
        for name in fitted_by:  # a key that the frame's type cannot hold matches none of its rows
            fit = fit.filter(_as_type(fit[name], keys[name].dtype).is_null() == fit[name].is_null())
        own = [_as_type(fit[name], keys[name].dtype).alias(keys[name].key) for name in fitted_by]
        self._names = [*(each.name for each in own), MODEL]
        rows = fit.select(
            *own,
            pl.col(MODEL).cast(pl.String),
            pl.col(parameters).cast(pl.Float64),
            note=pl.col("note").cast(pl.String) if "note" in fit else None,
        )
        rows = rows.with_columns((pl.struct(self._names).rank("dense") - 1).alias(GROUP))
        rows = rows.sort(GROUP, parameters[0])
        self._groups = rows.unique(GROUP, keep="first", maintain_order=True)
        if rows.n_unique([GROUP, *["score"] * (self.method == "isotonic")]) < rows.height:
            raise InputError(arg("fit") + " has two maps for one group and model", "keep one")
        self._entries = Entries.from_grouped(rows.select(GROUP, *parameters), self._groups.height)

    def check_model(self, model: str | None, pred: Column) -> None:
        """Raises unless there are maps for this model, which suit its type of prediction."""
        known = self._groups[MODEL].unique().sort()
        if model is not None and model not in known:
            raise InputError(
                arg("fit") + f" has no model {model!r}, only {listing(known) or 'nothing'}",
                f"name the column as it was named there, as in pred={{<that name>: {pred.name!r}}}",
            )
        if pred.is_nested and self.method != "temperature":
            raise pred.error(
                f"holds class probabilities, and {self.method!r} calibration is for one score",
                "fit them with 'temperature'",
            )

    def apply(self, rows: pl.DataFrame, model: str | None, pred: Column) -> pl.Series:
        """Calibrates one model's predictions, in rows that hold those and the keys."""
        values, result = _checked_values(rows, pred, self.method), calibrated_type(pred.dtype)
        present = values.is_not_null()
        if not present.any():
            return pl.repeat(None, rows.height, dtype=result, eager=True)
        group = self._group_of(rows.filter(present), model)
        found = pl.Series(self._mapped(values.drop_nulls(), group))
        is_mapped = self._groups[PARAMETERS[self.method][0]].is_not_null().gather(group)
        if not is_mapped.all():
            reasons = self._groups["note"].gather(group).filter(~is_mapped).drop_nulls()
            warn(f"{pred.name!r} is calibrated to null where it has no fit: {reasons.min()!s}")
        position = np.full(rows.height, np.nan)
        position[present.arg_true().filter(is_mapped)] = is_mapped.arg_true()
        if isinstance(result, pl.Struct):
            found = found.arr.to_struct([field.name for field in result.fields])
        return found.cast(result).gather(pl.Series(position, nan_to_null=True).cast(pl.UInt32))

    def _group_of(self, rows: pl.DataFrame, model: str | None) -> Ints:
        """The number of each row's map. Raises for a group that the fit lacks."""
        named = self._keys[MODEL].values.cast(pl.String) if model is None else pl.lit(model)
        rows = rows.with_columns(named.alias(MODEL)).select(self._names)
        groups = self._groups.select(GROUP, *self._names)
        rows = rows.join(groups, self._names, "left", nulls_equal=True, maintain_order="left")
        if rows[GROUP].has_nulls():
            lacking = rows.filter(pl.col(GROUP).is_null()).row(0, named=True)
            keys = {name: lacking.get(c.key) for name, c in self._keys.items()}
            said = ", ".join(f"{n} = {v!r}" for n, v in (keys | {MODEL: lacking[MODEL]}).items())
            raise InputError(
                arg("fit") + f" has no map for {said}",
                "fit on rows that include that group",
                "leave its rows out",
                "if the fit was read from text, read codes such as 007 as String",
            )
        return rows[GROUP].to_numpy()

    def _mapped(self, values: pl.Series, group: Ints) -> Floats:
        from scipy.special import expit

        first, *second = (column.to_numpy() for column in self._entries.frame)
        if self.method == "logistic":
            logits = pl.select(logit(pl.lit(values))).to_series().to_numpy()
            return np.asarray(expit(first[group] * logits + second[0][group]))
        given = values.to_numpy()
        if self.method == "temperature":
            if given.ndim == 2:
                return scaled(given, first[group])
            return scaled(np.column_stack([1 - given, given]), first[group])[:, 1]
        found, order = np.empty(len(given)), np.argsort(group, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(group[order])) + 1):
            knots = slice(*self._entries.offsets[group[rows[0]] + np.arange(2)])
            found[rows] = np.interp(given[rows], first[knots], second[0][knots])
        return found


def calibrated_type(dtype: pl.DataType) -> pl.DataType:
    """Float64 for one score. Class probabilities keep their type, with floats for other numbers."""

    def of_item(item: object) -> pl.DataType:
        return item if isinstance(item, pl.DataType) and item.is_float() else pl.Float64()

    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: of_item(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.Array):
        return pl.Array(of_item(dtype.inner), dtype.size)
    return pl.List(of_item(dtype.inner)) if isinstance(dtype, pl.List) else pl.Float64()


def _method_of(fit: pl.DataFrame) -> Method:
    """Tells the method of a fit by its columns. The parameters come after any key of their name."""
    last = [name for name in fit.columns if name != "note"][-1:]
    fitting = [m for m, names in PARAMETERS.items() if {MODEL, *names} <= {*fit.columns}]
    if not fitting:
        raise InputError(
            arg("fit") + f" has the columns {listing(fit.columns)}, so it is no calibration",
            "pass the result of fit_calibration()",
        )
    return max(fitting, key=lambda method: PARAMETERS[method][-1] in last)


def _as_type(key: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Gives a fit's key the type that it has in the frame, which a text file does not keep."""
    if key.dtype == pl.String and dtype in (pl.Date, pl.Datetime, pl.Time):
        key = (
            key.str.to_time(strict=False) if dtype == pl.Time else key.str.to_datetime(strict=False)
        )
    return (key.cast(pl.String) if is_text(dtype) else key).cast(dtype, strict=False)


def _checked_values(rows: pl.DataFrame, pred: Column, method: Method) -> pl.Series:
    """Reads a batch's predictions as Float64 or an Array of it, and runs their value checks."""
    pred = replace(pred, checks=[])
    if pred.is_nested:
        size = len(pred.inner_types) if isinstance(pred.dtype, pl.Struct) else None
        size = size or len(next(iter(rows[pred.key].drop_nulls()), [0, 1]))
        values = class_probabilities.as_array(pred, size, class_probabilities.is_complete(pred))
        class_probabilities.check_values(pred, values)
    elif method == "isotonic":
        values = numbers.score(pred)
    else:
        expect_probability(pred)
        values = numbers.probability(pred)
    for check in pred.checks:
        check.run(rows)
    return rows.select(values).to_series()
