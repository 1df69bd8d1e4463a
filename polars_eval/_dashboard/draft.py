"""A page while it is written. Each section may add to the summary above it and the notes below."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from polars_eval._page import Block, Chart, Notices, Paragraph, Points, Section, Table

if TYPE_CHECKING:
    import altair as alt


@dataclass
class Draft:
    findings: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    body: list[Section] = field(default_factory=list)

    def section(self, heading: str, *parts: "str | Table | alt.TopLevelMixin") -> None:
        """Strings become paragraphs, and empty ones are skipped."""
        self.body.append(Section(heading, [_block(part) for part in parts if part != ""]))

    def sections(self) -> list[Section]:
        summary = Section("Summary", [Points(self.findings), Notices(self.warnings)])
        notes = [Section("How this page was made", [Points(self.methods)])] if self.methods else []
        return [summary, *self.body, *notes]


def _block(part: "str | Table | alt.TopLevelMixin") -> Block:
    if isinstance(part, str):
        return Paragraph(part)
    # The charts are our own, and checking them against the schema takes longer than making them.
    return part if isinstance(part, Table) else Chart.of(part, validate=False)
