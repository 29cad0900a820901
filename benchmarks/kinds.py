"""One record through each kind's example, beside scikit-learn's equivalent.

We start from a dict, and the peer from a ready array, which favours it. Where the two compute the same features,
that is checked first. A peer marked "similar" does the same sort of work to give other numbers. A kind without
any is set beside StandardScaler, for scale, and need not beat it.
"""

import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import (
    cluster,
    covariance,
    decomposition,
    ensemble,
    feature_selection,
    impute,
    mixture,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.feature_extraction import FeatureHasher
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

import featurizers
from featurizers.formats.cells.values import parse_vector
from featurizers.steps import step_classes

from .harness import Row, compare, table

CUSTOMERS = Path(__file__).parents[1] / "examples" / "customers.csv"

# Options that do other work than their kind's example. Each is that example with these changes.
OPTIONS: dict[str, dict[str, Any]] = {
    "impute by": {"by": "city"},
    "ordinal order": {"order": "target_mean", "event": "leaves"},
    "datetime_parts timezone": {"timezone": "America/New_York"},
    "spline period": {"columns": ["age"], "knots": 5, "period": 24},
    "tfidf analyzer": {"analyzer": "char_wb", "ngrams": [2, 4], "min_count": 1},
}


class Peer(NamedTuple):
    model: Any
    method: str = "transform"
    same: bool = True  # it gives our features, or else just does work of the same sort


def _similar(model: Any, method: str = "transform") -> Peer:
    return Peer(model, method, same=False)


def _peers() -> dict[str, Peer]:
    bins = partial(preprocessing.KBinsDiscretizer, encode="ordinal")
    best, scores = feature_selection.SelectKBest, "score_samples"
    information = partial(feature_selection.mutual_info_classif, random_state=0)
    return {
        "impute": _similar(impute.SimpleImputer(strategy="median", add_indicator=True)),
        "one_hot": _similar(preprocessing.OneHotEncoder(min_frequency=3, sparse_output=False)),
        "ordinal": Peer(preprocessing.OrdinalEncoder()),
        "impute by": _similar(impute.SimpleImputer(strategy="median", add_indicator=True)),
        "ordinal order": _similar(preprocessing.OrdinalEncoder()),
        "target_encode": Peer(preprocessing.TargetEncoder()),
        "hash": Peer(FeatureHasher(16, input_type="string", alternate_sign=False)),
        "map_values": _similar(preprocessing.OrdinalEncoder()),
        "lookup": _similar(preprocessing.OrdinalEncoder()),
        "spline": Peer(preprocessing.SplineTransformer(4, knots="quantile")),
        "spline period": Peer(
            preprocessing.SplineTransformer(knots=np.linspace(0, 24, 5)[:, None], extrapolation="periodic")
        ),
        "interactions": Peer(preprocessing.PolynomialFeatures(interaction_only=True, include_bias=False)),
        "bin_monotonic": _similar(bins(8, quantile_method="linear")),
        "tfidf analyzer": Peer(TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4))),
        "min_max": Peer(preprocessing.MinMaxScaler((-1, 1))),
        "center": Peer(preprocessing.RobustScaler(with_scaling=False)),
        "standardize": Peer(preprocessing.StandardScaler()),
        "robust_scale": Peer(preprocessing.RobustScaler()),
        "max_abs": Peer(preprocessing.MaxAbsScaler()),
        "log1p": Peer(preprocessing.FunctionTransformer(np.log1p, validate=True)),
        "power": Peer(preprocessing.PowerTransformer(standardize=False)),
        "unit_length": Peer(preprocessing.Normalizer()),
        "pca": Peer(decomposition.PCA(3)),
        "whiten": _similar(decomposition.PCA(whiten=True)),
        "bin_width": Peer(bins(5, strategy="uniform")),
        "bin_quantile": Peer(bins(4, quantile_method="linear")),
        "bin_kmeans": _similar(bins(4, strategy="kmeans")),
        "threshold": _similar(preprocessing.Binarizer()),
        "kmeans": _similar(cluster.KMeans(4, random_state=0), "predict"),
        "bag_of_words": _similar(CountVectorizer(min_df=2, ngram_range=(1, 2))),
        "tfidf": Peer(TfidfVectorizer()),
        "select_chi2": Peer(best(feature_selection.chi2, k=2)),
        "select_information_gain": _similar(best(information, k=2)),
        "select_variance": Peer(feature_selection.VarianceThreshold(0.3)),
        "percentile": _similar(preprocessing.QuantileTransformer(n_quantiles=200)),
        "forest_features": _similar(ensemble.RandomForestClassifier(3, max_depth=4), "decision_path"),
        "smooth_neighbors": _similar(neighbors.NearestNeighbors(), "kneighbors"),
        "mahalanobis": _similar(covariance.EmpiricalCovariance(), "mahalanobis"),
        "outlier_kmeans": _similar(cluster.KMeans(3, random_state=0)),
        "outlier_mixture": _similar(mixture.GaussianMixture(2, random_state=0), scores),
        "outlier_density": _similar(neighbors.KernelDensity(bandwidth="scott"), scores),
        "outlier_svm": _similar(svm.OneClassSVM(), "decision_function"),
        "outlier_forest": _similar(ensemble.IsolationForest(n_estimators=10, random_state=0), scores),
        "outlier_autoencoder": _similar(neural_network.MLPRegressor(hidden_layer_sizes=[2]), "predict"),
        "outlier_dbscan": _similar(neighbors.NearestNeighbors(n_neighbors=1), "kneighbors"),
        "outlier_birch": _similar(cluster.Birch(n_clusters=None)),
        "outlier_tree": _similar(tree.DecisionTreeClassifier(max_depth=12), "apply"),
    }


