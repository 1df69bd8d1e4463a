"""What one series of a monitor's result comes to."""

import polars as pl


def alerting_since(series: pl.DataFrame) -> object | None:
    """The first period of the unbroken run of alerts that ends the series, which is in order."""
    run = series["alert"].fill_null(False).reverse().cum_min().sum()
    return series["period"][-int(run)] if run else None
