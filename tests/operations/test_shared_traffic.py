"""Counts of served rows add up over processes, and outlive them and an outage."""

import json
import shutil
from contextlib import ExitStack

import httpx
import pytest

from benchmarks import workload
from tests.support.calls import address, answered, fit, refused
from tests.support.server import Server, wait_for
from tests.support.tables import EXAMPLES, ROOT

SPEC = {"rows": workload.make_table(1000).to_pylist(), "steps": workload.STEPS}
RECORDS = workload.make_table(2000, seed=1).to_pylist()


def test_two_replicas_share_2000_requests_and_name_only_the_stuck_column(new_storage, tmp_path):
    storage = new_storage()
    replicas = [Server(tmp_path, env=storage), Server(tmp_path, "--workers", "2", env=storage)]
    with ExitStack() as stack:
        for replica in replicas:
            stack.enter_context(replica)
        stuck, sound = (address(fit(replicas[0].http, **SPEC)) for _ in range(2))
        for start in range(0, 2000, 100):  # new connections, so that every process gets some
            with httpx.Client(base_url=replicas[start // 100 % 2].url, trust_env=False, verify=False) as http:
                for record in RECORDS[start : start + 100]:
                    answered(http.post(f"{stuck}/transform", json=[record | {"n12": 0.0}]))
                answered(http.post(f"{sound}/transform", json=RECORDS[start : start + 100]))

        def found(replica):
            reports = [answered(replica.http.get(f"{each}/traffic")) for each in (stuck, sound)]
            return [(each["rows"], each["counted_rows"], each["drifted"]) for each in reports]

        expected = [(2000, 2000, ["n12"]), (2000, 2000, [])]
        wait_for(lambda: found(replicas[0]) == expected, seconds=30, pause=0.5)
        assert 'column_drifted{column="n12"' in replicas[1].http.get("/metrics").text
        replicas[1].kill()
        assert found(replicas[0].restart()) == expected

        answered(replicas[0].http.post(f"{sound}/transform", json=RECORDS[:7]))
        replicas[0].stop()  # writes what it holds
        assert found(replicas[0].start())[1] == (2007, 2007, [])


@pytest.mark.xdist_group("postgresql")
def test_counts_wait_while_the_database_is_away(postgres, tmp_path):
    with Server(tmp_path, env={"FEATURIZERS_DATABASE_URL": postgres.new_database()}) as server:
        http, base = server.http, address(fit(server.http, **SPEC))
        answered(http.post(f"{base}/transform", json=RECORDS[:10]))
        postgres.stop()
        try:
            for start in (10, 20):
                answered(http.post(f"{base}/transform", json=RECORDS[start : start + 10]))
                assert http.get(f"{base}/traffic").status_code == 503
            assert "traffic counts wait" in server.logs()
        finally:
            postgres.start()
        wait_for(lambda: http.get(f"{base}/traffic").json().get("rows") == 30, seconds=30, pause=0.2)


@pytest.mark.parametrize(
    "kind", ["sqlite", pytest.param("postgres", marks=pytest.mark.xdist_group("postgresql"))]
)
def test_a_database_of_the_first_release_takes_tags_and_traffic(kind, request, tmp_path):
    folder = ROOT / "tests/frozen/v1-options" / ("" if kind == "sqlite" else kind)
    shutil.copytree(folder / "data", tmp_path / "data")
    url = f"sqlite:///{tmp_path}/data/featurizers.db"
    if kind == "postgres":
        url = request.getfixturevalue(kind).restore((folder / "data/featurizers.sql").read_bytes())
    with Server(tmp_path, env={"FEATURIZERS_DATABASE_URL": url}) as server:
        http, wine = server.http, "/v1/featurizers/wine"
        http.headers["authorization"] = f"Bearer {json.loads((folder / 'service.json').read_text())['key']}"
        alias = f"{wine}/aliases/production"
        assert answered(http.get(alias))["require_tags"] == []
        answered(http.put(f"{wine}@2/tags/model", json={"value": "m"}))
        move = answered(http.put(alias, json={"version": 2, "require_tags": ["model"]}))["move"]
        refused(http.post(f"{alias}/rollback", json={"expected_move": move}), 409, "missing_tags")
        answered(http.post(f"{wine}@production/transform", content=(EXAMPLES / "wine.csv").read_bytes()))
        report = answered(http.get(f"{wine}@2/traffic"))
        assert (report["rows"], report["drifted"]) == (178, [])
