from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Bools, Form, Ints
from ...core.features import NUMERIC, Inputs, Output
from ...core.labels import sort_labels
from ...core.notices import Notice, notice
from ...errors import require
from ...program import Node, ops
from ...statistics.counts import ValueCounts
from ...step import ColumnStep, by_column
from ...training.data import Data

_NO_FEATURE = -1
_LARGE_SHARE = 0.25


@dataclass(frozen=True)
class Levels:
    levels: list[list[str]]
    counts: list[Ints]
    rare: list[list[str]]  # seen in training, and joined into (other)
    has_missing: Bools
    # Of an imported encoder, (columns, 2): which of its features a gap and an unseen value set, or -1.
    fallbacks: Ints | None = None


class OneHot(ColumnStep):
    """One feature of 0 or 1 for each level of a category, or for each exact value of a number.

    Rare levels join `=(other)`. An unseen value goes there too if there is one, and otherwise gives zeros. A
    missing value has the feature `=(missing)` if training had any, and otherwise gives zeros.

    >>> featurizer = fit([{"city": "Oslo"}, {"city": "Rome"}], steps=[{"kind": "one_hot"}])
    >>> featurizer.feature_names, featurizer.transform([{"city": "Rome"}, {"city": "Lima"}]).tolist()
    (['city=Oslo', 'city=Rome'], [[0.0, 1.0], [0.0, 0.0]])
    """

    kind: Literal["one_hot"] = "one_hot"
    min_count: int = Field(default=1, ge=1, description="Levels with fewer training rows join `=(other)`.")
    min_share: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="Levels with a smaller share of the training rows join `=(other)`.",
    )
    max_categories: int | None = Field(
        default=None, ge=1, description="Keep this many of the commonest levels; the rest join `=(other)`."
    )
    fold_case: bool = Field(default=False, description="Treat `Oslo` and `OSLO` as one level.")
    sparse: bool = Field(default=False, description="Give a sparse block, as suits thousands of levels.")

    example = {"kind": "one_hot", "columns": ["city", "plan"], "min_count": 3}
    later_parameters = frozenset({"min_share", "sparse"})
    takes = NUMERIC | {"category", "text"}
    forms = ("strings",)
    default_types = frozenset({"category"})
    always_finite = True

    def fit(self, data: Data) -> Levels:
        levels, sizes, rare, has_missing = [], [], [], []
        for name, raw in zip(data.names, data.value_counts(), strict=True):
            rows = raw.total()
            has_missing.append(raw.pop(None, 0) > 0)
            counts = self._merged(name, raw, data)
            ordered = sort_labels(counts)
            common = sorted(
                (each for each in ordered if counts[each] >= self.min_count), key=lambda each: -counts[each]
            )
            common = [each for each in common if counts[each] / rows >= (self.min_share or 0)]
            kept = set(common[: self.max_categories])
            levels.append([each for each in ordered if each in kept])
            sizes.append(np.array([counts[each] for each in levels[-1]], dtype=np.int64))
            rare.append([each for each in ordered if each not in kept])
            if warning := other_share_warning(name, sum(counts[each] for each in rare[-1]), rows):
                data.warn(warning["code"], warning["detail"], name, warning["count"])
        return Levels(levels, sizes, rare, np.array(has_missing))

    def _merged(self, name: str, raw: ValueCounts, data: Data) -> dict[str, int]:
        """Counts by level. Folded spellings go under the commonest of them."""
        spellings: dict[str, list[str]] = {}
        for value in sorted(map(str, raw)):
            spellings.setdefault(value.casefold(), []).append(value)
        if self.fold_case:
            return {
                max(each, key=raw.__getitem__): sum(map(raw.__getitem__, each)) for each in spellings.values()
            }
        if twins := [each for each in spellings.values() if len(each) > 1]:
            data.warn("case_variants", _differ_by_case(name, *twins[0][:2]), name, len(twins))
        return {str(value): count for value, count in raw.items()}

    def outputs(self, state: Levels, inputs: Inputs) -> list[Output]:
        outputs = []
        form: Form = "sparse" if self.sparse else "dense"
        for index, levels in enumerate(state.levels):
            extra = ["(other)"] * bool(state.rare[index]) + ["(missing)"] * bool(state.has_missing[index])
            labels = [f'"{level}"' if level in extra else level for level in levels] + extra
            outputs += [Output("expanded", index, f"={label}", form, indicator=True) for label in labels]
        return outputs

    def lower(self, state: Levels, x: Node, inputs: Inputs) -> Node:
        tables: list[dict[str | None, int]] = []
        others, ends = [], [0]
        key = str.casefold if self.fold_case else str
        for levels, rare, has_missing in zip(
            state.levels, state.rare, state.has_missing.tolist(), strict=True
        ):
            start = ends[-1]
            others.append(start + len(levels) if rare else _NO_FEATURE)
            ends.append(start + len(levels) + bool(rare) + has_missing)
            tables.append({key(level): start + index for index, level in enumerate(levels)})
            tables[-1].update(dict.fromkeys(map(key, rare), others[-1]))
            tables[-1][None] = ends[-1] - 1 if has_missing else _NO_FEATURE
        if state.fallbacks is not None:
            places = np.where(state.fallbacks < 0, _NO_FEATURE, state.fallbacks + np.c_[ends[:-1]])
            for at, (missing, unseen) in enumerate(places.tolist()):
                tables[at][None], others[at] = missing, unseen
        if self.fold_case:
            folded = ops.lookup(ops.apply("casefold", x), tables, others, inputs.names)
            return ops.one_hot(folded, np.diff(ends), self.sparse)
        spellings = cache(lambda at: {level.casefold(): level for level in state.levels[at] + state.rare[at]})

        def describe(at: int, unseen: list[str]) -> str:
            for value in unseen:
                if (twin := spellings(at).get(value.casefold())) is not None:
                    return _differ_by_case(inputs.names[at], value, twin)
            return f"{inputs.names[at]!r} has a value that training did not, such as {unseen[0][:80]!r}."

        return ops.one_hot(ops.lookup(x, tables, others, inputs.names, describe), np.diff(ends), self.sparse)

    def explain(self, state: Levels, inputs: Inputs) -> dict[str, Any]:
        rare = [len(levels) for levels in state.rare]
        learned = {"levels": state.levels, "counts": state.counts, "has_missing": state.has_missing}
        return {"columns": by_column(inputs, **learned, rare_levels=rare)}

    def check(self, state: Levels, inputs: Inputs) -> None:
        for levels, rare in zip(state.levels, state.rare, strict=True):
            require(len({*levels, *rare}) == len(levels) + len(rare), "no level is listed twice")
        if state.fallbacks is not None:
            sizes = np.bincount([each.origin for each in self.outputs(state, inputs)], minlength=len(inputs))
            require(state.fallbacks.shape == (len(inputs), 2), "each column has its fallbacks")
            require((state.fallbacks < sizes[:, None]).all(), "a fallback is a feature of its column")


def other_share_warning(name: str, other_rows: int, rows: int) -> Notice | None:
    if other_rows <= _LARGE_SHARE * rows:
        return None
    detail = (
        f"{other_rows / rows:.0%} of the rows of {name!r} join `=(other)`, where a model cannot tell them apart. "
        "Keep more levels, or use target_encode, hash or tfidf."
    )
    return notice("large_other_share", detail, name, other_rows)


def _differ_by_case(name: str, one: str, other: str) -> str:
    return (
        f"{name!r} has {one!r} and {other!r}, which count as two categories. `fold_case` would make them one."
    )
