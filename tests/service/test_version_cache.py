from concurrent.futures import ThreadPoolExecutor

from tests.support.calls import answered, fit
from tests.support.server import Server

VERSIONS = 4


def test_versions_that_push_each_other_out_of_the_cache_each_give_their_own_features(tmp_path):
    with Server(tmp_path, "--cache-bytes", 1) as server:
        for version in range(1, VERSIONS + 1):
            fit(server.http, "f", rows=[{"x": 0}, {"x": version}], steps=[{"kind": "min_max"}])

        def transform(version):
            reply = answered(server.http.post(f"/v1/featurizers/f@{version}/transform", json=[{"x": 1}]))
            return reply["version"], reply["data"]

        asked = [number % VERSIONS + 1 for number in range(200)]
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(transform, asked)) == [(version, [[1 / version]]) for version in asked]
