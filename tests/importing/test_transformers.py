"""Each transformer with its options, against scikit-learn, also on rows that the sample lacks."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn import feature_selection as selection
from sklearn import preprocessing as pre
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from tests.importing.peer import NUMBERS, RECENT, assert_agrees, fresh_rows, imported, labels, table

TABLE, FRESH = table(), fresh_rows()
LEVELS = ["city", "plan", "zone", "member"]
POWER = pytest.param(pre.PowerTransformer(), marks=RECENT)


def check(transformer, columns, target=None):
    transformer, target = clone(transformer), labels(TABLE) if target is None else target
    featurizer = imported(transformer, TABLE[columns], target, FRESH[columns])
    assert featurizer.feature_names == list(transformer.get_feature_names_out())
    return featurizer, transformer


def _described(value):
    """Without addresses, which differ between the processes that share the tests."""
    return re.sub(r" at 0x\w+", "", " ".join(str(value).split()))


def each(*transformers):
    return pytest.mark.parametrize("transformer", transformers, ids=_described)


@each(
    pre.StandardScaler(),
    pre.StandardScaler(with_mean=False),
    pre.StandardScaler(with_std=False),
    pre.StandardScaler(with_mean=False, with_std=False),
    pre.RobustScaler(quantile_range=(10, 90), unit_variance=True),
    pre.RobustScaler(with_centering=False),
    pre.RobustScaler(with_scaling=False),
    pre.MinMaxScaler(),
    pre.MinMaxScaler((-3, 2), clip=True),
    pre.MaxAbsScaler(),
    pre.PowerTransformer(),
    pre.PowerTransformer(standardize=False),
    pre.QuantileTransformer(n_quantiles=50),
    pre.QuantileTransformer(n_quantiles=1),
    pre.QuantileTransformer(n_quantiles=120, output_distribution="normal"),
    selection.VarianceThreshold(2),
    *(SimpleImputer(strategy=name, add_indicator=True) for name in ("mean", "median", "most_frequent")),
    SimpleImputer(strategy="constant", fill_value=-1),
    SimpleImputer(strategy=np.max),
)
def test_numbers_with_gaps(transformer):
    check(transformer, [*NUMBERS, "score", "member"])


@each(
    *(pre.Normalizer(norm) for norm in ("l1", "l2", "max")),
    pre.Binarizer(),
    pre.Binarizer(threshold=2),
    pre.Binarizer(threshold=-1),
    PCA(),
    PCA(2, whiten=True),
    PCA(0.9, svd_solver="full"),
    TruncatedSVD(2, random_state=0),
    pre.PolynomialFeatures(),
    pre.PolynomialFeatures(3, interaction_only=True, include_bias=False),
    pre.PolynomialFeatures((2, 5)),
    pre.PolynomialFeatures(0),
    SimpleImputer(missing_values=0, add_indicator=True),
    selection.SelectKBest(k=2),
    selection.SelectPercentile(selection.chi2, percentile=50),
    selection.SelectFpr(alpha=0.9),
    selection.RFE(LogisticRegression(), n_features_to_select=2),
    selection.SelectFromModel(LogisticRegression()),
)
def test_numbers(transformer):
    check(transformer, NUMBERS)


def test_box_cox():
    check(pre.PowerTransformer("box-cox"), ["age", "income"])


def test_the_normalizer_leaves_a_row_of_rounding_errors_alone():
    rows = np.array([[3.0, 4.0], [1e-17, -2e-17], [0.0, 0.0]])
    imported(pre.Normalizer(), rows[:1], rows=rows)


def beside(edges, columns):
    """Rows on each column's edges, and just below and above them."""
    longest = max(map(len, edges))
    on = np.column_stack([np.resize(own, longest) for own in edges])
    near = [on, np.nextafter(on, np.inf), np.nextafter(on, -np.inf), on + 5e-8, on - 5e-8, on + 2e-7]
    return pd.DataFrame(np.vstack(near), columns=columns)


@pytest.mark.parametrize("strategy", ["uniform", "quantile", "kmeans"])
@pytest.mark.parametrize("encode", ["ordinal", "onehot", "onehot-dense"])
def test_bins(strategy, encode):
    featurizer, fitted = check(pre.KBinsDiscretizer([3, 4, 5], strategy=strategy, encode=encode), NUMBERS)
    assert_agrees(featurizer, fitted, beside(fitted.bin_edges_, NUMBERS))


