"""Reads the frame that `fit_calibration` gave, and applies its maps to batches of predictions."""

from collections.abc import Mapping, Sequence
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

_AS_TEXT = "if the fit was read from text, read codes such as 007 as String"


class Maps:
    """The maps of a fit, one for each group and model, with keys of the types that a frame has.

    `keys` are that frame's `by` columns by name, and its `model` column in long form.
    """

    def __init__(self, fit: pl.DataFrame, keys: Mapping[str, Column]) -> None:
        self.method, self._keys = _method_of(fit), keys
        parameters = PARAMETERS[self.method]
        rows = _with_typed_keys(fit, keys, parameters)
        self._names = rows.drop(*parameters, "note").columns
        rows = rows.with_columns((pl.struct(self._names).rank("dense") - 1).alias(GROUP))
        rows = rows.sort(GROUP, parameters[0])
        if rows.n_unique([GROUP, "score"] if self.method == "isotonic" else GROUP) < rows.height:
            raise InputError(
                arg("fit") + " has two maps for one group and model", _AS_TEXT, "else keep one"
            )
        self._groups = rows.unique(GROUP, keep="first", maintain_order=True)
        self._maps = Entries.from_grouped(rows.select(GROUP, *parameters), self._groups.height)

    def check_model(self, model: str | None, pred: Column) -> None:
        """Raises unless there are maps for this model, which suit its type of prediction."""
        known = self._groups[MODEL].unique().sort()
        if model is not None and model not in known:
            raise InputError(
                arg("fit") + f" has no model {model!r}, only {listing(known) or 'nothing'}",
                "if a column 'model' tells the models apart, add it to " + arg("by"),
                f"else use the fit's name, as in pred={{<that name>: {pred.name!r}}}",
            )
        if pred.is_nested and self.method != "temperature":
            raise pred.error(
                f"holds class probabilities, and {self.method!r} calibration is for one score",
                "fit them with 'temperature'",
            )

    def apply(self, rows: pl.DataFrame, model: str | None, pred: Column) -> pl.Series:
        """Calibrates one model's predictions, in rows that hold those and the keys.

        It warns of the note of any map that it uses.
        """
        values, result = _checked_values(rows, pred, self.method), calibrated_type(pred.dtype)
        present = values.is_not_null()
        if not present.any():
            return pl.repeat(None, rows.height, dtype=result, eager=True)
        group = self._group_of(rows.filter(present), model)
        has_map = self._groups[PARAMETERS[self.method][0]].is_not_null()
        used = self._groups.select("note", has_map=has_map)[np.unique(group)]
        for note, is_fitted in used.unique(maintain_order=True).iter_rows():
            if not is_fitted:
                warn(f"{pred.name!r} is calibrated to null in some rows: {note or 'no fit'}")
            elif note:
                warn(f"The calibration of {pred.name!r} is in doubt: {note}")
        found = pl.Series(self._mapped(values.drop_nulls(), group))
        if isinstance(result, pl.Struct):
            found = found.arr.to_struct([field.name for field in result.fields])
        found = pl.select(pl.when(has_map.gather(group)).then(found.cast(result))).to_series()
        return found.gather(pl.select(pl.when(present).then(present.cum_sum() - 1)).to_series())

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
                _AS_TEXT,
            )
        return rows[GROUP].to_numpy()

    def _mapped(self, values: pl.Series, group: Ints) -> Floats:
        from scipy.special import expit

        maps, given = self._maps.frame, values.to_numpy()
        if self.method == "logistic":
            slope, intercept = maps["slope"].to_numpy(), maps["intercept"].to_numpy()
            logits = pl.select(logit(pl.lit(values))).to_series().to_numpy()
            return np.asarray(expit(slope[group] * logits + intercept[group]))
        if self.method == "temperature":
            temperature = maps["temperature"].to_numpy()[group]
            if given.ndim == 2:
                return scaled(given, temperature)
            return scaled(np.column_stack([1 - given, given]), temperature)[:, 1]
        score, probability = maps["score"].to_numpy(), maps["probability"].to_numpy()
        found, order = np.empty(len(given)), np.argsort(group, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(group[order])) + 1):
            own = group[rows[0]]
            knots = slice(self._maps.offsets[own], self._maps.offsets[own + 1])
            found[rows] = np.interp(given[rows], score[knots], probability[knots])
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
    """Tells the method of a fit by its columns.

    A key may be named like another method's parameter, so the last such column decides.
    """
    for name in reversed(fit.columns):
        for method, parameters in PARAMETERS.items():
            if name in parameters and {MODEL, *parameters} <= {*fit.columns}:
                return method
    raise InputError(
        arg("fit") + f" has the columns {listing(fit.columns)}, so it is no calibration",
        "pass the result of fit_calibration()",
    )


def _with_typed_keys(
    fit: pl.DataFrame, keys: Mapping[str, Column], parameters: Sequence[str]
) -> pl.DataFrame:
    """Selects the fit's keys as the frame has them, and its `model`, parameters and `note`."""
    fitted_by = [name for name in fit.columns if name not in (MODEL, *parameters, "note")]
    if {*fitted_by} != keys.keys() - {MODEL}:
        raise InputError(
            arg("fit")
            + f" was made by {listing(fitted_by) or 'no column'}, and "
            + arg("by")
            + f" names {listing(keys.keys() - {MODEL}) or 'none'}",
            "pass the same " + arg("by") + " as to fit_calibration()",
            "drop any column that was added to the fit",
        )
    for name in fitted_by:  # a key that the frame's type cannot hold matches none of its rows
        typed, given = _as_type(fit[name], keys[name].dtype), fit[name]
        if (given.dtype.is_numeric() or given.dtype.is_temporal()) and not is_text(typed.dtype):
            fit = fit.filter(
                typed.cast(given.dtype, strict=False).eq_missing(given) | typed.dtype.is_float()
            )
        else:
            fit = fit.filter(typed.is_null() == given.is_null())
    return fit.select(
        *(_as_type(fit[name], keys[name].dtype).alias(keys[name].key) for name in fitted_by),
        pl.col(MODEL).cast(pl.String),
        pl.col(parameters).cast(pl.Float64),
        note=pl.col("note").cast(pl.String) if "note" in fit else pl.lit(None, pl.String),
    )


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
