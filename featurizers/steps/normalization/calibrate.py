from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ...core.blocks import Floats
from ...core.features import Inputs
from ...errors import FitError, require
from ...program import Node
from ...statistics.moments import only_rounding
from ...step import Step, by_column
from ...training.data import Data
from ._scaling import refuse_unless, require_finite, warn_constant


@dataclass(frozen=True)
class Calibration:
    dark: Floats
    response: Floats  # relative to the mean response


class Calibrate(Step):
    """Flat-field correction: even out pixels or sensors that respond differently to the same signal.

    A feature's response is its `reference` reading less its `dark` one. The result is (x - dark) times a weight:
    the mean response over that feature's own. So the reference itself comes out flat. A dead feature, whose
    response is not above zero, is left out of that mean and gets the weight 1, with a warning.

    >>> step = {"kind": "calibrate", "reference": [50, 150]}
    >>> fit([{"a": 1, "b": 1}], steps=[step]).transform([{"a": 25, "b": 75}]).tolist()
    [[50.0, 50.0]]
    """

    kind: Literal["calibrate"] = "calibrate"
    reference: list[float] | None = Field(
        default=None,
        description="Readings of a uniform scene, one a feature in the order of `columns`. Left out: the "
        "training mean.",
    )
    dark: float | list[float] = Field(
        default=0.0, description="Readings with no signal: one for all, or one a feature."
    )

    example = {"kind": "calibrate", "columns": ["signal"], "dark": 0.1}

    def fit(self, data: Data) -> Calibration:
        width = len(data.inputs)
        for option, readings in [("reference", self.reference), ("dark", self.dark)]:
            if isinstance(readings, list) and len(readings) != width:
                raise FitError(
                    f"`{option}` has {len(readings):,} values, and the step has {width:,} features. Give one a "
                    "feature, in the order of `columns`."
                )
        reference = data.moments().mean if self.reference is None else np.array(self.reference)
        dark = np.zeros(width) + self.dark
        dead = only_rounding(dark, reference)
        if dead.all():
            raise FitError(
                "No feature's reference is above its dark reading. Check `reference` and `dark`, and calibrate "
                "before any step that centres."
            )
        warn_constant(data, dead, "no brighter than `dark`")
        response = reference - dark
        response = np.where(dead, 1.0, response / response[~dead].mean())
        refuse_unless(np.isfinite(response + 1 / response), data, "weight")
        return Calibration(dark, response)

    def lower(self, state: Calibration, x: Node, inputs: Inputs) -> Node:
        return (x - state.dark if state.dark.any() else x) / state.response

    def explain(self, state: Calibration, inputs: Inputs) -> dict[str, Any]:
        return {"columns": by_column(inputs, dark=state.dark, weight=1 / state.response)}

    def check(self, state: Calibration, inputs: Inputs) -> None:
        require_finite(state.dark, state.response)
        require(len(state.dark) == len(state.response) == len(inputs), "there is a weight a feature")
        require((state.response > 0).all(), "responses are positive")