def test_bins_of_values_that_are_rounded_to_float32():
    sample = np.arange(-10, 11)[:, None] / 10
    rows = np.vstack([sample * (1 + step * 1e-8) for step in range(-9, 10)])
    imported(pre.KBinsDiscretizer(20, strategy="uniform", dtype=np.float32), sample, rows=rows)


@pytest.mark.parametrize("distribution", ["uniform", "normal"])
def test_values_on_a_quantile(distribution):
    featurizer, fitted = check(
        pre.QuantileTransformer(n_quantiles=9, output_distribution=distribution), NUMBERS
    )
    assert_agrees(featurizer, fitted, beside(fitted.quantiles_.T, NUMBERS))


@each(pre.MinMaxScaler(), pre.MinMaxScaler((-1, 3)), pre.StandardScaler(), POWER)
@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_whole_numbers_stay_in_their_bins_after_a_scaler(transformer, strategy):
    sample = np.arange(31.0)[:, None] * [1, 7, 0.1]
    imported(make_pipeline(transformer, pre.KBinsDiscretizer(10, strategy=strategy)), sample)


@pytest.mark.parametrize("extrapolation", ["constant", "linear", "continue", "periodic", "error"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"knots": "quantile", "degree": 2},
        {"n_knots": 3, "degree": 2, "include_bias": False, "sparse_output": True},
    ],
    ids=_described,
)
def test_splines(extrapolation, options):
    featurizer, fitted = check(pre.SplineTransformer(extrapolation=extrapolation, **options), NUMBERS)
    assert_agrees(featurizer, fitted, beside([one.t[one.k : -one.k] for one in fitted.bsplines_], NUMBERS))


@pytest.mark.parametrize("extrapolation", ["constant", "linear", "continue", "periodic"])
@pytest.mark.parametrize("degree", [1, 3])
def test_splines_whose_last_knots_tie(extrapolation, degree):
    sample, rows = np.minimum(np.arange(20.0), 6)[:, None], np.arange(-3, 9, 0.25)[:, None]
    spline = pre.SplineTransformer(knots="quantile", degree=degree, extrapolation=extrapolation)
    imported(spline, sample, rows=rows)


@pytest.mark.parametrize("sparse_output", [False, True])
def test_splines_of_degree_zero(sparse_output):
    check(pre.SplineTransformer(degree=0, sparse_output=sparse_output), NUMBERS)


@RECENT
def test_options_of_later_releases():
    check(pre.SplineTransformer(handle_missing="zeros"), ["score", "age"])
    check(pre.MaxAbsScaler(clip=True), NUMBERS)


@each(
    *(
        pre.StandardScaler(),
        pre.RobustScaler(),
        pre.MinMaxScaler(),
        pre.MaxAbsScaler(),
    ),
    POWER,
    pre.QuantileTransformer(n_quantiles=5),
    pre.QuantileTransformer(n_quantiles=5, output_distribution="normal"),
    pre.KBinsDiscretizer(3),
    pre.SplineTransformer(),
)
def test_constant_columns(transformer):
    imported(transformer, np.tile([2.0, 0.0, 1e10], (8, 1)), rows=np.add([2.0, 0.0, 1e10], [[-1], [0], [1]]))


@each(
    pre.OneHotEncoder(),
    pre.OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=int),
    pre.OneHotEncoder(handle_unknown="ignore", drop="first"),
    pre.OneHotEncoder(handle_unknown="ignore", drop="if_binary"),
    pre.OneHotEncoder(handle_unknown="ignore", drop=["NA", np.nan, 10, True]),
    pre.OneHotEncoder(handle_unknown="ignore", min_frequency=10),
    pre.OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=10),
    pre.OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=0.25, drop="first"),
    pre.OneHotEncoder(handle_unknown="warn", max_categories=2, drop="if_binary"),
    pre.OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=1),
    pre.OneHotEncoder(
        handle_unknown="ignore", categories=[["Rome", "Lima"], ["pro", np.nan], [3, 7], [False, True]]
    ),
    pre.OneHotEncoder(feature_name_combiner=lambda column, level: f"{column} is [{level}]*"),
    pre.OrdinalEncoder(),
    pre.OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2, dtype=int
    ),
    pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan, min_frequency=10),
    pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=99, max_categories=2),
    pre.TargetEncoder(),
    pre.TargetEncoder(smooth=3),
)
def test_categories(transformer):
    check(transformer, LEVELS)


