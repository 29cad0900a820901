from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats, Ints, Sparse, csr, rows_of_entries, with_values
from ...core.features import Inputs, Output
from ...core.notices import Report
from ...errors import require
from ...numerics.rowwise import project
from ...numerics.sparse import compile_pick, spans
from ...step import Kernel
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
        return [Output(role, position, "", form) for position in np.unique(choices.features).tolist()]

    def compile(self, state: ClassFeatures, inputs: Inputs) -> Kernel:
        choices = state.choices
        weights = (choices.spread if self.contrast == "spread" else choices.contrast) ** self.exponent
        if self.contrast == "class_scores":
            return _compile_scores(choices, weights, len(state.labels), inputs)
        features = choices.features
        if self.contrast != "per_class":
            features, places = np.unique(features, return_inverse=True)
            weights, each = np.zeros(len(features)), weights
            np.maximum.at(weights, places, each)
        if inputs.form == "dense":
            factors = weights[:, None]
            return lambda block, report: block[features] * factors
        copy = (_Copies if self.contrast == "per_class" else compile_pick)(features, len(inputs))

        def weigh(block: Sparse, report: Report) -> Sparse:
            copies = copy(block)
            return with_values(copies, copies.data * weights.take(copies.indices))

        return weigh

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


class _Copies:
    """Copies the features at `sources`, which may repeat, out of sparse blocks of `width`."""

    def __init__(self, sources: Ints, width: int) -> None:
        self._places = np.argsort(sources, kind="stable")
        self._sizes = np.bincount(sources, minlength=width)
        self._starts = self._sizes.cumsum() - self._sizes

    def entries(self, block: Sparse) -> tuple[Ints, Ints, Floats]:
        """The row, place and value of each copy, in the order of the block's entries."""
        members, owners = spans(self._starts.take(block.indices), self._sizes.take(block.indices))
        return rows_of_entries(block).take(owners), self._places.take(members), block.data.take(owners)

    def __call__(self, block: Sparse) -> Sparse:
        (rows, places, values), width = self.entries(block), len(self._places)
        order = np.argsort(rows * width + places)
        return csr(values[order], places[order], rows.searchsorted(np.arange(block.shape[0] + 1)), width)


def _compile_scores(choices: Choices, weights: Floats, classes: int, inputs: Inputs) -> Kernel:
    if inputs.form == "dense":
        features, places = np.unique(choices.features, return_inverse=True)
        matrix = np.zeros((len(features), classes))
        matrix[places, choices.classes] = weights
        return lambda block, report: _or_overflow(project(_filled(block[features]), matrix))
    copies = _Copies(choices.features, len(inputs))

    def score(block: Sparse, report: Report) -> Floats:
        (rows, places, values), height = copies.entries(block), block.shape[0]
        cells = choices.classes.take(places) * height + rows
        sums = np.bincount(cells, _filled(values) * weights.take(places), classes * height)
        return _or_overflow(sums.astype(np.float64, copy=False).reshape(classes, height))

    return score


def _filled(values: Floats) -> Floats:
    return np.where(values == values, values, 0.0)


def _or_overflow(sums: Floats) -> Floats:
    """With gaps filled, a NaN is of opposite infinities. As an infinity it gets its warning."""
    return np.where(sums == sums, sums, np.inf)
