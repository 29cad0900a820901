from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Bools, Floats, Form, Ints, Strings, any_true
from ...core.features import NUMERIC, Feature, Inputs, Output
from ...core.labels import sort_labels
from ...core.notices import Report
from ...errors import require
from ...statistics.counts import ValueCounts
from ...step import ColumnStep, Kernel, by_column
from ...training.data import Data
from ._indicators import compile_indicators

_NO_FEATURE = -1
_UNSEEN = -2


@dataclass(frozen=True)
class Levels:
    levels: list[list[str]]
    counts: list[Ints]
    rare: list[list[str]]  # seen in training, and joined into (other)
    has_missing: Bools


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
    max_categories: int | None = Field(
        default=None, ge=1, description="Keep this many of the commonest levels; the rest join `=(other)`."
    )
    fold_case: bool = Field(default=False, description="Treat `Oslo` and `OSLO` as one level.")

    example = {"kind": "one_hot", "columns": ["city", "plan"], "min_count": 3}
    takes = NUMERIC | {"category", "text"}
    always_finite = True

    @property
    def forms(self) -> tuple[Form, ...]:
        return ("strings",)

    def takes_by_default(self, feature: Feature) -> bool:
        return feature.type == "category"

    def fit(self, data: Data) -> Levels:
        levels, sizes, rare, has_missing = [], [], [], []
        for name, raw in zip(data.names, data.value_counts(), strict=True):
            has_missing.append(raw.pop(None, 0) > 0)
            counts = self._merged(name, raw, data)
            ordered = sort_labels(counts)
            common = sorted(
                (each for each in ordered if counts[each] >= self.min_count), key=lambda each: -counts[each]
            )
            kept = set(common[: self.max_categories])
            levels.append([each for each in ordered if each in kept])
            sizes.append(np.array([counts[each] for each in levels[-1]], dtype=np.int64))
            rare.append([each for each in ordered if each not in kept])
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
        for index, levels in enumerate(state.levels):
            extra = ["(other)"] * bool(state.rare[index]) + ["(missing)"] * bool(state.has_missing[index])
            labels = [f'"{level}"' if level in extra else level for level in levels] + extra
            outputs += [Output("expanded", index, f"={label}", indicator=True) for label in labels]
        return outputs

    def compile(self, state: Levels, inputs: Inputs) -> Kernel:
        tables: list[dict[str | None, int]] = []
        others, width = [], 0
        for levels, rare, has_missing in zip(
            state.levels, state.rare, state.has_missing.tolist(), strict=True
        ):
            others.append(width + len(levels) if rare else _NO_FEATURE)
            table: dict[str | None, int] = {level: width + index for index, level in enumerate(levels)}
            table.update(dict.fromkeys(rare, others[-1]))
            width += len(levels) + bool(rare) + has_missing
            table[None] = width - 1 if has_missing else _NO_FEATURE
            tables.append(table)
        folded = [{level.casefold(): level for level in table if level is not None} for table in tables]
        indicators = compile_indicators(width)

        def place_unseen(index: int, column: Strings, positions: Ints, report: Report) -> None:
            """Unseen values are looked up again without their case: to match them, or to name the cause."""
            name, rows = inputs.names[index], np.flatnonzero(positions == _UNSEEN)
            values = [str(value) for value in column.take(rows).to_list()]
            twins = [folded[index].get(value.casefold()) for value in values]
            detail = f"{name!r} has a value that training did not, such as {values[0][:80]!r}."
            positions[rows] = others[index]
            if self.fold_case:
                matched = np.array([twin is not None for twin in twins])
                positions[rows[matched]] = [tables[index][twin] for twin in twins if twin is not None]
                rows = rows[~matched]
                detail = f"{name!r} has a value that training did not."
            elif pair := next(
                (each for each in zip(values, twins, strict=True) if each[1] is not None), None
            ):
                detail = _differ_by_case(name, pair[0], str(pair[1]))
            report.add("unseen_category", name, rows, detail)

        def encode(block: list[Strings], report: Report) -> Floats:
            positions = Strings.look_up_all(block, tables, _UNSEEN)
            if any_true(unseen := positions == _UNSEEN):
                for index in np.flatnonzero(unseen.any(axis=1)).tolist():
                    place_unseen(index, block[index], positions[index], report)
            return indicators(positions)

        return encode

    def explain(self, state: Levels, inputs: Inputs) -> dict[str, Any]:
        rare = [len(levels) for levels in state.rare]
        learned = {"levels": state.levels, "counts": state.counts, "has_missing": state.has_missing}
        return {"columns": by_column(inputs, **learned, rare_levels=rare)}

    def check(self, state: Levels, inputs: Inputs) -> None:
        for levels, rare in zip(state.levels, state.rare, strict=True):
            require(len({*levels, *rare}) == len(levels) + len(rare), "no level is listed twice")


def _differ_by_case(name: str, one: str, other: str) -> str:
    return (
        f"{name!r} has {one!r} and {other!r}, which count as two categories. `fold_case` would make them one."
    )
