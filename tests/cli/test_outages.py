"""Failures that come without labels, as `polars-eval monitor` and its page report them."""

import html
import re
import shlex
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import polars_eval as pe
from polars_eval._cli import main
from tests.cli.conftest import Result

WEEK, ROW, BR = pl.col("week"), pl.int_range(pl.len()), pl.col("country") == "BR"
WATCH = {"period": "day", "reference_rows": pl.col("day") < date(2024, 2, 26)}
MONITOR = "monitor *.parquet --time day --reference-until 2024-02-26"
LAST, BEFORE_LAST = "2024-03-18", "2024-03-11"


@pytest.fixture(scope="module")
def log():
    """Twelve weeks of 603 rows. The first eight are the reference."""
    rng, week = np.random.default_rng(0), np.arange(12).repeat(603)
    p = rng.beta(1, 1.3, len(week))
    return pl.DataFrame(
        {
            "week": week,
            "day": [date(2024, 1, 1) + timedelta(weeks=n) for n in week.tolist()],
            "country": np.resize(["BR", "DE", "US"], len(week)),
            "y": (rng.random(len(week)) < p) * 1,
            "p": p,
        }
    )


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("polars_eval._page._document._vega_script", str)  # slow, and not read
    return lambda line: Result(main(shlex.split(line)), *capsys.readouterr())


def summary_of(rows, **more):
    call = {"truth": "y", "pred": "p", "metrics": "accuracy", "by": ["day", "country"]}
    return pe.summarize(rows, **call | more)


@pytest.fixture
def monitor(cli):
    def monitor(rows, options="", **more):
        summary_of(rows, **more).write_parquet("all.parquet")
        return cli(f"{MONITOR} {options}")

    return monitor


def unless(condition, column, instead=None):
    return pl.when(condition).then(instead).otherwise(column).alias(column)


def verdict():
    return html.unescape(re.search('class="verdict">(.*?)<', Path("page.html").read_text())[1])


def test_every_score_is_0_and_the_labels_are_late(log, monitor):
    stuck = log.with_columns(unless(WEEK >= 10, "p", 0.0), unless(WEEK >= 10, "y"))
    found = monitor(stuck, "--by country --html page.html")
    [failure] = [line for line in found.err.splitlines() if line.startswith("failed")]
    assert failure.endswith(
        f"all 603 predictions in the period {LAST} are the same, with an alert since {BEFORE_LAST}"
    )
    assert found.code == 1
    assert verdict() == (
        f"Needs attention: model p has given every row the same prediction since {BEFORE_LAST}."
    )


def test_an_outage_fails_although_no_label_has_come_since_the_reference(log, monitor):
    stuck = log.with_columns(unless(BR & (WEEK == 11), "p", 0.3), unless(WEEK >= 8, "y"))
    found = monitor(stuck, "--by country")
    assert found.code == 1
    assert "column 'p' for country='BR': all 201 predictions" in found.err


@pytest.mark.parametrize(("n_rows", "flag", "code"), [(40, 0, 0), (603, 0, 1), (8, 1, 1)])
def test_a_quiet_day_without_a_flag_passes(log, monitor, n_rows, flag, code):
    """About 5% of the rows are flagged, so 40 without a flag come by chance on one day in eight."""
    flags = log.with_columns(p=(pl.col("p") > 0.9).cast(pl.Int64)).head(11 * 603 + n_rows)
    quiet = flags.with_columns(unless(WEEK == 11, "p", flag), unless(WEEK == 11, "y"))
    found = monitor(quiet)
    assert (found.code, "the same" in found.err) == (code, code)


def test_a_day_without_flags_passes_if_the_reference_has_such_days(log, monitor):
    flags = log.with_columns(p=(pl.col("p") > 0.9) & (WEEK % 4 != 3))
    assert monitor(flags.with_columns(unless(WEEK == 11, "y"))).code == 0


@pytest.mark.parametrize(("kept", "code"), [(3, 1), (240, 1), (290, 0), (603, 0)])
def test_fewer_than_half_of_the_usual_predictions(log, monitor, kept, code):
    found = monitor(log.with_columns(unless(11 * 603 + kept <= ROW, "p")))
    assert found.code == code
    assert (f"only {kept} of 603 rows in the period {LAST} have a" in found.err) == code


