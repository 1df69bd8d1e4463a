"""Metrics of a numeric prediction."""

import math

import polars as pl

from polars_eval._inputs.arguments import AboveZero, Power, Share
from polars_eval._inputs.columns import Column
from polars_eval._metrics.mechanism.families import NUMBERS, QUANTILES
from polars_eval._metrics.mechanism.functions import ANY, NON_NEGATIVE, SIGNED_UNIT, metric
from polars_eval._metrics.mechanism.views import Forecast, Numbers, pinball_loss
from polars_eval._statistics.entries import WEIGHT
from polars_eval._statistics.order import by_value, mean, quantile, with_ranks

_CONSTANT = "the truth or the prediction is constant"
_PINBALL_OF_QUANTILES = {"family": QUANTILES, "formula": Forecast.pinball}
_y = pl.col("value")  # the truth, as a `best_constant` expression sees it


@metric(NUMBERS, "lower", NON_NEGATIVE, form="mean", best_constant=quantile(0.5))
def mae(rows: Numbers) -> pl.Expr:
    """Mean absolute error.

        mean(|pred − truth|)

    Examples
    --------
    >>> import polars as pl, polars_eval as pe
    >>> df = pl.DataFrame({"y": [1, 2, 3], "p": [1, 4, 2]})
    >>> df.select(pe.mae("p", truth="y")).to_dicts()
    [{'p_mae': 1.0}]
    """
    return rows.mean(rows.error.abs(), "absolute error")


@metric(NUMBERS, "lower", NON_NEGATIVE, form="mean")
def mse(rows: Numbers) -> pl.Expr:
    """Mean squared error.

    The formula is mean((pred − truth)²).
    """
    return rows.mean(rows.error**2, "squared error")


@metric(NUMBERS, "lower", NON_NEGATIVE)
def rmse(rows: Numbers) -> pl.Expr:
    """Square root of the mean squared error.

    The formula is sqrt(mean((pred − truth)²)).
    """
    return rows.mean(rows.error**2, "squared error").sqrt()


@metric(NUMBERS, "lower", NON_NEGATIVE, form="sum")
def sse(rows: Numbers) -> pl.Expr:
    """Sum of squared errors.

    The formula is sum((pred − truth)²).
    """
    return rows.sum(rows.error**2, "squared error")


@metric(NUMBERS, "higher", (-math.inf, 1.0), undefined="the truth is constant")
def r2(rows: Numbers) -> pl.Expr:
    """Coefficient of determination, 1 − mse / variance of the truth.

    It is negative for a model that is worse than the mean. It is not a squared correlation.
    """
    unexplained = rows.mean(rows.error**2, "squared error") / rows.variance(rows.truth, "truth")
    return _unless_constant(rows, 1 - unexplained, truth=rows.truth)


@metric(NUMBERS, "higher", (-math.inf, 1.0), undefined="the truth is constant")
def explained_variance(rows: Numbers) -> pl.Expr:
    """1 − variance of the errors / variance of the truth: R² that forgives a constant offset."""
    unexplained = rows.variance(rows.error, "error") / rows.variance(rows.truth, "truth")
    return _unless_constant(rows, 1 - unexplained, truth=rows.truth)


@metric(NUMBERS, "zero", ANY, form="mean")
def bias(rows: Numbers) -> pl.Expr:
    """Mean of prediction − truth; positive if the model predicts too much."""
    return rows.mean(rows.error, "error")


@metric(NUMBERS, "lower", NON_NEGATIVE, best_constant="unknown")
def median_ae(rows: Numbers) -> pl.Expr:
    """Median absolute error.

    It holds every row in memory and cannot be merged across partitions.

        median(|pred − truth|)
    """
    return rows.listed({"value": rows.error.abs()}, "absolute errors", by_value, quantile(0.5))


@metric(NUMBERS, "lower", NON_NEGATIVE, form="maximum", best_constant=_y.min() / 2 + _y.max() / 2)
def max_error(rows: Numbers) -> pl.Expr:
    """Largest absolute error.

    The formula is max(|pred − truth|).
    """
    return rows.max(rows.error.abs(), "absolute error")


