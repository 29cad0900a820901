"""Which features keep their name from one version to another, and yet can give other values.

Each feature is traced back through both pipelines. Where two steps differ, both are run on the values at
which they could disagree, so a moved edge marks the two bins beside it and no others.
What cannot be shown to be the same counts as changed.
"""

from dataclasses import replace
from typing import Any, Literal, NamedTuple, TypeAlias

from ..core.features import Feature, Inputs, Output
from ..core.table import Input
from ..plan.operation import Operation
from ..step import ColumnStep, NoState, learned_fields
from ..steps.columns.datetime_parts import Zones
from ..steps.derived.expression import Expression
from ..versions.version import Version
from .sample_runs import Part, Swaps, equal_values, try_across_columns, try_one_column, try_plain_numbers

# No swaps: the feature is the same. Some: it differs only where those old values became those new ones, as
# after a changed fill for gaps. Knowing which lets a later step show that the difference ends there.
Verdict: TypeAlias = Swaps | Literal["changed"]
SAME: Verdict = []
_WORD_OPTIONS = ("stop_words", "numbers", "lemmatize")
# A change in these moves values that no list of samples is sure to hold, as does a change of time zone.
_UNSAMPLED_OPTIONS = ("analyzer", "buckets")


class _Source(NamedTuple):
    """The smallest part of an operation that gives a feature: one column of it, or all (None)."""

    operation: Operation
    column: int | None


def changed_features(old: Version, new: Version) -> list[str]:
    """The names in both versions whose values can differ for some row, in the new version's order."""
    before = {feature.name: feature for feature in old.assembly.outputs}
    tracer = _Tracer(old, new)
    common = (feature for feature in new.assembly.outputs if feature.name in before)
    return [feature.name for feature in common if tracer.verdict(before[feature.name], feature) != SAME]


