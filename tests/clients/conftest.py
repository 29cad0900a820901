"""A client of the shared server, and versions that are both there and in this process."""

import pytest

import featurizers
from featurizers.client import Client
from tests.support.server import unique
from tests.support.tables import customers

DENSE_STEPS = [
    {"kind": "standardize", "columns": ["age", "visits", "signal"]},
    {"kind": "passthrough", "columns": ["member"]},
    {"kind": "one_hot", "columns": ["city"]},
    {"kind": "datetime_parts", "columns": ["joined"]},
    {"kind": "describe", "columns": ["purchases"]},
    {"kind": "text_length", "columns": ["review"]},
]
SPARSE_STEPS = [{"kind": "tfidf", "columns": ["review"]}, {"kind": "standardize", "columns": ["age"]}]


@pytest.fixture
def client(server):
    with Client(server.url, trust_env=False) as client:
        yield client


def local_and_remote(server, steps):
    local = featurizers.fit(customers(), steps, target="outcome")
    with Client(server.url, trust_env=False) as client:
        yield local, client.import_version(unique(), local)


@pytest.fixture(scope="session")
def dense_pair(server):
    """It reads a column of every type, and has missing features."""
    yield from local_and_remote(server, DENSE_STEPS)


@pytest.fixture(scope="session")
def sparse_pair(server):
    yield from local_and_remote(server, SPARSE_STEPS)


@pytest.fixture(params=["dense_pair", "sparse_pair"])
def pair(request):
    return request.getfixturevalue(request.param)
