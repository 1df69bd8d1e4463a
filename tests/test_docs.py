"""The manual's code runs and prints what the manual says, and so do the examples."""

import inspect
import re
import runpy
from pathlib import Path

import polars as pl
import pytest

import polars_eval as pe

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = ["verbs", "plots", "functions", "options"]
CODE_AND_OUTPUT = re.compile(r"^```python\n(.*?)^```\n(?:\s*^```text\n(.*?)^```)?", re.M | re.S)


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pl.Config(tbl_width_chars=100):
        yield


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(page, capsys):
    text, names = page.read_text(encoding="utf-8"), {}
    for code, output in CODE_AND_OUTPUT.findall(text):
        exec(compile(code, page.name, "exec"), names)
        printed = capsys.readouterr().out
        assert not output or printed == output
    links = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.name)
def test_an_example(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize(
    ("script", "function", "stored"),
    [
        ("generate_metrics.py", "page", "docs/metrics.md"),
        *(("generate_reference.py", name, f"docs/{name}.md") for name in REFERENCE),
        ("generate_stubs.py", "stubs", "polars_eval/_metrics/__init__.pyi"),
    ],
)
def test_a_generated_file_is_up_to_date(script, function, stored):
    generated = runpy.run_path(str(ROOT / "docs" / script))[function]()
    assert (ROOT / stored).read_text(encoding="utf-8") == generated, "run `make docs`"


def test_the_reference_has_every_public_name():
    pages = [ROOT / "docs" / f"{name}.md" for name in ["metrics", *REFERENCE]]
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    called = {f"pe.{name}" for name in pe.__all__ if inspect.isfunction(getattr(pe, name))}
    metrics = re.findall(
        r"(?:^### |also called `)(\w+)", pages[0].read_text(encoding="utf-8"), re.M
    )
    called -= {f"pe.{name}" for name in metrics}
    called |= {f"pe.plot.{name}" for name in pe.plot.__all__}
    called |= {f"pe.datasets.{name}" for name in pe.datasets.__all__}
    assert [name for name in called if f"```py\n{name}(" not in text] == []
    classes = [name for name in pe.__all__ if inspect.isclass(getattr(pe, name))]
    methods = [f"Summary.{name}" for name in dir(pe.Summary) if not name.startswith("_")]
    assert [name for name in classes + methods if f"### {name}\n" not in text] == []


def test_the_gallery_has_every_chart_and_the_site_every_page():
    gallery = (ROOT / "docs" / "gallery.md").read_text(encoding="utf-8")
    assert {*re.findall(r"pe\.plot\.(\w+)", gallery)} == {*pe.plot.__all__}
    listed = re.findall(r'"([\w-]+\.md)"', (ROOT / "zensical.toml").read_text(encoding="utf-8"))
    assert sorted(listed) == sorted(["index.md", *(page.name for page in PAGES[1:])])
