"""The schema, the queue's leases, and the refusals at start."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from featurizers_server.base.problems import CannotStart
from featurizers_server.base.refs import new_id
from featurizers_server.base.settings import Settings
from featurizers_server.db import jobs
from featurizers_server.db.migrate import VERSION_TABLE, open_database
from featurizers_server.db.tables import metadata
from featurizers_server.server.supervisor import _address
from featurizers_server.state.folder import DataFolder
from sqlalchemy import text

from tests.support.server import Server


@pytest.fixture
def idle(tmp_path):
    """A data folder and an empty database, with no process."""
    server = Server(tmp_path)
    server.data_dir.mkdir()
    server.settings = Settings(data_dir=server.data_dir, database_url=server.database_url)
    yield server
    server.close()


@pytest.fixture
def database(idle):
    opened = open_database(idle.settings)
    yield opened
    opened.engine.dispose()


def test_the_revisions_make_the_tables_that_the_code_expects(database):
    with database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


def test_one_of_several_starting_together_migrates(idle, caplog):
    caplog.set_level("INFO", "featurizers")
    with ThreadPoolExecutor(4) as pool:
        for opened in pool.map(open_database, [idle.settings] * 4):
            opened.engine.dispose()
    assert caplog.messages.count("database migrated") == 1


def test_a_newer_database_is_refused_by_its_revision(idle, database):
    with database.writing() as connection:
        connection.execute(text("UPDATE featurizers_schema_version SET version_num = '9999'"))
    result = idle.run("migrate")
    assert result.returncode == 1
    assert "too new: its schema is at revision 9999" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_keyless_service_listens_on_loopback_only(database):
    assert _address(Settings(host="localhost", port=1), database) == ("127.0.0.1", 1)
    with pytest.raises(CannotStart, match="--no-auth"):
        _address(Settings(host="0.0.0.0"), database)
    for allowing in ({"no_auth": True}, {"api_key": "secret"}):
        assert _address(Settings(host="0.0.0.0", port=1, **allowing), database) == ("0.0.0.0", 1)


def test_a_job_goes_to_another_worker_when_its_lease_ends_and_fails_the_third_time(database):
    with database.writing() as connection:
        job_id = jobs.enqueue(connection, jobs.NewJob("fit", {}), None, 10)
        attempts = [jobs.claim(connection, 60)]
        assert jobs.claim(connection, 60) is None
        for _ in range(3):
            assert jobs.renew(connection, attempts[-1], 0, 0.5, "working")
            time.sleep(0.005)
            assert jobs.has_work(connection)
            attempts.append(jobs.claim(connection, 60))
            # The first worker is still alive, but nothing that it writes counts.
            assert not jobs.renew(connection, attempts[0], 60, 0.9, "late")
            jobs.succeed(connection, attempts[0], {})
        assert [each and each.attempt for each in attempts] == [1, 2, 3, None]
        job = jobs.get_job(connection, job_id)
    assert (job["status"], job["error"]["code"]) == ("failed", "worker_lost")


def test_a_sweep_removes_only_the_files_of_dead_uploads(idle, database):
    folder = DataFolder(idle.settings, database)
    live = folder.claim(new_id())
    dead, unclaimed = new_id(), new_id()
    for name in (f"{dead}.claim", f"{dead}.body"):
        (folder.uploads / name).touch()
    for name in (live.id, dead, unclaimed):
        (folder.datasets / name).mkdir()
    folder.sweep()
    assert {path.name for path in folder.datasets.iterdir()} == {live.id, unclaimed}
    live.settle()
    assert list(folder.uploads.iterdir()) == []


def test_a_bad_setting_is_named_without_a_traceback(idle):
    idle.env["FEATURIZERS_MAX_STEPS"] = "many"
    result = idle.run("migrate")
    assert (result.returncode, "FEATURIZERS_MAX_STEPS" in result.stderr) == (2, True)
    assert "Traceback" not in result.stderr
