"""Counts in the database: written once, bounded while they wait, and forgotten in time."""

import asyncio
from time import time

import numpy as np
import pytest
from featurizers_server.base.settings import Settings
from featurizers_server.db import traffic
from featurizers_server.db.migrate import open_database
from featurizers_server.db.tables import traffic_windows
from featurizers_server.db.traffic import DAY, HOUR, MINUTE, MinuteCounts
from featurizers_server.db.versions import add_version
from featurizers_server.state.traffic import gauges, writer
from featurizers_server.state.traffic.report import Span, read_series, report_on
from featurizers_server.state.traffic.sampling import WATCHED_INPUTS, baseline_of
from sqlalchemy import select

import featurizers
from tests.analysis.false_alarms import served_counts

FEATURIZER = featurizers.fit({"x": np.arange(100.0)}, [{"kind": "passthrough"}])
BASELINE = baseline_of(FEATURIZER._version)
SOUND, STUCK = (served_counts(FEATURIZER, {"x": x}) for x in (np.arange(100.0), np.full(100, 50.0)))


@pytest.fixture
def database(tmp_path):
    opened = open_database(Settings(data_dir=tmp_path))
    yield opened
    opened.engine.dispose()


@pytest.fixture
def version_id(database):
    with database.writing() as connection:
        return add_version(connection, "f", FEATURIZER._runtime, None).id


def report(database, version_id, since):
    span = Span.of(since, time(), 14)
    with database.reading() as connection:
        return report_on(FEATURIZER._version, span, read_series(connection, version_id, span), set(), 0, True)


def test_a_write_whose_commit_went_unanswered_is_not_added_twice(database, version_id, monkeypatch):
    write, lost = database.write, []

    async def losing_one_answer(work, *arguments):
        await write(work, *arguments)
        if work is traffic.add_counts and not lost:
            lost.append(work)
            raise ConnectionError

    async def serve():
        writing = writer.Writer(database, 14)
        for _ in range(2):
            writing.add(version_id, time(), BASELINE, SOUND)
            writing.add("deleted", time(), BASELINE, SOUND)
            await writing.write_soon()

    monkeypatch.setattr(database, "write", losing_one_answer)
    asyncio.run(serve())
    assert lost and report(database, version_id, "1h")["rows"] == 200


def test_past_the_bound_the_oldest_waiting_counts_are_dropped(database, version_id, monkeypatch, caplog):
    async def serve():
        writing = writer.Writer(database, 14)
        for minutes in range(50, 0, -1):
            writing.add(version_id, time() - minutes * MINUTE, BASELINE, SOUND)
        await writing.write_soon()

    monkeypatch.setattr(writer, "WAITING_BYTES", 25 * writer._size(SOUND))
    asyncio.run(serve())
    assert report(database, version_id, "1h")["rows"] == report(database, version_id, "27m")["rows"] == 2500
    assert caplog.messages.count("traffic counts dropped") == 25


def test_the_series_shows_when_it_began_and_old_windows_are_forgotten(database, version_id):
    now = int(time()) // MINUTE * MINUTE
    ages = {20 * DAY: SOUND, 2 * DAY: SOUND, 40 * MINUTE: SOUND, 20 * MINUTE: STUCK, 0: STUCK}
    with database.writing() as connection:
        traffic.add_counts(
            connection, "w", 1, [MinuteCounts(version_id, now - age, ages[age]) for age in ages]
        )
        traffic.forget_old_traffic(connection, now, 14)
        kept = connection.execute(select(traffic_windows.c.seconds, traffic_windows.c.start)).all()
    assert sorted(now - start for seconds, start in kept if seconds == MINUTE) == [
        0,
        20 * MINUTE,
        40 * MINUTE,
    ]
    assert 2 * DAY <= max(now - start for _, start in kept) < 2 * DAY + HOUR
    assert [each["drifted"] for each in report(database, version_id, "1h")["series"]] == [[], ["x"], ["x"]]
    assert [report(database, version_id, since)["rows"] for since in ("10m", "1d", "99w")] == [100, 300, 400]


def test_the_gauges_are_bounded(database):
    with database.writing() as connection:
        for rows in range(gauges.MOST_VERSIONS + 5):
            version = add_version(connection, "f", FEATURIZER._runtime, None)
            traffic.set_verdict(connection, version.id, time(), rows, [f"{n}{'x' * 999}" for n in range(50)])
        lines = [line for line in gauges.export_gauges(connection).splitlines() if line[:1] != b"#"]
    assert len(lines) == gauges.MOST_VERSIONS * (2 + gauges.MOST_COLUMNS) and max(map(len, lines)) < 200


def test_a_very_wide_version_is_watched_in_part_and_says_so():
    featurizer = featurizers.fit(np.eye(2, WATCHED_INPUTS + 1), [{"kind": "passthrough"}])
    series = [(0, served_counts(featurizer, np.eye(2, WATCHED_INPUTS + 1)))]
    found = report_on(featurizer._version, Span(0, 60, 60), series, set(), 0, True)
    assert (len(found["columns"]), found["warnings"][-1]["code"]) == (WATCHED_INPUTS, "unwatched_columns")
