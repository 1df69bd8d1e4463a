"""Turns whole ROC, precision-recall and gain curves into lines of a few points."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from polars_eval.plot._areas import Caption
from polars_eval.plot._lines import Line
from polars_eval.plot._style import Row
from polars_eval.plot._thinning import Indices, thin_together
from polars_eval.plot._thresholds import floats, threshold_labels

DECIMALS = 6


def roc_lines(
    curves: Sequence[pl.DataFrame], captions: Sequence[Caption], x: str, band: Sequence[str] = ()
) -> list[Line]:
    """The thinned, captioned line of each ROC curve. `x` is "fpr" or "specificity"."""
    drawn = _rows_to_draw(curves, "fpr", "tpr", *band)
    named = (curve.with_columns(specificity=1 - pl.col("fpr")) for curve in curves)
    return [
        _captioned(_points(curve, rows, x, "tpr", *band), caption)
        for curve, rows, caption in zip(named, drawn, captions, strict=True)
    ]


def gain_lines(curves: Sequence[pl.DataFrame]) -> list[Line]:
    """The thinned line of each gain curve."""
    return [
        Line(_points(curve, rows, "flag_rate", "gain", "lift"), "" if len(rows) else "undefined")
        for curve, rows in zip(curves, _rows_to_draw(curves, "flag_rate", "gain"), strict=True)
    ]


def pr_lines(
    curves: Sequence[pl.DataFrame], captions: Sequence[Caption], band: Sequence[str] = ()
) -> list[Line]:
    """The thinned, captioned steps of each precision-recall curve.

    Each line has the field `chance`: the precision of flagging every row, if the curve has it.
    """
    heights = ["precision", *band]
    staircases = [_staircase(curve, heights) for curve in curves]
    thinned = thin_together(
        [(floats(each["recall"]), [floats(each[y]) for y in heights]) for each in staircases]
    )
    lines = []
    for curve, staircase, kept, caption in zip(curves, staircases, thinned, captions, strict=True):
        flags_all = curve["threshold"][-1] == -np.inf and not staircase.is_empty()
        chance = {"chance": curve["precision"][-1] if flags_all else None}
        line = _captioned(_steps(curve, staircase, kept), caption)
        lines.append(replace(line, facts=chance))
    return lines


def _staircase(curve: pl.DataFrame, heights: Sequence[str]) -> pl.DataFrame:
    """The vertices of a precision-recall curve drawn as steps, two for each defined row.

    A row's precision holds from the previous row's recall up to its own.
    """
    recall, precision = floats(curve["recall"]), floats(curve["precision"])
    rows = np.flatnonzero(np.isfinite(recall + precision))
    across = np.column_stack([recall[np.maximum(rows - 1, 0)], recall[rows]]).ravel()
    return curve.select(heights)[rows.repeat(2)].with_columns(row=rows.repeat(2), recall=across)


def _steps(curve: pl.DataFrame, staircase: pl.DataFrame, kept: Indices) -> list[Row]:
    """The points for the `kept` vertices of a staircase.

    Only the end of a step is a row of the curve, so only ends have a threshold.
    """
    vertices = np.union1d(kept, kept | 1)  # each start brings its end, which has the tooltip
    chosen = staircase[vertices]
    labels = threshold_labels(floats(curve["threshold"]), chosen["row"].to_numpy())
    points = chosen.select(_rounded(pl.exclude("row"))).to_dicts()
    return [
        point | {"threshold": text} if vertex % 2 else point
        for vertex, point, text in zip(vertices, points, labels, strict=True)
    ]


def _captioned(points: list[Row], caption: Caption) -> Line:
    area = caption.area
    return Line(points, caption.text, (area.name, area.value) if area else None)


def _rows_to_draw(curves: Sequence[pl.DataFrame], x: str, *heights: str) -> list[Indices]:
    """The rows of each curve that are defined and survive thinning of `heights` against `x`."""
    defined, lines = [], []
    for curve in curves:
        across, ups = floats(curve[x]), [floats(curve[y]) for y in heights]
        rows = np.flatnonzero(np.isfinite(across + ups[0]))
        defined.append(rows)
        lines.append((across[rows], [up[rows] for up in ups]))
    return [rows[kept] for rows, kept in zip(defined, thin_together(lines), strict=True)]


def _points(curve: pl.DataFrame, rows: Indices, *fields: str) -> list[Row]:
    """The given rows of a curve as points, with `fields` rounded and the threshold as text."""
    labels = pl.Series(threshold_labels(floats(curve["threshold"]), rows), dtype=pl.String)
    points = curve[rows].select(_rounded(pl.col(*fields)), threshold=labels)
    return points.to_dicts()


def _rounded(fields: pl.Expr) -> pl.Expr:
    return fields.fill_nan(None).round(DECIMALS)
