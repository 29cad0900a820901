"""What `expression` and `filter_rows` share: a step whose columns are those that its formulas name."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from ...errors import FitError
from ...formulas.lowering import Lowering
from ...formulas.syntax import FormulaError, parse
from ...formulas.values import Type, Value
from ...step import Step


def _parses(text: str) -> str:
    parse(text)
    return text


FormulaText = Annotated[str, AfterValidator(_parses)]


class FormulaStep(Step):
    columns: None = Field(default=None, description="Always left out here: the formulas name the columns.")
    keep: Literal[False] = Field(default=False, description="Always false here: no column is used up.")

    takes = frozenset()
    always_finite = True


def uses_of(label: str, text: str) -> dict[str, str]:
    """Each column that a formula reads, with where it first does."""
    formula = parse(text)
    return {name: f"{label}. {formula.where(node)}" for name, node in formula.names().items()}


def lower_formula(label: str, text: str, columns: Mapping[str, Value], *types: Type) -> Value:
    try:
        return Lowering(parse(text), columns).value(None, *types)
    except FormulaError as error:
        raise FitError(f"{label}. {error}", code="wrong_type") from None
