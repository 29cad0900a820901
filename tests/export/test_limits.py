"""What a target cannot hold is worked round, or refused by name. Each limit is tried from both sides."""

import numpy as np
import pytest

import featurizers
from featurizers.export.sql import DIALECTS
from tests.export.cases import ODD_TEXTS, chain_of_formulas, formulas, longest_chain, records
from tests.support.runtimes import ROW, assert_exported

pytestmark = pytest.mark.xdist_group("exports")


def refusal(export, *arguments, **options):
    with pytest.raises(featurizers.FeaturizerError) as raised:
        export(*arguments, **options)
    assert raised.value.code == "cannot_export"
    return str(raised.value)


def one_hot(levels):
    rows = records(a=levels)
    return featurizers.fit(rows, [{"kind": "one_hot"}], types={"a": "category"}), rows


def numbers(width, rows=6):
    values = np.random.default_rng(0).normal(size=(rows, width)).tolist()
    return [{f"x{at}": value for at, value in enumerate(row)} for row in values]


@pytest.mark.parametrize("dialect", ["postgres", "sqlite"])
def test_the_most_columns_run_and_one_more_is_refused(runtimes, dialect):
    limit = DIALECTS[dialect].most_columns
    featurizer, rows = one_hot([f"level {at}" for at in range(limit - 1)])
    assert_exported(runtimes(dialect), featurizer, rows[::200])  # which carries one column
    assert f"{limit + 1:,} columns" in refusal(featurizer.to_sql, dialect, carry=["id", "day"])


def test_a_table_nearly_as_wide_as_the_limit_is_worked_on_in_parts(runtimes):
    rows = numbers(1500)
    featurizer = featurizers.fit(rows, [{"kind": "standardize"}, {"kind": "bin_width", "bins": 3}])
    assert_exported(runtimes("sqlite"), featurizer, rows)


def test_a_sum_with_more_terms_than_an_expression_may_have(runtime):
    rows = [{"pixels": list(row.values())} for row in numbers(1100)]
    assert_exported(
        runtime, featurizers.fit(rows, [{"kind": "pca", "columns": ["pixels"], "components": 1}]), rows
    )


def test_thousands_of_levels_and_of_edges(runtime):
    rows = records(id=[f"user {at}" for at in range(4000)], x=np.arange(4000.0).tolist())
    steps = [{"kind": "ordinal", "columns": ["id"]}, {"kind": "bin_quantile", "columns": ["x"], "bins": 1000}]
    assert_exported(runtime, featurizers.fit(rows, steps, types={"id": "category"}), rows[::37])


def test_formulas_that_are_as_deep_and_as_long_as_a_fit_allows(runtime):
    nested = "abs(1 - " * 48 + "x" + ")" * 48
    choices = " else ".join(f"{at} if x < {at}" for at in range(97)) + " else -1"
    listed = f"x in {list(range(700))}"
    assert_exported(runtime, *formulas(records(x=[0.5, 30.0, 100.25, None]), [nested, choices, listed]))


def test_the_longest_chain_runs_and_a_longer_one_is_refused(database):
    length = longest_chain(database.name)
    assert_exported(database, *chain_of_formulas(length))
    assert f"The feature 'x{length + 1}'" in refusal(chain_of_formulas(length + 1)[0].to_sql, database.name)


def test_too_many_terms_name_the_step():
    rows = [{"pixels": list(row.values())} for row in numbers(800, rows=700)]
    featurizer = featurizers.fit(
        rows, [{"kind": "pca", "columns": ["pixels"], "components": 650, "name": "eigen"}]
    )
    assert "The step 'eigen' (pca)" in refusal(featurizer.to_sql, "duckdb")


def test_features_keep_their_names(database):
    featurizer, rows = one_hot(ODD_TEXTS)
    assert database.select(featurizer, rows)[0] == featurizer.feature_names


def test_features_that_the_database_would_confuse_are_renamed_in_the_comment(database):
    featurizer, rows = one_hot(["Oslo", "OSLO", "é" * 40 + "1", "é" * 40 + "2", "nul\0"])
    names, _ = database.select(featurizer, rows[:4])
    renamed = {old: new for old, new in zip(featurizer.feature_names, names, strict=True) if old != new}
    confused = ["a=" + "é" * 40 + end for end in "12"] if database.name == "postgres" else ["a=Oslo"]
    assert set(renamed) == {*confused, "a=nul\0"}
    comment = [line for line in featurizer.to_sql(database.name).split("\n") if line.startswith("--")]
    assert len(comment) == 1 + len(renamed)
    assert all(new[-9:] in "".join(comment) for new in renamed.values())


@pytest.mark.parametrize(
    ("dialect", "names"),
    [
        *((each, ["age", "Age"]) for each in ("duckdb", "sqlite", "spark")),
        ("postgres", ["x" * 63 + "1", "x" * 63 + "2"]),
    ],
)
def test_inputs_that_the_database_cannot_tell_apart_are_refused(runtimes, dialect, names):
    rows = [dict(zip(names, [at, -at], strict=True)) for at in range(3)]
    featurizer = featurizers.fit(rows, [{"kind": "standardize"}])
    assert all(repr(name) in refusal(featurizer.to_sql, dialect) for name in names)
    assert_exported(runtimes("onnx"), featurizer, rows)
    assert_exported(runtimes("sqlite" if dialect == "postgres" else "postgres"), featurizer, rows)


def test_a_table_can_have_any_name(database):
    featurizer, rows = one_hot(["x", "y"])
    for table in [*ODD_TEXTS, "LAYER1", "stage0", "items"]:
        assert database.select(featurizer, rows, table)[1] == [(1.0, 0.0), (0.0, 1.0)]


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_a_table_in_a_schema(runtimes, dialect):
    database, (featurizer, _) = runtimes(dialect), one_hot(["x", "y"])
    database.query('CREATE SCHEMA "it\'s ""mine"""')
    database.query('CREATE TABLE "it\'s ""mine"""."a.b" AS SELECT \'y\' AS a')
    assert database.query(featurizer.to_sql(dialect, "a.b", schema='it\'s "mine"'))[1] == [(0.0, 1.0)]


def test_a_column_that_the_table_lacks_is_an_error_and_no_string(database):
    featurizer, _ = one_hot(["x", "y"])
    database.create("other", [{"name": ROW, "type": "number"}], [[1.0]])
    with pytest.raises(Exception, match=r"(?i)column"):
        database.query(featurizer.to_sql(database.name, "other"))


@pytest.mark.parametrize(("dialect", "table"), [("duckdb", ""), ("postgres", "a\0b"), ("spark", "${name}")])
def test_a_name_that_cannot_be_written_is_refused(dialect, table):
    assert repr(table) in refusal(one_hot(["x", "y"])[0].to_sql, dialect, table)


def test_hashing_a_number_is_refused_with_the_way_round(database):
    rows, steps = records(id=[7, 12345678901, None]), [{"kind": "hash", "columns": ["id"], "buckets": 8}]
    assert "as a category" in refusal(featurizers.fit(rows, steps).to_sql, database.name)
    assert_exported(database, featurizers.fit(rows, steps, types={"id": "category"}), rows)


def test_an_input_with_the_name_of_the_models_output_is_refused():
    assert "'features'" in refusal(featurizers.fit({"features": [1, 2]}, [{"kind": "min_max"}]).to_onnx)
