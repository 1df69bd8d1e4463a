"""Four months of a fraud model, summarised week by week. From late March it decays.

The payments are synthetic.

Run: python examples/monitoring.py (writes monitoring.html into the current folder)
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import polars_eval as pe

with TemporaryDirectory() as folder:
    # The weekly job. Its files are all that is read later.
    for (week,), rows in pe.datasets.payments().group_by("week"):
        summary = rows.eval.summarize(truth="fraud", pred="old", metrics="roc_auc", by="week")
        summary.write_parquet(Path(folder, f"{week}.parquet"))
    weeks = pe.read_summary(Path(folder, "*.parquet"))

watch = {"period": "week", "reference_rows": pl.col("week") < pl.date(2024, 3, 4), "margin": 0.01}
print(pe.table(weeks.monitor(**watch)))

page = weeks.dashboard(**watch, max_psi=0.25, title="Fraud model (synthetic data)")
page.save("monitoring.html")
