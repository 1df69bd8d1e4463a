"""What the summary says of segments, periods and names, against the figures below it."""

import datetime as dt
import re

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import polars_eval as pe
from tests.dashboard import pages
from tests.dashboard.pages import ROWS


def errors(keys, sizes):
    """Rows whose errors have these sizes, on average."""
    random = np.random.default_rng(0)
    y = random.normal(100, 50, len(sizes))
    off = sizes * random.uniform(0.5, 1.5, len(y)) * random.choice([-1, 1], len(y))
    return pl.DataFrame({**keys, "y": y, "p": y + off})


def test_a_weak_combination_is_found_though_neither_of_its_columns_is_weak():
    country, channel = np.arange(1800) % 3, np.arange(1800) // 3 % 3
    random = np.random.default_rng(0)
    y, is_weak = random.random(1800) < 0.4, (country == 1) & (channel == 2)
    p = random.normal(size=1800) + 1.3 * y * ~is_weak
    rows = pl.DataFrame({"country": country, "channel": channel, "y": y, "p": p})
    page = pe.dashboard(rows, truth="y", pred="p", by=["country", "channel"])
    own, rest = (metrics.roc_auc_score(y[at], p[at]) for at in (is_weak, ~is_weak))
    assert f"country = 1 & channel = 2 ({own:.3f} against {rest:.3f}" in pages.warnings(page)
    assert "No segment" not in pages.findings(page)
    assert pages.table(page, "Segments")["ROC AUC"][0] == f"{own:.3f}"


def test_a_list_of_bad_months_is_counted_and_omits_no_worse_one():
    month = np.r_[np.arange(1, 12).repeat(100), [12] * 5]
    size = np.array([0, 1, 4, 1, 5, 1, 6, 1, 7, 1, 4.5, 1, 9])[month]
    rows = errors({"month": [f"2023-{n:02}" for n in month]}, size).sample(
        fraction=1, shuffle=True, seed=0
    )
    page = pe.dashboard(rows, truth="y", pred="p", by="month")
    shown = pages.table(page, "Over time")
    assert shown["month"] == [f"2023-{n:02}" for n in range(1, 13)]
    [said] = [each for each in pages.blocks(page, "Summary", "notices")[0].items if "worst" in each]
    assert "in 5 periods; the worst of them are month = 2023-08" in said
    named = dict(re.findall(r"(2023-\d\d) \(([\d.]+)", said))
    worst = sorted(zip(shown["month"], shown["MAE"], strict=True), key=lambda row: -float(row[1]))
    assert named == dict(worst[:5])


@pytest.mark.parametrize("as_text", [False, True])
def test_an_error_that_triples_over_hundreds_of_days_is_named_and_no_day_is_dropped(as_text):
    days = pl.date_range(dt.date(2023, 1, 1), dt.date(2024, 8, 22), eager=True)
    at = np.arange(600).repeat(2)
    day = days.gather(at).cast(pl.String if as_text else pl.Date)
    rows = errors({"shop": ["a", "b"] * 600, "day": day}, 1 + at / 300)
    page = pe.dashboard(rows.reverse(), truth="y", pred="p", by=["shop", "day"])
    off = (rows["y"] - rows["p"]).abs()
    assert (
        f"worse over time: {off[:200].mean():.3f} at the start (2023-01-01 to 2023-04-10), and "
        f"{off[-200:].mean():.3f} at the end"
    ) in pages.warnings(page)
    assert pages.table(page, "Over time")["day"] == days.cast(pl.String).to_list()
    assert sum("time" in row for row in pages.chart_rows(page, "Over time")) == 3 * 600


def test_a_change_in_one_segment_alone_is_named_and_a_steady_error_is_not():
    month, shop = np.arange(1200) // 100, np.arange(1200) % 2
    keys = {"month": [dt.date(2024, n + 1, 1) for n in month], "shop": shop}
    shared = {"truth": "y", "pred": "p", "by": ["month", "shop"]}
    opposed = errors(keys, 1 + np.where(shop, month, 11 - month) / 5)
    assert "“p” in 1 has got worse over time" in pages.warnings(pe.dashboard(opposed, **shared))
    steady = pe.dashboard(errors(keys, np.ones(1200)), **shared)
    assert pages.warnings(steady) == ""
    assert "over time" not in pages.findings(steady)


