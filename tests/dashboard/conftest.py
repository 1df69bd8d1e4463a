import pytest

from polars_eval._dashboard import effort


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(effort, "MOST_RESAMPLES", 40)
