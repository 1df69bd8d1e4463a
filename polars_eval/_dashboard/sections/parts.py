"""What the sections are built of."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import polars as pl

from polars_eval._dashboard.facts.criteria import Criterion
from polars_eval._dashboard.facts.estimates import Figure
from polars_eval._dashboard.sections.vocabulary import Vocabulary
from polars_eval._page import Block, Chart, Paragraph, Section
from polars_eval.plot._dots import Dot, dot_chart

LIKELY = "A “likely” range is a 95% confidence interval."
MOST_OPEN_MODELS = 3  # in a section that is not folded


def section(
    heading: str, *parts: "str | Block | alt.TopLevelMixin | None", folded: bool = False
) -> Section:
    """Makes a section of the parts that are not empty. Strings become paragraphs."""

    def block(part: Any) -> Block:
        if isinstance(part, str):
            return Paragraph(part)
        # The charts are our own, and checking them against the schema takes longer than the rest.
        return Chart.of(part, validate=False) if isinstance(part, alt.TopLevelMixin) else part

    blocks = [block(part) for part in parts if part is not None and part != ""]
    return Section(heading, blocks, folded)


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def drawn(criterion: Criterion, value: float | None) -> float | None:
    """A value in the unit of a chart's axis, where shares are percentages."""
    return 100 * value if value is not None and criterion.is_share else value


def dots(
    words: Vocabulary,
    rows: Sequence[tuple[Mapping[str, str], Criterion, Figure]],
    title: str,
    *,
    gaps: bool = False,
    extent: tuple[float, float] | None = None,
) -> alt.TopLevelMixin:
    """A chart of figures with their intervals. Each row begins with its keys, such as `model`."""
    marks, keys = [], []
    for key, criterion, figure in rows:
        value = (words.gap if gaps else words.value)(criterion, figure.value)
        likely = words.likely(criterion, figure, is_gap=gaps)
        point, *ends = (drawn(criterion, v) for v in (figure.value, figure.lower, figure.upper))
        text = f"{value} ({likely})" if gaps and likely else value
        marks.append(Dot(point, text, ends[0], ends[1], details=likely))
        gap = f"Gap in {words.name(criterion)}" + ", points" * criterion.is_share
        heading = gap if gaps else words.heading(criterion, of_axis=True)
        keys.append({**key, "metric": heading})
    colored = words.colored(pl.DataFrame(keys))
    return dot_chart(
        marks, colored, color="model", facet=None, title=title, zero_line=gaps, extent=extent
    )
