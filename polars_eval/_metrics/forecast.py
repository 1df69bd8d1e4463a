"""Errors on the scale of a naive forecast, and metrics of a forecast of quantiles."""

import polars as pl

from polars_eval._inputs import numbers
from polars_eval._inputs.arguments import Fraction, FurtherColumn
from polars_eval._inputs.columns import Column, IntoColumn
from polars_eval._metrics.mechanism.families import NUMBERS, QUANTILES
from polars_eval._metrics.mechanism.functions import ANY, NON_NEGATIVE, UNIT, metric
from polars_eval._metrics.mechanism.views import Forecast, Numbers
from polars_eval._statistics.entries import WEIGHT
from polars_eval._statistics.order import quantile

# A row's weight in a `best_constant` expression, which sees the option `scale` as "_scale".
_SCALED_WEIGHT = pl.col(WEIGHT) / pl.col("_scale").cast(pl.Float64)


@metric(
    NUMBERS,
    "lower",
    NON_NEGATIVE,
    undefined="a scale is zero",
    form="mean",
    best_constant=quantile(0.5, _SCALED_WEIGHT),
)
def mase(rows: Numbers, *, scale: FurtherColumn = "mae_scale") -> pl.Expr:
    """Mean absolute scaled error: the mean of |error| / `scale` (Hyndman and Koehler, 2006).

    `scale` is a column, as `naive_scale` gives it, and a row where it is null is missing. Below 1,
    the forecast errs less than the naive one did on the history.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [10, 14], "p": [11, 11], "mae_scale": 4.0})
    >>> df.select(pe.mase("p", truth="y")).item()
    0.5
    """
    return rows.mean(rows.error.abs() / _divisor(scale), "scaled error")


@metric(
    NUMBERS,
    "lower",
    NON_NEGATIVE,
    undefined="a scale is zero",
    best_constant=(pl.col("value") * _SCALED_WEIGHT).sum() / _SCALED_WEIGHT.sum(),
)
def rmsse(rows: Numbers, *, scale: FurtherColumn = "mse_scale") -> pl.Expr:
    """Root mean squared scaled error: the square root of the mean of error² / `scale`.

    `scale` is a column, as `naive_scale` gives it, and a row where it is null is missing. With
    `per=`, each series has a root of its own, as in the M5 competition.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [10, 14], "p": [11, 11], "mse_scale": 20.0})
    >>> df.select(pe.rmsse("p", truth="y")).item()
    0.5
    """
    return rows.mean(rows.error**2 / _divisor(scale), "scaled error").sqrt()


@metric(QUANTILES, "lower", NON_NEGATIVE, form="mean")
def crps(forecast: Forecast) -> pl.Expr:
    """Continuous ranked probability score, from `quantiles`: twice their mean pinball loss.

    For a median and pairs of levels around it, this is the weighted interval score (WIS).

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [10], "q": [[4, 7, 10]]})
    >>> df.select(pe.crps("q", truth="y", quantiles=[0.25, 0.5, 0.75])).item()
    2.0
    """
    return 2 * forecast.pinball()


@metric(QUANTILES, "higher", UNIT, form="proportion", best_constant="unknown")
def coverage(forecast: Forecast, *, nominal: Fraction | None = None) -> pl.Expr:
    """Share of the rows with lower ≤ truth ≤ upper, for an interval between two `quantiles`.

    `nominal=0.8` takes the 0.1 and 0.9 quantiles, and the default is the outermost pair. It should
    be near `nominal`; wide intervals raise it for free, so rank models by `interval_score`.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [10, 12], "q": [[4, 10], [5, 11]]})
    >>> df.select(pe.coverage("q", truth="y", quantiles=[0.1, 0.9])).item()
    0.5
    """
    (low, lower), (high, upper) = forecast.interval(nominal).items()
    value = forecast.count(forecast.truth.is_between(lower, upper), "covered") / forecast.total
    if forecast.explains:
        meant = high - low
        error = (meant * (1 - meant) / forecast.n(forecast.rows.counted, "counted")).sqrt()
        # Three binomial standard errors is our own choice of what counts as clearly above.
        forecast.warn(
            value > meant + 3 * error,
            f"clearly above its nominal {meant:.4g}, so higher is not better",
            "rank by interval_score",
        )
    return value


@metric(QUANTILES, "lower", ANY, form="mean", best_constant="unknown")
def interval_width(forecast: Forecast, *, nominal: Fraction | None = None) -> pl.Expr:
    """Mean of upper − lower, for the interval that `coverage` takes.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [10, 12], "q": [[4, 10], [5, 11]]})
    >>> df.select(pe.interval_width("q", truth="y", quantiles=[0.1, 0.9])).item()
    6.0
    """
    lower, upper = forecast.interval(nominal).values()
    numbers.number(forecast.rows.truth)  # only for its value check, which refuses a NaN truth
    return forecast.mean(upper - lower, "width")


@metric(QUANTILES, "lower", NON_NEGATIVE, form="mean")
def interval_score(forecast: Forecast, *, nominal: Fraction | None = None) -> pl.Expr:
    """Winkler's score: mean of the width + 2 / (1 − `nominal`) × the truth's distance outside.

    The interval is the one that `coverage` takes. If it is not central, a miss is divided by the
    chance of its own tail.

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [10, 12], "q": [[4, 10], [5, 11]]})
    >>> df.select(pe.interval_score("q", truth="y", quantiles=[0.25, 0.75])).item()
    8.0
    """
    (low, lower), (high, upper) = forecast.interval(nominal).items()
    below, above = (
        d.clip(lower_bound=0.0) for d in (lower - forecast.truth, forecast.truth - upper)
    )
    return forecast.mean(upper - lower + below / low + above / (1 - high), "interval score")


def _divisor(scale: IntoColumn | Column) -> pl.Expr:
    """The scale column as numbers, with a value check that none is negative."""
    assert isinstance(scale, Column)
    values = numbers.number(scale)
    scale.forbid(values < 0, "but a scale cannot be negative", "take it from naive_scale")
    return values
