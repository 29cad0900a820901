"""Settings for the tests and for the examples in docstrings."""

import pytest
from hypothesis import HealthCheck, settings

import featurizers

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _docstring_names(doctest_namespace):
    doctest_namespace["fit"] = featurizers.fit
