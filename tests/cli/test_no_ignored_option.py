"""Each option of each command changes the outcome, draws a note, or is refused."""

import argparse
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from polars_eval._cli import main
from polars_eval._cli.arguments import _parser
from polars_eval._stored.file import Stored

READ = "--truth y --pred p --metrics"
PLAIN = {
    "report": [f"rows.csv {READ} recall", f"rows.parquet {READ} mae"],
    "compare": [
        f"rows.csv {READ} recall --reference old",
        f"rows.parquet {READ} mae --reference old",
    ],
    "summarize": [f"rows.csv {READ} recall --out out", f"rows.ndjson {READ} mae --out out"],
    "monitor": ["summary --time day --reference-until 2024-03-07"],
}
# For each option, a value that differs from the default and from those of the plain calls.
VALUES = {
    "--truth": "other",
    "--pred": "spare",
    "--class-probability": "1=p",
    "--quantile": "0.5=p",
    "--by": "shop",
    "--per": "shop",
    "--weight": "w",
    "--metrics": "brier",
    "--positive": "0",
    "--threshold": "0.8",
    "--average": "macro",
    "--text": "y",
    "--decimal": ",",
    "--encoding": "utf-16",
    "--require": "n>0",
    "--format": "csv",
    "--html": "out",
    "--folds": "part",
    "--repeats": "shop",
    "--reference": "spare",
    "--margin": "0.9",
    "--cluster": "part",
    "--method": "delta",
    "--out": "elsewhere",
    "--overlap": None,
    "--time": "shop",
    "--every": "2d",
    "--reference-until": "2024-03-08",
    "--horizon": "5",
    "--level": "0.5",
    "--max-psi": "0.01",
}


def options_of_commands():
    [commands] = (a for a in _parser()._actions if isinstance(a, argparse._SubParsersAction))
    for command, parser in commands.choices.items():
        options = [action.option_strings[-1] for action in parser._actions if action.option_strings]
        yield command, [option for option in options if option != "--help"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, random, row = tmp_path_factory.mktemp("rows"), np.random.default_rng(0), np.arange(1600)
    y, other = random.integers(2, size=(2, len(row)))
    p, old, spare, w = random.random((4, len(row)))
    # The model is worse than the old one, and gets worse, so that a margin matters.
    p, old = (p + y * (row < 1200)) / 2, (old + y) / 2
    rows = pl.DataFrame(
        {"y": y, "other": other, "p": p, "old": old, "spare": spare, "w": w}
        | {"shop": row % 2, "part": row % 40, "day": [f"2024-03-0{1 + n // 200}" for n in row]}
    )
    rows.write_csv(folder / "rows.csv")
    rows.write_parquet(folder / "rows.parquet")
    rows.write_ndjson(folder / "rows.ndjson")
    arguments = f"{READ} recall,brier --by day --by shop --out".split()
    assert main(["summarize", str(folder / "rows.csv"), *arguments, str(folder / "summary")]) == 0
    return folder


@pytest.fixture
def outcome(folder, monkeypatch, capsys):
    """The exit code, both streams and the file `out` of a call. Pages are not drawn."""
    monkeypatch.chdir(folder)
    page = argparse.Namespace(save=Path.touch)
    monkeypatch.setattr("polars_eval.dashboard", lambda *_, **__: page)
    monkeypatch.setattr(
        "polars_eval._dashboard.monitoring.sections.monitoring_page", lambda *_, **__: page
    )

    def outcome(command, words):
        out = Path("out")
        out.unlink(missing_ok=True)
        code = main([command, *words])
        # The bytes of a summary differ from run to run.
        written = out.exists() and (out.stat().st_size == 0 or Stored.read(out).recipe.data)
        return code, *capsys.readouterr(), written

    return outcome


def with_option(words, option):
    value = VALUES[option]
    if option in words:
        at = words.index(option) + 1
        return [*words[:at], value, *words[at + 1 :]]
    return [*words, option] if value is None else [*words, option, value]


@pytest.mark.parametrize(
    ("command", "call", "options"),
    [(name, call, options) for name, options in options_of_commands() for call in PLAIN[name]],
)
def test_no_option_is_ignored(outcome, command, call, options):
    words = shlex.split(call)
    code, printed, told, _ = plain = outcome(command, words)
    assert code in (0, 1)
    assert "note:" not in told
    assert all(row.split("|")[-2].strip() == "null" for row in printed.splitlines()[2:])
    changed = {option: outcome(command, with_option(words, option)) for option in options}
    assert [option for option, found in changed.items() if found == plain] == []
    assert [option for option, (code, *_) in changed.items() if code == 3] == []


def test_a_warning_of_the_library_is_a_note(outcome):
    nulls = np.random.default_rng(0).random((200, 5)) < 0.5
    rows = pl.DataFrame(np.where(nulls, np.nan, 1), list("abcde")).fill_nan(None)
    rows.with_columns(y=1).write_parquet("gaps")
    models = [word for name in "abcde" for word in ("--pred", name)]
    words = ["gaps", "--truth", "y", *models, "--metrics", "mae", "--out", "out"]
    code, _, told, _ = outcome("summarize", words)
    assert code == 0
    assert told.startswith("note: The 5 models lack predictions in")


def test_a_summary_notes_an_option_that_it_merely_stores(outcome):
    code, _, told, _ = outcome(
        "summarize", f"rows.csv {READ} mae --threshold 0.3 --out out".split()
    )
    assert code == 0
    assert told.startswith("note: --threshold has no effect")
