"""A page while it is written. Each section may add to the summary above it and the notes below."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from polars_eval._messages import (
    Words,
)
from polars_eval._page import (
    Block,
    Chart,
    Notices,
    Paragraph,
    Points,
    Section,
    Table,
    Verdict,
)

if TYPE_CHECKING:
    import altair as alt


@dataclass
class Draft:
    """`advice` is for the programmer, and so stays out of the summary."""

    verdict: Verdict | None = None
    findings: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    advice: list[Words] = field(default_factory=list)
    body: list[Section] = field(default_factory=list)

    def section(self, heading: str, *parts: "str | Table | alt.TopLevelMixin") -> None:
        """Strings become paragraphs, and empty ones are skipped."""
        self.body.append(Section(heading, [_block(part) for part in parts if part != ""]))

    def sections(self) -> list[Section]:
        opening: list[Block] = [self.verdict] if self.verdict else []
        summary = Section("Summary", [*opening, Notices(self.warnings), Points(self.findings)])
        notes: list[Block] = [Points(self.methods)]
        if self.advice:
            notes += [Paragraph("For whoever makes this page:"), Points([*map(str, self.advice)])]
        closing = [Section("How this page was made", notes)] if self.methods else []
        return [summary, *self.body, *closing]


def _block(part: "str | Table | alt.TopLevelMixin") -> Block:
    if isinstance(part, str):
        return Paragraph(part)
    # The charts are our own, and checking them against the schema takes longer than making them.
    return part if isinstance(part, Table) else Chart.of(part, validate=False)
