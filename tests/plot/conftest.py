import pytest
from altair.utils.schemapi import debug_mode


@pytest.fixture(autouse=True)
def skip_slow_validation():
    """Altair checks each part as it is made. Here, some tests check the finished charts."""
    with debug_mode(False):
        yield
