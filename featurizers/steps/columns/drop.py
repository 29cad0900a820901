from typing import Literal, get_args

from pydantic import Field

from ...core.table import ColumnType
from ...step import Step


class Drop(Step):
    """Remove columns or features, from the output and from the reach of later steps.

    A column that is only dropped is not an input: a transform need not send it.

    >>> steps = [{"kind": "one_hot"}, {"kind": "drop", "columns": ["city=Oslo"]}]
    >>> fit([{"city": "Oslo"}, {"city": "Rome"}], steps=steps).feature_names
    ['city=Rome']
    """

    kind: Literal["drop"] = "drop"
    columns: list[str] = Field(min_length=1, description="Names or globs.")
    keep: Literal[False] = Field(default=False, description="Always false here.")

    example = {"kind": "drop", "columns": ["income"]}
    takes = frozenset(get_args(ColumnType))
