import json
import shlex
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from polars_eval._cli import main
from polars_eval._page import Page

SCORES = """\
y,old,new,country,w
1,0.9,0.8,DE,1
0,0.6,0.3,DE,2
1,0.4,0.7,DE,3
0,0.2,0.1,DE,1
1,0.7,0.9,NA,2
0,0.8,0.6,NA,1
1,0.3,0.4,NA,1
0,0.1,0.2,NA,4
"""


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return json.loads(self.out)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run `polars-eval COMMAND data.csv` with some options, on the scores or on other content."""
    monkeypatch.chdir(tmp_path)

    def run(command, options, content=SCORES):
        Path("data.csv").write_text(content, encoding="utf-8")
        code = main([command, "data.csv", *shlex.split(options)])
        return Result(code, *capsys.readouterr())

    return run


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run a whole command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda line: Result(main(shlex.split(line)), *capsys.readouterr())


@pytest.fixture
def pages(monkeypatch):
    """Collects the pages that a command would save, since bundling their scripts is slow."""
    pages = []
    monkeypatch.setattr(Page, "save", lambda page, _: pages.append(page))
    return pages


@pytest.fixture
def report(run):
    return partial(run, "report")
