"""The parts of a page. Each holds plain text or data; the template does all the escaping."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

from polars_eval._inputs.errors import InputError
from polars_eval._inputs.frames import Frame, as_eager
from polars_eval._page._cells import TableColumn, format_column

if TYPE_CHECKING:
    import altair as alt

MAX_TABLE_ROWS = 500


@dataclass(frozen=True)
class Tile:
    """A value in large type, with its `label` above and a `detail`, such as an interval, below."""

    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Verdict:
    """The page's conclusion, in a sentence and a few tiles. It opens the first section.

    The `caption` goes under the tiles, to say what they measure.
    """

    kind: ClassVar[str] = "verdict"
    text: str
    tiles: Sequence[Tile] = ()
    caption: str = ""


@dataclass(frozen=True)
class Paragraph:
    """A paragraph of plain text."""

    kind: ClassVar[str] = "paragraph"
    text: str


@dataclass(frozen=True)
class Points:
    """A bulleted list."""

    kind: ClassVar[str] = "points"
    items: Sequence[str]


@dataclass(frozen=True)
class Notices:
    """A highlighted list of things that the reader must not miss, with a `remark` under it."""

    kind: ClassVar[str] = "notices"
    items: Sequence[str]
    remark: str = ""


@dataclass(frozen=True)
class Table:
    """The first rows of a frame, as text, and how many rows the frame has."""

    kind: ClassVar[str] = "table"
    columns: Sequence[TableColumn]
    shown_rows: int
    total_rows: int

    @classmethod
    def of(cls, frame: Frame, *, max_rows: int = MAX_TABLE_ROWS) -> Self:
        """The table of a frame. The page says so when rows beyond `max_rows` are left out."""
        rows = as_eager(frame)
        shown = rows.head(max_rows)
        return cls([format_column(column) for column in shown], shown.height, rows.height)

    @classmethod
    def whole(cls, *columns: TableColumn) -> Self:
        """A table of columns that are already formatted, with no row left out."""
        return cls(columns, len(columns[0].cells), len(columns[0].cells))


@dataclass(frozen=True)
class Chart:
    """A Vega-Lite specification with its data."""

    kind: ClassVar[str] = "chart"
    spec: dict[str, Any]

    @classmethod
    def of(cls, chart: "alt.TopLevelMixin", *, validate: bool = True) -> Self:
        """The block of any Altair chart that carries its own data."""
        import altair as alt

        # Other transformers, such as VegaFusion, keep the data outside the specification.
        with alt.data_transformers.enable("default", max_rows=None):
            spec = chart.to_dict(validate=validate)
        if (url := next(_data_urls(spec), None)) is not None:
            raise InputError(
                f"The chart reads its data from {url!r}, which an offline page cannot do",
                "give the chart a frame instead",
            )
        return cls(spec)

    @property
    def json(self) -> str:
        """The specification as text that is safe inside a script element."""
        # JSON has no NaN or infinity; to Vega, null is the value that cannot be drawn.
        finite = json.loads(json.dumps(self.spec), parse_constant=lambda _: None)
        text = json.dumps(finite, separators=(",", ":"))
        # Our charts put a word joiner after "<" for Altair's own export. Escaping "<" replaces it.
        return text.replace("<\\u2060", "<").replace("<", "\\u003c")


Block: TypeAlias = Verdict | Paragraph | Points | Notices | Table | Chart


@dataclass(frozen=True)
class Section:
    """A heading and its blocks. Neighbouring charts stand side by side where there is room.

    A `folded` section shows only its heading until it is opened or printed.
    """

    heading: str | None
    blocks: Sequence[Block]
    folded: bool = False


def _data_urls(spec: Any) -> Iterator[str]:
    """Yield every URL from which a Vega-Lite specification, or a part of one, reads data."""
    if isinstance(spec, list):
        for item in spec:
            yield from _data_urls(item)
    elif isinstance(spec, dict):
        if isinstance(data := spec.get("data"), dict) and "url" in data:
            yield data["url"]
        for key, value in spec.items():
            if key not in ("datasets", "values"):  # rows, which may have a column called "data"
                yield from _data_urls(value)
