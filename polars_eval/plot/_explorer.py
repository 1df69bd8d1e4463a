"""The threshold explorer: a chart with a slider for the threshold, in plain Vega-Lite.

A sweep is one model's and group's rows of `threshold_sweep`. A stop is a row of a sweep that the
slider can select. A step is one of the slider's integer positions.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import altair as alt
import numpy as np
import polars as pl

from polars_eval._inputs.errors import InputError, listing
from polars_eval._inputs.frames import Frame
from polars_eval.plot import _explorer_views as views
from polars_eval.plot import _style as style
from polars_eval.plot._layout import Levels
from polars_eval.plot._results import Columns, as_numbers, read_result
from polars_eval.plot._style import Row
from polars_eval.plot._sweep import COUNTS, best_row
from polars_eval.plot._thinning import Indices, evenly_along
from polars_eval.plot._thresholds import floats, threshold_labels

STOPS_PER_SWEEP, STOPS_PER_CHART = 500, 1500
MAX_SWEEPS = 30
OPTIMA = {"cost": "lowest cost", "f1": "best F1"}


def threshold_explorer(
    sweep: Frame, *, color: Columns = None, title: str = "Choose a threshold"
) -> alt.HConcatChart:
    """A slider for the threshold, which updates the counts, metrics, cost and ROC point.

    The chart needs no server. The slider stops at up to 500 of the sweep's rows, whose values are
    shown without interpolation. It starts at the lowest cost, or else at the best F1, and that
    point is marked. If the sweep has neither, it starts at the threshold nearest to 0.5.

    Parameters
    ----------
    sweep
        The result of `threshold_sweep`. With several models or groups, a menu picks one.
    color
        Columns that tell sweeps apart, beyond the keys.
    title
        The chart's title.

    Notes
    -----
    On a page, picking another model leads to its best threshold. All sweeps together keep up to
    1,500 rows.
    """
    return explorer(sweep, color, title, {}, views.Wording())


@dataclass(frozen=True)
class Known:
    """Extra facts about a sweep, which a caller who has the model's scores can supply.

    Attributes
    ----------
    write
        The function that formats a threshold as text.
    current, current_name
        The threshold in use, which is one of the sweep's, and its name. The slider starts there.
    """

    write: Callable[[float], str]
    current: float | None = None
    current_name: str = "current threshold"


def explorer(
    sweep: Frame, color: Columns, title: str, known: Mapping[int, Known], wording: views.Wording
) -> alt.HConcatChart:
    """Build the threshold explorer. `known` maps a sweep's position to extra facts about it."""
    result = read_result(sweep, "threshold_sweep", numbers=["threshold", *COUNTS], chosen=[color])
    keys, curves = result.curves("threshold")
    if len(curves) > MAX_SWEEPS:
        raise InputError(
            f"The keys {listing(result.keys)} make {len(curves)} sweeps, "
            f"and the explorer holds {MAX_SWEEPS}",
            "filter the frame first",
        )
    not_metrics = ["threshold", *COUNTS, *result.keys]
    metrics = [c.name for c in result.rows if c.dtype.is_numeric() and c.name not in not_metrics]
    limit = min(STOPS_PER_SWEEP, STOPS_PER_CHART // len(curves))
    marks = [_marks(curve, known.get(n)) for n, curve in enumerate(curves)]
    stops = [_stops(curve, limit, own) for curve, own in zip(curves, marks, strict=True)]

    starts = [next(row for row, mark in own.items() if "start" in mark) for own in marks]

    # Sweeps differ in length, so each spreads its stops over the slider's whole range. All start
    # at the same step, so the menu goes from one sweep's optimum to another's without a script.
    above = [int(np.searchsorted(rows, row)) for rows, row in zip(stops, starts, strict=True)]
    below = [len(rows) - 1 - count for rows, count in zip(stops, above, strict=True)]
    start, last_step = max(below), max(max(below) + max(above), 1)
    points = []
    for n, curve in enumerate(curves):
        upper = np.linspace(start, last_step, above[n] + 1)
        lower = np.linspace(0, start, below[n] + 1)[:-1]
        steps = np.r_[lower, upper if below[n] else np.r_[0, upper[1:]]][::-1].round().astype(int)
        own = _points(curve, stops[n], steps, metrics, known.get(n), wording)
        points += [
            {"sweep": n} | point | marks[n].get(row, {})
            for row, point in zip(stops[n], own, strict=True)
        ]

    slider = alt.binding_range(min=0, max=last_step, step=1, name="Threshold step ")
    levels = Levels.of(keys, keys.columns)
    sweeps = levels.headings
    menu = alt.binding_select(options=list(range(len(sweeps))), labels=sweeps, name="Show ")
    return alt.HConcatChart(
        data=style.inline(points),
        hconcat=[
            views.matrix(sweeps, wording),
            views.figures(metrics, wording),
            views.roc(wording),
        ],
        spacing=30,
        title=style.heading(title),
    ).add_params(
        alt.param(name="threshold_step", value=start, bind=slider),
        alt.param(name="sweep", value=0, bind=menu if len(sweeps) > 1 else alt.Undefined),
        alt.param(name="sweep_inks", value=levels.inks),
    )


def _optima(curve: pl.DataFrame) -> dict[str, int]:
    """The row numbers of the lowest cost and the best F1, by caption, if the sweep has them."""
    rows = {
        text: best_row(floats(curve[name]), name) for name, text in OPTIMA.items() if name in curve
    }
    return {text: row for text, row in rows.items() if row is not None}


def _starting_row(curve: pl.DataFrame) -> int:
    """The row of the lowest cost, or else of the best F1, or else the one nearest to 0.5."""
    nearest_half = int(np.abs(floats(curve["threshold"]) - 0.5).argmin())
    return next(iter(_optima(curve).values()), nearest_half)


def _marks(curve: pl.DataFrame, known: Known | None) -> dict[int, Row]:
    """The extra fields of the starting, best and current rows of a sweep, by row number."""
    marks: dict[int, Row] = {row: {"best": text} for text, row in list(_optima(curve).items())[:1]}
    start = _starting_row(curve)
    if known and known.current is not None:
        start = (curve["threshold"] == known.current).arg_true()[0]
        marks.setdefault(start, {})["current"] = known.current_name
    marks.setdefault(start, {})["start"] = True
    return marks


def _stops(curve: pl.DataFrame, limit: int, marked: Iterable[int]) -> Indices:
    """The numbers of the rows at which the slider stops, at most `limit` of them.

    They include both ends, the optima and the `marked` rows. Two thirds of the others are spread
    evenly along the ROC curve, and one third over the thresholds.
    """
    if curve.height <= limit:
        return np.arange(curve.height)
    tp, fp, thresholds = (floats(curve[name]) for name in ("tp", "fp", "threshold"))
    finite = np.clip(thresholds, thresholds[-2], thresholds[1])
    fixed = [0, curve.height - 1, *marked, *_optima(curve).values()]
    count = limit - len(fixed)
    along_roc = evenly_along(fp / (fp.max() or 1), tp / (tp.max() or 1), count - count // 3)
    along_thresholds = evenly_along(finite, np.zeros(curve.height), count // 3)
    return np.unique(np.concatenate([fixed, along_roc, along_thresholds]))


def _points(
    curve: pl.DataFrame,
    rows: Indices,
    steps: Indices,
    metrics: list[str],
    known: Known | None,
    wording: views.Wording,
) -> list[Row]:
    """The chart's data for each stop, which is selected while `step` <= the slider < `until`."""
    stops = curve[rows]
    figures = [[*map(wording.figure(name)[1], as_numbers(stops[name]))] for name in metrics]
    labels = threshold_labels(floats(curve["threshold"]), rows)
    if known:
        labels = [
            known.write(threshold) if np.isfinite(threshold) else text
            for threshold, text in zip(stops["threshold"], labels, strict=True)
        ]
    counts = stops.select(COUNTS).with_columns(pl.selectors.float().round_sig_figs(10))
    return [
        {
            "step": int(steps[n]),
            "until": int(steps[n - 1]) if n else 2 * STOPS_PER_SWEEP,
            "threshold": labels[n],
            **cells,
            "figures": [column[n] for column in figures],
        }
        for n, cells in enumerate(counts.to_dicts())
    ]
