import os
import shutil
from pathlib import Path

import polars as pl
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def published_data():
    """The folder of real predictions with published results; it is not in the repository."""
    folder = os.environ.get("POLARS_EVAL_DATA")
    if not folder:
        pytest.skip("POLARS_EVAL_DATA is not set")
    return Path(folder)


@pytest.fixture
def damaged(tmp_path):
    """A glob of a million good rows, then a file in which one flipped bit makes Polars panic."""
    row = pl.int_range(1_000_000)
    good = pl.select(y=row % 2 == 0, p=row / 1_000_000, g=(row % 3).cast(pl.String))
    good.write_parquet(tmp_path / "a_good.parquet")
    shutil.copyfile(Path(__file__).parent / "data" / "damaged.parquet", tmp_path / "b_bad.parquet")
    return str(tmp_path / "*.parquet")
