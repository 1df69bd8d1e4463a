"""The chart of where a model wins and loses against a reference, unit by unit."""

import math
from dataclasses import dataclass
from typing import Literal

import altair as alt
import polars as pl

from polars_eval._formatting import number
from polars_eval._inputs.arguments import checked
from polars_eval._inputs.errors import InputError
from polars_eval._inputs.frames import Frame
from polars_eval._metrics.mechanism.declaration import Better
from polars_eval.plot import _style as style
from polars_eval.plot._layout import Layout, Levels, varying
from polars_eval.plot._report import ROW_COUNTS, SIZES
from polars_eval.plot._results import (
    Columns,
    Result,
    metric_columns,
    names,
    read_result,
    subset,
)
from polars_eval.plot._style import Chart, Row
from polars_eval.plot._text import label, labels
from polars_eval.plot._unit_pairs import (
    TARGETS,
    checked_reference,
    declared_direction,
    pair_with_reference,
    rank_units,
)

LINE_HEIGHT = 15
MAX_SPACED_BARS = 50
# The axis ends at this quantile of the differences' sizes, if the largest is many times as large.
# Both numbers are our choice, made by looking at charts of errors with heavy tails.
AXIS_QUANTILE, OUTLIER_RATIO = 0.98, 4


@dataclass(frozen=True)
class Outcome:
    """How a chart counts and colours the units on one side of zero, and captions their extremes."""

    singular: str
    plural: str
    ink: str
    caption: str = ""


_TIE_INK = "#78838f"
_WINS_AND_LOSSES = [
    Outcome("win", "wins", style.PALETTE[0], "Largest wins"),
    Outcome("tie", "ties", _TIE_INK),
    Outcome("loss", "losses", style.PALETTE[1], "Largest losses"),
]
_HIGHER_AND_LOWER = [
    Outcome("higher", "higher", style.PALETTE[6], "Furthest above"),
    Outcome("equal", "equal", _TIE_INK),
    Outcome("lower", "lower", style.PALETTE[2], "Furthest below"),
]


@dataclass(frozen=True)
class Size:
    """A panel's size in pixels, and how many units it names at each end."""

    width: int
    height: int
    n_named: int

    @classmethod
    def of(cls, n_panels: int, n_units: int) -> "Size":
        width, height, n_named = (400, 300, 8) if n_panels == 1 else (220, 195, 5)
        return cls(width, min(height, max(26 * n_units, 60)), n_named)


def differences(
    report: Frame,
    *,
    reference: str,
    metric: str | None = None,
    better: Literal["higher", "lower"] | None = None,
    facet: Columns = None,
    title: str | None = None,
) -> Chart:
    """Each unit's difference from a reference model, sorted from the largest win downwards.

    Each other model gets a panel, which counts its wins, ties and losses, and names the units at
    both ends. Its size does not grow with the number of units. The chart describes these units; to
    test whether a model is better in general, use `compare` with `per=`.

    Parameters
    ----------
    report
        The result of `report` for several models, grouped by a unit such as the query or series.
    reference
        The model with which the others are compared.
    metric
        The column to draw. By default, the first metric. One that has a target, such as `bias`, is
        compared by its distance from the target.
    better
        Which way wins, for a column that is not named after its metric. Without it, such a column's
        units are counted as higher or lower.
    facet
        Keys that get panels. All other keys together name a unit.
    title
        The chart's title.

    Notes
    -----
    Wins are blue and on top, and point left if lower is better. A unit without both values is left
    out, and counted in the heading. With more units than pixels, neighbours share a bar, which is
    as long as the longest of them. If a few differences are huge, the axis stops at the 98th
    percentile of the sizes and the subtitle says so; the names keep the true values.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"shop": list("abc"), "y": 5, "old": [4, 7, 5], "new": [5, 6, 8]})
    >>> by_shop = pe.report(df, truth="y", pred=["old", "new"], by="shop", metrics="mae")
    >>> chart = pe.plot.differences(by_shop, reference="old")
    """
    result = read_result(report, "report", chosen=[facet], ends_keys=ROW_COUNTS)
    panel_keys = list(dict.fromkeys([*names(facet), "model"]))
    free = [name for name in result.keys if name not in panel_keys]
    reference = checked_reference(result, reference, free)
    error_bounds = [f"{name}_error" for name in result.rows.columns]
    if not isinstance(metric, str | None):
        raise InputError(f"`metric` must name one column of the report, got {metric!r}.")
    metric = metric_columns(result, metric, but=[*SIZES, *error_bounds])[0]
    better = checked("better", better, Literal["higher", "lower"] | None)
    direction = better or declared_direction(metric)

    pairs = pair_with_reference(result, reference, metric, direction)
    units = subset(result.rows, varying(subset(result.rows, free)) or free)
    of_panel = subset(result.rows, panel_keys)[pairs["row"]].with_columns(pairs["model"])
    is_first = of_panel.to_struct().is_first_distinct()
    layout = Layout.of(of_panel.filter(is_first), [], panel_keys)
    panels = pairs.with_columns(panel=of_panel.to_struct()).partition_by("panel")

    size = Size.of(len(panels), max(panel.height for panel in panels))
    ranked = [rank_units(panel, direction) for panel in panels]
    extent, is_cut = _extent(pl.concat(ranked)["diff"])
    outcomes = _WINS_AND_LOSSES if direction else _HIGHER_AND_LOWER
    points = [
        point | {"panel": index}
        for index, panel in enumerate(ranked)
        for point in [*_bars(panel, units, size), *_named_ends(panel, units, size, outcomes)]
        or [{}]  # a panel with no data would lose its heading
    ]
    headings = [
        [f"{heading}: {_counts(panel, outcomes)}", _averages(panel, whole.height)]
        for heading, panel, whole in zip(layout.panels.headings, ranked, panels, strict=True)
    ]
    unit = ", ".join(map(label, units.columns))
    x_title = _axis_title(label(metric), label(reference), direction)
    chart = _drawn(points, size, extent, x_title, f"Each {unit}, sorted", outcomes)
    constant = [name for name in free if name not in units.columns]
    remarks = [
        Levels.of(result.rows.head(1), constant).headings[0],
        "The longest bars are cut off" * is_cut,
        "For wins and losses, say which way is better with better=" * (direction is None),
        _remark_on_notes(result, metric),
    ]
    if title is None:
        title = f"{label(metric)} against {label(reference)}, by {unit}"
    panels_chart = style.in_panels(chart, headings, per_row=2)
    return panels_chart.properties(title=style.heading(title, *remarks))


