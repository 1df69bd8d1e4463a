"""Whether two independent figures differ, as far as their intervals tell."""

from polars_eval._dashboard.standing import Figure
from polars_eval._formulas.distributions import t_tail

# The fewest degrees of freedom that a page's intervals have, and their 97.5th percentile.
DEGREES, QUANTILE = 31, 2.04


def p_of_rise(low: Figure, high: Figure) -> float | None:
    """The one-sided p that `high` lies above `low`, from the bounds that face each other."""
    if low.value is None or low.upper is None or high.value is None or high.lower is None:
        return None
    margin = ((low.upper - low.value) ** 2 + (high.value - high.lower) ** 2) ** 0.5
    return float(t_tail((high.value - low.value) / margin * QUANTILE, DEGREES)) if margin else None


def p_of_worse(own: Figure, other: Figure, better: str) -> float | None:
    return p_of_rise(other, own) if better == "lower" else p_of_rise(own, other)