class _Tracer:
    def __init__(self, old: Version, new: Version) -> None:
        self._inputs = old.inputs, new.inputs
        self._operations = old.operations, new.operations
        self._options = {each: _options(each) for operations in self._operations for each in operations}
        self._plain_results: dict[Operation, list[Any]] = {}
        self._compared: dict[tuple[_Source, _Source], dict[Any, Verdict] | None] = {}

    def verdict(self, old: Feature, new: Feature) -> Verdict:
        old_number, new_number = old.register.source, new.register.source
        if old_number < 0 and new_number < 0:
            alike = _read_alike(self._inputs[0][~old_number], self._inputs[1][~new_number])
            return SAME if alike and old.position == new.position else "changed"
        if old_number < 0 or new_number < 0:
            return "changed"
        old_source, old_key = _source_of(old, self._operations[0][old_number])
        new_source, new_key = _source_of(new, self._operations[1][new_number])
        if old_key != new_key or self._plainly_differ(old_source, old, new_source, new):
            return "changed"
        if (pair := (old_source, new_source)) not in self._compared:
            self._compared[pair] = self._compare(self._part(old_source), self._part(new_source))
        verdicts = self._compared[pair]
        return SAME if verdicts is None else verdicts.get(new_key, "changed")

    def _plainly_differ(self, old_source: _Source, old: Feature, new_source: _Source, new: Feature) -> bool:
        """A short cut for wide tables: one run of each whole operation shows most refitted scalers."""
        results = []
        for (operation, column), feature in ((old_source, old), (new_source, new)):
            if (
                column is None
                or operation.inputs.side
                or not operation.inputs.form == feature.register.form == "dense"
            ):
                return False
            if operation not in self._plain_results:
                self._plain_results[operation] = try_plain_numbers(self._part(_Source(operation, None)))
            results.append(self._plain_results[operation][feature.position])
        return bool(results[0] != results[1])

    def _compare(self, old: Part, new: Part) -> dict[Any, Verdict] | None:
        """A verdict for each output that may be unchanged, or None if all are the same."""
        before, after = old.inputs.features, new.inputs.features
        single = len(before) == len(after) == 1
        earlier = {after[0].name: before[0]} if single else {feature.name: feature for feature in before}
        inputs = {each.name: self.verdict(earlier[each.name], each) for each in after if each.name in earlier}
        moved = {name for name, verdict in inputs.items() if verdict != SAME}
        same_state = equal_values(old.state, new.state)
        same_inputs = not moved and (single or old.inputs.names == new.inputs.names)
        if old.inputs.side or new.inputs.side:
            return self._compare_with_sides(old, new, same_inputs and same_state)
        if same_inputs and same_state and old.options == new.options:
            return None
        verdicts: dict[Any, Verdict] = {}
        if isinstance(new.state, Zones) and not same_state:
            return verdicts
        if getattr(old.state, "splitting", None) != getattr(new.state, "splitting", None):
            return verdicts
        if any(old.options.get(name) != new.options.get(name) for name in _UNSAMPLED_OPTIONS):
            return verdicts
        if single:
            swaps = inputs[after[0].name]
            verdicts.update({} if swaps == "changed" else try_one_column(old, new, swaps))
        elif same_state or not (old.is_model or new.is_model):
            verdicts.update(dict.fromkeys(try_across_columns(old, new, moved), SAME))
        # Sample runs can miss the border of a cluster or a tree, and the words that join up into a phrase.
        if not (same_inputs and same_state and isinstance(new.state, NoState)):
            verdicts = {key: verdict for key, verdict in verdicts.items() if key[0] != "joint"}
        if any(old.options.get(name) != new.options.get(name) for name in _WORD_OPTIONS):
            verdicts = {key: verdict for key, verdict in verdicts.items() if " " not in key[2]}
        return verdicts

    def _compare_with_sides(self, old: Part, new: Part, same_otherwise: bool) -> dict[Any, Verdict] | None:
        """Sample runs cannot reach every branch of a formula, so only what is written alike counts as the same."""
        before = {each.name: each for each in old.inputs.side}
        alike = {
            each.name
            for each in new.inputs.side
            if each.name in before and self.verdict(before[each.name], each) == SAME
        }
        if isinstance(old.step, Expression) and isinstance(new.step, Expression):
            return {("named", "", name): SAME for name in new.step.same_as(old.step, alike)}
        return (
            None
            if same_otherwise and old.options == new.options and len(alike) == len(new.inputs.side)
            else {}
        )

    def _part(self, source: _Source) -> Part:
        operation, at = source
        state, inputs = operation.state, operation.inputs
        if at is not None:
            state = replace(
                state, **{name: each[at : at + 1] for name, each in learned_fields(state).items()}
            )
            inputs = Inputs(inputs.features[at : at + 1], inputs.form, side=inputs.side)
        return Part(operation.step, self._options[operation], state, inputs)


def _source_of(feature: Feature, operation: Operation) -> tuple[_Source, Any]:
    output: Output = operation.computed[feature.register.form][feature.position]
    by_column = isinstance(operation.step, ColumnStep) and not operation.inputs.context
    if by_column and output.role != "joint":
        return _Source(operation, output.origin), Part.key_of(output, [])
    return _Source(operation, None), Part.key_of(output, operation.inputs.names)


def _options(operation: Operation) -> dict[str, Any]:
    """The parameters of a step that bear on its values, as opposed to which columns and names it has."""
    step = operation.step
    options = step.model_dump(exclude={"name", "columns", "keep", *step.not_in_fingerprint})
    return options | {"revision": step.revision}


def _read_alike(old: Input, new: Input) -> bool:
    orders_agree = old.date_order == new.date_order or None in (old.date_order, new.date_order)
    markers_agree = set(old.missing_markers) == set(new.missing_markers)
    types_agree = old.type == new.type or old.form == new.form == "strings"
    types_agree &= old.verbatim == new.verbatim
    units_agree = old.unit == new.unit or None in (old.unit, new.unit)
    return old.name == new.name and types_agree and markers_agree and orders_agree and units_agree
