from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats, Ints
from ...core.features import NUMERIC, Feature, Inputs, Output
from ...core.labels import sort_labels
from ...errors import require
from ...models.standard import require_shapes
from ...program import Node, ops
from ...statistics.combinations import CombinationCounts, CombinationCountsOf
from ...step import Step
from ...training.data import Data, no_values
from ._good_turing import good_turing

_ADDED_COUNT = {"laplace": 1.0, "ele": 0.5, "tiny": 1e-6, "good_turing": 1.0}


@dataclass(frozen=True)
class Probabilities:
    """The last axis of each table is the classes, or has length 1 without them."""

    labels: list[str]
    levels: list[list[str]]
    marginals: list[Floats]  # for each column, its levels and then one unseen value
    unseen_mass: Floats
    combinations: Ints  # (seen combinations, columns) positions in `levels`; none for one column
    joint: Floats
    unseen_factor: Floats  # turns the product of an unseen combination's marginals into its probability


class Probability(Step):
    """Replace a category by its probability in training, smoothed so that no value has 0.

    `laplace`, `ele` and `tiny` add 1, 0.5 or 0.000001 to the count of each seen value and of `unseen_kinds` unseen
    ones. `good_turing` is Simple Good–Turing: the unseen values share the mass of those that were seen once. It
    needs some values seen once and some more often; otherwise it warns and uses `laplace`. Learns `unseen_mass`.

    With `joint`, the columns give one feature, `<name>:joint`, for their combination. Unseen combinations share
    the unseen mass in proportion to the product of their parts' probabilities. With `per_class`, there is
    P(value | class) for every class, as `<column>:<label>` or `<name>:<label>`. A row's own class is never used.

    Named number columns count by exact value. A missing value is not counted, and gives missing.

    >>> featurizer = fit({"city": ["Oslo"] * 5 + ["Rome"] * 2}, steps=[{"kind": "probability"}])
    >>> featurizer.transform({"city": ["Oslo", "Rome", "Lima"]}).tolist()
    [[0.6], [0.3], [0.1]]
    """

    kind: Literal["probability"] = "probability"
    method: Literal["laplace", "ele", "tiny", "good_turing"] = Field(
        default="laplace", description="How much is set aside for unseen values."
    )
    unseen_kinds: int = Field(
        default=1, ge=1, le=10**12, description="How many unseen values there are taken to be."
    )
    joint: bool = Field(default=False, description="One probability for the combination of the columns.")
    per_class: bool = Field(default=False, description="One probability for each class of the target.")
    log: bool = Field(default=False, description="Give the natural logarithm.")

    example = {"kind": "probability", "columns": ["city", "plan"]}
    takes = NUMERIC | {"category", "text"}
    forms = ("strings",)
    default_types = frozenset({"category"})
    always_finite = True

    @property
    def needs(self) -> Literal["classes"] | None:
        return "classes" if self.per_class else None

    def partition(self, features: Sequence[Feature]) -> list[list[int]]:
        return super().partition(features) if self.joint else [[at] for at in range(len(features))]

    def fit(self, data: Data) -> Probabilities:
        several, labels = len(data.inputs) > 1, data.labels
        counts = (data.complete() if several else data).compute(CombinationCountsOf(data.names, data.limits))
        if not counts:
            raise no_values(data.names[0])
        data.check_matrix(len(counts) * len(labels), "values and classes")
        levels, combinations, table = _tabulate(counts, max(len(labels), 1))
        marginals, masses = [], []
        for known, codes in zip(levels, combinations.T, strict=True):
            totals = np.zeros((len(known), table.shape[1]), dtype=np.int64)
            np.add.at(totals, codes, table)
            smoothed, mass = self._smooth(totals, None if several else data)
            marginals.append(smoothed)
            masses.append(mass)
        if not several:
            return Probabilities(
                labels, levels, marginals, masses[0], combinations[:0], np.empty(0), masses[0]
            )
        joint, mass = self._smooth(table, data, seen_only=True)
        apart = np.prod([each[codes] for each, codes in zip(marginals, combinations.T, strict=True)], axis=0)
        # Rounding could leave nothing for the unseen combinations, which hold at least those with an unseen part.
        rest = np.maximum(
            1 - (apart * (table > 0)).sum(axis=0), np.max([each[-1] for each in marginals], axis=0)
        )
        joint = np.where(table > 0, joint[:-1], np.maximum(apart * (mass / rest), np.finfo(np.float64).tiny))
        return Probabilities(labels, levels, marginals, mass, combinations, joint, mass / rest)

    def _smooth(self, table: Ints, warn_to: Data | None, seen_only: bool = False) -> tuple[Floats, Floats]:
        """Probabilities for (kinds, classes) counts and for one unseen kind, and each class's unseen mass.

        With `seen_only`, a kind that only other classes have is not one of a class's kinds.
        """
        result, masses = np.empty((len(table) + 1, table.shape[1])), np.empty(table.shape[1])
        added, fell_back = _ADDED_COUNT[self.method], False
        for index, counts in enumerate(table.T):
            seen = np.append(counts > 0, False)
            present = counts[counts > 0]
            unseen = self.unseen_kinds + (0 if seen_only else len(counts) - len(present))
            estimate = good_turing(present) if self.method == "good_turing" else None
            if estimate is None:
                fell_back = self.method == "good_turing"
                total = present.sum() + added * (len(present) + unseen)
                estimate = (present + added) / total, added * unseen / total
            result[seen, index], masses[index] = estimate
            result[~seen, index] = masses[index] / unseen
        if fell_back and warn_to is not None:
            detail = (
                f"Good–Turing needs values of {', '.join(map(repr, warn_to.names))} that were seen once and "
                "others that were seen more often, so laplace is used."
            )
            warn_to.warn("no_good_turing", detail, warn_to.names[0])
        return result, masses

    def outputs(self, state: Probabilities, inputs: Inputs) -> list[Output]:
        if self.joint:
            return [Output("joint", label=f":{label}") for label in state.labels or ["joint"]]
        return [Output("expanded", label=f":{label}") for label in state.labels] or [Output("replaced")]

    def lower(self, state: Probabilities, x: Node, inputs: Inputs) -> Node:
        def scaled(table: Floats) -> Floats:
            return (np.log(table) if self.log else table).T

        # A column's codes are its levels, then one for an unseen value, then one for a missing one.
        counts, gap = [len(levels) for levels in state.levels], np.full((1, len(state.unseen_mass)), np.nan)
        tables = [ops.table_of(levels, range(len(levels)), len(levels) + 1) for levels in state.levels]
        codes = ops.lookup(x, tables, counts, inputs.names)
        marginals = [
            ops.table(codes[[at]], scaled(np.vstack([each, gap]))) for at, each in enumerate(state.marginals)
        ]
        if x.width == 1:
            return marginals[0]
        unseen = ops.constant(scaled(state.unseen_factor))
        for marginal in marginals:
            unseen = unseen + marginal if self.log else unseen * marginal
        is_seen, place, order = _find_combination(codes, state.combinations, max(counts) + 2)
        return ops.where(is_seen, ops.table(place, scaled(state.joint)[:, order]), unseen)

    def explain(self, state: Probabilities, inputs: Inputs) -> dict[str, Any]:
        def by_class(table: Floats) -> Any:
            return dict(zip(state.labels, table.T, strict=True)) if state.labels else table.T[0]

        columns = {
            name: {"levels": levels, "probabilities": by_class(table[:-1]), "unseen": by_class(table[-1])}
            for name, levels, table in zip(inputs.names, state.levels, state.marginals, strict=True)
        }
        mass = {"unseen_mass": by_class(state.unseen_mass)}
        if self.joint:
            return {"columns": columns, "combinations": len(state.joint) or len(state.levels[0]), **mass}
        return {"columns": {name: learned | mass for name, learned in columns.items()}}

    def check(self, state: Probabilities, inputs: Inputs) -> None:
        classes, codes = max(len(state.labels), 1), state.combinations
        require(len(state.levels) == len(state.marginals) == len(inputs), "each column has its levels")
        require(all(len(set(each)) == len(each) for each in state.levels), "no level is listed twice")
        tables: list[tuple[Floats, tuple[int, ...]]] = [
            (table, (len(known) + 1, classes))
            for table, known in zip(state.marginals, state.levels, strict=True)
        ]
        tables += [(state.unseen_mass, (classes,)), (state.unseen_factor, (classes,))]
        if len(inputs) > 1:
            tables.append((state.joint, (len(codes), classes)))
            require(codes.shape == (len(codes), len(inputs)), "a combination has a part for each column")
            require(
                ((codes >= 0) & (codes < list(map(len, state.levels)))).all(), "combinations are of levels"
            )
        require_shapes(*tables)
        require(all((table > 0).all() for table, _ in tables), "probabilities are positive")