@pytest.mark.parametrize("target", [TABLE["income"], TABLE["zone"].astype(str)], ids=["numbers", "classes"])
def test_other_targets(target):
    check(pre.TargetEncoder(), LEVELS, target)


@pytest.mark.parametrize(
    "imputer",
    [
        SimpleImputer(strategy="most_frequent", add_indicator=True),
        SimpleImputer(strategy="constant"),
        SimpleImputer(strategy="constant", fill_value="none", add_indicator=True),
    ],
    ids=_described,
)
@each(pre.OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=9), pre.TargetEncoder())
@RECENT
def test_categories_after_an_imputer(imputer, transformer):
    check(make_pipeline(imputer, transformer), LEVELS)


def test_a_marker_among_strings():
    imputer = SimpleImputer(missing_values="NA", strategy="most_frequent", add_indicator=True)
    check(make_pipeline(imputer, pre.OneHotEncoder(handle_unknown="ignore")), ["city", "zone"])


@each(
    pre.OneHotEncoder(handle_unknown="ignore"),
    pre.OrdinalEncoder(),
    make_pipeline(SimpleImputer(strategy="most_frequent"), pre.OneHotEncoder()),  # which lets None through
    make_pipeline(SimpleImputer(missing_values=None, strategy="most_frequent"), pre.OneHotEncoder()),
)
def test_none_as_the_gap(transformer):
    imported(transformer, np.array([["a", True], ["a", None], [None, False], ["b", True], ["a", True]]))


@pytest.mark.parametrize("keep", [False, True])
def test_a_column_without_values(keep):
    sample, rows = np.array([[1.0, np.nan], [np.nan, np.nan]]), np.array([[np.nan, 3.0], [2.0, np.nan]])
    featurizer = imported(SimpleImputer(keep_empty_features=keep, add_indicator=True), sample, rows=rows)
    assert featurizer.input_schema["required"] == ["x0", "x1"]
    assert featurizer.drift(np.tile(rows, (30, 1)))["rows"] == 60


def test_thousands_of_levels():
    ids = np.array([[f"id{number}", number % 3] for number in range(3000)], dtype=object)
    imported(pre.OneHotEncoder(handle_unknown="ignore", drop="first"), ids[:2900:2], rows=ids[::20])


TEXT_OPTIONS = [
    {},
    {"ngram_range": (1, 3), "stop_words": "english", "sublinear_tf": True, "min_df": 2},
    {"ngram_range": (2, 2), "stop_words": ["tea", "Good"], "binary": True, "norm": "l1"},
    {"lowercase": False, "use_idf": False, "norm": None},
    {"smooth_idf": False, "max_features": 6, "token_pattern": r"(?u)\b\w+\b"},
    {"vocabulary": ["very", "good", "never", "café"]},
    {"analyzer": "char", "ngram_range": (1, 2), "max_features": 40},
    {"analyzer": "char_wb", "ngram_range": (3, 4), "max_features": 40},
    {"strip_accents": "unicode"},
    {"strip_accents": "ascii", "analyzer": "char"},
    {"token_pattern": r"\S+"},
    {"token_pattern": r"\b[a-z']{3,}\b"},
]


@pytest.mark.parametrize("options", TEXT_OPTIONS, ids=_described)
def test_tfidf(options):
    transformer = make_column_transformer((TfidfVectorizer(**options), "note"))
    featurizer, fitted = check(transformer, ["note"])
    assert_agrees(featurizer, fitted, FRESH[["note"]].tail(40).drop_duplicates())  # few texts go another way
    assert featurizer.inputs[0]["type"] == "text"


@each(
    TruncatedSVD(3, random_state=0),
    PCA(3, svd_solver="arpack", random_state=0),
    selection.SelectKBest(selection.chi2, k=4),
    pre.StandardScaler(with_mean=False),
    pre.RobustScaler(with_centering=False),
    pre.MaxAbsScaler(),
    pre.Normalizer("max"),
    pre.Binarizer(),
    pre.PolynomialFeatures(),
    pre.QuantileTransformer(n_quantiles=10),
    SimpleImputer(),
)
def test_after_a_sparse_matrix(transformer):
    branches = [(TfidfVectorizer(), "note"), (pre.OneHotEncoder(handle_unknown="ignore"), ["plan"])]
    first = make_column_transformer(*branches, ("passthrough", ["member"]), sparse_threshold=1)
    check(make_pipeline(first, transformer), ["note", "plan", "member"])
