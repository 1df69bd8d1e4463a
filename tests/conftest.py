import os
from pathlib import Path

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
