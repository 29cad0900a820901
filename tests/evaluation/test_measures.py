"""The reply against scikit-learn's cross-validation of an equivalent Pipeline."""

import json

import numpy as np
import pytest
from sklearn import datasets, metrics
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    cross_val_predict,
)
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import LinearSVC, LinearSVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from featurizers import evaluate
from tests.support.tables import columns_of, customers

SEED = 3
SCALED = {"scaled": [{"kind": "standardize"}]}
CLASSIFIERS = [
    ({"kind": "multinomial_nb"}, MultinomialNB(alpha=0.03)),
    ({"kind": "bernoulli_nb", "binarize": 0.43}, BernoulliNB(binarize=0.43)),
    ({"kind": "gaussian_nb"}, GaussianNB()),
    ({"kind": "linear_svm", "class_weight": "balanced"}, LinearSVC(C=0.5, class_weight="balanced")),
    ({"kind": "logistic", "C": 2}, LogisticRegression(C=2, max_iter=1000)),
    ({"kind": "tree", "max_depth": 3}, DecisionTreeClassifier(max_depth=3, random_state=SEED)),
    ({"kind": "forest", "n_estimators": 4}, RandomForestClassifier(4, random_state=SEED)),
    ({"kind": "knn", "n_neighbors": 4}, KNeighborsClassifier(4)),
    ({"kind": "ridge"}, RidgeClassifier()),
]
REGRESSORS = [
    ({"kind": "ridge", "alpha": 5}, Ridge(5)),
    ({"kind": "linear_svm"}, LinearSVR(C=0.5, random_state=SEED)),
    ({"kind": "tree", "max_depth": 3}, DecisionTreeRegressor(max_depth=3, random_state=SEED)),
    ({"kind": "forest", "n_estimators": 3}, RandomForestRegressor(3, random_state=SEED)),
    ({"kind": "knn"}, KNeighborsRegressor()),
]


def by_kind(pairs):
    return pytest.mark.parametrize(("model", "peer"), pairs, ids=[model["kind"] for model, _ in pairs])


def hard_classes(classes):
    return datasets.make_classification(
        150,
        6,
        n_informative=4,
        n_classes=classes,
        weights=[0.6, 0.25][: classes - 1],
        flip_y=0.1,
        random_state=0,
    )


def as_table(features, labels):
    return {**{f"x{index}": column for index, column in enumerate(features.T)}, "label": labels}