def _extent(diffs: pl.Series) -> tuple[list[float], bool]:
    """The range of the axis, which holds zero, and whether some differences lie beyond it."""
    finite = diffs.filter(diffs.is_finite() & (diffs != 0)).to_numpy()
    if len(finite) == 0:
        return [-1, 1], bool(diffs.is_infinite().any())
    usual = pl.Series(abs(finite)).quantile(AXIS_QUANTILE, "higher") or 0.0
    limit = usual if abs(finite).max() > OUTLIER_RATIO * usual else math.inf
    low, high = max(min(finite.min(), 0), -limit), min(max(finite.max(), 0), limit)
    return [float(low), float(high)], not diffs.is_between(low, high).all()


def _bars(ranked: pl.DataFrame, units: pl.DataFrame, size: Size) -> list[Row]:
    """A bar for each unit, or for each run of units with one outcome if they outnumber the pixels.

    A run's bar is as long as its longest unit's, which is what drawing them all would show.
    """
    count, diff = ranked.height, pl.col("diff")
    runs = ranked.group_by(
        "outcome", run=pl.col("rank") * size.height // max(count, 1), maintain_order=True
    ).agg(
        pl.col("row", "rank", "value", "reference_value").first(),
        n=pl.len(),
        diff=diff.get(diff.abs().arg_max()),
        low=diff.min(),
        high=diff.max(),
    )
    gap = 0.12 if count <= MAX_SPACED_BARS else 0
    bars = []
    for run, name in zip(runs.to_dicts(), _unit_names(units, runs["row"]), strict=True):
        text = number(run["diff"], signed=True)
        text += f" ({number(run['value'])} against {number(run['reference_value'])})"
        if run["n"] > 1:
            name += f" and {run['n'] - 1:,} more"
            text = f"{number(run['low'], signed=True)} to {number(run['high'], signed=True)}"
        place = {"top": (run["rank"] + gap) / count, "end": (run["rank"] + run["n"] - gap) / count}
        length = max(-1e300, min(run["diff"], 1e300))  # JSON has no infinity
        bars.append({"name": name, "text": text, "diff": length, "outcome": run["outcome"]} | place)
    return bars


def _named_ends(
    ranked: pl.DataFrame, units: pl.DataFrame, size: Size, outcomes: list[Outcome]
) -> list[Row]:
    """The lines of text beside a panel: every unit if all fit, or else the extreme wins and losses.

    `line` is the height of each, as a share of the panel's.
    """
    step, captions = LINE_HEIGHT / size.height, []
    if ranked.height * step <= 1:
        ends = ranked.with_columns(line=(pl.col("rank") + 0.5) / max(ranked.height, 1))
    else:
        wins = ranked.filter(outcome=0).head(size.n_named)
        losses = ranked.filter(outcome=2).tail(size.n_named)
        ends = pl.concat(
            [
                wins.with_columns(line=(pl.col("rank") + 1.5) * step),
                losses.with_columns(line=1 - (ranked.height - pl.col("rank") - 0.5) * step),
            ]
        )
        captions = [
            {"caption": outcomes[outcome].caption, "line": line, "outcome": outcome}
            for outcome, line in ((0, 0.5 * step), (2, 1 - (losses.height + 0.5) * step))
            if outcome in ends["outcome"]
        ]
    return captions + [
        {"label": f"{number(end['diff'], signed=True)}\u2003{name}"}
        | {"line": end["line"], "outcome": end["outcome"]}
        for end, name in zip(ends.to_dicts(), _unit_names(units, ends["row"]), strict=True)
    ]


