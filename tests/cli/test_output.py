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
    assert last == ["59"] * 30 + ["long " * 50 + "\ufffd[2J\ufffdend"]