def test_a_model_that_always_predicted_a_third_of_the_rows_passes(log, monitor):
    assert monitor(log.with_columns(unless(~BR, "p")), "--by country").code == 0


@pytest.mark.parametrize(
    ("p", "metrics"),
    [
        (pl.col("p"), "accuracy"),
        (pl.struct(**{"0": 1 - pl.col("p"), "1": "p"}), "log_loss"),
        (pl.concat_list(pl.col("p").log()), "token_perplexity"),
    ],
    ids=["score", "struct", "list"],
)
def test_one_segment_has_no_predictions(log, monitor, p, metrics):
    rows = log.with_columns(p=p).with_columns(unless(BR & (WEEK >= 10), "p"))
    found = monitor(rows, "--by country", metrics=metrics)
    assert found.code == 1
    assert found.err.splitlines()[-1] == (
        f"failed: column 'p' for country='BR': every prediction in the period {LAST} is missing, "
        f"with an alert since {BEFORE_LAST}"
    )


def test_one_model_of_the_long_form_is_stuck(log, monitor):
    stuck = log.with_columns(unless(WEEK == 11, "p", 0.0), model=pl.lit("new"))
    rows = pl.concat([stuck, log.with_columns(model=pl.lit("old"))])
    found = monitor(rows.with_columns(unless(WEEK == 11, "y")), by=["day", "model"])
    assert re.findall("failed: (.*?):", found.err) == ["column 'new'"]


@pytest.mark.parametrize(
    ("changed", "code", "told"),
    [
        ({"p": None}, 1, "every prediction in the period 2024-03-18 is missing"),
        ({"y": None}, 0, "nothing after the period 2024-03-11 could be judged"),
        ({"p": 0}, 1, "all 603 predictions"),
        ({"p": 0, "y": None}, 1, "all 603 predictions"),
    ],
    ids=["no predictions", "no labels", "only 0", "only 0 and no labels"],
)
@pytest.mark.parametrize(
    ("truth", "options"),
    [
        (pl.col("y"), "--metrics accuracy"),
        (pl.col("y"), "--positive 1 --metrics f1"),
        (pl.col("y").replace_strict({0: "fine", 1: "fraud"}), "--positive fraud --metrics f1"),
    ],
    ids=["numbers", "positive", "words"],
)
def test_an_odd_csv_is_stored_and_merges(log, cli, changed, code, told, truth, options):
    log = log.with_columns(y=truth)
    days = {"a": log.filter(week=11).with_columns(**changed), "b": log.filter(WEEK < 11)}
    for name, rows in days.items():
        rows.write_csv("log.csv")
        line = f"summarize log.csv --truth y --pred p --by day --out {name}.parquet {options}"
        assert cli(line).code == 0
    found = cli(MONITOR)
    assert found.code == code
    assert told in found.err


@pytest.mark.parametrize("blank", ["y", "p"])
def test_a_blank_day_takes_the_preset_of_the_others(log, cli, blank):
    amounts = log.head(2 * 603).with_columns(y=pl.col("p").reverse(), p=pl.col("p") * 2)
    for (week,), rows in amounts.with_columns(unless(WEEK == 0, blank)).group_by("week"):
        rows.write_csv("log.csv")
        assert cli(f"summarize log.csv --truth y --pred p --by day --out {week}.parquet").code == 0
    found = pe.read_summary("*.parquet").report()
    error = amounts.filter(week=1).select((pl.col("y") - pl.col("p")).abs().mean()).item()
    assert found.select("n", "n_missing", "mae").row(0) == pytest.approx((603, 603, error))


