"""What holds for every chart of a result frame."""

import datetime as dt
import json
from decimal import Decimal
from functools import partial

import altair as alt
import polars as pl
import pytest

from polars_eval import InputError, plot
from tests.plot import frames
from tests.plot.drawing import draw

SAMPLE = frames.sample(30)
RESULTS = {
    plot.roc: partial(frames.roc_curve, *SAMPLE),
    plot.pr: partial(frames.pr_curve, *SAMPLE),
    plot.gain: partial(frames.gain_curve, *SAMPLE),
    plot.threshold_sweep: partial(frames.sweep, *SAMPLE),
    plot.threshold_explorer: partial(frames.sweep, *SAMPLE),
    plot.confusion_matrix: partial(frames.confusion_matrix, [[5, 1], [2, 3]]),
    plot.calibration: frames.calibration_curve,
    plot.decision_curve: frames.decision_curve,
    plot.report: frames.report,
    plot.intervals: frames.intervals,
    plot.compare: frames.compare,
}
every_chart = pytest.mark.parametrize("chart", RESULTS, ids=lambda chart: chart.__name__)


def test_no_chart_is_left_out():
    of_rows = {"predicted_vs_actual", "residuals"}
    of_periods = {"monitor", "drift"}  # in test_monitoring.py
    of_models = {"cross_validation", "learning_curve", "leaderboard"}  # in test_selection.py
    of_models |= {"differences"}  # in test_differences.py
    tested = {chart.__name__ for chart in RESULTS} | of_rows | of_periods | of_models
    assert tested == set(plot.__all__)


@every_chart
def test_awkward_names_are_drawn_as_text(chart):
    models = ['</script><b>"x\\', "m.v2", "constructor", "if", "<!-- it's"]
    result = pl.concat(
        RESULTS[chart](**{'a.b[0]"\\': group, "model": model})
        for group in ("</script>", "__proto__")
        for model in models
    )
    made = chart(result, title="</script>")
    shown = "\n".join(draw(made).texts())
    for name in models[:1] if chart is plot.threshold_explorer else models:  # the rest: its menu
        assert name in shown
    assert 'a.b[0]"\\' in shown
    html = made.to_html()  # checks the chart against Vega-Lite's schema, too
    assert html.count("</script>") == html.count("<script")
    assert "<!--" not in html


@every_chart
def test_columns_of_any_type_are_harmless(chart):
    keys = {"price": Decimal("1.50"), "wait": dt.timedelta(hours=2), "at": dt.time(9)}
    result = RESULTS[chart](**keys).with_columns(extra=dt.time(1), tags=pl.lit([1, 2]))
    assert "price = 1.50, wait = 2:00:00, at = 09:00:00" in "\n".join(draw(chart(result)).texts())


@pytest.mark.parametrize("chart", [plot.pr, plot.threshold_sweep, plot.compare])
def test_any_kind_of_frame_gives_the_same_valid_json(chart):
    result = RESULTS[chart]().drop("note", strict=False)
    kinds = (result.lazy(), result.to_arrow(), result.to_pandas())
    specs = (chart(kind).to_dict(validate=False) for kind in kinds)
    assert len({json.dumps(spec, allow_nan=False) for spec in specs}) == 1


@every_chart
def test_concatenated_results_need_the_column_that_tells_them_apart(chart):
    result = pl.concat(RESULTS[chart]().with_columns(split=pl.lit(s)) for s in ("train", "test"))
    argument = "facet" if chart is plot.confusion_matrix else "color"
    with pytest.raises(InputError, match=f"{argument}='split'"):
        chart(result)
    spec = json.dumps(chart(result, **{argument: "split"}).to_dict(validate=False), allow_nan=False)
    assert "train" in spec
    with pytest.raises(InputError, match="Did you mean 'split'"):
        chart(result, **{argument: "spilt"})


@every_chart
def test_wrong_or_empty_frames_are_refused(chart):
    with pytest.raises(InputError, match=r"pass the result of|is a metric"):
        chart(pl.DataFrame({"name": ["a"]}))
    with pytest.raises(InputError, match="no rows"):
        chart(RESULTS[chart]().clear())


@every_chart
def test_altair_settings_stay_the_users(chart):
    def settings():
        return alt.theme.active, alt.data_transformers.active, dict(alt.data_transformers.options)

    before = settings()
    made = chart(RESULTS[chart]())
    assert settings() == before
    assert made.config is alt.Undefined  # with a config, a chart cannot be joined to another
