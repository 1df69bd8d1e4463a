"""Two simple forecasts of eight weeks' made-up sales, over items of very different sizes."""

import numpy as np
import polars as pl

import polars_eval as pe

rng = np.random.default_rng(0)
item, day = np.indices((60, 112)).reshape(2, -1)
demand = rng.lognormal(3, 1, 60)[item] * np.where(day % 7 >= 5, 1.4, 1.0)
sales = pl.DataFrame({"item": item, "day": day, "weekday": day % 7, "sold": rng.poisson(demand)})
history, ahead = sales.filter(pl.col("day") < 56), sales.filter(pl.col("day") >= 56)

levels, sold = [0.1, 0.5, 0.9], pl.col("sold")
forecasts = history.group_by("item", "weekday").agg(
    last_seen=sold.last(),
    weekday_mean=sold.mean(),
    bands=pl.struct(sold.quantile(level).alias(f"q{level}") for level in levels),
)
scales = pe.naive_scale(history, truth="sold", time="day", by="item", season=7)
ahead = ahead.join(forecasts, on=["item", "weekday"]).join(scales, on="item", how="left")

given = {"truth": "sold", "per": "item"}
rivals = {"pred": "weekday_mean", "reference": "last_seen"}
points = pe.compare(ahead, **rivals, metrics=["mase", "rmsse"], time="day", **given)
print(pe.table(points))
print(pe.table(pe.report(ahead, pred="bands", quantiles=levels, metrics="quantile", **given)))
