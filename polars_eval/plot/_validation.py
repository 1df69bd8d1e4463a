"""Charts of cross-validation: scores fold by fold, and learning curves."""

from dataclasses import dataclass, replace
from typing import cast

import altair as alt
import polars as pl

from polars_eval._formatting import number
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.frames import Frame, as_eager
from polars_eval.plot import _style as style
from polars_eval.plot._dot_marks import add_samples
from polars_eval.plot._dots import Dot, dot_chart
from polars_eval.plot._layout import Layout, Levels, varying
from polars_eval.plot._lines import BAND, Line, line_chart
from polars_eval.plot._results import Columns, Result, besides_metric, names, read_result, subset
from polars_eval.plot._style import Chart
from polars_eval.plot._text import label

# A score's side says which rows it was measured on. Charts hold it in the key column `SIDE`.
SIDES, SIDE = ("train", "test"), "rows"
MAX_FOLD_DOTS = 100
GAPS_REMARK = "Means leave out the folds where a score is undefined"


@dataclass(frozen=True)
class FoldScores:
    """One metric's training scores or test scores in all folds, at one training size."""

    values: pl.Series
    n_train: float

    @property
    def mean(self) -> float | None:
        return cast(float | None, self.values.mean())

    @property
    def std(self) -> float | None:
        return cast(float | None, self.values.std())


def cross_validation(
    scores: Frame,
    *,
    color: Columns = None,
    facet: Columns = None,
    title: str = "Cross-validation",
) -> Chart:
    """Each model's training score beside its test score, fold by fold, in a panel per metric.

    Parameters
    ----------
    scores
        The result of `cross_validate`, of which the largest `train_size` is drawn. The result of
        `cv_summary` is drawn as the pooled value, with whiskers over the folds' `mean` ± `std`.
    color, facet, title
        As for `intervals`.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [1.0, 3.0, 6.0, 10.0]})
    >>> models = {"mean": lambda train, test: [train["y"].mean()] * test.height}
    >>> scores = pe.cross_validate(df, models, truth="y", metrics="mae", cv=2)
    >>> chart = pe.plot.cross_validation(scores)
    """
    rows = as_eager(scores)
    if "pooled" in rows.columns:
        return _summary_chart(rows, color, facet, title)
    result = _read(rows, color, facet)
    keys, curves = _by_side(result)
    largest = [curve[-1] for curve in curves]
    dots = [_dot(each) for each in largest]
    remarks = ["Small dots are folds, and large ones their mean"]
    if result.rows["train_size"].n_unique() > 1:
        remarks.append("at the largest training size")
    colored = [*names(color), SIDE]
    chart = dot_chart(
        dots, keys, color=colored, facet=facet, title=title, remark=", ".join(remarks)
    )
    add_samples(chart, [_fold_dots(each.values) for each in largest])
    return chart


def learning_curve(
    scores: Frame,
    *,
    color: Columns = None,
    facet: Columns = None,
    title: str = "Learning curve",
) -> Chart:
    """Training and test scores against the number of training rows, in a panel per model.

    Where the test score still improves, more rows would help. A wide gap is overfitting.

    With `color="model"`, the training scores are dashed.

    Parameters
    ----------
    scores
        The result of `cross_validate` with `train_sizes`.
    color
        Keys that share a panel, such as "model". Training scores are then dashed. The other keys
        get panels.
    facet, title
        As for `roc`.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [1.0, 3.0, 6.0, 10.0]})
    >>> models = {"mean": lambda train, test: [train["y"].mean()] * test.height}
    >>> scores = pe.cross_validate(df, models, truth="y", metrics="mae", cv=2, train_sizes=2)
    >>> chart = pe.plot.learning_curve(scores)
    """
    result = _read(as_eager(scores), color, facet)
    if result.rows["train_size"].n_unique() < 2:
        raise InputError(
            "The frame has one training size",
            "pass train_sizes=5 to cross_validate(...)",
            "draw it with plot.cross_validation",
        )
    keys, curves = _by_side(result)
    points = [[_point(scores) for scores in curve] for curve in curves]
    extents = _extents(keys["metric"].to_list(), points)
    lines = [
        Line(own, number(curve[-1].mean), facts=extents[metric])
        for curve, own, metric in zip(curves, points, keys["metric"], strict=True)
    ]
    colored = [*names(color), SIDE]
    faceted = [*names(facet), *(name for name in varying(keys) if name not in colored)]
    one_metric = keys["metric"].n_unique() == 1

    def y(field: str) -> alt.Y:
        name = label(keys["metric"][0]) if one_metric else "Score"
        return alt.Y(f"{field}:Q", title=name, scale=alt.Scale(zero=False), axis=style.axis())

    # An invisible rule spans the metric's whole range, so that all its panels have the same axis.
    extent = alt.Chart().mark_rule(opacity=0, aria=False, x=0).encode(y=y("low"), y2="high:Q")
    has_gaps = any(scores.values.has_nulls() for curve in curves for scores in curve)
    layout, is_training = Layout.of(keys, colored, list(dict.fromkeys(faceted))), []
    if names(color):  # the chosen keys get the colours, and the side gets the dash
        levels, own = layout.colors, Levels.of(keys, names(color))
        slots = [own.slots[own.of_row[levels.of_row.index(n)]] for n in range(len(levels))]
        layout = replace(layout, colors=replace(levels, slots=slots))
        is_training = [side == "train" for *_, side in levels.values]
    return line_chart(
        lines,
        layout,
        x=alt.X("n_train:Q", title="Training rows", axis=style.axis(tickCount=4)),
        y=y("mean"),
        tooltip=[alt.Tooltip("n_train:Q", format=",.0f"), alt.Tooltip("mean:Q", format=".4~g")],
        title=title,
        remark="Mean over folds, ± one standard deviation" + f". {GAPS_REMARK}" * has_gaps,
        guides=[extent],
        dots="true",
        aspect=1.2,
        own_scale=None if one_metric else "y",
        band=True,
        dashed_colors=is_training,
    )


