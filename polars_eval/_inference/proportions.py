"""Closed forms for a proportion, and for the difference of two on the same rows."""

from statistics import NormalDist

import numpy as np
import polars as pl

from polars_eval._inference.sample import OF_ROW, Sample
from polars_eval._statistics.entries import GROUP, WEIGHT, Floats, per_group


def normal_quantile(level: float) -> float:
    """The half-width, in standard errors, of a two-sided interval."""
    return -NormalDist().inv_cdf((1 - level) / 2)


def wilson_bounds(share: Floats, n: Floats, level: float) -> tuple[Floats, Floats]:
    pull = normal_quantile(level) ** 2 / n
    centre, margin = share + pull / 2, np.sqrt(pull * (share * (1 - share) + pull / 4))
    lower, upper = (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)
    return np.where(share == 0, 0.0, lower), np.where(share == 1, 1.0, upper)


def share_and_size(
    hits: Floats, misses: Floats, hit_squares: Floats, miss_squares: Floats
) -> tuple[Floats, Floats]:
    """From sums of weights and of their squares: the share, and the rows that it is worth.

    That many equally weighted rows have the same variance. With one outcome only, Kish's count.
    """
    total = hits + misses
    with np.errstate(divide="ignore", invalid="ignore"):
        share, rest = hits / total, misses / total
        row_weight = rest * hit_squares / hits + share * miss_squares / misses
        row_weight = np.where(hits * misses > 0, row_weight, (hit_squares + miss_squares) / total)
        return share, total / row_weight


def wilson(sample: Sample, level: float) -> pl.DataFrame:
    weight, outcome = pl.col(WEIGHT), pl.col(OF_ROW)
    sums = _per_group(
        sample, *(w * side for w in (weight, weight**2) for side in (outcome, 1 - outcome))
    )
    lower, upper = wilson_bounds(*share_and_size(*sums), level)
    return pl.DataFrame({"lower": lower, "upper": upper}, nan_to_null=True)


def mcnemar(sample: Sample, level: float) -> pl.DataFrame:
    """The exact test, with Bonett and Price's interval: Wald's after one more win and loss."""
    from scipy.special import betainc

    lead = pl.col(OF_ROW) - sample.measures[1].of_one_row
    wins, losses, n = _per_group(sample, lead > 0, lead < 0, lead.is_not_null())
    fewer, more = np.minimum(wins, losses), np.maximum(wins, losses)
    p_value = np.where(wins == losses, 1.0, 2 * betainc(more, fewer + 1, 0.5)).clip(max=1.0)
    centre, discordant = (wins - losses) / (n + 2), (wins + losses + 2) / (n + 2)
    margin = normal_quantile(level) * np.sqrt((discordant - centre**2) / (n + 2))
    columns = {"lower": centre - margin, "upper": centre + margin, "p_value": p_value}
    return pl.DataFrame(columns, nan_to_null=True)


def _per_group(sample: Sample, *values: pl.Expr) -> list[Floats]:
    named = {f"sum{at}": value.cast(pl.Float64) for at, value in enumerate(values)}
    sums = sample.rows.select(GROUP, **named).group_by(GROUP).sum()
    return [column.to_numpy() for column in per_group(sums, sample.n_groups)]
