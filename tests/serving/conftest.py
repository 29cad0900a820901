import pytest

from tests.support.calls import address, fit


@pytest.fixture(scope="session")
def fit_wide():
    """Gives the transform route of a `one_hot` of `city`, which has the levels c0, c1 and so on."""

    def fitted(http, levels=5000):
        rows = [{"city": f"c{level}"} for level in range(levels)]
        step = {"kind": "one_hot", "columns": ["city"], "max_categories": levels}
        version = fit(http, rows=rows, steps=[step], types={"city": "category"})
        assert len(version["features"]) == levels
        return f"{address(version)}/transform"

    return fitted
