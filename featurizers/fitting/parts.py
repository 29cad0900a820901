"""Fits one part of a step: whole, or a slab of its features at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..core.features import Inputs
from ..errors import FitError
from ..plan.operation import Operation
from ..step import Step
from ..training.data import Data, Session
from ..training.engines.local import LocalEngine
from ..training.query import View
from ..training.slabs import slabs_of


class FittedSlab(NamedTuple):
    positions: list[int]  # of its features in the layout
    operation: Operation


def fit_part(
    step: Step, view: View, positions: list[int], inputs: Inputs, session: Session, source: int
) -> tuple[list[FittedSlab], int]:
    """The operations, numbered from `source`, and how many rows they were offered."""
    if not (rows := Data(view, session).rows):
        raise FitError("No training rows are left for this step. Loosen the step that drops them.")
    can_be_cut = step.fits_in_slabs and not (step.keep or inputs.context or inputs.side)
    fitted: list[FittedSlab] = []
    for slab in each_slab(view, session) if can_be_cut else [slice(None)]:
        own = replace(inputs, features=inputs.features[slab])
        state = step.fit(Data(replace(view, features=own.features), session, own.context, own.side))
        fitted.append(FittedSlab(positions[slab], Operation(step, state, own, source + len(fitted))))
    if len(fitted) > 1:
        whole = max(len(inputs), sum(len(each.operation.computed.get("dense", ())) for each in fitted))
        fitted = [FittedSlab(at, replace(operation, whole_width=whole)) for at, operation in fitted]
    return fitted, rows


def each_slab(view: View, session: Session) -> Iterator[slice]:
    """Meanwhile the session reports progress in slabs. Dask's workers keep their own chunks, and need none."""
    slabs: Sequence[slice] = slabs_of(view) if isinstance(session.engine, LocalEngine) else [slice(None)]
    if len(slabs) == 1:
        yield from slabs
        return
    on_chunk, on_work = session.on_chunk, session.on_work
    for done, slab in enumerate(slabs):

        def report(_share_within: float, done: int = done) -> None:
            on_work(done / len(slabs))

        session.on_chunk = session.on_work = report
        yield slab
    session.on_chunk, session.on_work = on_chunk, on_work
