"""Runs the old and the new fit of a step on the same made-up values, to see which outputs agree."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, is_dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ..core.blocks import Block, Bools, Form, Strings, with_values
from ..core.features import Inputs, Output
from ..core.labels import BOOLEAN_LABELS, numbers_as_strings
from ..core.notices import Report
from ..plan.operation import Operation
from ..program import Program, ops
from ..program.numpy_backend import Runner
from ..step import Side, Step

Key: TypeAlias = tuple[str, str, str]  # an output's role, its input if the step has several, and its label
Swaps: TypeAlias = list[tuple[Any, Any]]

_CELLS_AT_ONCE = 1 << 22
_MOST_CELLS = 1 << 27
_RANDOM_ROWS = 8
_PLAIN_NUMBERS = np.concatenate([[0.0, 0.5, 1.0], np.pi * 10.0 ** np.arange(-6, 13, 2)])
_PLAIN_STRINGS = ["", "Two Words, two words: 1234 and \0"]


@dataclass(frozen=True)
class Part:
    """A step with the state and inputs of one of its operations, or of one column of that."""

    step: Step
    options: dict[str, Any]
    state: Any
    inputs: Inputs

    @staticmethod
    def key_of(output: Output, names: Sequence[str]) -> Key:
        origin = names[output.origin] if len(names) > 1 and output.role not in ("joint", "named") else ""
        return output.role, origin, output.label

    @property
    def is_model(self) -> bool:
        """Whether it may hold rows or a matrix, all of which a few sample runs would not reach."""
        matrices = (isinstance(leaf, np.ndarray) and leaf.ndim > 1 for _, leaf in _leaves(self.state))
        return bool(self.inputs.context) or any(matrices)

    @cached_property
    def places(self) -> dict[Key, tuple[Form, int]]:
        return {
            self.key_of(output, self.inputs.names): (form, position)
            for form, outputs in self._operation.computed.items()
            for position, output in enumerate(outputs)
        }

    @cached_property
    def _operation(self) -> Operation:
        return Operation(self.step, self.state, self.inputs, 0)

    @cached_property
    def _runner(self) -> Runner:
        form = self.inputs.form
        x = ops.load("dense" if form == "sparse" else form, len(self.inputs))
        return Runner(
            Program([x], self._operation.lower_on(ops.concat([x], sparse=form == "sparse"), Side()))
        )

    def run(self, values: Any) -> dict[Form, Block]:
        """The output blocks for a list of values of the one input, or for an array of (inputs, rows)."""
        block = [Strings(values)] if self.inputs.form == "strings" else np.atleast_2d(np.array(values, float))
        return dict(
            zip(self._operation.computed, self._runner.run([block], len(block[0]), Report()), strict=True)
        )


def try_plain_numbers(part: Part) -> list[Any]:
    """What each dense output gives when all inputs have the same few values, with infinity for missing."""
    outputs = part.run(np.tile(_PLAIN_NUMBERS[1:7], (len(part.inputs), 1)))["dense"]
    return list(np.where(outputs != outputs, np.inf, outputs).tolist())


def try_one_column(old: Part, new: Part, swaps: Swaps) -> dict[Key, Swaps]:
    """The outputs that agree on every ordinary value, each with what it gives for a gap or a swap, if that
    differs."""
    strings = new.inputs.form == "strings"
    if "vectors" in (old.inputs.form, new.inputs.form) or strings != (old.inputs.form == "strings"):
        return {}
    keys = _common_keys(old, new)
    values = _telling_strings(old, new) if strings else _telling_numbers(old, new)
    width = max(sum(form == "dense" for form, _ in new.places.values()), 1)
    values, size = values[: max(_MOST_CELLS // width, 100)], max(_CELLS_AT_ONCE // width, 1)
    for start in range(0, len(values), size):
        keys = _agreeing(keys, old, new, values[start : start + size], values[start : start + size])
    if not keys:
        return {}
    odd = [[None, *side] for side in zip(*swaps, strict=True)] or [[None], [None]]
    if strings:
        boolean = new.inputs.features[0].type == "boolean"
        odd = [[_as_string(value, boolean) for value in side] for side in odd]
    found: dict[Key, Swaps] = {key: [] for key in _agreeing(keys, old, new, *odd)}
    before, after = old.run(odd[0]), new.run(odd[1])
    for key in set(keys) - found.keys():
        pairs = zip(_values(before, *old.places[key]), _values(after, *new.places[key]), strict=True)
        found[key] = [pair for pair in pairs if pair[0] != pair[1]]
    return found


def try_across_columns(old: Part, new: Part, moved: Collection[str]) -> list[Key]:
    """The outputs that agree on random rows, in which the `moved` inputs get other values for each side."""
    if not {old.inputs.form, new.inputs.form} <= {"dense", "sparse"}:
        return []
    numbers = {name: at for at, name in enumerate(dict.fromkeys(old.inputs.names + new.inputs.names))}
    rows = np.exp(np.random.default_rng(0).normal(0, 2, (len(numbers), _RANDOM_ROWS)))
    rows[:, -1] *= -1
    before, after = (rows[[numbers[name] for name in part.inputs.names]] for part in (old, new))
    after[[name in moved for name in new.inputs.names]] *= np.resize([1e3, 1e-3], _RANDOM_ROWS)
    return _agreeing(_common_keys(old, new), old, new, before, after)


def _common_keys(old: Part, new: Part) -> list[Key]:
    return [key for key, (form, _) in new.places.items() if key in old.places and old.places[key][0] == form]


def _agreeing(keys: list[Key], old: Part, new: Part, old_values: Any, new_values: Any) -> list[Key]:
    if not keys:
        return []
    before, after, agreeing = old.run(old_values), new.run(new_values), []
    for form in after:
        if chosen := [key for key in keys if new.places[key][0] == form]:
            old_at, new_at = ([part.places[key][1] for key in chosen] for part in (old, new))
            differ = _differ(form, before[form], old_at, after[form], new_at)
            agreeing += [key for key, differs in zip(chosen, differ, strict=True) if not differs]
    return agreeing


def _differ(form: Form, before: Block, old_at: list[int], after: Block, new_at: list[int]) -> Bools:
    """Outputs are never infinite, so infinity can stand for missing, which would not equal itself."""
    if form == "dense":
        old, new = (np.where(each != each, np.inf, each) for each in (before[old_at], after[new_at]))
        return np.asarray((old != new).any(axis=1))
    if form == "sparse":
        old, new = (with_values(each, np.nan_to_num(each.data, nan=np.inf)) for each in (before, after))
        return np.asarray((old[:, old_at] != new[:, new_at]).sum(axis=0) > 0)
    pairs = zip(old_at, new_at, strict=True)
    return np.array([form != "strings" or before[a].to_list() != after[b].to_list() for a, b in pairs])


def _values(blocks: dict[Form, Block], form: Form, position: int) -> list[Any]:
    """One output's values, with None for missing."""
    if form == "strings":
        return list(blocks[form][position].to_list())
    numbers = blocks[form][position] if form == "dense" else blocks[form][:, [position]].toarray()[:, 0]
    return [None if value != value else value for value in numbers.tolist()]


