"""Lays out steps whose states are given, and follows each of scikit-learn's columns through them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count, groupby
from typing import Any, NamedTuple

import numpy as np

from ..core.features import NUMERIC, Feature
from ..core.limits import LIBRARY_LIMITS
from ..errors import FitError
from ..fitting.fit import Fitting
from ..plan.operation import Operation
from ..profiles.profile import ColumnProfile
from ..spec import FitSpec
from ..step import NoState, Step
from ..steps.columns.arrange import Arrange
from ..steps.columns.drop import Drop
from ..training.data import Data, Session
from ..training.query import View
from ..versions.version import FittedStep, Version
from .refusal import Unsupported
from .sample import Sample


class Column(NamedTuple):
    """A column of the matrix that a transformer takes or gives."""

    name: str  # of the feature that holds it
    gap: Any = np.nan  # what scikit-learn has where that feature is missing
    sparse: bool = False  # whether scikit-learn's matrix is


# The state of one part of a step, given its positions among the columns, and the sample's values of them.
StateOf = Callable[[list[int], Data], Any]


class Builder:
    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.title = ""  # of the transformer at hand, after which steps are named
        self._fitting = Fitting.start(sample.table, FitSpec(steps=[Arrange()]), limits=LIBRARY_LIMITS)
        self._session = Session(self._fitting.engine, LIBRARY_LIMITS, sample.table.rows)
        self._held: Counter[str] = Counter()
        self._by_name = {each.name: each for each in self._fitting.layout.features}
        self._read: set[str] = set()

    def inputs(self) -> list[Column]:
        gaps = self.sample.gaps
        return [
            Column(each.name, gaps[each.column], each.form == "sparse") for each in self._by_name.values()
        ]

    def feature(self, column: Column) -> Feature:
        feature = self._by_name[column.name]
        if feature.status == "unread" and feature.column in self.sample.unusable:
            raise Unsupported(f"the sample's column {column.name!r} {self.sample.unusable[feature.column]}")
        return feature

    @contextmanager
    def holding(self, columns: Sequence[Column]) -> Iterator[None]:
        """Meanwhile no step uses these up, since something else still needs them."""
        names = [each.name for each in columns]
        self._held.update(names)
        yield
        self._held.subtract(names)

    def distinct(self, columns: Sequence[Column]) -> list[Column]:
        """The columns, with a copy for each one that comes again. A step takes a feature only once."""
        result = list(columns)
        while len(firsts := {each.name: at for at, each in reversed([*enumerate(result)])}) < len(result):
            again = {each.name: at for at, each in enumerate(result) if firsts[each.name] != at}
            for at, copy in zip(
                again.values(), self._copies([result[at] for at in again.values()]), strict=True
            ):
                result[at] = copy
        return result

    def add(self, step: Step, columns: Sequence[Column], state_of: StateOf) -> list[list[Column]]:
        """What each column becomes. Features of several columns count as the first one's."""
        features = [*map(self.feature, columns)]
        for feature in features:
            if feature.type not in step.takes:
                raise Unsupported(f"it takes numbers, and {feature.name!r} holds strings in the sample")
        if "sparse" not in step.forms and any(each.form == "sparse" for each in features):
            columns = self._copies(columns, "dense")
        try:
            return self._add(step, columns, state_of)
        except FitError as error:
            if error.code != "duplicate_feature":
                raise
        return self._add(step, self._copies(columns), state_of)

    def replace(self, step: Step, columns: Sequence[Column], state_of: StateOf) -> list[Column]:
        """`add`, with the results side by side."""
        return [each for made in self.add(step, columns, state_of) for each in made]

    def finish(self, columns: Sequence[Column], names: Sequence[str], sparse: bool, source: str) -> Version:
        for feature in map(self.feature, columns):
            if feature.type not in NUMERIC:
                raise Unsupported(
                    f"its result holds the strings of {feature.name!r}, and features are numbers"
                )
        self.title, columns = "features", self.distinct(columns)
        wanted = {each.name for each in columns}
        spare = [
            each for each in self._by_name.values() if each.status != "unread" and each.name not in wanted
        ]
        if spare:
            drop = Drop(name=self._step_name("unused"), columns=self._listed(spare))
            self._fitting = self._fitting.add(drop)
        renamed = {each.name: name for each, name in zip(columns, names, strict=True) if each.name != name}
        self._add(Arrange(names=renamed, form="sparse" if sparse else "dense"), columns, no_state)
        return replace(self._version(), imported_from=source)

    def _version(self) -> Version:
        sample, fitting = self.sample, self._fitting
        read = {at: each for at, each in enumerate(sample.inputs) if each.name in self._read}
        types = {each.name: each.type for each in read.values()}
        spec = FitSpec(steps=[each.step for each in fitting.steps], types=types)
        filled = frozenset(at for at, each in read.items() if each.name not in sample.empty)
        version, rows = replace(fitting, spec=spec, read=filled).finish(), sample.table.rows
        profiles = {each.name: each for each in version.profiles}
        return replace(
            version,
            inputs=list(read.values()),
            profiles=[profiles.get(name) or ColumnProfile(name, rows, rows) for name in types],
            unused_columns=[name for name in version.unused_columns if name not in types],
        )

    def _add(self, step: Step, columns: Sequence[Column], state_of: StateOf) -> list[list[Column]]:
        fitting, features = self._fitting, [*map(self.feature, columns)]
        keep = step.keep or any(self._held[each.name] for each in columns)
        title = f"{self.title}_copy" if step.keep else self.title or step.kind
        settled = {"name": self._step_name(title), "columns": self._listed(features), "keep": keep}
        step, training, operations = step.model_copy(update=settled), fitting.training, list[Operation]()
        parts, groups = fitting.layout.inputs_of(step), step.partition(features)
        for group, (_, inputs) in zip(groups, parts, strict=True):
            state = state_of(group, Data(View(fitting.training, inputs.features, inputs.form), self._session))
            step.check(state, inputs)
            operations.append(Operation(step, state, inputs, len(training.operations) + len(operations)))
        made = [(*part, each.outputs, each.source) for part, each in zip(parts, operations, strict=True)]
        layout = fitting.layout.after(step, made)
        fitted = FittedStep(step, [each.state for each in operations], self.sample.table.rows, None)
        training = replace(training, operations=(*training.operations, *operations))
        self._fitting = replace(fitting, training=training, layout=layout, steps=(*fitting.steps, fitted))
        self._read.update(each.column for each in features if each.status == "unread")
        self._by_name = {each.name: each for each in layout.features}
        names = {(each.register, each.position): each.name for each in layout.features}
        results: list[list[Column]] = [[] for _ in columns]
        for group, operation in zip(groups, operations, strict=True):
            for register, outputs in zip(operation.writes, operation.computed.values(), strict=True):
                for position, output in enumerate(outputs):
                    at = group[output.origin]
                    results[at].append(Column(names[register, position], sparse=columns[at].sparse))
        return results

    def _copies(self, columns: Sequence[Column], form: Any = "same") -> list[Column]:
        layout = self._fitting.layout
        suffixes = (f"_{number}" for number in count(2))
        suffix = next(each for each in suffixes if not any(layout.has(c.name + each) for c in columns))
        names = {each.name: each.name + suffix for each in columns}
        self._add(Arrange(names=names, form=form, keep=True), columns, no_state)
        return [each._replace(name=names[each.name]) for each in columns]

    def _step_name(self, title: str) -> str:
        taken = {each.step.name for each in self._fitting.steps}
        names = (title[-190:] + f"_{number}" * (number > 1) for number in count(1))
        return next(name for name in names if name not in taken and not self._fitting.layout.has(name))

    def _listed(self, features: Sequence[Feature]) -> list[str]:
        """Their names, with a block's own name where it is there whole and in order."""
        layout, listed = self._fitting.layout, list[str]()
        for block, run in groupby(features, lambda each: each.column):
            names = [each.name for each in run]
            positions = layout.positions_of([block])
            whole = len(positions) == len(names) and names == [layout.features[at].name for at in positions]
            listed += [block] if whole else names
        return listed


def no_state(at: list[int], data: Data) -> NoState:
    return NoState()
