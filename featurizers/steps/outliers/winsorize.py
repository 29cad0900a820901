from typing import Literal

from pydantic import Field, field_validator

from ...training.data import Data
from ._fences import Fences, Fencing


class Winsorize(Fencing):
    """Clip each column to two of its training quantiles. Learns `lower` and `upper`.

    >>> featurizer = fit({"x": list(range(101))}, steps=[{"kind": "winsorize", "quantiles": [0.25, 0.75]}])
    >>> featurizer.transform({"x": [-3, 50, 999]}).tolist()
    [[25.0], [50.0], [75.0]]
    """

    kind: Literal["winsorize"] = "winsorize"
    quantiles: tuple[float, float] = Field(default=(0.01, 0.99), description="The lower and the upper one.")

    example = {"kind": "winsorize", "columns": ["age", "income"], "quantiles": [0.05, 0.95]}
    fits_in_slabs = True

    @field_validator("quantiles")
    @classmethod
    def _rise(cls, shares: tuple[float, float]) -> tuple[float, float]:
        if not 0 <= shares[0] < shares[1] <= 1:
            raise ValueError("The quantiles must be [low, high], from 0 to 1, with low below high.")
        return shares

    def fit(self, data: Data) -> Fences:
        return Fences(*data.quantiles(self.quantiles).T)
