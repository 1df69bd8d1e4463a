"""The three views of the threshold explorer. Each shows the row that the controls select."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import altair as alt

from polars_eval._formatting import number
from polars_eval.plot import _style as style
from polars_eval.plot._lines import diagonal
from polars_eval.plot._text import label

SIDE = 240
CHOSEN_SWEEP = "datum.sweep == sweep"
CHOSEN_ROW = f"{CHOSEN_SWEEP} && datum.step <= threshold_step && threshold_step < datum.until"
CELL_NAMES = {
    "tn": "true negatives",
    "fp": "false positives",
    "fn": "false negatives",
    "tp": "true positives",
}
NO_FRAME = alt.ViewBackground(stroke=None)


@dataclass(frozen=True)
class Wording:
    """What the explorer calls things. By default it uses the field's terms.

    Attributes
    ----------
    classes, decisions
        The labels of the matrix's rows and columns, the negative first.
    axes
        The titles of the ROC curve's x and y.
    figures
        For a column of the sweep, its label and the function that formats its values.
    """

    classes: Sequence[str] = ("negative", "positive")
    decisions: Sequence[str] = ("negative", "positive")
    cells: Mapping[str, str] = field(default_factory=CELL_NAMES.copy)
    axes: tuple[str, str] = ("False positive rate", "True positive rate")
    figures: Mapping[str, tuple[str, Callable[[float | None], str]]] = field(default_factory=dict)
    threshold: str = "threshold"
    rate_format: str = ".1f"

    def figure(self, column: str) -> tuple[str, Callable[[float | None], str]]:
        name, write = self.figures.get(column, (column, number))
        return label(name), write


def matrix(sweeps: Sequence[str], wording: Wording) -> alt.LayerChart:
    """The four counts of the confusion matrix, each shaded by its share of the actual class."""
    cells = (
        alt.Chart()
        .transform_fold(list(CELL_NAMES), as_=["cell", "count"])
        .transform_calculate(
            actual="datum.cell == 'tp' || datum.cell == 'fn' ? 1 : 0",
            predicted="datum.cell == 'tp' || datum.cell == 'fp' ? 1 : 0",
            share="datum.count / (datum.actual ? datum.tp + datum.fn : datum.tn + datum.fp) || 0",
            text="format(datum.count, datum.count && datum.count < 10 ? '.3~r' : ',.0f')",
            name=f"{json.dumps(wording.cells)}[datum.cell]",
        )
        .encode(
            x=alt.X(
                "predicted:O",
                title="Predicted",
                axis=style.category_axis(wording.decisions, labelAngle=0),
            ),
            y=alt.Y("actual:O", title="Actual", axis=style.category_axis(wording.classes)),
        )
    )
    shade = alt.Color("share:Q", scale=style.shades(), legend=None)
    ink = style.ink_on_shade("share")
    return alt.LayerChart(
        layer=[
            cells.mark_rect(stroke="white", strokeWidth=2).encode(color=shade),
            cells.mark_text(fontSize=18, dy=-6, color=ink)
            .encode(text="text:N")
            .properties(name="counts"),
            cells.mark_text(fontSize=11, dy=14, color=ink).encode(text="name:N"),
        ],
        title=_subheading(alt.ExprRef(f"{json.dumps(sweeps)}[sweep]")),
        width=SIDE,
        height=SIDE,
        view=NO_FRAME,
    ).transform_filter(CHOSEN_ROW)


def figures(metrics: Sequence[str], wording: Wording) -> alt.LayerChart:
    """A list of the threshold and the values of the metrics at it."""
    names = [wording.threshold, *(wording.figure(name)[0] for name in metrics)]
    rows = alt.Chart().encode(
        y=alt.Y("position:O", title=None, axis=style.category_axis(names, labelFontSize=13))
    )
    text = rows.mark_text(align="left", x=6, fontSize=13, fontWeight="bold", color=style.INK)
    return (
        alt.LayerChart(
            layer=[text.encode(text="figure:N").properties(name="figures")],
            title=_subheading(" "),
            width=115,  # a fixed width, so that nothing shifts as the digits change
            height=max(min(SIDE, 30 * len(names)), 18 * len(names)),
            view=NO_FRAME,
        )
        .transform_filter(CHOSEN_ROW)
        .transform_calculate(position=f"sequence({len(names)})")
        .transform_flatten(["position"])
        .transform_calculate(
            figure="datum.position ? datum.figures[datum.position - 1] : datum.threshold"
        )
    )


def roc(wording: Wording) -> alt.LayerChart:
    """Every sweep's ROC curve in grey, and the chosen one in colour with its point and marks."""
    unit, axis = alt.Scale(domain=[0, 1]), style.axis(format=wording.rate_format)
    points = (
        alt.Chart()
        .transform_calculate(
            fpr="datum.fp / (datum.fp + datum.tn)", tpr="datum.tp / (datum.tp + datum.fn)"
        )
        .encode(
            x=alt.X("fpr:Q", title=wording.axes[0], scale=unit, axis=axis),
            y=alt.Y("tpr:Q", title=wording.axes[1], scale=unit, axis=axis),
        )
    )
    ink = alt.ExprRef("sweep_inks[sweep]")
    lines = points.encode(detail="sweep:N", order="step:Q")
    return alt.LayerChart(
        layer=[
            diagonal(),
            lines.mark_line(color=style.GUIDE, strokeWidth=1),
            lines.mark_line(color=ink, strokeWidth=2).transform_filter(CHOSEN_SWEEP),
            *_marked(points, "best", "diamond", "◊", 1),
            *_marked(points, "current", "square", "□", 0),
            points.mark_circle(color=style.INK, size=70, opacity=1)
            .transform_filter(CHOSEN_ROW)
            .properties(name="point"),
        ],
        title=_subheading("ROC curve"),
        width=SIDE,
        height=SIDE,
        view=NO_FRAME,
    )


def _marked(points: alt.Chart, field: str, shape: str, sign: str, line: int) -> list[alt.Chart]:
    """Layers that outline the ROC point whose row has `field`, and name it in the corner.

    `sign` is the character that looks like `shape`. `line` counts the corner's lines from below.
    """
    chosen = f"{CHOSEN_SWEEP} && datum.{field}"
    outline = points.mark_point(shape=shape, size=230, color=style.INK, strokeWidth=1.5, opacity=1)
    key = alt.Chart().mark_text(
        align="right", x="width", y="height", dx=-4, dy=-12 - 16 * line, color=style.INK
    )
    return [
        outline.transform_filter(chosen),
        key.transform_filter(chosen)
        .transform_calculate(key=f"'{sign} ' + datum.{field} + ': ' + datum.threshold")
        .encode(text="key:N")
        .properties(name=f"{field}_key"),
    ]


def _subheading(text: str | alt.ExprRef) -> alt.TitleParams:
    return alt.TitleParams(text, fontSize=12, fontWeight="normal", color=style.INK, offset=8)
