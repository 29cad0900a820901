"""What cannot be reproduced is refused by name."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline, make_pipeline

import featurizers
from tests.importing.peer import NUMBERS, table

TABLE = table()


def refused(fitted, sample, match, code="cannot_import"):
    with pytest.raises(featurizers.FeaturizerError, match=match) as raised:
        featurizers.from_sklearn(fitted, sample)
    assert raised.value.code == code
    return raised.value


class Doubling(pre.StandardScaler):
    def transform(self, X):
        return 2 * super().transform(X)


class OwnSelector(VarianceThreshold):
    pass


@pytest.mark.parametrize(
    ("transformer", "columns", "reason"),
    [
        (KNNImputer(), NUMBERS, "not among the transformers"),
        (Doubling(), NUMBERS, "not among the transformers"),
        (OwnSelector(), NUMBERS, "not among the transformers"),
        (pre.FunctionTransformer(np.log1p), NUMBERS, "runs a function"),
        (pre.SplineTransformer(degree=6), NUMBERS, "`degree` is beyond"),
        (pre.SplineTransformer(degree=1, extrapolation="linear"), NUMBERS, "depend on a column's place"),
        (pre.OneHotEncoder(), ["joined"], "'joined' holds"),
        (TfidfVectorizer(tokenizer=str.split, token_pattern=None), "note", "`tokenizer` is a function"),
        (TfidfVectorizer(token_pattern=r"(?:\w+-?)+"), "note", "`token_pattern`"),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_transformer_is_named_with_its_place(transformer, columns, reason):
    fitted = Pipeline([("outer", ColumnTransformer([("inner", transformer, columns)]))]).fit(TABLE)
    error = refused(fitted, TABLE, f"The {type(transformer).__name__} 'outer__inner' cannot .*{reason}")
    assert error.errors[0]["step"] == "outer__inner"


def test_a_model_at_the_end():
    fitted = make_pipeline(pre.StandardScaler(), LinearRegression()).fit(TABLE[NUMBERS], TABLE["zone"])
    refused(fitted, TABLE[NUMBERS], r"LinearRegression.*pipeline\[:-1\]")


def test_what_is_not_a_fitted_object():
    fitted = pre.StandardScaler().fit(TABLE[NUMBERS])
    for other in (pickle.dumps(fitted), "model.pkl", None):
        refused(other, TABLE[NUMBERS], "no file or pickle is ever loaded")
    refused(pre.StandardScaler, TABLE[NUMBERS], "not a scikit-learn transformer")
    refused(pre.StandardScaler(), TABLE[NUMBERS], "not fitted")
    refused(make_column_transformer((pre.StandardScaler(), NUMBERS)), TABLE, "not fitted")


def test_samples_that_show_nothing():
    fitted = pre.StandardScaler().fit(TABLE[NUMBERS])
    refused(fitted, TABLE[NUMBERS].head(0), "no rows")
    refused(fitted, TABLE[["age"]], "cannot transform the sample")
    refused(fitted, "table.csv", "Pass what the fitted object's `transform` takes")
    refused(fitted, TABLE[NUMBERS].to_dict("records"), "Pass what the fitted object's `transform` takes")
    refused(fitted, TABLE[NUMBERS].astype(str), "'age' holds strings")


def test_results_that_are_not_features():
    refused(make_column_transformer(("passthrough", ["city"])).fit(TABLE), TABLE, "the strings of 'city'")
    refused(make_column_transformer(("drop", ["city"])).fit(TABLE), TABLE, "gives no features")


def test_a_value_that_differs_is_named():
    sample = TABLE[NUMBERS].astype(np.float32)
    fitted = pre.StandardScaler().fit(sample)
    error = refused(fitted, sample, "In row .*Convert the sample to float64", "import_differs")
    assert error.errors[0]["column"] in NUMBERS
    featurizers.from_sklearn(fitted, sample.astype(float))


@pytest.mark.parametrize("sparse_output", [False, True])
def test_the_check_catches_a_transformer_that_does_something_else(sparse_output):
    fitted = pre.OneHotEncoder(sparse_output=sparse_output).fit(TABLE[["zone"]])
    scaled = make_pipeline(fitted, pre.MaxAbsScaler()).fit(TABLE[["zone"]])
    original = scaled[1].transform
    scaled[1].transform = lambda X: original(X) * (1 + 1e-8)
    refused(scaled, TABLE[["zone"]], "differs from scikit-learn in 120 of", "import_differs")


def test_two_kinds_of_gap():
    both = np.array([["a"], [None], [np.nan]], dtype=object)
    refused(pre.OneHotEncoder().fit(both), both[:1], "tells None from NaN")
    refused(pre.OrdinalEncoder().fit(both), both[:1], "tells None from NaN")
    filled = make_pipeline(SimpleImputer(strategy="constant"), pre.OneHotEncoder()).fit(both)
    refused(filled, both[:1], "Add a row with None")
    refused(filled, both, "both None and NaN", "import_differs")


def test_codes_that_float64_would_confuse():
    ids = pd.DataFrame({"id": [2**60, 2**60 + 1]})
    refused(pre.OrdinalEncoder().fit(ids), ids, "too large for float64")


def test_strings_that_only_python_takes():
    broken = np.array([["\ud800"]], dtype=object)
    refused(pre.OneHotEncoder().fit(broken), broken, "not valid Unicode")
    numbers = TABLE[NUMBERS].astype(object)
    filled = make_pipeline(SimpleImputer(strategy="constant", fill_value="0"), pre.StandardScaler())
    refused(filled.fit(numbers), numbers, "with the string '0'")


def test_a_column_whose_type_the_sample_does_not_show():
    fitted = pre.OneHotEncoder().fit(np.array([["a"], [np.nan]], dtype=object))
    refused(fitted, np.array([[np.nan]], dtype=object), "'x0' holds no strings in the sample")


def test_normal_scores_of_a_sparse_matrix():
    ranks = pre.QuantileTransformer(n_quantiles=5, output_distribution="normal")
    refused(
        make_pipeline(TfidfVectorizer(), ranks).fit(TABLE["note"]), TABLE["note"], "only the stored values"
    )
