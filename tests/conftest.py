"""Fixtures that several folders of tests share."""

import pytest

from tests.support.server import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One keyless server for the whole run, so give featurizers unique names. It has `url` and `http`."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running
