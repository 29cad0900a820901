"""These tests run real processes, once on SQLite and once on PostgreSQL."""

import pytest

from tests.support.postgres import Postgres


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(
    scope="module",
    params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in ("sqlite", "postgresql")],
)
def new_storage(request, tmp_path_factory):
    """Makes the environment of an empty database and data folder."""

    def make():
        folder = tmp_path_factory.mktemp("data")
        on_sqlite = request.param == "sqlite"
        url = (
            f"sqlite:///{folder}/featurizers.db"
            if on_sqlite
            else request.getfixturevalue("postgres").new_database()
        )
        return {"FEATURIZERS_DATA_DIR": str(folder), "FEATURIZERS_DATABASE_URL": url}

    if request.param == "postgresql":
        request.getfixturevalue("postgres")
    return make
