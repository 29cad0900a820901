"""The pipeline for a fit without steps: impute, standardize, one-hot and TF-IDF, written out."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.features import group_positions
from ..core.table import Input, Table
from ..errors import FitError
from ..spec import parse_step
from ..statistics.counts import PresenceOf, count_values
from ..step import Step

if TYPE_CHECKING:
    from ..training.data import Data

MAX_CATEGORIES = 100
MAX_TERMS = 50_000
_NEVER_USABLE = ("duplicate_column", "unsupported_type")
_SAMPLE = 20_000
_MIN_ROWS_TO_JUDGE = 20  # in fewer rows, any column may happen to have no repeats
_IDENTIFIER_NAME = re.compile(
    r"(?i:^(unnamed: ?\d+|index|row|row_?num(ber)?)$|(^|[\W_])(id|uuid|guid)$)|[a-z]I[dD]$"
)


def suggest_steps(
    table: Table, positions: Sequence[int], data_of: Callable[[Sequence[int]], "Data"]
) -> list[Step]:
    """Steps for the table's columns at these positions. Those left out are reported as warnings."""
    inputs = table.inputs
    left_out = {each["column"]: each for each in table.warnings if each["code"] in _NEVER_USABLE}
    for at in positions:
        if doubt := left_out.get(inputs[at].name):
            data_of([at]).warn(doubt["code"], f"{doubt['detail']} It was left out.", doubt["column"])
    positions = [at for at in positions if inputs[at].name not in left_out]
    usable: list[Input] = []
    for group in group_positions(
        [at if inputs[at].type == "vector" else inputs[at].form for at in positions]
    ):
        members = [positions[index] for index in group]
        usable += _usable(table, [inputs[at] for at in members], data_of(members), len(positions) == 1)
    chosen = {column.name for column in usable}

    def named(*types: str, form: str | None = None) -> list[str]:
        matching = (each for each in inputs if each.type in types and form in (None, each.form))
        return [column.name for column in matching if column.name in chosen]

    for column in usable:
        table.check_usable(column.name)  # here, the refusal blames no step that the user never wrote
    dates = named("datetime")
    varying = named("vector", form="vectors")
    summaries = [f"{name}_summary" for name in varying]
    numbers = named("number", "vector", form="dense") + dates + summaries
    written: list[dict[str, Any]] = [
        {"kind": "datetime_parts", "columns": dates},
        *(
            {"kind": "describe", "columns": [name], "name": summary}
            for name, summary in zip(varying, summaries, strict=True)
        ),
        {"kind": "impute", "columns": numbers + named("boolean")},
        {"kind": "standardize", "columns": numbers},
        {"kind": "one_hot", "columns": named("category"), "max_categories": MAX_CATEGORIES},
        {"kind": "tfidf", "columns": named("text"), "max_features": MAX_TERMS},
        {"kind": "passthrough", "columns": named("vector", form="sparse")},
    ]
    steps = [parse_step(step) for step in written if step["columns"]]
    if not steps:
        raise FitError(
            "No column can be made a feature: each is the target, ignored, empty or an identifier. "
            "Give `steps` that name the columns to use."
            + "".join(f" {doubt['detail']}" for doubt in list(left_out.values())[:3]),
            code="no_features",
        )
    return steps


def _usable(table: Table, columns: list[Input], data: "Data", alone: bool) -> list[Input]:
    present = data.compute(PresenceOf())[0]
    filled = [bool(present.any())] if columns[0].type == "vector" else (present > 0).tolist()
    sample = data.sample(_SAMPLE).values if columns[0].type != "vector" else [None]
    usable = []
    for column, has_values, values in zip(columns, filled, sample, strict=True):
        if not has_values:
            table.check_usable(column.name)  # cells that could not be read are not gaps
            data.warn("empty_column", f"{column.name!r} has no values, and was left out.", column.name)
        elif _is_identifier(column, values, alone):
            detail = (
                f"{column.name!r} looks like an identifier, and was left out. Name it in a step to use it."
            )
            data.warn("identifier_column", detail, column.name)
        else:
            usable.append(column)
    return usable


def _is_identifier(column: Input, values: Any, alone: bool) -> bool:
    """A column that counts 0, 1, 2, ... is taken for row numbers, unless it is all that there is."""
    named_so = not column.name or bool(_IDENTIFIER_NAME.search(column.name))
    if column.type == "number":
        numbers = values[values == values]
        if not len(numbers) or (numbers != np.floor(numbers)).any():
            return False
        counts_rows = (
            len(numbers) >= _MIN_ROWS_TO_JUDGE and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
        )
        return bool(
            (counts_rows and not alone) or (named_so and len(np.unique(numbers)) > 0.9 * len(numbers))
        )
    if column.form != "strings":
        return False
    counts = count_values(values)
    counts.pop(None, 0)
    if len(counts) <= 0.9 * counts.total():
        return False
    if column.type == "text" and any(" " in value for value in counts if value):
        return False
    return named_so or counts.total() >= _MIN_ROWS_TO_JUDGE
