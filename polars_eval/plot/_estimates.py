"""Charts of confidence intervals, model comparisons and weak segments."""

from typing import Any

import polars as pl

from polars_eval._formatting import number
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.frames import Frame, as_eager
from polars_eval.plot._dots import Dot, dot_chart
from polars_eval.plot._results import Columns, Result, besides_metric, read_result, subset
from polars_eval.plot._style import Chart
from polars_eval.plot._text import labels

MAX_SEGMENTS = 25


def intervals(
    estimates: Frame,
    *,
    color: Columns = None,
    facet: Columns = None,
    title: str = "Metrics with confidence intervals",
) -> Chart:
    """Each estimate as a dot, with whiskers over its interval, in a panel for each metric.

    Parameters
    ----------
    estimates
        The result of `intervals`. Rows are drawn in the frame's order.
    color, facet
        By default models get colours and the other keys get rows. `facet` adds panels.
    title
        The chart's title.
    """
    numbers = ["value", "lower", "upper"]
    chosen = [besides_metric(color), besides_metric(facet)]
    result = read_result(estimates, "intervals", labels=["metric"], numbers=numbers, chosen=chosen)
    if _bounds_a_difference(result):
        raise InputError(
            "The frame's `lower` and `upper` bound a difference, not `value`",
            "draw the result of compare(...) or weak_segments(...) with plot.compare",
        )
    result.require_unique("metric")
    dots = [_dot(row, "value") for row in result.rows.iter_rows(named=True)]
    keys = subset(result.rows, [*result.keys, "metric"])
    return dot_chart(dots, keys, color=color, facet=facet, title=title)


def compare(
    differences: Frame,
    *,
    color: Columns = None,
    facet: Columns = None,
    title: str | None = None,
) -> Chart:
    """Differences with their intervals and adjusted p-values, beside a line at zero.

    Parameters
    ----------
    differences
        The result of `compare`, or of `weak_segments`, whose first 25 segments are drawn.
    color, facet, title
        As for `intervals`.
    """
    rows = as_eager(differences)
    # A `by` column may be called "segment" too.
    of_segments = "segment" in rows.columns and "reference" not in rows.columns
    verb, subject = ("weak_segments", "segment") if of_segments else ("compare", "reference")
    numbers = ["diff", "lower", "upper"]
    chosen = [besides_metric(color), besides_metric(facet)]
    result = read_result(rows, verb, labels=[subject, "metric"], numbers=numbers, chosen=chosen)
    result.require_unique(subject, "metric")
    rows, keys, remarks = result.rows, [*result.keys, subject, "metric"], []

    if of_segments:
        default_title, other = "Segments against the rest", "the other rows"
        rows = _leading_segments(result)
        if rows.height < result.rows.height:
            remarks.append(
                f"The first {MAX_SEGMENTS} of {result.rows['segment'].n_unique():,} segments"
            )
    else:
        default_title, other = "Model comparison", "the reference"
        if rows["reference"].n_unique() == 1:
            models = rows["model"].unique().to_list() if "model" in rows.columns else []
            other = labels([rows["reference"][0], *models])[0]
            keys.remove("reference")
    if "p_adjusted" in rows.columns:
        remarks.append("p-values are adjusted for multiple tests")
    return dot_chart(
        [_dot(row, "diff") for row in rows.iter_rows(named=True)],
        subset(rows, keys),
        color=color,
        facet=facet,
        title=default_title if title is None else title,
        remark="; ".join(remarks),
        zero_line=True,
        x_title=f"Difference from {other}",
    )


def _bounds_a_difference(result: Result) -> bool:
    """Whether `lower` and `upper` are the bounds of a difference, as in the result of `compare`.

    Only columns before `lower` that are not keys count as evidence, since a key may have any name,
    and so may a column that the user added at the end.
    """
    own = [name for name in result.rows.columns if name not in result.keys]
    return bool({"reference_value", "rest_value", "diff"} & {*own[: own.index("lower")]})


def _leading_segments(result: Result) -> pl.DataFrame:
    """The rows of the segments that are among the first `MAX_SEGMENTS` of any model or group."""
    leading = pl.concat(
        part["segment"].unique(maintain_order=True).head(MAX_SEGMENTS) for part in result.parts()
    )
    return result.rows.filter(pl.col("segment").is_in(leading.implode()))


def _dot(row: dict[str, Any], field: str) -> Dot:
    """The dot for the row's `field`, with its interval and any adjusted p-value in the text."""
    value, lower, upper = row[field], row["lower"], row["upper"]
    text = number(value, signed=field == "diff")
    if lower is not None and upper is not None:
        text += f" [{number(lower)}, {number(upper)}]"
    elif value is not None:
        text += " [no interval]"
    if (p := row.get("p_adjusted")) is not None:
        text += ", p < 0.001" if p < 0.001 else f", p = {p:.3f}"
    figures = [name for name in ("value", "reference_value", "rest_value", "n") if name != field]
    details = [f"{name} {number(row[name])}" for name in figures if name in row]
    details += [row["method"]] if row.get("method") else []
    return Dot(value, text, lower, upper, ", ".join(details), row.get("note"))
