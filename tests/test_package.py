import json
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import polars_eval as pe

ROOT = Path(__file__).parent.parent


def test_importing_loads_no_heavy_library():
    code = "import sys, polars_eval; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = {"altair", "scipy", "sklearn", "dask", "jinja2", "pandas", "tabulate"}
    assert not heavy & {*loaded.stdout.split()}


FORKING = """
import multiprocessing, polars as pl, polars_eval as pe

def work(n):
    df = pl.DataFrame({"y": [0, 1] * n, "p": [0.2, 0.7] * n, "g": [1, 1, 2, 2] * (n // 2)})
    return pe.report(df, truth="y", pred="p", metrics="roc_auc", by="g")["roc_auc"].sum()

with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(work, [1000]).get(timeout=30))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not fork safely")
def test_importing_starts_no_thread_that_a_forked_worker_would_wait_for():
    ran = subprocess.run(
        [sys.executable, "-c", FORKING], capture_output=True, text=True, check=True
    )
    assert ran.stdout == "2.0\n"


def test_every_public_name_is_listed_and_documented():
    public = {name for name in vars(pe) if not name.startswith("_")} - {"plot", "distributed"}
    assert public == set(pe.__all__)
    assert [name for name in public if not getattr(pe, name).__doc__] == []


USER_CODE = """
from typing import assert_type
import polars as pl
import polars_eval as pe

df = pl.DataFrame()
assert_type(pe.f1("p", truth="y", threshold=0.3), pl.Expr)
assert_type(pe.token_perplexity("p"), pl.Expr)
assert_type(pe.report(df, truth="y", pred=["a", "b"], metrics="binary"), pl.DataFrame)
assert_type(pe.roc_curve(df.lazy(), truth="y", pred="p"), pl.LazyFrame)
assert_type(pe.score("f1", truth=[1], pred=[0.4], threshold=0.3), float | None)
assert_type(pe.table(df).to_markdown(), str)
piped: pl.DataFrame = df.pipe(pe.report, truth="y", pred="p", metrics="binary")
lazily: pl.LazyFrame = df.lazy().pipe(pe.report, truth="y", pred="p", metrics="binary")
df.pipe(pe.report, truth="y", pred="p", metric="mae")  # type: ignore
pe.fbeta("p", truth="y")  # type: ignore[call-arg]
pe.mae("p", "y")  # type: ignore
pe.f1("p", truth="y", treshold=0.3)  # type: ignore[call-arg]
pe.mae("p", truth="y", beta=2)  # type: ignore[call-arg]
pe.roc_curve(df, truth="y", pred="p", threshold=0.3)  # type: ignore[call-overload]
pe.roc_curve(df, pred="p")  # type: ignore[call-overload]
pe.f1("p", truth="y", average="mean")  # type: ignore[arg-type]
pe.report(df, truth="y", pred="p", metric="mae")  # type: ignore[call-overload]
"""


def test_mypy_sees_what_a_user_needs(tmp_path):
    """Under --strict an unneeded ignore is an error, so each marked line must be refused."""
    (tmp_path / "user.py").write_text(USER_CODE)
    # The options of `make lint`, so that its cache serves.
    command = [sys.executable, "-m", "mypy", "--strict", tmp_path / "user.py"]
    checked = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=False)
    assert checked.returncode == 0, checked.stdout


@pytest.mark.skipif(shutil.which("node") is None, reason="pyright needs Node.js")
def test_pyright_refuses_the_same_lines(tmp_path):
    (tmp_path / "user.py").write_text(re.sub("  # type: .*", "", USER_CODE))
    settings = {"extraPaths": [str(ROOT)]}
    (tmp_path / "pyrightconfig.json").write_text(json.dumps(settings))
    # Its Python wrapper would look for updates online; the program that it ships does not.
    program = Path(find_spec("pyright").origin).parent / "dist" / "index.js"
    command = ["node", program, "--outputjson", "--pythonpath", sys.executable]
    checked = subprocess.run(command, capture_output=True, cwd=tmp_path, check=False)
    found = json.loads(checked.stdout)["generalDiagnostics"]
    marked = {at for at, line in enumerate(USER_CODE.splitlines()) if "# type: ignore" in line}
    assert {each["range"]["start"]["line"] for each in found} == marked, found


LAYERS = """
_progress _files _messages _formulas _formatting _inputs _periods _statistics _metrics _jobs
_reports _inference _calibration _preparation _forecasts _monitoring _splits _fitting _scoring
_tables _page plot _dashboard _stored _help _namespace datasets distributed _cli
"""


def test_imports_point_one_way():
    """Only the cluster and the command line, which the root does not load, import the root."""
    layers, root = LAYERS.split(), Path(pe.__file__).parent
    for path in set(root.rglob("*.py")) - {root / "__init__.py"}:
        own = path.relative_to(root).parts[0].removesuffix(".py")
        pattern = r"^ *(?:from|import) polars_eval(?:\.(\w+)| import (\w+))?"
        for found in re.findall(pattern, path.read_text(encoding="utf-8"), re.M):
            imported = "".join(found) or "distributed"
            assert layers.index(imported) <= layers.index(own), path