def assert_classification(result, truth, predicted):
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, predicted, average="weighted", zero_division=0
    )
    assert result["confusion"]["matrix"] == metrics.confusion_matrix(truth, predicted).tolist()
    assert result["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert result["macro_f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    found = [result["weighted"][key] for key in ("precision", "recall", "tp_rate", "f1")]
    assert found == pytest.approx([precision, recall, recall, f1])


@pytest.mark.parametrize("classes", [2, 3])
@by_kind(CLASSIFIERS)
def test_classification_equals_cross_val_predict(model, peer, classes):
    features, truth = hard_classes(classes)
    steps = {"scaled": [{"kind": "min_max"}]}
    reply = evaluate(as_table(features, truth), "label", candidates=steps, models=[model], folds=3, seed=SEED)
    (result,) = reply["results"]
    pipeline, folds = make_pipeline(MinMaxScaler(), peer), StratifiedKFold(3, shuffle=True, random_state=SEED)
    predicted = cross_val_predict(pipeline, features, truth, cv=folds)
    assert_classification(result, truth, predicted)
    assert result["fold_macro_f1"] == pytest.approx(
        [
            metrics.f1_score(truth[rows], predicted[rows], average="macro")
            for _, rows in folds.split(truth, truth)
        ]
    )
    method = "predict_proba" if hasattr(peer, "predict_proba") else "decision_function"
    scores = cross_val_predict(pipeline, features, truth, cv=folds, method=method)
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    area = metrics.roc_auc_score(np.eye(classes)[truth], scores, average="weighted")
    assert result["weighted"]["roc_auc"] == pytest.approx(area, abs=1e-4)
    (tn, fp), _ = metrics.multilabel_confusion_matrix(truth, predicted).transpose(1, 2, 0)
    assert [each["fp_rate"] for each in result["per_class"].values()] == pytest.approx(fp / (fp + tn))
    assert result["weighted"]["fp_rate"] == pytest.approx(
        np.average(fp / (fp + tn), weights=np.bincount(truth))
    )
    assert reply["majority_accuracy"] == np.bincount(truth).max() / len(truth)
    assert result["feature_count"] == 6
    assert json.loads(json.dumps(reply, allow_nan=False)) == reply


@by_kind(REGRESSORS)
def test_regression_equals_cross_val_predict(model, peer):
    features, truth = datasets.make_regression(120, 4, noise=20, random_state=0)
    reply = evaluate(
        as_table(features, truth), "label", candidates=SCALED, models=[model], folds=3, seed=SEED
    )
    folds = KFold(3, shuffle=True, random_state=SEED)
    predicted = cross_val_predict(make_pipeline(StandardScaler(), peer), features, truth, cv=folds)
    peers = (metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)
    found = [reply["results"][0][key] for key in ("rmse", "mae", "r2")]
    assert found == pytest.approx([measure(truth, predicted) for measure in peers])
    assert (reply["task"], reply["majority_accuracy"]) == ("regression", None)
    assert reply["baseline_rmse"] == pytest.approx(truth.std())


def test_sparse_text_features_equal_a_vectorizer_fitted_in_each_fold():
    rows = [row for row in customers() if row["review"]]
    texts, truth = [row["review"] for row in rows], np.array([row["outcome"] for row in rows])
    models = ["multinomial_nb", "linear_svm", "gaussian_nb"]
    candidates = {"words": [{"kind": "tfidf", "columns": ["review"]}]}
    results = evaluate(rows, "outcome", candidates=candidates, models=models, folds=3)["results"]
    dense = FunctionTransformer(lambda matrix: matrix.toarray())
    for result, peer in zip(
        results, [MultinomialNB(alpha=0.03), LinearSVC(C=0.5), GaussianNB()], strict=True
    ):
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        predicted = cross_val_predict(make_pipeline(TfidfVectorizer(), dense, peer), texts, truth, cv=folds)
        assert_classification(result, truth, predicted)


def test_groups_equal_scikit_learns_group_folds():
    features, truth = hard_classes(3)
    groups = np.arange(150) // 7
    table = {**as_table(features, truth), "ward": groups}
    reply = evaluate(table, "label", candidates=SCALED, models=["ridge"], folds=3, group_by="ward")
    folds = StratifiedGroupKFold(3, shuffle=True, random_state=0)
    pipeline = make_pipeline(StandardScaler(), RidgeClassifier())
    predicted = cross_val_predict(pipeline, features, truth, groups=groups, cv=folds)
    assert_classification(reply["results"][0], truth, predicted)

    reply = evaluate(table, "label", candidates=SCALED, folds=3, group_by="ward", task="regression")
    folds, pipeline = GroupKFold(3, shuffle=True, random_state=0), make_pipeline(StandardScaler(), Ridge())
    predicted = cross_val_predict(pipeline, features, truth, groups=groups, cv=folds)
    assert reply["results"][0]["mae"] == pytest.approx(metrics.mean_absolute_error(truth, predicted))


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("kind", ["gaussian_nb", "ridge"])
def test_a_class_of_one_row_is_missed_and_the_others_keep_their_places(kind):
    features, truth = hard_classes(3)
    truth = truth + 1
    truth[5] = 0
    reply = evaluate(as_table(features, truth), "label", candidates=SCALED, models=[kind], folds=3)
    peer = make_pipeline(StandardScaler(), GaussianNB() if kind == "gaussian_nb" else RidgeClassifier())
    predicted = cross_val_predict(peer, features, truth, cv=StratifiedKFold(3, shuffle=True, random_state=0))
    (result,) = reply["results"]
    assert_classification(result, truth, predicted)
    assert result["per_class"]["0"]["recall"] == 0
    assert result["per_class"]["1"]["roc_auc"] > 0.6
    assert [each["code"] for each in reply["warnings"]] == ["rare_classes"]


def test_a_test_set_is_scored_once_with_its_new_classes_counted_as_errors():
    wine = datasets.load_wine()
    table, training, testing = columns_of(wine), np.arange(0, 178, 2), np.arange(1, 178, 2)
    truth = wine.target[testing].copy()
    truth[:3] = -1
    test = {name: column[testing] for name, column in reversed(table.items())}
    test["label"] = [None, *map(str, truth[1:])]
    table = {name: column[training] for name, column in table.items()} | {"unused": ["a"] * 89}
    reply = evaluate(table, "label", candidates=SCALED, models=["knn"], test=test)
    peer = make_pipeline(StandardScaler(), KNeighborsClassifier()).fit(wine.data[training], table["label"])
    assert_classification(reply["results"][0], truth[1:], peer.predict(wine.data[testing[1:]]))
    assert reply["results"][0]["confusion"]["labels"] == ["-1", "0", "1", "2"]
    assert (reply["rows"], reply["folds"]) == (88, None)
    assert reply["majority_accuracy"] == np.mean(truth[1:] == 1)
    assert [each["code"] for each in reply["warnings"]] == ["unseen_classes"]