@metric(
    NUMBERS,
    "lower",
    NON_NEGATIVE,
    undefined="a true value is zero",
    form="mean",
    best_constant=quantile(0.5, pl.col(WEIGHT) / _y.abs()),
)
def mape(rows: Numbers) -> pl.Expr:
    """Mean of |error| / |truth|, as a fraction."""
    return rows.mean((rows.error / rows.truth).abs(), "relative error")


@metric(
    NUMBERS, "lower", NON_NEGATIVE, undefined="the truth is all zero", best_constant=quantile(0.5)
)
def wape(rows: Numbers) -> pl.Expr:
    """Sum of |error| / sum of |truth|, as a fraction."""
    errors = rows.sum(rows.error.abs(), "absolute error")
    return errors / rows.sum(rows.truth.abs(), "absolute truth")


@metric(NUMBERS, "lower", (0.0, 2.0), form="mean", best_constant="unknown")
def smape(rows: Numbers) -> pl.Expr:
    """Mean of 2 |error| / (|truth| + |prediction|), as a fraction.

    A zero that is predicted as zero has no error.
    """
    relative = 2 * rows.error.abs() / (rows.truth.abs() + rows.pred.abs())
    return rows.mean(relative.fill_nan(0.0), "relative error")


@metric(NUMBERS, "lower", NON_NEGATIVE, best_constant=mean(_y.log1p()).exp() - 1)
def rmsle(rows: Numbers) -> pl.Expr:
    """Root mean squared error of log(1 + value). Values must lie above −1.

    The formula is sqrt(mean((log(1 + pred) − log(1 + truth))²)).
    """
    _require_above(rows.rows.truth, rows.truth, -1, "rmsle")
    _require_above(rows.rows.pred, rows.pred, -1, "rmsle")
    return rows.mean((rows.pred.log1p() - rows.truth.log1p()) ** 2, "squared log error").sqrt()


@metric(NUMBERS, "lower", NON_NEGATIVE, form="mean", best_constant="unknown")
def huber(rows: Numbers, *, delta: AboveZero = 1.0) -> pl.Expr:
    """Mean Huber loss: half the squared error up to `delta`, and linear beyond it.

        mean(e² / 2 if e <= delta else delta × (e − delta / 2)), with e = |pred − truth|

    Parameters
    ----------
    delta
        The size of error at which the loss turns from squared to linear.
    """
    size = rows.error.abs()
    squared_part = size.clip(upper_bound=delta)
    return rows.mean(squared_part * (size - squared_part / 2), "huber loss")


@metric(
    NUMBERS,
    "lower",
    NON_NEGATIVE,
    form="mean",
    with_options=lambda options: {"best_constant": quantile(options["alpha"])},
    with_inputs=lambda inputs, _: _PINBALL_OF_QUANTILES if inputs.quantiles else {},
)
def pinball(rows: Numbers, *, alpha: Share = 0.5) -> pl.Expr:
    """Mean pinball loss of a prediction of the `alpha` quantile.

    A unit of shortfall costs `alpha`, and a unit of excess 1 − `alpha`. With `quantiles`, it is
    the mean over them all, unless `alpha` names one.

        mean(max(alpha × (truth − pred), (1 − alpha) × (pred − truth)))

    Parameters
    ----------
    alpha
        The quantile that is predicted, from 0 to 1.
    """
    return rows.mean(pinball_loss(rows.error, alpha), "pinball loss")


@metric(NUMBERS, "lower", NON_NEGATIVE, form="mean")
def tweedie_deviance(rows: Numbers, *, power: Power = 0.0) -> pl.Expr:
    """Mean Tweedie deviance; `power` 0 is mse, 1 is Poisson and 2 is gamma.

        2 × mean(max(truth, 0)^b / (a × b) − truth × pred^a / a + pred^b / b),
        with a = 1 − power and b = 2 − power

    Parameters
    ----------
    power
        0 or less, or 1 or more. Between 1 and 2 suits amounts that are often zero.
    """
    return _mean_deviance(rows, power)


@metric(NUMBERS, "lower", NON_NEGATIVE, form="mean")
def poisson_deviance(rows: Numbers) -> pl.Expr:
    """Mean Poisson deviance, for counts. Predictions must be positive.

    The formula is 2 × mean(truth × log(truth / pred) − truth + pred).
    """
    return _mean_deviance(rows, 1)


