"""Training: fit the features, train a model on them, and store the two together."""

from pathlib import Path

import joblib
from sklearn.ensemble import RandomForestClassifier

STEPS = [
    {"kind": "impute", "columns": ["age", "income", "visits"]},
    {"kind": "standardize", "columns": ["age", "visits"]},
    {"kind": "bin_quantile", "columns": ["income"], "bins": 5},
    {"kind": "one_hot", "columns": ["city", "plan"]},
]


def train(client, name, table, models: Path, refit=None):
    """Gives the new version, and the model's probabilities for its training rows."""
    if refit is None:
        featurizer = client.fit(name, table, steps=STEPS, target="outcome")
    else:
        featurizer = client.fit(name, table, refit=refit)
    features, labels = featurizer.training_set()
    model = RandomForestClassifier(n_estimators=20, random_state=0).fit(features, labels)
    # A model is right only for the version that it was trained on, so it is filed under that ref.
    joblib.dump(model, models / f"{featurizer.ref}.joblib")
    return featurizer, model.predict_proba(features)
