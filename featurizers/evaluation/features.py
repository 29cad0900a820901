"""Fits every candidate on one fold's training rows, and gives its features of both sides."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ..core.blocks import Form, Ints
from ..core.features import group_positions
from ..core.limits import Limits
from ..core.notices import Notice
from ..core.table import Table
from ..errors import FeaturizerError
from ..fitting.fit import Fitting
from ..plan.layout import Layout
from ..spec import FitSpec
from ..statistics import Batch
from ..statistics.sample import SampleOf
from ..step import Step
from ..training.data import Data, Session
from ..training.engines.local import MEMORY_CACHE, LocalEngine
from ..training.query import View
from ..training.stages import Stage


class Features(NamedTuple):
    """Matrices of (rows, features), dense or CSR."""

    names: list[str]
    training: Any  # the training set, as a version would give it
    training_rows: Ints  # its rows' positions in the fold's training table
    held_out: Any
    warnings: Sequence[Notice]


Outcomes = Iterator[tuple[str, Features | FeaturizerError]]


class _SharedEngine(LocalEngine):
    """Keeps what a step gave for as long as another candidate may build on it."""

    def release(self, operations: Collection[Stage]) -> None:
        """One candidate's having no more use for them says nothing of the others."""

    def forget(self, operations: Collection[Stage]) -> None:
        super().release(operations)


@dataclass(frozen=True)
class FoldFitter:
    """Steps are handed `training` alone, so nothing that they learn can come from `held_out`."""

    training: Table
    held_out: Table
    group_by: str | None
    limits: Limits
    datasets: Callable[[str], Table] | None = None
    on_work: Callable[[], None] = lambda: None  # called often; an exception from it ends the work

    def features(self, candidates: Mapping[str, FitSpec]) -> Outcomes:
        """Candidates that start with the same steps, under the same options, fit those steps once."""
        engines = _SharedEngine(MEMORY_CACHE), _SharedEngine(MEMORY_CACHE // 4)
        started: dict[str, Fitting] = {}
        for name, spec in candidates.items():
            try:
                started[name] = self._start(spec, engines[0])
            except FeaturizerError as error:
                yield name, error
        names = list(started)
        for group in group_positions(
            [started[name].spec.model_dump_json(exclude={"steps"}) for name in names]
        ):
            steps = {names[at]: started[names[at]].spec.steps or [] for at in group}
            yield from self._descend(started[names[group[0]]], steps, engines)

    def _start(self, spec: FitSpec, engine: LocalEngine) -> Fitting:
        if self.group_by is not None:
            spec = spec.model_copy(update={"ignore": [*spec.ignore, self.group_by]})
        fitting = Fitting.start(
            self.training,
            spec,
            engine=engine,
            limits=self.limits,
            datasets=self.datasets,
            progress=lambda share, doing: self.on_work(),
        )
        if self.group_by is None:
            return fitting
        withheld = {**fitting.layout.withheld, self.group_by: "is `group_by`, which is never a feature"}
        return replace(fitting, layout=Layout(fitting.layout.features, withheld))

    def _descend(
        self, fitting: Fitting, candidates: Mapping[str, Sequence[Step]], engines: Sequence[_SharedEngine]
    ) -> Outcomes:
        """`fitting` holds the steps that these candidates have in common so far."""
        names, depth = list(candidates), len(fitting.steps)
        following = [steps[depth] if depth < len(steps) else None for steps in candidates.values()]
        for group in group_positions([step and step.model_dump_json() for step in following]):
            step, members = following[group[0]], [names[at] for at in group]
            try:
                outcome = self._finish(fitting, engines[1]) if step is None else fitting.add(step)
            except FeaturizerError as error:
                yield from ((name, error) for name in members)
                continue
            if isinstance(outcome, Features):
                yield from ((name, outcome) for name in members)
                continue
            yield from self._descend(outcome, {name: candidates[name] for name in members}, engines)
            for engine in engines:
                engine.forget(outcome.training.operations[len(fitting.training.operations) :])

    def _finish(self, fitting: Fitting, held_out_engine: LocalEngine) -> Features:
        outputs = fitting.layout.outputs()
        form: Form = "sparse" if any(feature.form == "sparse" for feature in outputs) else "dense"
        if form == "dense":
            cells = (self.training.rows + self.held_out.rows) * len(outputs)
            advice = "Make fewer features, or evaluate on a sample of the rows."
            self.limits.check("max_evaluation_cells", cells, "The size of the feature matrix", advice)
        training = self._all_rows(View(fitting.training, outputs, form, "model"), fitting)
        unseen = fitting.training.for_transform_of(self.held_out, fitting.read)
        held_out = self._all_rows(View(unseen, outputs, form), replace(fitting, engine=held_out_engine))
        matrices = [each.values if form == "sparse" else each.values.T for each in (training, held_out)]
        names = [feature.name for feature in outputs]
        return Features(names, matrices[0], training.rows, matrices[1], fitting.warnings)

    def _all_rows(self, view: View, fitting: Fitting) -> Batch:
        rows = view.training.table.rows
        everything = SampleOf(rows, rows, seed=0)
        session = Session(fitting.engine, self.limits, rows, lambda done: self.on_work())
        return everything.finish(Data(view, session).compute(everything))