def _find_combination(codes: Node, combinations: Ints, base: int) -> tuple[Node, Node, Ints]:
    """Whether a row's codes are among the combinations, its place among them once sorted, and that order.

    Each column's code is joined to the number of the seen prefix before it, so no key outgrows float64.
    """
    prefix, prefixes = ops.constant(0.0), np.zeros_like(combinations[:, 0])
    for at, column in enumerate(combinations.T):
        keys, order, prefixes = np.unique(prefixes * base + column, return_index=True, return_inverse=True)
        key = prefix * base + codes[[at]]
        place = ops.bucketize(key, [keys[1:].astype(np.float64)], "left")
        is_seen = ops.equal(ops.table(place, keys), key)
        prefix = ops.where(is_seen, place, -1.0)
    return is_seen, place, order


def _tabulate(counts: CombinationCounts, classes: int) -> tuple[list[list[str]], Ints, Ints]:
    """Each column's levels, the seen combinations as positions in them, and their counts by class."""
    of_class, combinations = zip(*counts, strict=True)
    columns = list(zip(*combinations, strict=True))
    levels = [sort_labels(set(column)) for column in columns]
    positions = [{level: at for at, level in enumerate(known)} for known in levels]
    codes = np.array([[at[value] for value in column] for at, column in zip(positions, columns, strict=True)])
    distinct, which = np.unique(codes.T, axis=0, return_inverse=True)
    table = np.zeros((len(distinct), classes), dtype=np.int64)
    table[which.ravel(), of_class] = list(counts.values())
    return levels, distinct, table
