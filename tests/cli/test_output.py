import csv
import io
import json
from datetime import date

import polars as pl
import pytest

from polars_eval._cli.output import as_csv, as_json, as_table

FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t1", "\r1", "\n=1", " =1", "＝1"]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum([*FORMULAS, "a=b"])])
def test_csv_text_cannot_run_as_a_formula(dtype):
    report = pl.DataFrame({"=g": pl.Series([*FORMULAS, "a=b", None], dtype=dtype), "r2": -0.5})
    assert list(csv.reader(io.StringIO(as_csv(report)))) == [
        ["'=g", "r2"],
        *([f"'{text}", "-0.5"] for text in FORMULAS),
        ["a=b", "-0.5"],
        ["", "-0.5"],
    ]


def test_json_and_csv_keep_every_digit():
    report = pl.DataFrame({"day": date(2025, 1, 31), "mae": [1 / 3, None]})
    assert as_csv(report) == "day,mae\n2025-01-31,0.3333333333333333\n2025-01-31,\n"
    assert json.loads(as_json(report)) == [
        {"day": "2025-01-31", "mae": 1 / 3},
        {"day": "2025-01-31", "mae": None},
    ]


def test_table_leaves_nothing_out():
    report = pl.DataFrame({f"m{i}": range(60) for i in range(30)}).with_columns(
        note=pl.lit("long " * 50 + "\x1b[2J\nend")
    )
    lines = as_table(report).splitlines()
    assert len(lines) == 62
    last = [cell.strip() for cell in lines[-1].strip("|").split("|")]
    assert last == ["59"] * 30 + ["long " * 50 + r"\\x1b\[2J\\nend"]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["a|b", "<script>"])])
def test_text_cannot_leave_its_cell_or_become_markup(dtype):
    keys = pl.Series("x|\x1b", ["a|b", "<script>"], dtype)
    header, _, *rows = as_table(pl.DataFrame([keys]).with_columns(all=["|"])).splitlines()
    assert header.split() == ["|", r"x\|\\x1b", "|", "all", "|"]
    assert [row.split()[1::2] for row in rows] == [
        [r"a\|b", r"\['\|'\]"],
        ["&lt;script&gt;", r"\['\|'\]"],
    ]


def test_control_codes_reach_only_the_formats_for_programs(report):
    name, content = "g\x1b[2J", "y,p,g\x1b[2J\n1,3,a|\x9b\u202e\n"
    options = f"--truth y --pred p --by '{name}' --require 'mae<1' --metrics mae --format"
    table = report(f"{options} table", content)
    assert (table.out + table.err).isascii()
    assert table.err == "failed: mae<1 for g\\x1b[2J='a|\\x9b\\u202e', model='p': mae is 2.0\n"
    assert report(f"{options} json", content).rows[0][name] == "a|\x9b\u202e"
    assert (
        next(csv.DictReader(io.StringIO(report(f"{options} csv", content).out)))[name][:2] == "a|"
    )
    assert report("--truth y --pred p \x1b", content).err.startswith(
        "error: unrecognized arguments: \\x1b"
    )