def test_silent_segments_are_named_right_after_the_alerts(log, monitor):
    rows = log.remove(WEEK >= 8, country="DE").with_columns(
        unless(BR & (WEEK >= 9), "y"), unless(WEEK == 11, "p", 1 - pl.col("p"))
    )
    found = monitor(rows, "--by country --html page.html")
    failure, *silent = found.err.splitlines()[-3:]
    assert failure.startswith("failed: accuracy for country='US'")
    assert silent == [
        "not judged: country='DE': no rows since 2024-02-26",
        "not judged: country='BR': no labels since 2024-03-04",
    ]
    after_alerts = Path("page.html").read_text().partition("</table>")[2]
    assert re.findall("<li>(.*)</li>", after_alerts)[:2] == [
        "Not checked: country DE has had no rows since 2024-02-26 (4 periods).",
        "Not checked: country BR has had no labels since 2024-03-04 (3 periods).",
    ]


def test_labels_that_are_late_everywhere_name_no_segment(log, monitor):
    found = monitor(log.with_columns(unless(WEEK >= 10, "y")), "--by country")
    assert (found.code, "not judged" in found.err) == (0, False)


SHIFTED, UNLABELLED = unless(WEEK == 11, "p", pl.col("p") / 3), unless(WEEK >= 8, "y")


@pytest.mark.parametrize(
    ("changes", "options", "code", "start"),
    [
        ([], "", 0, "No metric is clearly worse"),
        ([unless(WEEK == 11, "p")], "", 1, "Needs attention: model p has made no predictions"),
        ([UNLABELLED, SHIFTED], "", 2, "No period after the reference could be judged"),
        ([UNLABELLED, SHIFTED], "--max-psi 0.25", 1, "Needs attention: the predictions (model p)"),
        ([UNLABELLED], "--max-psi 0.25", 0, "No alert on drift"),
        ([unless(WEEK >= 0, "p")], "--max-psi 0.25", 2, "No period after the reference could"),
    ],
)
def test_the_first_sentence_agrees_with_the_exit_code(log, monitor, changes, options, code, start):
    assert monitor(log.with_columns(changes), f"{options} --html page.html").code == code
    assert verdict().startswith(start)


def test_a_segment_without_rows_fails_only_with_max_psi(log, monitor):
    rows = log.remove(BR, week=11)
    assert monitor(rows, "--by country").code == 0
    found = monitor(rows, "--by country --max-psi 0.25")
    assert found.code == 1
    assert f"failed: column 'p' for country='BR': no rows in the period {LAST}" in found.err


def test_a_summary_makes_the_commands_page(log, monitor):
    monitor(log.with_columns(SHIFTED), "--max-psi 0.25 --margin 0.01 --html page.html")
    page = pe.read_summary("all.parquet").dashboard(**WATCH, max_psi=0.25, margin=0.01)
    assert page.to_html() == Path("page.html").read_text()


def test_the_last_period_is_the_last_in_time(log):
    rows = log.with_columns(unless(WEEK == 11, "p"), name=pl.format("W{}", "week"))
    summary = summary_of(rows, by=["name", "week"])
    page = summary.dashboard(period="name", reference_rows=WEEK < 8, title="Fraud")
    assert page.title == "Fraud"
    assert page.sections[0].blocks[0].text.endswith("has made no predictions since W11.")
    with pytest.raises(pe.InputError, match="no period after the reference"):
        summary.dashboard(period="name", reference_rows=WEEK < 12)


FLAG, WORD = pl.col("p") > 0.5, pl.col("p").gt(0.5).cast(pl.Int8).replace_strict({0: "a", 1: "b"})


@pytest.mark.parametrize(
    ("usual", "last", "code", "told"),
    [
        (FLAG, 0, 1, "all 603 predictions"),
        (FLAG, 0.0, 1, "all 603 predictions"),
        (pl.col("p"), False, 1, "all 603 predictions"),
        (FLAG, FLAG.cast(pl.Int64), 0, "no drift beyond 0.25"),
        (FLAG.cast(pl.Int64), FLAG, 0, "no drift beyond 0.25"),
        (FLAG, 2, 2, "pred p is Boolean in the first and Int64 in the second"),
        (pl.col("p"), pl.lit("ERR"), 2, "pred p is Float64 in the first and String"),
        (WORD, 0, 2, "pred p is String in the first and Int64"),
    ],
)
def test_an_unlabelled_day_of_another_type_is_never_dropped(log, cli, usual, last, code, told):
    rows = log.with_columns(y=WORD.reverse()) if usual is WORD else log
    summary_of(rows.filter(WEEK < 11).with_columns(p=usual)).write_parquet("a.parquet")
    summary_of(rows.filter(week=11).with_columns(p=last, y=None)).write_parquet("b.parquet")
    found = cli(f"{MONITOR} --max-psi 0.25")
    assert (found.code, told in found.err) == (code, True)


