from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats, csr
from ...core.features import Inputs, Output
from ...errors import require
from ...program import Node, ops
from ...training.data import Data
from ._f_measure import Choices, choose, cosines
from ._selector import Selector, are_positions, sums_of_counts

_MAX_COMPARED_CLASSES = 1000
_SHOWN = ("recall", "precision", "f_measure", "contrast")


@dataclass(frozen=True)
class ClassFeatures:
    labels: list[str]
    choices: Choices
    mean_f_measure: float
    class_similarity: Floats | None


class Fmax(Selector):
    """Keep the features that are typical of some class, by Lamirel's feature maximization. It needs no `k`.

    With S the sum of a feature over a class, its recall is S over the feature's total, its precision is S over
    the class's total, and its F-measure is their harmonic mean. A class chooses a feature whose F-measure
    there is above both the feature's mean and the mean of those means. The contrast is the F-measure over the
    feature's mean. Values must not be negative, and should share a unit, as counts and TF-IDF weights do.

    | `contrast` | Output |
    |---|---|
    | `none` | Every feature that a class chose, untouched. |
    | `max` | Each times its largest contrast. |
    | `spread` | Each times its largest F-measure over its mean F-measure in all classes. |
    | `per_class` | A copy of each class's features times their contrasts there: `<name>:<label>:<feature>`. |
    | `class_scores` | The sum of each class's copy: `<name>:<label>`, a dense block. |

    No mode reads a row's own class, so a row has the same features in training and in production. A missing
    value counts as 0 in the fit and in `class_scores`, and otherwise stays missing. The parameters list each
    class's features and, for up to 1,000 classes, the cosine of each two classes' sums.

    >>> rows = [
    ...     {"the": 4, "goal": 5, "paint": 1, "topic": "sport"},
    ...     {"the": 4, "goal": 1, "paint": 5, "topic": "art"},
    ... ]
    >>> fit(rows, steps=[{"kind": "fmax"}], target="topic").feature_names
    ['goal', 'paint']
    >>> scorer = fit(rows, steps=[{"kind": "fmax", "contrast": "class_scores"}], target="topic")
    >>> scorer.feature_names, scorer.transform([{"the": 9, "goal": 3, "paint": 0}]).round(2).tolist()
    (['fmax:art', 'fmax:sport'], [[0.0, 5.0]])
    """

    kind: Literal["fmax"] = "fmax"
    contrast: Literal["none", "max", "spread", "per_class", "class_scores"] = Field(
        default="none", description="How the chosen features are weighted."
    )
    exponent: float = Field(default=1.0, ge=0, le=16, description="The weights are raised to this power.")
    keep_exclusive: bool = Field(
        default=True,
        description="A feature found in one class alone equals its own mean, so the paper's rule drops it. "
        "Keep it if it is above the global mean, with its class's largest contrast.",
    )
    mean_over: Literal["present", "all"] = Field(
        default="present", description="Average a feature's F-measure over the classes that have it, or all."
    )
    max_features: int | None = Field(
        default=None, ge=1, description="Choose at most this many inputs, taking each class's best in turn."
    )

    example = {"kind": "fmax", "columns": ["visits", "signal"]}

    def fit(self, data: Data) -> ClassFeatures:
        sums = sums_of_counts(data)
        class_count = int(np.count_nonzero(sums.rows))
        choices, mean = choose(sums.sums, class_count, self.mean_over == "all", self.keep_exclusive)
        if self.max_features is not None:
            choices = choices.capped(self.max_features)
        if len(bare := np.setdiff1d(np.flatnonzero(sums.rows), choices.classes)):
            detail = (
                f"No feature was chosen for {len(bare)} of the classes, such as {data.labels[bare[0]]!r}."
            )
            data.warn("class_without_features", detail, count=len(bare))
        compared = len(data.labels) <= _MAX_COMPARED_CLASSES
        return ClassFeatures(data.labels, choices, mean, cosines(sums.sums) if compared else None)

    def outputs(self, state: ClassFeatures, inputs: Inputs) -> list[Output]:
        choices, labels, form = state.choices, state.labels, inputs.form
        if self.contrast == "class_scores":
            return [Output("joint", label=f":{label}") for label in labels]
        if self.contrast == "per_class":
            pairs = zip(choices.classes.tolist(), choices.features.tolist(), strict=True)
            return [
                Output("joint", 0, f":{labels[at]}:{inputs.names[feature]}", form) for at, feature in pairs
            ]
        role: Literal["selected", "replaced"] = "selected" if self.contrast == "none" else "replaced"
        return [Output(role, at, "", form) for at in np.flatnonzero(np.bincount(choices.features)).tolist()]

    def lower(self, state: ClassFeatures, x: Node, inputs: Inputs) -> Node:
        choices = state.choices
        weights = (choices.spread if self.contrast == "spread" else choices.contrast) ** self.exponent
        if self.contrast == "per_class":
            return x[choices.features] * weights
        features, places = np.unique(choices.features, return_inverse=True)
        if self.contrast != "class_scores":
            np.maximum.at(largest := np.zeros(len(features)), places, weights)
            return x[features] * largest
        if x.sparse:
            order = choices.features.argsort(kind="stable")
            starts = choices.features[order].searchsorted(np.arange(x.width + 1))
            matrix = csr(weights[order], choices.classes[order], starts, len(state.labels))
        else:
            x, matrix = x[features], np.zeros((len(features), len(state.labels)))
            matrix[places, choices.classes] = weights
        # With gaps filled, a missing sum is of opposite infinities. As an infinity it gets its warning.
        return ops.fill(ops.matmul(ops.fill(x, 0.0), matrix), np.inf)

    def explain(self, state: ClassFeatures, inputs: Inputs) -> dict[str, Any]:
        ranked, labels = state.choices.take(state.choices.ranked()), state.labels
        classes: dict[str, list[dict[str, Any]]] = {label: [] for label in labels}
        columns = [getattr(ranked, key).tolist() for key in ("classes", "features", *_SHOWN)]
        for at, feature, *figures in zip(*columns, strict=True):
            classes[labels[at]].append(
                {"feature": inputs.names[feature], **dict(zip(_SHOWN, figures, strict=True))}
            )
        similarity = None
        if state.class_similarity is not None:
            rows = zip(labels, state.class_similarity.tolist(), strict=True)
            similarity = {label: dict(zip(labels, row, strict=True)) for label, row in rows}
        return {"mean_f_measure": state.mean_f_measure, "class_similarity": similarity, "classes": classes}

    def check(self, state: ClassFeatures, inputs: Inputs) -> None:
        choices, count = state.choices, len(state.labels)
        require(len({each.shape for each in vars(choices).values()}) == 1, "each choice has all its figures")
        require(are_positions(choices.classes, count), "each choice is of a class")
        require(are_positions(choices.features, len(inputs)), "each choice is of an input")
        require((np.diff(choices.classes * len(inputs) + choices.features) > 0).all(), "choices are in order")
        weights = np.concatenate([choices.contrast, choices.spread])
        require((np.isfinite(weights) & (weights > 0)).all(), "contrasts are finite and positive")
        similarity = state.class_similarity
        require(
            similarity is None or similarity.shape == (count, count), "each two classes have a similarity"
        )
