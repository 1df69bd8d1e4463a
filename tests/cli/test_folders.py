"""Folders such as `day=2024-03-01` give the columns that the files lack."""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import polars_eval as pe

MAE = "--truth y --pred p --metrics mae"


@pytest.fixture
def days(cli):
    """Writes 24 days to `logs`. The errors of `p` are alike within a day."""
    random, day = np.random.default_rng(0), np.arange(24).repeat(20)
    y, p, old = random.normal(size=(3, len(day)))
    dates = [date(2024, 3, 1) + timedelta(int(n)) for n in day]
    rows = pl.DataFrame({"day": dates, "y": y, "p": p + random.normal(0, 3, 24)[day], "old": old})
    for (name,), part in rows.group_by("day"):
        part.drop("day").write_parquet(f"logs/day={name}/part-0.parquet", mkdir=True)
    return rows


def write(path, content="y,p\n1,3\n"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content)


def test_daily_parquet_gives_the_librarys_numbers(cli, days):
    files, shared = "logs/**/*.parquet", {"truth": "y", "pred": "p", "metrics": "mae"}
    expected = pe.report(days, by="day", **shared)
    found = cli(f"report {files} {MAE} --by day --format json").rows
    assert found == [pytest.approx(row) for row in json.loads(expected.write_json())]
    assert found[0]["mae"] == pytest.approx((days["y"] - days["p"])[:20].abs().mean())

    gate = f"compare {files} {MAE} --reference old --format json"
    assert "pass --time day" in cli(gate).err
    compared = pe.compare(days, reference="old", time="day", margin=0, **shared)
    assert cli(f"{gate} --time day").rows == [pytest.approx(compared.row(0, named=True))]

    cli(f"summarize logs/day=2024-03-01/* {MAE} --by day --out first")
    cli(f"summarize logs/day=2024-03-02/* {MAE} --by day --out second")
    stored = pe.read_summary(["first", "second"]).report(by="day")
    assert stored["day"].to_list() == [date(2024, 3, 1), date(2024, 3, 2)]
    assert stored["mae"].to_list() == pytest.approx(expected["mae"][:2].to_list())


def test_the_advice_for_a_folder_reaches_its_files(cli, days):
    pattern = cli(f"report logs {MAE}").err.split("'")[-2]
    assert cli(f"report {pattern} {MAE} --format json").rows[0]["n"] == len(days)


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        (["k=10", "k=9"], [9, 10]),
        (["k=09", "k=10"], ["09", "10"]),
        (["k=NA", "k=a%2Fb%20c", "k=__HIVE_DEFAULT_PARTITION__"], ["NA", "a/b c", None]),
        (["K=true", "k="], [True, None]),
        (["k=outer/k=inner", "k=passed/../k=a=b"], ["a=b", "inner"]),
    ],
)
def test_values_are_typed_as_cells_are(cli, folders, expected):
    Path("k=passed").mkdir()
    for folder in folders:
        write(f"{folder}/rows")
    files = " ".join(f"{folder}/rows" for folder in folders)
    assert [row["k"] for row in cli(f"report {files} {MAE} --by k --format json").rows] == expected


@pytest.mark.parametrize("content", ["y,p,K\n1,3,own\n", '{"y":1,"p":3,"k":"own"}\n'])
def test_a_files_own_column_wins(cli, content):
    write("k=folder/a", content)
    write("k=folder/b", '{"y":1,"p":3}\n')
    rows = cli(f"report k=folder/* {MAE} --by k --format json").rows
    assert [(row["k"], row["n"]) for row in rows] == [("folder", 1), ("own", 1)]


def test_a_folder_may_give_the_truth(cli):
    write("y=1/rows", "p\n3\n5\n")
    write("y=2.5/rows", '{"p":3}\n')
    assert cli(f"report y=*/rows {MAE} --format json").rows[0]["mae"] == pytest.approx(6.5 / 3)


def test_a_file_outside_such_folders_is_named(cli):
    write("k=1/rows")
    write("loose/k=2")
    result = cli(f"report k=1/rows loose/k=2 {MAE} --by k")
    assert result.code == 2
    assert result.err.startswith("error: loose/k=2: There is no column 'k'")
