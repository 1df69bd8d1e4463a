"""Numbers and thresholds as text, for sentences, charts and tables alike."""

import math

_MOST_DECIMALS = 9


def number(value: float | None, *, signed: bool = False) -> str:
    """A number for a sentence or a chart: about three digits that matter, and a true minus sign."""
    if value is None or math.isnan(value):
        return "undefined"
    size = abs(value)
    if isinstance(value, int):
        style = ","
    elif 0 < size < 0.0001 or size >= 1e12:
        style = ".1e" if size < 1 else ".3e"
    elif 0 < size < 0.01:
        style = "#.2g"
    elif size >= 100:
        style = ",.1f" if size < 1000 and size % 1 else ",.0f"
    else:
        style = f".{_decimals_short_of_one(size, 3)}f"
    return format(value or size, ("+" if signed and value else "") + style).replace("-", "−")


def table_number(value: float, decimals: int, *, group_thousands: bool = False) -> str:
    """A number for a table's cell, where a fixed number of decimals lines up the column.

    A value that would round to exactly 0, or up to exactly 1, gets the digits that show otherwise.
    """
    size = abs(value)
    if not math.isfinite(value) or size >= 1e15:
        return f"{value:.{decimals}e}"
    if 0 < size < 10**-decimals:
        return f"{value:.2g}"
    if group_thousands and size >= 1000:
        return f"{value:,.2f}"
    return f"{value + 0.0:.{_decimals_short_of_one(size, decimals) if size < 1 else decimals}f}"


def percent(share: float) -> str:
    """A share as a percentage. A few rows among many never read as none, nor most as all."""
    if 0 < share < 0.001:
        return "under 0.1%"
    return "over 99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def threshold_text(threshold: float, *, within: float = 0.0) -> str:
    """A threshold in the fewest digits that keep it `within` this distance of its true value.

    By default it is exact, since people copy thresholds, and a rounded one decides differently.
    """
    if math.isinf(threshold):
        return "flag nothing" if threshold > 0 else "flag everything"
    roundings = (float(f"{threshold:.{digits}g}") for digits in range(1, 17))
    close_enough = (value for value in roundings if abs(value - threshold) <= within)
    return repr(next(close_enough, float(threshold))).removesuffix(".0")


def _decimals_short_of_one(size: float, least: int) -> int:
    """The decimals that keep 0.9996 from passing for a perfect 1.000."""
    return next((n for n in range(least, _MOST_DECIMALS + 1) if round(size, n) != 1), least)
