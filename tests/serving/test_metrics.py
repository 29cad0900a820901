"""The size of a scrape does not grow with the number of versions or columns."""

from types import SimpleNamespace

from featurizers_server.state import metrics
from prometheus_client.parser import text_string_to_metric_families

from tests.support.calls import address, answered, fit


def samples(text, name):
    families = text_string_to_metric_families(text)
    return [each for family in families for each in family.samples if each.name == f"featurizers_{name}"]


def test_only_the_versions_used_last_are_shown(monkeypatch):
    counts, clock = metrics.Metrics(None), iter(range(10_000))
    monkeypatch.setattr(metrics, "time", lambda: next(clock))
    for number in [*range(1, 401), 1]:
        counts.transform("POST", "/transform", 200, "f", number, 3, 0.001)
    text = counts.export(None, {"f": SimpleNamespace(versions=range(1, 401))}).decode()
    rows = {int(each.labels["version"]): each.value for each in samples(text, "transform_rows_total")}
    assert rows == {1: 6, **dict.fromkeys(range(202, 401), 3)}
    assert [each.value for each in samples(text, "http_requests_total")] == [401]


def test_warnings_name_a_bounded_number_of_columns():
    counts = metrics.Metrics(None)
    counts.transform("POST", "/transform", 200, "f", 1, 1, 0.001)
    for column in ['größe "x"\n', *map(str, range(99))]:
        counts.warning("f", 1, "unseen_category", column, 2)
    text = counts.export(None, {"f": SimpleNamespace(versions=[1])}).decode()
    found = {each.labels["column"]: each.value for each in samples(text, "transform_warnings_total")}
    assert (len(found), found['größe "x"\n'], found["(other)"]) == (51, 2, 100)


def test_a_deleted_version_loses_its_series(server):
    version = fit(server.http)
    answered(server.http.post(f"{address(version)}/transform", json=[{"age": 30, "city": "Lima"}]))
    warned = [each.labels for each in samples(server.http.get("/metrics").text, "transform_warnings_total")]
    assert {
        "featurizer": version["featurizer"],
        "version": "1",
        "code": "unseen_category",
        "column": "city",
    } in warned
    assert server.http.delete(address(version)).status_code == 204
    assert version["featurizer"] not in server.http.get("/metrics").text
