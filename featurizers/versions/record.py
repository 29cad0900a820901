"""A short cut from one clean dict to its cells. It gives what the general reader would, or None."""

import math
from collections.abc import Callable
from operator import itemgetter
from typing import Any, TypeAlias

from ..formats.cells.values import BadCell
from ..formats.rows.reader import RowReader
from ..plan.plan import Plan
from ..program.script import Script

Cells: TypeAlias = tuple[Any, ...]  # the dense values and then the strings, as `Plan.run_record` takes them


def record_reader(reader: RowReader, plan: Plan) -> Callable[[dict[Any, Any]], Cells | None]:
    if not reader.fast or not plan.run_record or any(each.type == "vector" for each in reader.inputs):
        return lambda record: None
    script = Script(nan=math.nan, refusals=(BadCell, KeyError, OverflowError, UnicodeError))
    readers = sorted(reader.cell_readers, key=lambda each: each.column.form == "strings")
    names = [f"cell{at}" for at in range(len(readers))]
    reading = [
        f"{', '.join(names)} = {script.bind(itemgetter(*(each.column.name for each in readers)))}(record)"
    ]
    for name, each in zip(names, readers, strict=True):
        if each.column.type != "number":
            reading.append(f"{name} = {script.bind(getattr(each, each.column.type))}({name})")
            continue
        reading += [
            f"if type({name}) is not float:",
            f"    if {name} is None: {name} = nan",
            f"    elif type({name}) is int: {name} = float({name})",
            "    else: return None",
        ]
    script.lines += ["try:", *(f"    {line}" for line in reading), "except refusals: return None"]
    script.lines.append(f"return {', '.join(names)},")
    return script.function(["record"])
