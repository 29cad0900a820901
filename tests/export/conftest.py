import pytest

from tests.support.runtimes import RUNTIMES


@pytest.fixture(scope="session")
def runtimes():
    """Gives a runtime by its name. Each is started once, when it is first asked for."""
    started = {}

    def runtime(name):
        if name not in started:
            started[name] = RUNTIMES[name]()
        return started[name]

    yield runtime
    for each in started.values():
        each.close()


@pytest.fixture(params=["duckdb", "sqlite", "postgres", "onnx"])
def runtime(request, runtimes):
    return runtimes(request.param)


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def database(request, runtimes):
    return runtimes(request.param)
