import pytest
from altair.utils.schemapi import debug_mode

from polars_eval._dashboard import effort


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """Fewer resamples, and no slow schema checks: the charts have tests of their own."""
    monkeypatch.setattr(effort, "MOST_RESAMPLES", 40)
    with debug_mode(False):
        yield
