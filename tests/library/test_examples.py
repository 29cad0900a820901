"""The house and taxi specs give the features that their users would otherwise write in pandas and scikit-learn."""

import numpy as np
import pandas as pd
import yaml
from sklearn.metrics.pairwise import haversine_distances
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler, TargetEncoder

import featurizers
from tests.support.tables import EXAMPLES


def fit_example(path):
    return featurizers.fit(path, **yaml.safe_load((path.parent / "spec.yaml").read_text()))


def scaled(columns, training):
    return StandardScaler().fit(columns[training]).transform(columns)


def test_house_prices():
    featurizer, houses = fit_example(path := EXAMPLES / "houses" / "houses.csv"), pd.read_csv(path)
    sold = houses["price"] > 10_000
    training = houses[sold]
    usual_frontage = houses["neighborhood"].map(training.groupby("neighborhood")["frontage"].median())
    numbers = {
        "frontage": houses["frontage"].fillna(usual_frontage),
        "kitchen": houses["kitchen"].map({"poor": 1, "fair": 1, "typical": 2, "good": 3, "excellent": 4}),
        "age": houses["year_sold"] - houses["year_built"],
        "log_area": np.log(houses[["ground_area", "upper_area", "basement_area"]].sum(axis=1)),
        "log_lot": np.log1p(houses["lot_area"]),
    }
    means = TargetEncoder(target_type="continuous").fit(training[["neighborhood"]], training["price"])
    types = OneHotEncoder(min_frequency=0.05, sparse_output=False).fit(training[["house_type"]])
    expected = np.column_stack(
        [
            means.transform(houses[["neighborhood"]]),
            types.transform(houses[["house_type"]]),
            scaled(pd.DataFrame(numbers), sold),
            houses["basement_area"].notna(),
        ]
    )
    np.testing.assert_allclose(featurizer.transform(houses.drop(columns="price")), expected, 1e-9, 1e-9)
    features, prices = featurizer.training_set(path)
    assert prices.tolist() == training["price"].tolist() != houses["price"].tolist()
    np.testing.assert_allclose(features[:, 1:], expected[sold, 1:], 1e-9, 1e-9)
    assert not np.allclose(features[:, 0], expected[sold, 0])  # out of fold


def test_taxi_fares():
    featurizer, trips = fit_example(path := EXAMPLES / "taxi" / "trips.csv"), pd.read_csv(path)
    sound = (trips["fare"] > 0) & trips["dropoff_lat"].between(40, 41.5)
    start, end = (np.radians(trips[[f"{each}_lat", f"{each}_lon"]]) for each in ("pickup", "dropoff"))
    local = pd.to_datetime(trips["pickup_time"]).dt.tz_convert("America/New_York").dt
    hours = SplineTransformer(knots=np.linspace(0, 24, 7)[:, None], extrapolation="periodic")
    expected = np.column_stack(
        [
            pd.get_dummies(local.day_of_week),
            hours.fit_transform(local.hour.to_frame()),
            scaled(haversine_distances(start, end).diagonal()[:, None] * 6371.0088, sound),
            haversine_distances(end, np.radians([[40.6413, -73.7781]])) * 6371.0088 < 2,
            trips["passengers"] > 4,
            trips["cab"].map({"yellow": 3.0, "green": 2.5}).fillna(5.0),
            (local.day_of_week < 5) & local.hour.between(16, 19),
        ]
    )
    np.testing.assert_allclose(featurizer.transform(trips.drop(columns="fare")), expected, 1e-9, 1e-9)
    np.testing.assert_allclose(featurizer.training_set(path)[0], expected[sound], 1e-9, 1e-9)
    assert not sound.all()
