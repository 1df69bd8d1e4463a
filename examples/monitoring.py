"""Half a year of a fraud model, summarised week by week. From April it decays in one country.

The payments are synthetic: seeded random numbers, not real data.

Run: python examples/monitoring.py (writes monitoring.html into the current folder)
"""

from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import polars_eval as pe

REFERENCE_ENDS, DECAY_STARTS = date(2024, 3, 4), date(2024, 4, 15)
random = np.random.default_rng(0)


def payments(week: date, rows: int = 10_000) -> pl.DataFrame:
    country = random.choice(["BR", "DE", "US"], rows)
    fraud = random.random(rows) < 0.2
    # Fraud in Brazil comes to look more and more like honest payments.
    disguise = max(0, (week - DECAY_STARTS).days) / 60 * (country == "BR")
    evidence = random.normal(size=rows) + (2 - disguise) * fraud - 1
    score = 1 / (1 + 4 * np.exp(-2 * evidence))
    return pl.DataFrame({"week": week, "country": country, "fraud": fraud, "score": score})


with TemporaryDirectory() as folder:
    # The weekly job. Its files are all that is read later.
    for week in pl.date_range(date(2024, 1, 1), date(2024, 6, 30), "1w", eager=True):
        summary = payments(week).eval.summarize(
            truth="fraud", pred="score", metrics=["roc_auc", "log_loss"], by=["week", "country"]
        )
        summary.write_parquet(Path(folder, f"{week}.parquet"))
    half_year = pe.read_summary(Path(folder, "*.parquet"))

watch = {"period": "week", "reference_rows": pl.col("week") < REFERENCE_ENDS, "by": "country"}
alerts = half_year.monitor(**watch, margin=0.01)
first = alerts.filter("alert").group_by("country", "metric", maintain_order=True).first()
print(first.select("country", "metric", "period", "value", "reference_value"))

page = half_year.dashboard(**watch, margin=0.01, max_psi=0.25, title="Fraud model (synthetic data)")
page.save("monitoring.html")