def _read(rows: pl.DataFrame, color: Columns, facet: Columns) -> Result:
    """Read the result of `cross_validate`, and check that no fold appears twice."""
    result = read_result(
        rows,
        "cross_validate",
        labels=["fold", "metric"],
        numbers=["train_size", "n_train", *SIDES],
        chosen=[besides_metric(color), besides_metric(facet)],
    )
    if SIDE in result.keys:
        raise InputError(f"The key {SIDE!r} clashes with the chart's own", "rename that column")
    repeat = ["repeat"] if "repeat" in rows.columns and "repeat" not in result.keys else []
    result.require_unique("train_size", *repeat, "fold", "metric")
    return result


def _by_side(result: Result) -> tuple[pl.DataFrame, list[list[FoldScores]]]:
    """Split the result into a curve for each combination of the keys, the side and the metric.

    Returns a frame with a row of keys for each curve, and each curve's scores by training size.
    """
    parts = result.parts("metric")
    order = {name: n for n, name in enumerate(result.rows["metric"].unique(maintain_order=True))}
    parts.sort(key=lambda part: order[part["metric"][0]])
    keys = pl.concat(
        subset(part.head(1).with_columns(pl.lit(side).alias(SIDE)), [*result.keys, SIDE, "metric"])
        for part in parts
        for side in SIDES
    )
    curves = [
        [
            FoldScores(size[side].cast(pl.Float64), size.select(pl.mean("n_train")).item())
            for size in part.sort("train_size").partition_by("train_size")
        ]
        for part in parts
        for side in SIDES
    ]
    return keys, curves


def _dot(scores: FoldScores) -> Dot:
    """A dot at the folds' mean, with whiskers from their lowest to their highest score."""
    values, gaps = scores.values, scores.values.null_count()
    text = number(scores.mean) + ("" if scores.std is None else f" ± {number(scores.std)}")
    note = f"undefined in {gaps} of {len(values)} folds, which the mean leaves out"
    low, high = pl.select(low=pl.lit(values).min(), high=pl.lit(values).max()).row(0)
    details = f"mean ± standard deviation of {len(values):,} folds"
    return Dot(scores.mean, text, low, high, details, note if gaps else None)


def _fold_dots(values: pl.Series) -> list[float]:
    """The folds' sorted scores, thinned evenly to at most `MAX_FOLD_DOTS`."""
    ordered = values.drop_nulls().sort().round_sig_figs(6)
    return ordered.gather_every(len(ordered) // MAX_FOLD_DOTS + 1).to_list()


def _point(scores: FoldScores) -> style.Row:
    """A point of a learning curve: the folds' mean, with a band of ± one standard deviation."""
    mean, std = scores.mean, scores.std or 0
    lower, upper = (None, None) if mean is None else (mean - std, mean + std)
    return {"n_train": scores.n_train, "mean": mean, "lower": lower, "upper": upper}


def _extents(metrics: list[str], points: list[list[style.Row]]) -> dict[str, style.Row]:
    """The lowest and the highest edge of the bands of each metric."""
    edges: dict[str, list[float]] = {metric: [] for metric in metrics}
    for metric, own in zip(metrics, points, strict=True):
        edges[metric] += [p[edge] for p in own if p["mean"] is not None for edge in BAND]
    return {
        metric: {"low": min(seen, default=0), "high": max(seen, default=1)}
        for metric, seen in edges.items()
    }


def _summary_chart(rows: pl.DataFrame, color: Columns, facet: Columns, title: str) -> Chart:
    """Draw the result of `cv_summary`: pooled values, with whiskers over the folds' mean ± std."""
    chosen = [besides_metric(color), besides_metric(facet)]
    numbers = ["pooled", "mean", "std"]
    result = read_result(rows, "cv_summary", labels=["metric"], numbers=numbers, chosen=chosen)
    result.require_unique("metric")
    dots = []
    for row in result.rows.iter_rows(named=True):
        pooled, mean, std = (row[name] for name in numbers)
        if mean is None or std is None:
            dots.append(Dot(pooled, number(pooled), note=row.get("note")))
        else:
            text = f"{number(pooled)} (folds {number(mean)} ± {number(std)})"
            dots.append(Dot(pooled, text, mean - std, mean + std, note=row.get("note")))
    keys = subset(result.rows, [*result.keys, "metric"])
    remark = "Dot: pooled over all rows. Whiskers: the folds' mean ± one standard deviation"
    return dot_chart(dots, keys, color=color, facet=facet, title=title, remark=remark)
