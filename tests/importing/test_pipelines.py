"""Nesting, the ways to choose columns, and the forms that a sample comes in."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline

import featurizers
from tests.importing.peer import NUMBERS, RECENT, assert_agrees, fresh_rows, imported, labels, table, typical
from tests.support.tables import assert_same_bits, dense

TABLE, FRESH = table(), fresh_rows()


def test_a_nested_pipeline_has_the_same_names_order_and_parameters():
    fitted = typical()
    featurizer = imported(fitted, TABLE, labels(TABLE), FRESH)
    assert featurizer.feature_names == list(fitted.get_feature_names_out())
    assert featurizer.unused_columns == ["note", "joined"]
    assert featurizer.feature_sources["numbers__age"] == ["age"]
    step = next(each for each in featurizer.parameters["steps"] if each["name"] == "columns__numbers__scale")
    scaler = fitted["columns"]["numbers"]["scale"]
    assert [each["mean"] for each in step["columns"].values()] == scaler.mean_.tolist()


def test_a_row_alone_has_the_bits_that_it_has_in_a_batch():
    featurizer = featurizers.from_sklearn(typical().fit(TABLE, labels(TABLE)), TABLE)
    alone = [dense(featurizer.transform(record)) for record in FRESH.to_dict("records")]
    assert_same_bits(np.vstack(alone), featurizer.transform(FRESH))


@pytest.mark.parametrize(
    "columns",
    [
        ["visits", "age"],
        [2, 0, -1],
        slice(0, 2),
        slice("income", "score"),
        [True, False, True, False],
        np.array([False, True, True, False]),
        make_column_selector(dtype_include="float64"),
        make_column_selector("^(age|score)"),
        [],
    ],
    ids=lambda each: type(each).__name__,
)
@pytest.mark.parametrize("remainder", ["passthrough", pre.MinMaxScaler()], ids=str)
def test_ways_to_choose_columns(columns, remainder):
    names = [*NUMBERS, "score"]
    fitted = ColumnTransformer([("scale", pre.StandardScaler(), columns)], remainder=remainder)
    imported(fitted, TABLE[names], rows=FRESH[names])


def test_a_column_may_come_again_anywhere():
    twice = ColumnTransformer(
        [("a", "passthrough", [0, 1, 0]), ("b", pre.MaxAbsScaler(), [1, 1, 0]), ("c", "passthrough", [0])],
        transformer_weights={"a": 3},
    )
    again = make_column_transformer((pre.StandardScaler(), [0, 6]), ("passthrough", [6, 6, 3]))
    sample, rows = (each[NUMBERS].to_numpy(float) for each in (TABLE, FRESH))
    for steps in ([twice], [twice, again], [twice, again, pre.PolynomialFeatures()]):
        featurizer = imported(make_pipeline(*steps), sample, rows=rows)
        assert [each["name"] for each in featurizer.inputs] == ["x0", "x1"]


def test_names_that_our_steps_would_make_or_read_as_globs():
    names = ["a", "a_missing", "a_2", "pca", "*", "b", "b=1", "features", "x[0]"]
    frame = pd.DataFrame(
        np.random.default_rng(0).integers(0, 3, (30, len(names))), columns=names, dtype=float
    )
    frame.loc[0, "a"] = np.nan
    branches = [
        ("fill", SimpleImputer(add_indicator=True), ["a"]),
        ("refill", SimpleImputer(strategy="median", add_indicator=True), ["a", "*"]),
        ("levels", pre.OneHotEncoder(), ["b"]),
        ("pca", PCA(1), ["*", "x[0]"]),
    ]
    imported(ColumnTransformer(branches, remainder="passthrough"), frame)


def test_features_may_swap_names_with_the_inputs():
    swap = pre.FunctionTransformer(feature_names_out=lambda _, names: names[::-1])
    featurizer = imported(make_pipeline(swap), TABLE[NUMBERS].to_numpy())
    assert featurizer.feature_names == ["x2", "x1", "x0"]


def test_steps_that_do_nothing_and_a_pipeline_without_names():
    steps = [("a", "passthrough"), ("b", pre.FunctionTransformer()), ("c", None), ("d", pre.StandardScaler())]
    assert imported(Pipeline(steps), TABLE[NUMBERS]).feature_names == NUMBERS


def test_a_column_that_a_selector_leaves_out_first_is_no_input():
    featurizer = imported(
        make_pipeline(SelectKBest(k=1), pre.StandardScaler()), TABLE[NUMBERS], labels(TABLE)
    )
    assert len(featurizer.inputs) == 1


@pytest.mark.parametrize("output", ["pandas", pytest.param("polars", marks=RECENT)])
def test_later_steps_find_columns_by_the_names_of_set_output(output):
    first = ColumnTransformer(
        [
            ("fill", SimpleImputer(), ["score", "age"]),
            ("levels", pre.OneHotEncoder(sparse_output=False, handle_unknown="ignore"), ["zone"]),
            ("codes", pre.OrdinalEncoder(), ["plan"]),
            ("curve", pre.SplineTransformer(), ["income"]),
        ],
        verbose_feature_names_out=False,
    )
    second = make_column_transformer(
        (pre.PolynomialFeatures(), ["zone_10", "score"]), remainder="passthrough"
    )
    fitted = make_pipeline(first, second).set_output(transform=output)
    assert imported(fitted, TABLE, rows=FRESH).feature_names == list(fitted.get_feature_names_out())


def test_a_sample_with_its_columns_in_another_order_and_without_the_unused():
    fitted = typical().fit(TABLE, labels(TABLE))
    sample = TABLE[TABLE.columns[::-1]].drop(columns=["note", "joined"]).assign(label=1).head(20)
    assert_agrees(featurizers.from_sklearn(fitted, sample), fitted, FRESH)


def by_position():
    return make_column_transformer(
        (make_pipeline(SimpleImputer(), pre.StandardScaler()), [0, 3]),
        (pre.OneHotEncoder(handle_unknown="ignore"), [4, 5, 6, 7]),
        (TfidfVectorizer(), 8),
    )


@pytest.mark.parametrize(
    "as_given",
    [
        lambda frame: frame.to_numpy(),
        lambda frame: frame.set_axis(range(frame.shape[1]), axis=1),
        lambda frame: frame.rename(columns=lambda name: f" {name}"),
        lambda frame: frame.astype(object),
        lambda frame: frame.astype(dict.fromkeys(["city", "plan", "zone", "member"], "category")),
        lambda frame: frame.astype({"score": "Float64", "zone": "Float64", "member": "boolean"}),
        pl.from_pandas,
    ],
    ids=["objects", "numbered", "padded names", "object columns", "categoricals", "nullable", "polars"],
)
def test_forms_of_a_table(as_given):
    sample, rows = (as_given(each.drop(columns="joined")) for each in (TABLE, FRESH))
    imported(by_position(), sample, rows=rows)


def test_a_list_of_rows():
    rows = [[1, "a"], [2.5, "b"]]
    fitted = make_column_transformer((pre.MinMaxScaler(), [0]), (pre.OrdinalEncoder(), [1])).fit(rows)
    assert featurizers.from_sklearn(fitted, rows).transform([[4, "b"]]).tolist() == [[2.0, 1.0]]


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_a_sparse_sample(form):
    sample, rows = (sparse.random_array((40, 30), density=0.2, rng=seed, format="csr") for seed in (0, 1))
    scaled = make_pipeline(pre.MaxAbsScaler(), SelectKBest(k=20))
    imported(scaled.fit(sample, np.arange(40) % 2), sample, np.arange(40) % 2, rows)
    fitted = make_pipeline(pre.Normalizer(), TruncatedSVD(3)).fit(sample)
    assert_agrees(featurizers.from_sklearn(fitted, form(sample)), fitted, rows)


@pytest.mark.parametrize(("form", "name"), [(list, "text"), (np.array, "text"), (pd.Series, "note")])
def test_texts_alone(form, name):
    fitted = make_pipeline(TfidfVectorizer(), TruncatedSVD(2)).fit(TABLE["note"])
    featurizer = featurizers.from_sklearn(fitted, form(TABLE["note"]))
    np.testing.assert_allclose(
        featurizer.transform({name: FRESH["note"]}), fitted.transform(FRESH["note"]), atol=1e-12
    )


def test_neither_the_sample_nor_the_fitted_object_changes():
    sample = TABLE[NUMBERS].to_numpy(float, copy=True)
    fitted = make_pipeline(pre.StandardScaler(copy=False), pre.Binarizer(copy=False), pre.OneHotEncoder())
    before = sample.copy(), repr(fitted.fit(sample.copy()))
    featurizers.from_sklearn(fitted, sample)
    np.testing.assert_equal((sample, repr(fitted)), before)
