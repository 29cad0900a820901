"""Spark SQL in real PySpark. `.ci/runtimes` installs it and runs these. Each query takes seconds, so there are few."""

import inspect

import pytest

from featurizers.export.lowering import Exported
from featurizers.export.sql.writer import NATIVE
from featurizers.program import primitives
from tests.export.cases import CASES, ODD_TEXTS, chain_of_formulas, every_primitive, longest_chain
from tests.export.typed_columns import TYPED, assert_read
from tests.support.runtimes import assert_exported

pytestmark = pytest.mark.xdist_group("spark")

# Inputs are read in another way, and the other two are refused.
NOT_IN_SPARK = {primitives.Load, primitives.Guard, primitives.Opaque, primitives.CountTerms}


@pytest.fixture
def spark(runtimes):
    return runtimes("spark")


def test_a_pipeline_with_every_primitive(spark):
    featurizer, rows = every_primitive(hashes=True)
    nodes = Exported(featurizer._runtime.version, "Spark SQL", NATIVE).nodes
    every = {
        cls
        for _, cls in inspect.getmembers(primitives, inspect.isclass)
        if cls.__module__ == primitives.__name__
    }
    assert every - set(map(type, nodes)) == NOT_IN_SPARK
    assert_exported(spark, featurizer, rows)


@pytest.mark.parametrize(
    "name",
    [
        "functions_of_one_number",
        "functions_of_two_numbers",
        "odd_levels",
        "odd_levels_in_a_long_table",
        "odd_texts_in_formulas",
        "untidy_strings",
        "edges_and_their_neighbours",
    ],
)
def test_a_hard_case(spark, name):
    assert_exported(spark, *CASES[name]())


@pytest.mark.parametrize("type", TYPED)
def test_each_type_of_column_is_read_as_transform_reads_it(spark, type):
    assert_read(spark, type)


def test_names_stay_as_they_are(spark):
    featurizer, rows = CASES["odd_column_names"]()
    names, found = spark.select(featurizer, rows, table="it's `a.b` -- \\")
    assert names == ODD_TEXTS
    assert found == list(map(tuple, featurizer.transform(rows).tolist()))


def test_a_filter_on_a_feature_and_a_constant_input_do_not_make_the_plan_explode(spark):
    featurizer, _ = chain_of_formulas(8)
    spark.query("CREATE TEMPORARY VIEW constant AS SELECT 30e0 AS x0 FROM range(1)")
    frame = spark.session.sql(featurizer.to_sql("spark", "constant")).where("x8 > 0")
    assert list(frame.first()) == pytest.approx(featurizer.transform({"x0": 30.0})[0], rel=1e-9)


def test_a_filter_on_a_carried_column_reaches_the_file(spark, capsys):
    featurizer, rows = chain_of_formulas(2)
    spark.select(featurizer, rows)
    spark.session.sql(featurizer.to_sql("spark", carry=["x0"])).where("x0 > 5").explain("formatted")
    assert "GreaterThan(c1,5.0)" in capsys.readouterr().out


def test_the_longest_chain_of_subqueries(spark):
    assert_exported(spark, *chain_of_formulas(longest_chain("spark")))
