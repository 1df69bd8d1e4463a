import pytest

pytest.importorskip("distributed")

from polars_eval.distributed._cluster import local_client


@pytest.fixture(scope="session")
def shared_client():
    with local_client(n_workers=2) as client:
        yield client


@pytest.fixture
def client(shared_client):
    """Two worker processes on 127.0.0.1, even if the test before killed one."""
    shared_client.wait_for_workers(2, timeout=60)
    return shared_client


@pytest.fixture
def write(tmp_path):
    """Writes each frame as a file, and gives a glob of them."""

    def write(frames, **options):
        for at, frame in enumerate(frames):
            frame.write_parquet(tmp_path / f"part-{at:02}.parquet", **options)
        return str(tmp_path / "*.parquet")

    return write


@pytest.fixture
def no_cluster(monkeypatch):
    """Fails a test that gets as far as starting workers."""
    monkeypatch.setattr(
        "polars_eval.distributed._verbs.local_client", lambda: pytest.fail("work was started")
    )
