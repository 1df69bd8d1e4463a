"""Columns that hold queries, that have a zone which Polars lacks, or that look like patterns."""

import os
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

FORMATS = ["csv", "ndjson", "parquet"]
SEARCHES = pl.DataFrame({"y": [1, 0, 0, 1], "p": [0.9, 0.8, 0.7, 0.6], "q": [0.1, 0.2, 0.4, 0.3]})
RANK = "--truth y --pred p --metrics reciprocal_rank --format json"


@pytest.fixture
def run(cli):
    return cli


def save(rows, form):
    getattr(rows, f"write_{form}")("rows")


@pytest.mark.parametrize("form", FORMATS)
def test_pooled_queries_get_a_note_whose_advice_works(run, form):
    save(SEARCHES.with_columns(topic=pl.col("q"), QueryId=pl.Series([7, 7, 8, 8])), form)
    [row] = run(f"report rows {RANK}").rows
    assert row["note"] == (
        "reciprocal_rank: takes all rows as one query; for the mean over many, pass --per QueryId, "
        "or for a value per query, pass --by QueryId"
    )
    [mean] = run(f"report rows {RANK} --per QueryId").rows
    assert (mean["reciprocal_rank"], mean["note"]) == (0.75, None)
    advised = run(f"report rows {RANK} --by QueryId").rows
    assert [(row["reciprocal_rank"], row["note"]) for row in advised] == [(1, None), (0.5, None)]


@pytest.mark.parametrize("command", ["compare --reference ok", "summarize --out summary"])
def test_every_command_notes_pooled_questions(run, command):
    rows = {"task_id": list("aabb"), "ok": [1, 0, 0, 0], "new": [1, 1, 0, 1]}
    save(pl.DataFrame(rows), "csv")
    line = f"{command} rows --pred new --metrics 'pass_at_k(k=2)'"
    told = run(line).err
    assert "for a value per question, pass --by task_id" in told
    assert ("--per task_id" in told) == command.startswith("compare")
    assert "takes all rows" not in run(f"{line} --by task_id").err


@pytest.mark.parametrize("form", ["ndjson", "parquet"])
def test_no_note_for_one_query_or_for_columns_that_name_none(run, form):
    save(SEARCHES.with_columns(query=pl.lit("a"), user=pl.struct("q"), topic=[1, 2]), form)
    assert run(f"report rows {RANK}").rows[0]["note"] is None


def write_arrow(new):
    def write(table, path):
        with new(path, table.schema) as file:
            file.write(table)

    return write


def late_evenings(offset):
    """At 20:00 UTC, when the next day has begun in India."""
    times = pa.array([datetime(2024, 3, day, 20, tzinfo=UTC) for day in (1, 2) for _ in range(20)])
    return pa.table({"y": [1] * 40, "p": [1, 0] * 20, "t": times.cast(pa.timestamp("us", offset))})


@pytest.mark.parametrize(
    "write", [pq.write_table, write_arrow(pa.ipc.new_file), write_arrow(pa.ipc.new_stream)]
)
def test_an_unused_column_may_have_any_offset(run, write):
    write(late_evenings("+05:30"), "a")
    write(late_evenings("-03:30"), "b")
    result = run("report a b --truth y --pred p --metrics accuracy --format csv")
    assert (result.out.splitlines()[1], result.err) == ("p,80,0,0.5,", "")
    assert "POLARS_IGNORE_TIMEZONE_PARSE_ERROR" not in os.environ


def test_an_unused_column_may_hold_intervals(run):
    waits = pa.array([pa.MonthDayNano([1, 2, 3])] * 2)
    write_arrow(pa.ipc.new_file)(pa.table({"y": [1, 2], "p": [2, 5], "wait": waits}), "rows")
    assert run("report rows --truth y --pred p --metrics mae --format json").rows[0]["mae"] == 2


@pytest.mark.parametrize(
    ("offset", "first_day", "is_noted"), [("+05:30", 2, False), ("+10:30", 1, True)]
)
def test_days_at_an_offset_are_local_or_else_noted(run, offset, first_day, is_noted):
    pq.write_table(late_evenings(offset), "rows")
    told = run("summarize rows --truth y --pred p --metrics accuracy --by t --out summary").err
    assert ("are those of UTC" in told) == is_noted
    day = f"2024-03-0{first_day + 1}"
    [row] = run(f"monitor summary --time t --every 1d --reference-until {day} --format json").rows
    assert row["period"].startswith(f"{day}T00:00:00")


@pytest.mark.parametrize("form", FORMATS)
def test_a_column_of_exactly_that_name_wins(run, form):
    columns = {"*": [1, 2, 3, 4], "^a$": [2, 4, 3, 8], "^w$": [1, 3, 1, 1], "^.*$": list("uuvv")}
    save(pl.DataFrame({"a": 0, "w": 9, "^old$": 0, **columns}), form)
    shared = "rows --truth * --pred ^a$ --weight ^w$ --by ^.*$ --text ^.*$ --metrics mae"
    expected = [("u", "^a$", 1.75), ("v", "^a$", 2.0)]
    report = run(f"report {shared} --format json").rows
    assert [(row["^.*$"], row["model"], row["mae"]) for row in report] == expected
    compared = run(f"compare {shared} --reference ^old$ --format json").rows
    assert [(row["^.*$"], row["model"], row["value"]) for row in compared] == expected


def test_the_time_and_the_segment_may_look_like_patterns(run):
    days = ["2024-03-01"] * 20 + ["2024-03-02"] * 20
    save(pl.DataFrame({"y": 1, "p": [1, 0] * 20, "^a$": days, "*": "u"}), "csv")
    run("summarize rows --truth y --pred p --metrics accuracy --by ^a$ --by * --out summary")
    monitor = "monitor summary --time ^a$ --by * --reference-until 2024-03-02"
    [row] = run(f"{monitor} --format json --html page.html").rows
    assert (row["*"], row["period"], row["value"]) == ("u", "2024-03-02", 0.5)
    assert "* u" in Path("page.html").read_text(encoding="utf-8")
