"""FeaturizerTransformer, by scikit-learn's own checks and beside its own transformers."""

import copy

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import featurizers
from featurizers.sklearn import FeaturizerTransformer
from tests.support.tables import assert_same_bits, customers

STANDARDIZE = [{"kind": "standardize"}]
SUPERVISED = [{"kind": "bin_mdlp"}]
ESTIMATORS = [
    FeaturizerTransformer(),
    FeaturizerTransformer(STANDARDIZE),
    FeaturizerTransformer([{"kind": "unit_length"}]),
    FeaturizerTransformer(SUPERVISED),
]


@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
def test_checks_that_scikit_learn_runs_only_on_its_own_estimators(check):
    getattr(estimator_checks, check)("FeaturizerTransformer", FeaturizerTransformer(STANDARDIZE))


@pytest.fixture(scope="module")
def wine():
    return load_wine(return_X_y=True, as_frame=True)


def test_scores_as_standard_scaler_does_in_a_pipeline(wine):
    ours, theirs = (
        cross_val_score(make_pipeline(scaler, LogisticRegression()), *wine, cv=3, scoring="neg_log_loss")
        for scaler in (FeaturizerTransformer(STANDARDIZE), StandardScaler())
    )
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)


def test_grid_search_tunes_a_steps_parameter(wine):
    steps = [{"kind": "bin_quantile", "encode": "one_hot"}]
    pipeline = Pipeline([("featurizer", FeaturizerTransformer(steps)), ("model", LogisticRegression())])
    search = GridSearchCV(pipeline, {"featurizer__bin_quantile__bins": np.array([2, 4])}, cv=2).fit(*wine)
    bins = search.best_params_["featurizer__bin_quantile__bins"]
    assert len(search.best_estimator_[:-1].get_feature_names_out()) == 13 * bins
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert steps == [{"kind": "bin_quantile", "encode": "one_hot"}]


def test_nested_parameters_follow_the_steps_names():
    steps = [{"kind": "impute"}, {"kind": "impute"}, {"kind": "bin_width", "name": "my__bins"}]
    given = copy.deepcopy(steps)
    transformer = FeaturizerTransformer(steps).set_params(impute_2__strategy="mean", my__bins__bins=3)
    params = clone(transformer).get_params()
    assert [params[key] for key in ("impute_2__strategy", "my__bins__bins")] == ["mean", 3]
    assert params["impute__strategy"] != "mean"
    assert steps == given
    with pytest.raises(ValueError, match="Did you mean 'my__bins__bins'"):
        transformer.set_params(my__bins__bin=3)


def test_every_listed_parameter_can_be_set_to_its_listed_value(wine):
    transformer = FeaturizerTransformer([{"kind": "impute"}, {"kind": "min_max"}, {"kind": "bin_width"}])
    expected = clone(transformer).fit_transform(wine[0])
    assert_same_bits(transformer.set_params(**transformer.get_params()).fit_transform(wine[0]), expected)


@pytest.mark.parametrize("make", [list, pd.DataFrame, pl.DataFrame])
def test_is_the_librarys_fit_on_any_table(make):
    rows = customers()
    steps = [{"kind": "one_hot", "columns": ["city"]}, {"kind": "bin_mdlp", "columns": ["income", "visits"]}]
    expected = featurizers.fit(rows, steps, target="outcome")
    labels = [row.pop("outcome") for row in rows]
    transformer = FeaturizerTransformer(steps)
    assert_same_bits(transformer.fit_transform(make(rows), labels), expected.transform(rows))
    assert transformer.featurizer_.fingerprint == expected.fingerprint
    assert list(transformer.get_feature_names_out()) == expected.feature_names


def test_fit_transform_keeps_unlabelled_and_dropped_rows(wine):
    X, y = wine[0], wine[1].where(wine[1].index % 5 > 0)
    steps = [{"kind": "outliers", "action": "drop_training_rows"}, *SUPERVISED]
    transformer = FeaturizerTransformer(steps)
    assert len(transformer.fit_transform(X, y)) == len(X)
    assert transformer.featurizer_.parameters["steps"][1]["rows"] < y.count()


def test_a_numeric_target_takes_target_bins_and_a_column_may_share_its_name():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    X = X.rename(columns={"bmi": y.name})
    with pytest.raises(featurizers.FeaturizerError, match="target_bins"):
        FeaturizerTransformer(SUPERVISED).fit(X, y)
    fitted = FeaturizerTransformer(SUPERVISED, target_bins=3).fit(X, y)
    assert list(fitted.get_feature_names_out()) == list(X.columns)


def test_set_output_keeps_the_index_and_columns_match_by_name(wine):
    X = wine[0].iloc[::-2]
    transformer = FeaturizerTransformer(STANDARDIZE).set_output(transform="pandas").fit(X)
    expected = StandardScaler().set_output(transform="pandas").fit_transform(X)
    pd.testing.assert_frame_equal(transformer.transform(X[X.columns[::-1]]), expected)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        np.testing.assert_allclose(transformer.transform(X.to_numpy()), expected)


def test_names_pass_through_a_pipeline_of_arrays(wine):
    steps = [{"kind": "bin_quantile", "columns": ["x1", "x12"], "bins": 2, "encode": "one_hot"}]
    pipeline = make_pipeline(StandardScaler(), FeaturizerTransformer(steps)).fit(wine[0])
    assert list(pipeline.get_feature_names_out()) == [
        "malic_acid=0",
        "malic_acid=1",
        "proline=0",
        "proline=1",
    ]


def test_text_is_sparse_unless_asked_and_works_in_a_column_transformer():
    frame = pd.DataFrame(customers())
    text = FeaturizerTransformer([{"kind": "tfidf"}])
    features = ColumnTransformer([("text", text, ["review"])], sparse_threshold=1).fit_transform(frame)
    assert sparse.issparse(features)
    text.set_params(sparse_output=False).set_output(transform="pandas")
    assert_same_bits(text.fit_transform(frame[["review"]]), features)


def test_joblib_keeps_the_bits(wine, tmp_path):
    transformer = FeaturizerTransformer(SUPERVISED).fit(*wine)
    joblib.dump(transformer, tmp_path / "model.joblib")
    assert_same_bits(
        joblib.load(tmp_path / "model.joblib").transform(wine[0]), transformer.transform(wine[0])
    )