def test_thousands_of_timestamps_are_pooled_into_periods():
    times = pl.datetime_range(dt.date(2024, 1, 1), dt.date(2024, 1, 30), "20m", eager=True)
    page = pe.dashboard(errors({"at": times}, np.ones(len(times))), truth="y", pred="p", by="at")
    shown = pages.table(page, "Over time")
    assert shown["at"][:2] == ["2024-01-01", "2024-01-02"]
    assert sum(map(int, shown["Rows"])) == len(times)


def test_long_names_that_differ_in_the_middle_stay_apart():
    far, near = (
        f"{'gradient boosting ' * 2}trained on {n}{' with early stopping' * 2}" for n in "AB"
    )
    page = pe.dashboard(ROWS, truth="value", pred={far: pl.col("guess") + 9, near: "guess"})
    assert pages.verdict(page) == f"Use “{near}”: its MAE is clearly lower than that of “{far}”."
    assert re.search('Difference from [^"]*on A', pages.blocks(page, "Model comp", "chart")[0].json)
    assert "on B" in pages.tiles(page)["Use"][0]
    assert {"on B" in row["color"] for row in pages.chart_rows(page, "Model comparison")} == {True}


def test_expressions_are_not_called_by_their_first_column():
    order = ["eel", "cat", "dog"]
    page = pe.dashboard(ROWS.unnest("shares"), truth="animal", pred=pl.struct(order))
    assert pages.verdict(page).startswith("“model” is right")
    page = pe.dashboard(
        ROWS,
        truth=pl.col("amount") > 20,
        pred=1 - pl.col("new"),
        weight=(1 / pl.col("w")).alias("inverse"),
        cost={"fp": pl.col("w") * 0.2 + 1, "fn": pl.col("amount")},
    )
    assert "truth: a formula of amount" in page.subtitle
    assert page.subtitle.endswith("weighted by inverse")
    prices = pages.blocks(page, "Choosing", "paragraph")[0].text
    assert "costs an amount worked out from w and a false negative costs its amount" in prices
    assert "literal" not in pages.findings(page)


def test_classes_keep_the_order_of_classes():
    order = ["eel", "cat", "dog"]
    shares = pl.concat_arr(pl.col("shares").struct.field(name) for name in order)
    page = pe.dashboard(ROWS, truth="animal", pred={"m": shares}, classes=order)
    for heading in ("Classes", "Confusions", "Ranking"):
        spec = pages.blocks(page, heading, "chart")[0].json
        assert list(dict.fromkeys(re.findall(r"\b(eel|cat|dog)\b", spec))) == order


@pytest.mark.parametrize(
    "shared", [{"threshold": 0.3}, {"weight": "w", "cost": {"fp": 1, "fn": 1}}], ids=str
)
def test_a_segment_that_is_ranked_well_but_never_flagged_is_named(shared):
    is_low, weight = np.arange(600) < 100, pages.WEIGHT if "weight" in shared else 1
    score = np.where(is_low, pages.NEW / 100, pages.NEW)
    rows = ROWS.with_columns(new=score, low=is_low)
    page = pe.dashboard(rows, truth="y", pred="new", by="low", **shared)
    cut = pages.tiles(page)["Threshold"][0]
    rest = np.average(score > float(cut), weights=(pages.Y & ~is_low) * weight)
    assert (
        f"At a threshold of {cut}, “new” has a far lower recall where low = True "
        f"(0.000 against {rest:.3f} elsewhere)."
    ) in pages.warnings(page)
    assert "No segment" not in pages.findings(page)


def test_years_as_whole_numbers_are_a_line_in_order():
    year = 2000 + np.arange(960) // 40
    rows = errors({"year": year}, 1 + (year - 2000) / 8)
    page = pe.dashboard(rows.reverse(), truth="y", pred="p", by="year")
    off = (rows["y"] - rows["p"]).abs()
    assert (
        f"gets worse as year rises: {off[:160].mean():.3f} in 2000 to 2003, and "
        f"{off[-160:].mean():.3f} in 2020 to 2023."
    ) in pages.warnings(page)
    assert pages.table(page, "Over time")["year"] == list(map(str, range(2000, 2024)))
    drawn = [row["time"] for row in pages.chart_rows(page, "Over time") if "time" in row]
    assert drawn == list(range(2000, 2024))