@metric(NUMBERS, "lower", NON_NEGATIVE, form="mean")
def gamma_deviance(rows: Numbers) -> pl.Expr:
    """Mean gamma deviance, for positive amounts.

    The formula is 2 × mean(log(pred / truth) + truth / pred − 1).
    """
    return _mean_deviance(rows, 2)


@metric(NUMBERS, "higher", SIGNED_UNIT, undefined=_CONSTANT)
def pearson(rows: Numbers) -> pl.Expr:
    """Linear correlation of prediction and truth.

    The formula is cov(truth, pred) / (std(truth) × std(pred)).
    """
    spread = rows.variance(rows.truth, "truth").sqrt() * rows.variance(rows.pred, "pred").sqrt()
    covariance = rows.covariance(rows.truth, rows.pred, "truth and pred")
    correlation = pl.when(spread.is_finite()).then(covariance / spread)
    return _unless_constant(rows, correlation, truth=rows.truth, pred=rows.pred)


@metric(NUMBERS, "higher", SIGNED_UNIT, undefined=_CONSTANT)
def spearman(rows: Numbers) -> pl.Expr:
    """Rank correlation of prediction and truth; tied values share their mean rank.

    It holds every row in memory and cannot be merged across partitions.

        pearson(rank(truth), rank(pred))
    """
    weight = pl.col(WEIGHT)
    x, y = (pl.col(name) - weight.sum() / 2 for name in ("truth", "pred"))
    spread = (weight * x * x).sum().sqrt() * (weight * y * y).sum().sqrt()
    fields = {"truth": rows.truth, "pred": rows.pred}
    correlation = rows.listed(fields, "pairs", _as_ranks, (weight * x * y).sum() / spread)
    both_vary = rows.varies(rows.truth, "truth") & rows.varies(rows.pred, "pred")
    return pl.when(both_vary).then(correlation)


def _unless_constant(rows: Numbers, value: pl.Expr, **columns: pl.Expr) -> pl.Expr:
    """The value, or null in the groups where one of these columns is constant."""
    all_vary = pl.all_horizontal(rows.varies(values, name) for name, values in columns.items())
    rows.explain(all_vary, "the squares of the values are too large or too small for a float")
    return pl.when(all_vary).then(value)


def _as_ranks(entries: pl.DataFrame) -> pl.DataFrame:
    """Replaces the truth and the prediction by their weighted mid-ranks."""
    for name in ("truth", "pred"):
        mean_rank = pl.col("below") + pl.col("tied") / 2
        entries = with_ranks(entries, name).with_columns(mean_rank.alias(name))
    return entries


def _mean_deviance(rows: Numbers, power: float) -> pl.Expr:
    """The mean Tweedie deviance of this power, with value checks on its domain."""
    y, mu, name = rows.truth, rows.pred, f"a deviance of power {power:g}"
    if power == 0:
        return rows.mean(rows.error**2, "deviance")
    _require_above(rows.rows.pred, mu, 0, name)
    if power >= 1:
        _require_above(rows.rows.truth, y, 0, name, or_equal=power < 2)
    if power == 1:
        half = pl.when(y == 0).then(0.0).otherwise(y * (y / mu).log()) - y + mu
    elif power == 2:
        half = (mu / y).log() + y / mu - 1
    else:
        a, b = 1.0 - power, 2.0 - power
        half = y.clip(lower_bound=0.0) ** b / (a * b) - y * mu**a / a + mu**b / b
    return rows.mean(2 * half, "deviance")


def _require_above(
    column: Column, values: pl.Expr, limit: float, name: str, *, or_equal: bool = False
) -> None:
    """Adds a value check that refuses values below the limit, or at it unless `or_equal`."""

    def judge(low: float) -> None:
        if low < limit or (low == limit and not or_equal):
            needed = f"of {limit} or more" if or_equal else f"above {limit}"
            raise column.error(
                f"holds {low:g}, but {name} needs values {needed}",
                "clip them or use another metric",
            )

    column.check(judge, lowest=[values])
