"""What every registered kind must do. A new kind is covered by having an `example`."""

import copy
import json
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import featurizers
from featurizers.fitting.fit import fit_version
from featurizers.formats.datasets.in_memory import read_table
from featurizers.spec import parse_spec
from featurizers.step import ColumnStep
from featurizers.steps import step_class, step_classes
from featurizers.training import query
from featurizers.training.engines.local import LocalEngine
from featurizers.versions.artifact import dump_version
from tests.support.kinds import example_pipelines, varied_pipelines
from tests.support.tables import CUSTOMER_NUMBERS, assert_same_bits, customers, dense

EXAMPLES = example_pipelines()
VARIED = varied_pipelines()
every_kind = pytest.mark.parametrize("name", EXAMPLES)
every_variation = pytest.mark.parametrize("name", VARIED)


def fit(steps, rows=None, **options):
    return featurizers.fit(rows or customers(), steps=steps, target="outcome", **options)


@cache
def fitted(name):
    return fit(VARIED[name])


def filled_with(number, string):
    row = (
        customers()[0]
        | dict.fromkeys(CUSTOMER_NUMBERS, number)
        | dict.fromkeys(["city", "plan", "review"], string)
    )
    return row | {"signal": [number] * 8, "purchases": [number] * 3}


def awkward_rows():
    missing = dict.fromkeys(customers()[0])
    extremes = [
        filled_with(number, "never seen") for number in (np.inf, -np.inf, 1e308, -1e308, 5e-324, -1.0)
    ]
    one_gap = customers()[1] | {"income": None, "signal": [1, None, 2, 3, 1, 2, 3, 1], "purchases": [2.0]}
    return [missing, *extremes, filled_with(0.0, ""), filled_with(None, "OSLO"), one_gap]


@every_variation
def test_a_row_has_one_answer_alone_or_in_any_batch(name):
    featurizer, rows = fitted(name), customers()[:70] + awkward_rows()
    together = dense(featurizer.transform(rows))
    assert together.shape == (len(rows), len(featurizer.feature_names))
    assert together.dtype == np.float64
    assert not np.isinf(together).any()
    for index in [*range(6), *range(70, len(rows))]:
        assert_same_bits(featurizer.transform([rows[index]]), together[index : index + 1])
    assert_same_bits(featurizer.transform(rows[::-3]), together[::-3])


numbers = st.none() | st.floats(-200, 200) | st.floats(allow_nan=False)
strings = (
    st.none() | st.sampled_from(["Oslo", "pro", "slow refund was great"]) | st.text("aé 日1", max_size=6)
)
changes = st.fixed_dictionaries(
    {
        **dict.fromkeys(CUSTOMER_NUMBERS, numbers),
        **dict.fromkeys(["city", "plan", "review"], strings),
        "signal": st.lists(st.floats(-9, 9), min_size=8, max_size=8),
        "purchases": st.lists(st.floats(0, 99), max_size=12),
    }
)


@settings(max_examples=12)
@given(st.lists(changes, min_size=2, max_size=5))
def test_random_rows_have_one_answer_in_every_kind(changed):
    rows = [row | change for row, change in zip(customers(), changed, strict=False)]
    for name in EXAMPLES:
        alone = np.vstack([dense(fitted(name).transform([row])) for row in rows])
        assert_same_bits(fitted(name).transform(rows), alone)


@every_variation
def test_zero_rows(name):
    assert fitted(name).transform([]).shape == (0, len(fitted(name).feature_names))


@every_variation
def test_complete_training_rows_give_complete_features(name):
    rows = [row for row in customers() if None not in row.values()]
    features = dense(fitted(name).transform(rows))
    makes_gaps = VARIED[name][0].get("action") == "missing" or "min_count" in VARIED[name][0]
    assert np.isfinite(features).mean() > 0.8 if makes_gaps else np.isfinite(features).all()


@every_variation
def test_parameters_are_plain_json(name):
    step = json.loads(json.dumps(fitted(name).parameters, allow_nan=False))["steps"][0]
    assert (step["kind"], type(step["sampled"])) == (VARIED[name][0]["kind"], bool)
    assert 0 < step["rows"] <= len(customers())


@every_kind
def test_a_label_sent_to_transform_changes_nothing(name):
    rows = customers()[:20]
    unlabelled = [{key: value for key, value in row.items() if key != "outcome"} for row in rows]
    mislabelled = [row | {"outcome": "leaves"} for row in rows]
    assert_same_bits(fitted(name).transform(mislabelled), fitted(name).transform(unlabelled))