@pytest.mark.parametrize(("p", "n_rows", "code"), [(0.0, 603, 1), (None, 603, 1), (None, 1, 0)])
def test_a_longer_period_does_not_hide_its_last_day(log, monitor, p, n_rows, code):
    rows = log.head(11 * 603 + n_rows).with_columns(unless(WEEK == 11, "p", p))
    found = monitor(rows.with_columns(unless(WEEK == 11, "y")), "--every 1mo --html page.html")
    assert found.code == code
    assert (f"since {LAST}" in found.err, f"since {LAST}" in verdict()) == (code, code)


def test_drift_that_the_grid_cannot_see_is_not_claimed(log, monitor):
    far = log.with_columns(pl.col("y", "p") + 1e6).with_columns(unless(WEEK == 11, "y"))
    found = monitor(far, "--max-psi 0.25 --html page.html", metrics="mae")
    assert "drift could not be checked in column 'p': most values are equal" in found.err
    assert "no drift" not in found.err
    assert verdict().endswith("could not be checked.")
    assert "<li>Drift could not be checked in model p" in Path("page.html").read_text()


def test_a_list_is_said_to_be_unchecked(log, monitor):
    found = monitor(log.with_columns(p=pl.concat_list(-pl.col("p"))), metrics="token_perplexity")
    assert "predictions that are all the same can be seen in column 'p'" in found.err


def test_an_outage_in_the_reference_excuses_another_only_with_a_note(log, monitor):
    rows = log.with_columns(unless(WEEK % 8 == 3, "p", 0.0), unless(WEEK == 11, "y"))
    assert "the latest predictions of column 'p' are all the same" in monitor(rows).err


def test_late_labels_point_to_max_psi(log, monitor):
    assert "add --max-psi" in monitor(log.with_columns(unless(WEEK == 11, "y"))).err


def test_empty_columns_of_parquet_and_ndjson(log, cli):
    day, line = log.head(9), "summarize log --truth y --pred p --metrics roc_auc --out a.parquet"
    day.with_columns(p=pl.lit(None, pl.String)).write_parquet("log")
    assert cli(line).code == 0
    assert pe.read_summary("a.parquet").report()["n_missing"].item() == 9
    day.drop("p").write_ndjson("log")
    assert "write the key with null" in cli(line).err


def test_a_last_period_without_a_known_segment_does_not_pass(log, monitor):
    found = monitor(
        log.with_columns(unless(WEEK == 11, "country")), "--by country --html page.html"
    )
    assert found.code == 2
    assert verdict() in found.err
    assert "none of its segments" in verdict()


@pytest.mark.parametrize(("gaps", "code"), [([3, 11], 0), ([3, 10, 11], 1)])
def test_a_longer_period_may_end_in_a_usual_gap(log, monitor, gaps, code):
    assert monitor(log.with_columns(unless(WEEK.is_in(gaps), "p")), "--every 1mo").code == code


def test_a_pass_tells_of_an_alert_that_began_and_ended_within_one_batch_of_labels(log, monitor):
    later = log.filter(WEEK == 0).with_columns(week=pl.lit(12, pl.Int64), day=date(2024, 3, 25))
    flipped = pl.concat([log, later]).with_columns(unless(WEEK == 8, "y", 1 - pl.col("y")))
    found = monitor(flipped)
    assert found.code == 0
    assert "accuracy for model='p' had an alert in the period 2024-0" in found.err
    assert "had an alert" not in monitor(log).err


def test_an_alert_that_lasts_into_unlabelled_periods_shows_no_null(log, monitor):
    found = monitor(
        log.with_columns(unless(WEEK == 10, "y", 1 - pl.col("y"))).with_columns(
            unless(WEEK == 11, "y")
        )
    )
    assert found.code == 1
    assert "are together worse than 0." in found.err
