import re

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import confusion_matrix, f1_score, precision_recall_curve

from polars_eval import InputError, plot
from polars_eval._page import save_html
from tests.browser import open_in_browser
from tests.plot import frames
from tests.plot.drawing import draw, rows_of

COST = pl.col("fp") + 5 * pl.col("fn")


@pytest.mark.parametrize("rows", [40, 50_000])
def test_the_best_f1_is_marked_at_a_threshold_that_reaches_it(rows):
    truth, score = frames.sample(rows)
    precision, recall, _ = precision_recall_curve(truth, score)
    best = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12))
    chart = plot.threshold_sweep(frames.sweep(truth, score))
    drawing = draw(chart)

    *others, f1 = drawing.texts("legend-label")
    assert others == ["precision", "recall"]
    value, threshold = re.fullmatch(r"f1 \(best (.+) at (.+)\)", f1).groups()
    assert value == f"{best:.3f}" == f"{f1_score(truth, score > float(threshold)):.3f}"
    [marked] = [point for point in rows_of(chart) if point.get("best")]
    assert f1_score(truth, score > marked["threshold"]) == pytest.approx(best, abs=1e-12)
    assert len(drawing.marks("symbol")) == 1


def test_of_equally_good_thresholds_the_highest_is_marked():
    sweep = pl.DataFrame({"threshold": [0.2, 0.4, 0.6, 0.8], "f1": [0.5, 0.7, 0.7, 0.1]})
    assert draw(plot.threshold_sweep(sweep)).texts("legend-label") == ["best 0.700 at 0.6"]


def test_flagging_everything_can_be_best():
    sweep = frames.sweep([1, 1, 1, 0], [-3.0, -2.0, 1.0, 4.0])
    assert "f1 (best 0.857 at −∞ (flag everything))" in draw(plot.threshold_sweep(sweep)).texts()


def test_a_constant_score_draws():
    sweep = frames.sweep([1, 0], [0.5, 0.5])
    assert len(draw(plot.threshold_sweep(sweep)).marks("symbol")) == 1


def test_cost_has_a_chart_of_its_own():
    sweep = frames.sweep([0, 1, 0, 1], [0.1, 0.4, 0.5, 0.8]).with_columns(cost=COST)
    texts = draw(plot.threshold_sweep(sweep)).texts()
    assert {"f1 (best 0.800 at 0.25)", "m (lowest 1.000 at 0.25)"} <= set(texts)


def test_metrics_and_colours_can_be_chosen():
    sweep = pl.concat(frames.sweep(*frames.sample(), model=name) for name in "ab")
    drawing = draw(plot.threshold_sweep(sweep, metrics=["recall", "flag_rate"], color="model"))
    assert drawing.texts("legend-label") == ["a", "b"]
    assert drawing.texts("title-text")[:2] == ["recall", "flag_rate"]
    with pytest.raises(InputError, match="Did you mean 'recall'"):
        plot.threshold_sweep(sweep, metrics="recal")


def test_the_explorer_keeps_the_ends_and_starts_at_the_best_f1():
    sweep = frames.sweep(*frames.sample(20_000))
    chart = plot.threshold_explorer(sweep)
    stops = rows_of(chart)
    assert 400 < len(stops) <= 500
    assert (stops[0]["tp"], stops[-1]["fn"]) == (0, 0)
    best = sweep.sort("f1").row(-1, named=True)
    assert {f"{best[cell]:,}" for cell in ("tp", "fp", "fn", "tn")} <= set(draw(chart).texts())


def test_without_a_script_the_explorers_menu_leads_from_best_to_best():
    sweep = pl.concat(frames.sweep(*frames.sample(n, seed=n), model=str(n)) for n in (30, 3000))
    chart = plot.threshold_explorer(sweep)
    step = chart.to_dict()["params"][0]["value"]
    shown = [row["figures"][-1] for row in rows_of(chart) if row["step"] <= step < row["until"]]
    assert shown == [f"{sweep.filter(model=name)['f1'].max():.3f}" for name in ("30", "3000")]


def test_tiny_weighted_counts_do_not_read_as_none():
    sweep = frames.sweep([0, 0, 1, 0, 1, 1], [0.1, 0.2, 0.3, 0.4, 0.5, 0.6])
    texts = draw(plot.threshold_explorer(sweep.with_columns(pl.col("tp", "fp", "fn", "tn") / 4e7)))
    assert {"0.00000005", "0.000000025", "0", "0.000000075"} <= set(texts.texts("mark"))


def test_the_explorer_follows_its_slider_and_menu(tmp_path):
    samples = {"long": frames.sample(5000), "short </script>": frames.sample(25, seed=1)}
    sweep = pl.concat(frames.sweep(*data, model=name) for name, data in samples.items())
    sweep = sweep.with_columns(cost=COST)
    save_html(plot.threshold_explorer(sweep), tmp_path / "explorer.html")

    with open_in_browser(tmp_path / "explorer.html") as visit:
        lowest_cost = sweep.filter(model="long")["cost"].min()
        assert visit.texts("[class*=figures_] text")[-1] == f"{lowest_cost:,}"
        slider = visit.page.locator("input[type=range]")
        last_step = int(slider.get_attribute("max"))
        for name, (truth, score) in samples.items():
            visit.page.select_option("select", label=name)
            visit.settle()
            text, *_, cost = visit.texts("[class*=figures_] text")
            assert cost == f"{sweep.filter(model=name)['cost'].min():,}"
            assert visit.texts("[class*=best_key] text") == [f"◊ lowest cost: {text}"]
            seen = []
            for step in (0, 37, last_step // 2, last_step - 30, last_step):
                slider.fill(str(step))
                visit.page.evaluate("new Promise(requestAnimationFrame)")
                text, *_, cost = visit.texts("[class*=figures_] text")
                assert slider.get_attribute("aria-valuetext") == text
                threshold = float(text.split()[0].replace("−", "-").replace("∞", "inf"))
                tn, fp, fn, tp = confusion_matrix(truth, score > threshold).ravel()
                assert visit.texts("[class*=counts_] text") == [f"{n:,}" for n in (tn, fp, fn, tp)]
                assert cost == f"{fp + 5 * fn:,}"
                dot = visit.page.locator("[class*=point_] path").get_attribute("transform")
                x, y = map(float, re.findall(r"[\d.]+", dot))
                assert (x / 240, 1 - y / 240) == pytest.approx((fp / (fp + tn), tp / (tp + fn)))
                seen.append(threshold)
            assert seen == sorted(set(seen))
            assert (seen[0], seen[-1]) == (-np.inf, np.inf)
        assert (visit.errors, visit.requests) == ([], [])