def _as_string(value: Any, boolean: bool) -> Any:
    labels = BOOLEAN_LABELS if boolean else None
    return numbers_as_strings(np.array([value]), labels).values[0] if isinstance(value, float) else value


def _telling_numbers(old: Part, new: Part) -> list[Any]:
    """Every number that either fit holds, and its neighbours: any edge or bound is among them."""
    leaves = (leaf for _, leaf in _leaves([old.state, new.state, old.options, new.options]))
    held = [np.ravel(leaf) for leaf in leaves if np.asarray(leaf).dtype.kind == "f"]
    numbers = np.unique(np.concatenate([*held, _PLAIN_NUMBERS, -_PLAIN_NUMBERS]))
    with np.errstate(all="ignore"):
        numbers = np.concatenate([numbers, np.nextafter(numbers, np.inf), np.nextafter(numbers, -np.inf)])
    return list(numbers[np.isfinite(numbers)].tolist())


def _telling_strings(old: Part, new: Part) -> list[Any]:
    """Every string that either fit holds, those that moved first; and texts that hold them all."""
    before, after = (
        {(field, leaf) for field, leaf in _leaves([part.state, part.options]) if isinstance(leaf, str)}
        for part in (old, new)
    )
    held = list(dict.fromkeys(string for _, string in [*sorted(before ^ after), *sorted(before & after)]))
    mixed = [" ".join(held), " ".join(held * 2), " ".join(held + held[::2])]
    return [*_PLAIN_STRINGS, *mixed, *held, *(each.swapcase() for each in held)]


def _leaves(value: Any, field: str = "") -> Iterator[tuple[str, Any]]:
    """The arrays, numbers and strings within a state, each with the name of its field."""
    if is_dataclass(value):
        for name, each in vars(value).items():
            yield from _leaves(each, name)
    elif isinstance(value, dict | list | tuple):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _leaves(each, field)
    else:
        yield field, value


def equal_values(old: Any, new: Any) -> bool:
    """Whether two states hold the same."""
    if type(old) is not type(new):
        return False
    if is_dataclass(old):
        return equal_values(vars(old), vars(new))
    if isinstance(old, dict):
        return old.keys() == new.keys() and all(equal_values(old[key], new[key]) for key in old)
    if isinstance(old, list | tuple):
        return len(old) == len(new) and all(map(equal_values, old, new))
    if isinstance(old, np.ndarray):
        return bool(old.shape == new.shape and old.tobytes() == new.tobytes())
    return bool(old == new)