def _peer_call(peer: Peer, frame: pd.DataFrame, columns: Sequence[str]) -> Callable[[], Any]:
    """Fits the peer, and gives its call on the first row."""
    rows = np.column_stack([frame[name].tolist() for name in columns])
    if isinstance(peer.model, CountVectorizer):
        rows = rows[:, 0].tolist()
    target = rows if isinstance(peer.model, neural_network.MLPRegressor) else frame["outcome"]
    return partial(getattr(peer.model.fit(rows, target), peer.method), rows[:1])


def _dense(features: Any) -> Any:
    return features.toarray() if sparse.issparse(features) else features


def rows(kinds: Sequence[str] = ()) -> list[Row]:
    warnings.simplefilter("ignore")
    frame = pd.read_csv(CUSTOMERS, converters=dict.fromkeys(["signal", "purchases"], parse_vector)).dropna()
    records, peers, found = frame.to_dict("records"), _peers(), []
    yardstick = _peer_call(Peer(preprocessing.StandardScaler()), frame, ["age", "income"])
    for case in kinds or [*step_classes(), *OPTIONS]:
        kind, _, option = case.partition(" ")
        example, title = step_classes()[kind].example | OPTIONS.get(case, {}), f"`{kind}`"
        title += f" with `{option}`" * bool(option)
        steps = [example, {"kind": "passthrough"}] if kind in ("drop", "filter_rows") else [example]
        featurizer = featurizers.fit(records, steps=steps, target="outcome")
        names = [column["name"] for column in featurizer.inputs]
        ours = partial(featurizer.transform, [{name: records[0][name] for name in names}])
        if (peer := peers.get(case)) is None:
            found.append(compare(title, "none (StandardScaler, for scale)", ours, yardstick))
            continue
        theirs = _peer_call(peer, frame, example["columns"] if option else example.get("by", names))
        if peer.same:
            np.testing.assert_allclose(_dense(ours()), _dense(theirs()), rtol=1e-5, atol=1e-12, err_msg=case)
        against = f"{type(peer.model).__name__}.{peer.method}{'' if peer.same else ' (similar)'}"
        found.append(compare(title, against, ours, theirs, must=1))
    return found


if __name__ == "__main__":
    print(table(rows(sys.argv[1:])))
