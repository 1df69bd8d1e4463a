"""Is the new forecast better, and when does it fail? The sales are synthetic.

Run: python examples/demand_forecast.py
"""

import polars as pl

import polars_eval as pe

demand = pe.datasets.demand()
history, backtest = demand.filter(pl.col("new").is_null()), demand.drop_nulls("new")

# Scaled errors let items of very different sizes count alike.
scales = pe.naive_scale(history, truth="sold", time="day", by="item", season=7)
backtest = backtest.join(scales, on="item", how="left")

scoring = {"truth": "sold", "per": "item"}
rivals = {"pred": "new", "reference": "naive"}
print(pe.table(pe.compare(backtest, **scoring, **rivals, metrics=["mase", "rmsse"], time="day")))

bands = {"pred": {"new": pl.struct("q10", "q50", "q90")}, "quantiles": [0.1, 0.5, 0.9]}
print(pe.table(pe.report(backtest, **scoring, **bands, metrics="quantile")))

print(pe.table(pe.report(backtest, **scoring, pred="new", metrics="bias", by="promotion")))
