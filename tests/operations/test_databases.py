"""Databases as operators have them: shared with other programs, oddly encoded, behind several hosts, or old."""

import shutil
import sqlite3
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from featurizers_server.base.problems import CannotStart
from featurizers_server.base.settings import Settings
from featurizers_server.db import datasets, jobs
from featurizers_server.db.migrate import VERSION_TABLE, open_database
from featurizers_server.db.tables import metadata
from featurizers_server.jobs.worker import Worker
from sqlalchemy import create_engine, inspect, text

from tests.support.server import free_port, wait_for

pytestmark = pytest.mark.xdist_group("postgresql")

FROZEN = Path(__file__).parents[1] / "frozen/v1-options"
THEIR_REVISION = (
    "CREATE TABLE alembic_version (version_num varchar(32)); INSERT INTO alembic_version VALUES ('{}')"
)
THEIR_TABLES = (
    "CREATE TABLE datasets (theirs int); CREATE TABLE jobs (theirs int); INSERT INTO jobs VALUES (7)"
)


@pytest.fixture(params=["sqlite", "postgresql"])
def backend(request):
    return request.param


@pytest.fixture
def empty(backend, request, tmp_path):
    if backend == "sqlite":
        return f"sqlite:///{tmp_path}/featurizers.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def first_release(backend, request, tmp_path):
    if backend == "sqlite":
        return f"sqlite:///{shutil.copy(FROZEN / 'data/featurizers.db', tmp_path)}"
    return request.getfixturevalue("postgres").restore(
        (FROZEN / "postgres/data/featurizers.sql").read_bytes()
    )


@contextmanager
def other_program(url):
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        yield connection
    engine.dispose()


def run_script(url, script):
    with other_program(url) as connection:
        for statement in script.split(";"):
            connection.execute(text(statement))


@contextmanager
def opened(url):
    database = open_database(Settings(database_url=url, database_wait_seconds=0))
    try:
        yield database
    finally:
        database.engine.dispose()


def assert_works(url):
    """Twice, since a second start finds what the first one made."""
    name = "Zürich 東京"
    for dataset_id in ("a" * 24, "b" * 24):
        with opened(url) as database:
            with database.writing() as connection:
                datasets.add_dataset(connection, dataset_id, name, {"rows": 1, "columns": []})
                job_id = jobs.enqueue(connection, jobs.NewJob("fit", {}, subject=name), None, 10)
            with database.reading() as connection:
                assert datasets.get_dataset(connection, dataset_id)["name"] == name
                assert jobs.get_job(connection, job_id)["subject"] == name


@pytest.mark.parametrize("revision", ["1bd49d398cd23", "0001"])
def test_the_revision_of_another_program_is_left_alone(empty, revision):
    run_script(empty, THEIR_REVISION.format(revision))
    assert_works(empty)
    with other_program(empty) as connection:
        assert MigrationContext.configure(connection).get_current_heads() == (revision,)


def test_tables_of_our_names_are_left_alone(backend, empty):
    run_script(empty, THEIR_TABLES)
    if backend == "sqlite":
        with pytest.raises(
            CannotStart, match=r"another program has the tables datasets, jobs.*file of its own"
        ):
            assert_works(empty)
    else:
        assert_works(empty)
    with other_program(empty) as connection:
        assert inspect(connection).get_table_names() in (["datasets", "jobs"], ["jobs", "datasets"])
        assert connection.execute(text("SELECT * FROM jobs")).all() == [(7,)]


def test_a_schema_can_be_chosen_in_the_url(postgres):
    url = postgres.new_database()
    run_script(url, "CREATE SCHEMA features")
    assert_works(f"{url}?options=-csearch_path%3Dfeatures")
    with other_program(url) as connection:
        assert inspect(connection).get_table_names() == []


@pytest.mark.parametrize("theirs", [(), ("1bd49d398cd23",)])
def test_a_database_of_the_first_release_gets_todays_schema(first_release, theirs):
    for revision in theirs:
        run_script(first_release, f"INSERT INTO alembic_version VALUES ('{revision}')")
    with other_program(first_release) as connection:
        before = connection.execute(text("SELECT id, artifact FROM versions ORDER BY id")).all()
    assert_works(first_release)
    with other_program(first_release) as connection:
        ours = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        differences = [(change, table.name) for change, table in compare_metadata(ours, metadata)]
        assert differences == [("remove_table", "alembic_version")] * len(theirs)
        assert MigrationContext.configure(connection).get_current_heads() == theirs
        assert connection.execute(text("SELECT id, artifact FROM versions ORDER BY id")).all() == before != []


def test_sql_ascii_keeps_any_text_and_a_narrow_encoding_is_refused(postgres):
    def encoded(encoding):
        return postgres.new_database(f"--encoding={encoding}", "--locale=C", "--template=template0")

    assert_works(encoded("SQL_ASCII"))
    with pytest.raises(CannotStart, match=r"LATIN1.*--encoding UTF8"):
        assert_works(encoded("LATIN1"))


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://postgres:p%40ss,word@127.0.0.1:{closed},127.0.0.1:{port}/{name}",
        "postgres://postgres@127.0.0.1:{port},127.0.0.1:{closed}/{name}?target_session_attrs=primary",
        "postgresql://postgres@/{name}?host=127.0.0.1,127.0.0.1&port={closed},{port}",
        "postgresql+psycopg://postgres@/{name}?host=127.0.0.1:{closed}&host=127.0.0.1:{port}",
        "postgresql://postgres@{socket}:{port}/{name}",
        "postgresql:///{name}?host={socket}&port={port}&user=postgres",
    ],
)
def test_the_urls_of_libpq_and_sqlalchemy(postgres, form):
    name, socket = postgres.new_database().rpartition("/")[2], quote(str(postgres.socket_folder), safe="")
    url = form.format(name=name, port=postgres.port, closed=free_port(), socket=socket)
    assert_works(url)
    with opened(url) as database:
        assert "word" not in str(database)


def test_no_version_is_stored_that_postgres_could_not_give_back():
    def limit(url):
        return Settings(database_url=url, max_version_bytes=2 << 30).limits.max_version_bytes

    assert limit("postgresql://127.0.0.1/name") == 500 << 20
    assert limit(None) == 2 << 30


def test_an_old_sqlite_is_refused_at_start(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(CannotStart, match=r"SQLite 3\.34\.1.*3\.35 or newer"):
        open_database(Settings(data_dir=tmp_path, database_url=None))


def test_a_worker_logs_the_error_that_keeps_it_from_working(postgres, tmp_path, caplog):
    url = postgres.new_database()
    with opened(url) as database:
        with psycopg.connect(url) as connection:
            connection.execute("ALTER TABLE jobs RENAME TO lost")
        worker = Worker(Settings(data_dir=tmp_path, database_url=url), database)
        worker.start()
        try:
            wait_for(lambda: "database error" in caplog.messages)
        finally:
            worker.stop(0)
    assert 'relation "jobs" does not exist' in str(vars(caplog.records[-1]))
