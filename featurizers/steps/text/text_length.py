from typing import Literal

from pydantic import Field

from ...core.features import Inputs, Output
from ...program import Node, ops
from ...step import ColumnStep, NoState
from ...training.data import Data


class TextLength(ColumnStep):
    """Add each text's length as `<column>_<name>`. The text stays, for a later step such as `tfidf`.

    Tokens are those of `bag_of_words`, known or not. Characters are Unicode code points in NFC, so `é` is one
    however it was typed. A missing text has length 0.

    >>> rows = [{"note": "Good tea, good price"}, {"note": None}]
    >>> featurizer = fit(rows, steps=[{"kind": "text_length", "columns": ["note"]}])
    >>> featurizer.feature_names, featurizer.transform(rows).tolist()
    (['note_text_length'], [[4.0], [0.0]])
    """

    kind: Literal["text_length"] = "text_length"
    unit: Literal["tokens", "characters"] = Field(default="tokens", description="What to count.")
    keep: bool = Field(default=True, description="Keep the text for later steps.")

    example = {"kind": "text_length", "columns": ["review"]}
    takes = frozenset({"text", "category"})
    forms = ("strings",)
    default_types = frozenset({"text"})
    always_finite = True

    def fit(self, data: Data) -> NoState:
        return NoState()

    def outputs(self, state: NoState, inputs: Inputs) -> list[Output]:
        return [Output("replaced", position) for position in range(len(inputs))]

    def lower(self, state: NoState, x: Node, inputs: Inputs) -> Node:
        return ops.apply(f"count_{self.unit}", x)
