"""Fits a spec's steps in order, each on what the steps before it give."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from ..core.features import NUMERIC, Feature, Inputs, Register, group_positions
from ..core.limits import DEFAULT_LIMITS, Limits
from ..core.notices import Notice, notice
from ..core.table import Table
from ..core.threads import single_threaded
from ..errors import Fault, FeaturizerError, FitError, InvalidData, InvalidSpec, nearest_hint
from ..plan.layout import Layout, features_of_column
from ..profiles.profile import ColumnProfile, profile_columns
from ..spec import FitSpec, with_names
from ..statistics.counts import PresenceOf
from ..step import Step, joined_states
from ..steps.columns.drop import Drop
from ..training.data import Data, Session, no_values
from ..training.engines import Engine
from ..training.engines.local import LocalEngine
from ..training.progress import StepProgress
from ..training.query import Training, View, banks_of, row_bytes, rows_per_chunk
from ..training.target import Target
from ..versions.version import FittedStep, Version
from .digest import as_text, digest_columns
from .labelling import learn_target
from .parts import each_slab, fit_part
from .suggest import Suggestion, suggest_steps

# Gets the share of the fit that is done and what is being done. An exception from it ends the fit.
Progress = Callable[[float, str], None]


def fit_version(
    table: Table,
    spec: FitSpec,
    *,
    engine: Engine | None = None,
    limits: Limits = DEFAULT_LIMITS,
    datasets: Callable[[str], Table] | None = None,
    progress: Progress | None = None,
) -> Version:
    """`datasets` opens the other tables that steps name, such as `idf_dataset`."""
    fitting = Fitting.start(table, spec, engine=engine, limits=limits, datasets=datasets, progress=progress)
    for step in fitting.spec.steps or []:
        fitting = fitting.add(step)
    return fitting.finish()


@dataclass(frozen=True)
class Fitting:
    """A pipeline fitted up to some step. `add` leaves it as it is, so pipelines can share their first steps."""

    spec: FitSpec  # with its steps named, and written out if they were left to us
    training: Training
    layout: Layout
    table_features: list[list[Feature]]  # of each of the table's columns
    engine: Engine
    limits: Limits
    datasets: Callable[[str], Table] | None
    progress: Progress | None
    steps: tuple[FittedStep, ...] = ()
    read: frozenset[int] = frozenset()  # positions of the table's columns that steps have read
    read_in_training: frozenset[int] = frozenset()  # the same, for the steps that only training runs
    warnings: tuple[Notice, ...] = ()
    suggestion: Suggestion | None = None  # if a preset chose the steps

    @classmethod
    def start(
        cls,
        table: Table,
        spec: FitSpec,
        *,
        engine: Engine | None = None,
        limits: Limits = DEFAULT_LIMITS,
        datasets: Callable[[str], Table] | None = None,
        progress: Progress | None = None,
    ) -> "Fitting":
        if not table.rows:
            raise InvalidData("The table has no rows to fit on.", code="no_rows")
        withheld = _withheld(table, spec)
        banks = banks_of(table.inputs, withheld)
        training = Training(table, rows_per_chunk(row_bytes(table.inputs)), spec.seed, banks=banks)
        features = [features_of_column(column, at) for at, column in enumerate(table.inputs)]
        for first, bank in banks.items():
            register = Register(~first, "dense", len(bank))
            for position, at in enumerate(bank):
                features[at] = [features[at][0]._replace(register=register, position=position)]
        layout = Layout.of_columns(features, withheld)
        engine = engine or LocalEngine.for_table(table)
        fitting = cls(spec, training, layout, features, engine, limits, datasets, progress)
        with _calculating():
            if spec.target is not None:
                fitting = fitting._with_target()
            steps = spec.steps
            if steps is None:
                session = fitting._session("Choosing steps")
                data_of = partial(fitting._columns, session=session)
                chosen = suggest_steps(table, spec.preset, withheld, fitting.training.target, data_of)
                steps, fitting = chosen.steps, replace(fitting, suggestion=chosen)._warned(chosen.warnings)
        return replace(fitting, spec=spec.model_copy(update={"steps": with_names(steps), "preset": None}))

    def add(self, step: Step) -> "Fitting":
        """Fit one more step, which must have its `name`."""
        try:
            with _calculating():
                return self._add(step)
        except FeaturizerError as error:
            raise _in_step(error, step, len(self.steps)) from error

    def finish(self) -> Version:
        self.layout.outputs()
        table, read = self.training.table, sorted(self.read)
        with _calculating():
            profiles, digest = replace(self, training=replace(self.training, filters=()))._describe_inputs()
        inputs = [table.inputs[at] for at in read]
        training_inputs = [table.inputs[at] for at in sorted(self.read_in_training - self.read)]
        used = {column.name for column in [*inputs, *training_inputs]} | {self.spec.target}
        about_used = [each for each in table.warnings if each["column"] is None or each["column"] in used]
        said = {(each["code"], each["column"]) for each in self.warnings if each["code"] == "non_finite"}
        about_used = [each for each in about_used if (each["code"], each["column"]) not in said]
        return Version(
            spec=self.spec,
            rows=table.rows,
            read_as=dict(table.read_as),
            inputs=inputs,
            profiles=profiles,
            target=self.training.target,
            steps=list(self.steps),
            unused_columns=[column.name for column in table.inputs if column.name not in used],
            warnings=[*about_used, *self.warnings],
            training_inputs=training_inputs,
            table_digest=digest,
        )

    def _describe_inputs(self) -> tuple[list[ColumnProfile], str]:
        """The inputs' profiles and the table's digest. Each slab of numbers is read once for both."""
        table, session = self.training.table, self._session("Profiling the inputs")
        data_of = partial(self._columns, session=session)
        numbers = [at for at in sorted(self.read) if table.inputs[at].type in (*NUMERIC, "datetime")]
        labels = {at for at, each in enumerate(table.inputs) if each.name == self.spec.target}
        others = sorted((self.read | self.read_in_training | labels).difference(numbers))
        slabs = each_slab(View(self.training, self._features(numbers), "dense"), session)
        profiles: dict[int, ColumnProfile] = {}
        total = 0
        for group in chain((numbers[slab] for slab in slabs), [others]):
            read = [at for at in group if at in self.read]
            profiles.update(zip(read, profile_columns(table, read, data_of), strict=True))
            total += digest_columns(table.inputs, group, data_of)
        return [profiles[at] for at in sorted(profiles)], as_text(total)

    def _add(self, step: Step) -> "Fitting":
        step = step.model_copy(update={"columns": self.layout.resolve(step)})
        if isinstance(step, Drop):  # it reads no values, so its columns do not become inputs
            dropped = FittedStep(step, [], self.training.table.rows, None)
            return replace(self, layout=self.layout.without(step.columns), steps=(*self.steps, dropped))
        self._check_target(step)
        # A column in doubt explains a wrong type better than the type check does.
        offered = self.layout
        if step.training_only:
            offered = offered.with_withheld(
                [each for each in self.table_features if each[0].column in offered.withheld]
            )
        positions = offered.positions_of([*(step.columns or ()), *step.context_columns()])
        taken = [*(offered.features[at] for at in positions), *offered.side_of(step)]
        unread = dict.fromkeys(feature.column for feature in taken if feature.status == "unread")
        for name in unread:
            self.training.table.check_usable(name)
        parts = offered.inputs_of(step)
        session = self._session(f"Fitting {step.name}")
        columns = enumerate(self.training.table.inputs)
        new = [at for at, column in columns if column.name in unread and at not in self.read]
        self._check_columns(new, session)
        if step.training_only:
            fitting = replace(self, read_in_training=self.read_in_training.union(new))
        else:
            fitting = replace(self, read=self.read.union(new))
        training, rows, made, states = self.training, 0, [], []
        for positions, inputs in parts:
            view = View(self.training, inputs.features, inputs.form, "supervised" if step.needs else "all")
            slabs, rows = fit_part(step, view, positions, inputs, session, len(training.operations))
            for at, operation in slabs:
                training = replace(training, operations=(*training.operations, operation))
                if operation.drops_rows:
                    training = replace(training, filters=(*training.filters, operation))
                    if step.training_only and not Data(View(training, [], "dense"), session).rows:
                        raise FitError("No training row passes this step. Loosen it.", code="no_rows")
                made.append((at, operation.inputs, operation.outputs, operation.source))
            learned = [each.operation.state for each in slabs]
            states.append(learned[0] if len(learned) == 1 else joined_states(learned))
        count = len(self.layout.features) + sum(len(each[2]) - len(each[1]) for each in made)
        self.limits.check("max_features", count, "The number of features", "Set a lower cap on the step.")
        layout = self.layout.after(step, made)
        live = {feature.register.source for feature in layout.features}
        self.engine.release([each for each in training.operations if each.source not in live])
        fitted = FittedStep(step, states, session.rows or rows, session.sample_size)
        steps = (*self.steps, fitted)
        return replace(fitting, training=training, layout=layout, steps=steps)._warned(session.warnings)

    def _check_columns(self, positions: Sequence[int], session: Session) -> None:
        """Look over the table's columns as they are first read."""
        table = self.training.table
        training = replace(self.training, filters=())
        for group in group_positions([table.inputs[at].form for at in positions]):
            features = self._features([positions[index] for index in group])
            present, infinite = Data(View(training, features, features[0].form, raw=True), session).compute(
                PresenceOf()
            )
            if present.all() and not infinite.any():
                continue
            for members in group_positions([feature.column for feature in features]):
                name, count = features[members[0]].column, int(infinite[members].sum())
                if not present[members].any():
                    raise no_values(name)
                if count:
                    detail = f"{name!r} has infinite values. They are treated as missing."
                    session.warnings.append(notice("non_finite", detail, name, count))

    def _check_target(self, step: Step) -> None:
        target = self.training.target
        if step.needs and target is None:
            raise InvalidSpec("This step learns from labels. Name the label column as `target`.")
        if step.needs == "classes" and target is not None and not target.labels:
            raise InvalidSpec(
                f"This step needs classes, and {target.name!r} is a regression target. Set `target_bins` to "
                "the number of classes to make of it, or `task` to classification if its values are classes."
            )

    def _with_target(self) -> "Fitting":
        table, session = self.training.table, self._session("Reading the target")
        at = [column.name for column in table.inputs].index(self.spec.target or "")
        column = table.inputs[at]
        table.check_usable(column.name)

        def labelled(target: Target) -> Data:
            return Data(View(replace(self.training, target=target), [], "dense", "labelled"), session)

        target = learn_target(self.spec, column, self._columns([at], session), labelled)
        if unlabelled := table.rows - labelled(target).rows:
            detail = (
                f"{unlabelled:,} rows have no label. Supervised steps and the training set leave them out."
            )
            session.warnings.append(notice("unlabelled_rows", detail, column.name, unlabelled))
        return replace(self, training=replace(self.training, target=target))._warned(session.warnings)

    def _features(self, positions: Sequence[int]) -> list[Feature]:
        return [feature for at in positions for feature in self.table_features[at]]

    def _columns(self, positions: Sequence[int], session: Session) -> Data:
        """Columns of the table, all of one form, as they were read."""
        features = self._features(positions)
        return Data(View(self.training, features, features[0].form), session)

    def _warned(self, warnings: Sequence[Notice]) -> "Fitting":
        return replace(self, warnings=(*self.warnings, *warnings))

    def _session(self, doing: str) -> Session:
        session = Session(self.engine, self.limits, self.spec.sample_rows)
        if self.datasets is not None:
            session.corpus = self._corpus
        if (progress := self.progress) is not None:
            done, stages = len(self.steps), len(self.spec.steps or ()) + 1
            counted = self.spec.steps is not None and doing != "Reading the target"
            meter = StepProgress(lambda share: progress(min((done + share) / stages, 1.0) * counted, doing))
            session.on_chunk, session.on_work = meter.on_chunk, meter.on_work
        return session

    def _corpus(self, dataset: str, inputs: Inputs, session: Session) -> Data:
        assert self.datasets is not None
        table = self.datasets(dataset)
        layout = Layout.of_table(table.inputs, {})
        features = [layout.features[at] for at in layout.positions_of(inputs.names)]
        training = Training(table, rows_per_chunk(row_bytes(table.inputs)), self.spec.seed)
        # Our own engine's cache holds the training table under the same keys.
        return Data(View(training, features, inputs.form), replace(session, engine=LocalEngine(0)))


@contextmanager
def _calculating() -> Iterator[None]:
    with single_threaded(), np.errstate(all="ignore"):
        yield


def _withheld(table: Table, spec: FitSpec) -> dict[str, str]:
    names = dict.fromkeys(column.name for column in table.inputs)
    asked: list[tuple[Any, str]] = [(name, f"/ignore/{index}") for index, name in enumerate(spec.ignore)]
    for name, pointer in [(spec.target, "/target"), *asked]:
        if name is not None and name not in names:
            detail = f"The table has no column {name!r}.{nearest_hint(name, names)}"
            fault = Fault(detail=detail, pointer=pointer, column=name)
            raise InvalidSpec(detail, code="unknown_column", errors=[fault])
    withheld = dict.fromkeys(spec.ignore, "is listed in `ignore`")
    if spec.target is not None:
        withheld[spec.target] = "is the target, which is never a feature"
    return withheld


def _in_step(error: FeaturizerError, step: Step, index: int) -> FeaturizerError:
    where = Fault(detail=error.detail, pointer=f"/steps/{index}", step=step.name or step.kind)
    faults = [where | fault for fault in error.errors] or [where]
    return type(error)(f"Step {where['step']!r}: {error.detail}", code=error.code, errors=faults)
