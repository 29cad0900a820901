"""One fold's work: every candidate fitted on its training rows, and every model on each candidate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from ..core.limits import Limits
from ..core.table import Table
from ..errors import FeaturizerError
from ..spec import FitSpec
from ..training.target import Target
from .features import Features, FoldFitter
from .models import Model
from .prediction import Prediction, predict
from .spec import in_candidate
from .splits import Split
from .tables import SomeRows

Failure: TypeAlias = dict[str, Any]  # `code`, `detail` and `errors`
FoldOutcome: TypeAlias = dict[str, list[Prediction | Failure]]  # by candidate, one for each model


class Reading(NamedTuple):
    """The data under one set of the reader's options, and the candidates that ask for those."""

    table: Table
    scored: Table  # the table whose rows are held out: the same one, or the test set
    candidates: dict[str, FitSpec]


@dataclass(frozen=True)
class Fold:
    """It pickles, for joblib's processes."""

    readings: Sequence[Reading]
    split: Split
    labels: NDArray[Any]  # of the training rows alone
    target: Target
    models: Sequence[Model]
    group_by: str | None
    seed: int
    limits: Limits
    corpora: Mapping[str, Table]

    def __call__(self, progress: Callable[[float], None]) -> FoldOutcome:
        outcome: FoldOutcome = {}
        total = sum(len(reading.candidates) for reading in self.readings)

        def on_work() -> None:
            progress(len(outcome) / total)

        for table, scored, candidates in self.readings:
            sides = SomeRows(table, self.split.training), SomeRows(scored, self.split.held_out)
            fitter = FoldFitter(*sides, self.group_by, self.limits, self.corpora.__getitem__, on_work)
            for name, features in fitter.features(candidates):
                results = []
                for model in self.models:
                    on_work()
                    results.append(self._predict(name, features, model))
                outcome[name] = results
        return outcome

    def _predict(self, name: str, features: Features | FeaturizerError, model: Model) -> Prediction | Failure:
        if isinstance(features, FeaturizerError):
            return failure(name, features)
        labels = self.labels[features.training_rows]
        try:
            return predict(model, features, labels, self.target, self.seed, self.limits)
        except FeaturizerError as error:
            return failure(name, error)


def failure(candidate: str, error: FeaturizerError) -> Failure:
    return {"code": error.code, "detail": error.detail, "errors": in_candidate(candidate, error).errors}
