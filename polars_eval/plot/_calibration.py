"""The reliability diagram."""

import math

import altair as alt
import polars as pl

from polars_eval._inputs.frames import Frame
from polars_eval.plot import _style as style
from polars_eval.plot._layout import arrange_lines
from polars_eval.plot._lines import Line, band_of, band_remark, diagonal, line_chart
from polars_eval.plot._results import Columns, read_result
from polars_eval.plot._style import Chart


def calibration(
    curve: Frame,
    *,
    level: float | None = None,
    color: Columns = None,
    facet: Columns = None,
    title: str = "Calibration",
) -> Chart:
    """The observed share of positives against the mean prediction, bin by bin.

    A calibrated model follows the diagonal. If all values are below 0.5, both axes end early.

    Parameters
    ----------
    curve
        The result of `calibration_curve`.
    level, color, facet, title
        As for `roc`.
    """
    shares = ["mean_pred", "observed"]
    numbers = ["bin", "n", *shares]
    result = read_result(curve, "calibration_curve", numbers=numbers, chosen=[color, facet])
    keys, curves = result.curves("bin", descending=False)
    band = band_of(result)
    drawn = pl.col(*shares, *band).fill_nan(None)
    lines = [
        Line(bins.select("n", drawn.round_sig_figs(6)).drop_nulls(shares).to_dicts())
        for bins in curves
    ]
    highest = result.rows.select(pl.max_horizontal(drawn).max()).item()
    end = _round_up(highest) if highest and highest < 0.5 else 1
    scale = alt.Scale(domain=[0, end])
    return line_chart(
        lines,
        arrange_lines(keys, color, facet),
        x=alt.X("mean_pred:Q", title="Mean predicted probability", scale=scale, axis=style.axis()),
        y=alt.Y("observed:Q", title="Observed share of positives", scale=scale, axis=style.axis()),
        tooltip=[
            *(alt.Tooltip(f"{share}:Q", format=".4~g") for share in shares),
            alt.Tooltip("n:Q", format=","),
        ],
        title=title,
        guides=[diagonal((0, end), (0, end))],
        dots="true",
        band=bool(band),
        remark=band_remark(level) if band else "",
    )


def _round_up(value: float) -> float:
    """The next number above the value that has one significant digit."""
    unit: float = 10 ** math.floor(math.log10(value))
    return (math.floor(value / unit) + 1) * unit
