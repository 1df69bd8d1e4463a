"""A slider for the threshold, in plain Vega-Lite."""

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
from polars_eval.plot._text import label, number
from polars_eval.plot._thinning import Indices, evenly_along
from polars_eval.plot._thresholds import floats, threshold_labels

STOPS_PER_SWEEP, STOPS_PER_CHART = 500, 1500
MAX_SWEEPS = 30


def threshold_explorer(
    sweep: Frame, *, color: Columns = None, title: str = "Choose a threshold"
) -> alt.HConcatChart:
    """A slider that moves the threshold, with the counts, metrics, cost and ROC point that follow.

    It needs no server. The slider stops at up to 500 of the sweep's rows, whose figures are shown
    as they are. It starts at the lowest cost, or else at the best F1, or else nearest to 0.5.

    Parameters
    ----------
    sweep
        The result of `threshold_sweep`. With several models or groups, a menu picks one.
    color
        Columns that tell sweeps apart, beyond the keys.
    title
        The chart's title.
    """
    result = read_result(sweep, "threshold_sweep", numbers=["threshold", *COUNTS], chosen=[color])
    keys, curves = result.curves("threshold")
    if len(curves) > MAX_SWEEPS:
        raise InputError(
            f"The keys {listing(result.keys)} make {len(curves)} sweeps, and the explorer holds "
            f"{MAX_SWEEPS}; filter the frame first."
        )
    not_metrics = ["threshold", *COUNTS, *result.keys]
    metrics = [c.name for c in result.rows if c.dtype.is_numeric() and c.name not in not_metrics]
    limit = min(STOPS_PER_SWEEP, STOPS_PER_CHART // len(curves))
    stops = [_stops(curve, limit) for curve in curves]

    # Sweeps differ in length, so each spreads its stops over the slider's whole range.
    last_step = max(max(map(len, stops)) - 1, 1)
    steps = [np.linspace(0, last_step, len(rows))[::-1].round().astype(int) for rows in stops]
    points = [
        {"sweep": n} | point
        for n, curve in enumerate(curves)
        for point in _points(curve, stops[n], steps[n], metrics)
    ]
    start = int(steps[0][np.searchsorted(stops[0], _starting_row(curves[0]))])
    slider = alt.binding_range(min=0, max=last_step, step=1, name="Threshold step ")
    controls = [alt.param(name="threshold_step", value=start, bind=slider)]
    levels = Levels.of(keys, keys.columns)
    sweeps = levels.headings
    menu = alt.binding_select(options=list(range(len(sweeps))), labels=sweeps, name="Show ")
    controls.append(
        alt.param(name="sweep", value=0, bind=menu if len(sweeps) > 1 else alt.Undefined)
    )

    return alt.HConcatChart(
        data=style.inline(points),
        hconcat=[
            views.matrix(sweeps),
            views.figures([label(name) for name in metrics]),
            views.roc(levels.inks),
        ],
        spacing=36,
        title=style.heading(title),
    ).add_params(*controls)


def _starting_row(curve: pl.DataFrame) -> int:
    optima = (best_row(floats(curve[name]), name) for name in ("cost", "f1") if name in curve)
    nearest_half = int(np.abs(floats(curve["threshold"]) - 0.5).argmin())
    return next((row for row in optima if row is not None), nearest_half)


def _stops(curve: pl.DataFrame, limit: int) -> Indices:
    """Rows evenly spread along the ROC curve and over the thresholds, with the optima and ends."""
    if curve.height <= limit:
        return np.arange(curve.height)
    tp, fp, thresholds = (floats(curve[name]) for name in ("tp", "fp", "threshold"))
    finite = np.clip(thresholds, thresholds[-2], thresholds[1])
    optima = [best_row(floats(curve[name]), name) for name in ("cost", "f1") if name in curve]
    fixed = [0, curve.height - 1, _starting_row(curve), *(row for row in optima if row is not None)]
    count = limit - len(fixed)
    along_roc = evenly_along(fp / (fp.max() or 1), tp / (tp.max() or 1), count - count // 3)
    along_thresholds = evenly_along(finite, np.zeros(curve.height), count // 3)
    return np.unique(np.concatenate([fixed, along_roc, along_thresholds]))


def _points(curve: pl.DataFrame, rows: Indices, steps: Indices, metrics: list[str]) -> list[Row]:
    """A stop holds from its own step up to the one before the next stop's."""
    stops = curve[rows]
    figures = [as_numbers(stops[name]).to_list() for name in metrics]
    labels = threshold_labels(floats(curve["threshold"]), rows)
    return [
        {
            "step": int(steps[n]),
            "until": int(steps[n - 1]) if n else STOPS_PER_SWEEP,
            "threshold": labels[n],
            **counts,
            "figures": [number(column[n]) for column in figures],
        }
        for n, counts in enumerate(stops.select(pl.col(COUNTS).round(6)).to_dicts())
    ]
