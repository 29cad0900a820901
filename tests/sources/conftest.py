"""A real PostgreSQL and a real S3 server. The tests share them, so they run in one process."""

import pytest

from tests.support.minio import Minio
from tests.support.postgres import Postgres


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio")) as running:
        yield running


@pytest.fixture
def s3(minio, monkeypatch):
    """MinIO, with this process's own S3 calls pointed at it."""
    for name, value in minio.env.items():
        monkeypatch.setenv(name, value)
    return minio
