import re
import subprocess
import sys
from pathlib import Path

import polars_eval as pe


def test_importing_loads_no_heavy_library():
    code = "import sys, polars_eval; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"altair", "scipy", "sklearn", "dask", "jinja2", "pandas"} & {*loaded.stdout.split()}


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
pe.mae("p", "y")  # type: ignore
pe.f1("p", truth="y", treshold=0.3)  # type: ignore[call-arg]
pe.mae("p", truth="y", beta=2)  # type: ignore[call-arg]
pe.roc_curve(df, truth="y", pred="p", threshold=0.3)  # type: ignore[call-overload]
pe.roc_curve(df, pred="p")  # type: ignore[call-overload]
pe.f1("p", truth="y", average="mean")  # type: ignore[arg-type]
pe.report(df, truth="y", pred="p", metric="mae")  # type: ignore[call-overload]
"""


def test_a_type_checker_sees_what_a_user_needs(tmp_path):
    """Under --strict an unneeded ignore is an error, so each marked line must be refused."""
    (tmp_path / "user.py").write_text(USER_CODE)
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--follow-imports=silent",
        tmp_path / "user.py",
    ]
    checked = subprocess.run(command, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stdout


LAYERS = "_progress _inputs _statistics _metrics _jobs _reports _inference _forecasts"
LAYERS += (
    " _monitoring _splits _scoring _tables _page plot _dashboard _help _namespace distributed _cli"
)


def test_imports_point_one_way():
    """Only the cluster and the command line, which the root does not load, import the root."""
    layers, root = LAYERS.split(), Path(pe.__file__).parent
    for path in set(root.rglob("*.py")) - {root / "__init__.py", *root.glob("_exports_*")}:
        own = path.relative_to(root).parts[0].removesuffix(".py")
        pattern = r"^ *(?:from|import) polars_eval(?:\.(\w+)| import (\w+))?"
        for found in re.findall(pattern, path.read_text(encoding="utf-8"), re.M):
            imported = "".join(found) or "distributed"
            assert layers.index(imported) <= layers.index(own), path