@every_kind
def test_inputs_are_left_untouched(name):
    columns = {key: [row[key] for row in customers()] for key in customers()[0]}
    columns |= {key: np.array(columns[key], dtype=np.float64) for key in [*CUSTOMER_NUMBERS, "signal"]}
    before = copy.deepcopy(columns)
    fit(EXAMPLES[name], columns).transform(columns)
    np.testing.assert_equal(columns, before)


@every_kind
def test_the_stored_form_gives_what_the_fresh_state_gave(name, tmp_path):
    table = read_table(customers())
    version = fit_version(table, parse_spec({"steps": EXAMPLES[name], "target": "outcome"}))
    featurizers.load(dump_version(version)).save(tmp_path / "version.safetensors")
    loaded = featurizers.load(tmp_path / "version.safetensors")
    assert loaded.parameters == version.parameters()
    assert loaded.to_bytes() == fitted(name).to_bytes()  # and so the same seed gives the same state
    fresh = featurizers.load(loaded.to_bytes())
    fresh._runtime.plan = version.plan
    assert_same_bits(loaded.transform(customers()), fresh.transform(customers()))


@every_kind
def test_the_resolved_spec_fits_the_same_version(name):
    assert featurizers.fit(customers(), **fitted(name).spec).fingerprint == fitted(name).fingerprint


@every_kind
def test_chunking_changes_nothing_beyond_rounding(name, monkeypatch):
    expected = fitted(name)
    monkeypatch.setattr(query, "MAX_CHUNK_ROWS", 32)
    table, spec = read_table(customers()), parse_spec({"steps": EXAMPLES[name], "target": "outcome"})
    streamed = featurizers.load(dump_version(fit_version(table, spec, engine=LocalEngine(0))))
    assert streamed.fingerprint == fit(EXAMPLES[name]).fingerprint
    assert streamed.feature_names == expected.feature_names
    found = dense(streamed.transform(customers()))
    np.testing.assert_allclose(found, dense(expected.transform(customers())), rtol=1e-7, atol=1e-7)


@every_kind
@pytest.mark.parametrize("oddity", ["constant", "infinite", "huge", "two rows", "sampled"])
def test_odd_training_data_fits_or_is_refused_clearly(name, oddity):
    rows, options = customers(), {}
    if oddity == "constant":
        rows = [filled_with(0.1, "same words") | {"outcome": row["outcome"]} for row in rows[:40]]
    elif oddity == "infinite":
        rows[3], rows[4] = filled_with(np.inf, None), filled_with(None, None)
    elif oddity == "huge":
        rows[3], rows[4] = filled_with(1e300, "a"), filled_with(-1e300, "b")
    elif oddity == "two rows":
        rows = [rows[0] | {"outcome": "stays"}, rows[1] | {"outcome": "leaves"}]
    else:
        options = {"sample_rows": 120}
    try:
        featurizer = fit(EXAMPLES[name], rows, types={"review": "text", "city": "category"}, **options)
    except featurizers.FeaturizerError as error:
        assert oddity not in ("infinite", "sampled"), error
        assert error.errors[0]["pointer"] == "/steps/0", error
        return
    assert not np.isinf(dense(featurizer.transform(rows))).any()
    step = featurizer.parameters["steps"][0]
    assert step["sampled"] == (step["sample_size"] is not None)


@pytest.mark.parametrize(
    "name",
    [name for name, steps in VARIED.items() if issubclass(step_class(steps[0]["kind"]), ColumnStep)],
)
def test_one_step_a_column_gives_the_same_as_one_for_all(name):
    step = VARIED[name][0]
    apart = fit([step | {"columns": [column], "name": f"s{at}"} for at, column in enumerate(step["columns"])])
    found, expected = (dense(each.transform(customers() + awkward_rows())) for each in (apart, fitted(name)))
    assert sorted(column.tobytes() for column in np.nan_to_num(found.T, nan=-7)) == sorted(
        column.tobytes() for column in np.nan_to_num(expected.T, nan=-7)
    )


@pytest.mark.parametrize("cls", step_classes().values(), ids=step_classes())
def test_every_kind_documents_itself(cls):
    assert ">>>" in cls.__doc__
    assert [name for name, field in cls.model_fields.items() if not field.description] == ["kind"]
