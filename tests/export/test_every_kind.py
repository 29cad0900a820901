"""Every registered kind in real runtimes. A new kind is covered by having an `example`."""

from functools import cache

import numpy as np
import pytest

import featurizers
from featurizers.steps import step_class
from tests.support.kinds import example_pipelines, varied_pipelines
from tests.support.runtimes import assert_exported, awkward_customers
from tests.support.tables import customers

pytestmark = pytest.mark.xdist_group("exports")

EXAMPLES, VARIED = example_pipelines(), varied_pipelines()
TEXT = {"bag_of_words", "tfidf", "text_length"}
# Beside the opaque kinds, all that a target may refuse.
REFUSED = {"duckdb": set(), "postgres": set(), "sqlite": TEXT, "onnx": {*TEXT, "hash"}}


@cache
def fitted(name):
    return featurizers.fit(customers(), VARIED[name], target="outcome")


def check(runtime, name):
    kind = VARIED[name][0]["kind"]
    if step_class(kind).opaque or (kind in REFUSED[runtime.name] and name in EXAMPLES):
        with pytest.raises(featurizers.FeaturizerError, match=f"The step '{kind}'") as raised:
            runtime.export(fitted(name))
        assert (raised.value.code, raised.value.errors[0]["step"]) == ("cannot_export", kind)
    else:
        assert_exported(runtime, fitted(name), awkward_customers())


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_kind_gives_our_values_or_is_refused_by_name(runtime, name):
    check(runtime, name)


@pytest.mark.parametrize("name", [name for name in VARIED if name not in EXAMPLES and "-keep=" not in name])
def test_every_choice_of_an_option(runtimes, name):
    """In PostgreSQL, which fails on the most values, and in ONNX Runtime."""
    for target in ("postgres", "onnx"):
        if VARIED[name][0]["kind"] not in REFUSED[target]:
            check(runtimes(target), name)


@pytest.mark.parametrize("preset", ["basic", "linear", "trees"])
@pytest.mark.parametrize("target", ["outcome", "income", None])
def test_presets_on_a_table_without_text(runtime, preset, target):
    assert_exported(runtime, of_preset(preset, target), awkward_customers())


@cache
def of_preset(preset, target):
    rng = np.random.default_rng(0)
    rows = [row | {"city": f"{row['city']}{rng.integers(20) or ''}"} for row in customers()]
    return featurizers.fit(rows, target=target, preset=preset, ignore=["review", "purchases", "signal"])