def _unit_names(units: pl.DataFrame, rows: pl.Series) -> list[str]:
    """The names of some units. A number alone would say little, so it follows its column's name."""
    parts = [
        [f"{label(key.name)} {text}" if key.dtype.is_numeric() else text for text in labels(key)]
        for key in units[rows]
    ]
    return [", ".join(texts) for texts in zip(*parts, strict=True)]


def _counts(ranked: pl.DataFrame, outcomes: list[Outcome]) -> str:
    """Words how many units have each outcome, as in "12 wins, 1 tie, 7 losses"."""
    counts = (int((ranked["outcome"] == outcome).sum()) for outcome in range(3))
    return ", ".join(
        f"{count:,} {outcome.singular if count == 1 else outcome.plural}"
        for count, outcome in zip(counts, outcomes, strict=True)
    )


def _averages(ranked: pl.DataFrame, n_units: int) -> str:
    """Words the mean difference, and the number of units that could not be compared."""
    mean = ranked.select(pl.col("diff").mean()).item()
    left_out = n_units - ranked.height
    lacking = f"; {left_out:,} left out for lack of a value" if left_out else ""
    return f"Mean difference {number(mean, signed=True)}{lacking}"


def _axis_title(metric: str, reference: str, direction: Better | None) -> list[str]:
    """The lines of the axis title, which say what is subtracted and which side wins."""
    if direction in TARGETS:
        metric = f"distance of {metric} from {TARGETS[direction]}"
    side = "Higher is better →" if direction == "higher" else "← Lower is better"
    return [f"{metric}, minus that of {reference}", *([side] if direction else [])]


def _remark_on_notes(result: Result, metric: str) -> str:
    """Says how many of the drawn values have a note that names the metric, if any do."""
    if result.rows.schema.get("note") != pl.String:
        return ""
    names_metric = result.rows["note"].str.contains(rf"(^|\W){pl.escape_regex(metric)}(\W|$)")
    count = (names_metric & result.rows[metric].is_not_null()).sum()
    return f"The report has a note on {count:,} of these values" if count else ""


def _drawn(
    points: list[Row],
    size: Size,
    extent: list[float],
    x_title: list[str],
    y_title: str,
    outcomes: list[Outcome],
) -> alt.LayerChart:
    """Draws the bars beside a line at zero, with ties as marks on it and names to the right."""
    # Colours are set by an expression, so that joined charts have no scale to share.
    ink = alt.ExprRef(style.by_number([outcome.ink for outcome in outcomes], "outcome"))
    x = alt.X(
        "diff:Q",
        title=x_title,
        scale=alt.Scale(domain=extent, clamp=True, nice=False, padding=6),
        axis=style.axis(tickCount=4),
    )

    def y(field: str) -> alt.Y:
        axis = style.axis(labels=False, ticks=False, grid=False, domain=False)
        scale = alt.Scale(domain=[0, 1], reverse=True)
        return alt.Y(f"{field}:Q", title=y_title, scale=scale, axis=axis)

    def text(field: str, weight: Literal["normal", "bold"]) -> alt.Chart:
        beside = alt.Chart().mark_text(
            align="left", x="width", dx=10, fontSize=11, fontWeight=weight, fill=ink
        )
        lines: alt.Chart = beside.encode(y=y("line"), text=f"{field}:N")
        return lines.transform_filter(f"datum.{field}")

    tooltip = [alt.Tooltip("name:N"), alt.Tooltip("text:N", title="difference")]
    base = alt.Chart().encode(x=x, y=y("top"), y2="end:Q", tooltip=tooltip)
    zero = alt.Chart().transform_aggregate(rows="count()").mark_rule(color=style.MUTED, aria=False)
    is_bar = "isValid(datum.top)"
    layers = [
        # A stroke closes the seams between thin bars, and keeps the shortest visible.
        base.mark_rect(fill=ink, stroke=ink, strokeWidth=0.7)
        .encode(x2=alt.datum(0))
        .transform_filter(f"{is_bar} && datum.outcome != 1"),
        zero.encode(x=alt.datum(0)),
        base.mark_rule(stroke=ink, strokeWidth=5).transform_filter(
            f"{is_bar} && datum.outcome == 1"
        ),
        text("label", "normal"),
        text("caption", "bold"),
    ]
    return style.layered(layers, points, size.width, size.height)
