"""The reading of the paper in which a row keeps the features of its own class. It leaks the label.

It lives here, and not in the product, because a row in production has no class to go by.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

import featurizers

from .runner import Steps

AS_GIVEN = [{"kind": "passthrough", "columns": ["x"]}]


def leaked(columns: dict[str, Any], first_steps: Steps, shuffle: bool) -> dict[str, Any]:
    """Each row's features times their contrasts in its class, and 0 where its class did not choose them."""
    labels = np.array(columns["label"], dtype=str)
    if shuffle:
        labels = np.random.default_rng(0).permutation(labels)
    table = {**columns, "label": labels.tolist()}
    before = featurizers.fit(table, first_steps, "label")
    chosen = featurizers.fit(table, [*first_steps, {"kind": "fmax"}], "label").parameters["steps"][-1][
        "classes"
    ]
    place = {name: position for position, name in enumerate(before.feature_names)}
    classes, class_of_row = np.unique(labels, return_inverse=True)
    contrasts = np.zeros((len(classes), len(place)))
    for index, label in enumerate(classes):
        for each in chosen[label]:
            contrasts[index, place[each["feature"]]] = each["contrast"]
    features = csr_array(before.transform(table))
    features.data *= contrasts[np.repeat(class_of_row, np.diff(features.indptr)), features.indices]
    features.eliminate_zeros()
    return {"x": features, "label": table["label"]}
