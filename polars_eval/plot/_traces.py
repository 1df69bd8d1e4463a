"""From whole curves to lines: areas from every row, points from a few."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from polars_eval.plot._lines import Line
from polars_eval.plot._style import Row
from polars_eval.plot._text import number
from polars_eval.plot._thinning import Indices, thin
from polars_eval.plot._thresholds import floats, is_complete, threshold_labels

DECIMALS = 6


def roc_lines(curves: Sequence[pl.DataFrame], x: str) -> list[Line]:
    lines = []
    for curve, rows in zip(curves, _rows_to_draw(curves, "fpr", "tpr"), strict=True):
        area = float(np.trapezoid(floats(curve["tpr"]), floats(curve["fpr"])))
        named = curve.with_columns(specificity=1 - pl.col("fpr"))
        lines.append(_with_area(_points(named, rows, x, "tpr"), curve, "AUC", area))
    return lines


def gain_lines(curves: Sequence[pl.DataFrame]) -> list[Line]:
    return [
        Line(_points(curve, rows, "flag_rate", "gain", "lift"), "" if len(rows) else "undefined")
        for curve, rows in zip(curves, _rows_to_draw(curves, "flag_rate", "gain"), strict=True)
    ]


def pr_lines(curves: Sequence[pl.DataFrame]) -> list[Line]:
    """Staircases: a row's precision holds from the recall of the row before up to its own."""
    staircases = []
    for curve in curves:
        recall, precision = floats(curve["recall"]), floats(curve["precision"])
        rows = np.flatnonzero(np.isfinite(recall + precision))
        x = np.column_stack([recall[np.maximum(rows - 1, 0)], recall[rows]])
        staircases.append((rows, x.ravel(), precision[rows].repeat(2)))

    lines = []
    kept = thin([(x, y) for _, x, y in staircases])
    for curve, (rows, x, _), vertices in zip(curves, staircases, kept, strict=True):
        steps = np.unique(vertices // 2)
        points = []
        for step, end in zip(
            steps, _points(curve, rows[steps], "recall", "precision"), strict=True
        ):
            if 2 * step in vertices and x[2 * step] != x[2 * step + 1]:
                points.append(
                    {"recall": round(x[2 * step], DECIMALS), "precision": end["precision"]}
                )
            points.append(end)
        area = float(np.diff(floats(curve["recall"])) @ floats(curve["precision"])[1:])
        flags_all = curve["threshold"][-1] == -np.inf and len(rows) > 0
        chance = {"chance": curve["precision"][-1] if flags_all else None}
        lines.append(replace(_with_area(points, curve, "AP", area), facts=chance))
    return lines


def _with_area(points: list[Row], curve: pl.DataFrame, name: str, area: float) -> Line:
    """A line captioned with its area, or with the reason why it has none."""
    if not is_complete(floats(curve["threshold"])):
        return Line(points, "partial curve")
    if np.isnan(area):
        return Line(points, "undefined: one class")
    return Line(points, f"{name} {number(area)}", (name, area))


def _rows_to_draw(curves: Sequence[pl.DataFrame], x: str, y: str) -> list[Indices]:
    defined, lines = [], []
    for curve in curves:
        across, up = floats(curve[x]), floats(curve[y])
        rows = np.flatnonzero(np.isfinite(across + up))
        defined.append(rows)
        lines.append((across[rows], up[rows]))
    return [rows[kept] for rows, kept in zip(defined, thin(lines), strict=True)]


def _points(curve: pl.DataFrame, rows: Indices, *fields: str) -> list[Row]:
    labels = pl.Series(threshold_labels(floats(curve["threshold"]), rows), dtype=pl.String)
    points = curve[rows].select(pl.col(*fields).round(DECIMALS), threshold=labels)
    return points.to_dicts()
