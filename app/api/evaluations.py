"""Comparing candidate pipelines."""

from typing import Any, Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field
from starlette.responses import Response

from featurizers.errors import FeaturizerError, InvalidSpec
from featurizers.evaluation.spec import EvaluationRequest, in_candidate, parse_evaluation, validated
from featurizers.fitting.refit import refit_spec

from ..base.documents import split_rows
from ..db import evaluations
from ..db.idempotency import earlier_result
from ..db.jobs import NewJob
from ..http.bodies import read_body
from ..http.replies import json_document
from ..state.service import Call
from . import READ, WRITE, Paged, ThisCall, openapi
from .models import ACCEPTED, Fault, Notice, Page
from .submit import answer, once_for, queue

router = APIRouter(prefix="/v1/evaluations", tags=["Evaluations"])

_SOURCES = ("dataset", "test_dataset")
_EXAMPLE = {
    "rows": [{"age": age, "bought": "yes" if 30 < age < 50 else "no"} for age in range(20, 62, 3)],
    "target": "bought",
    "candidates": {
        "scaled": {"steps": [{"kind": "standardize"}]},
        "binned": {"steps": [{"kind": "bin_quantile", "bins": 4, "encode": "one_hot"}]},
    },
    "models": ["logistic", {"kind": "linear_svm", "class_weight": "balanced"}],
    "folds": 3,
}


class NewEvaluation(EvaluationRequest):
    """A candidate may also be `{"from": "name@3"}`, for that version's spec."""

    dataset: str | None = Field(default=None, description="The id of the dataset to evaluate on.")
    rows: list[dict[str, Any]] | None = Field(
        default=None, description="A few records, in place of `dataset`. They are not stored."
    )
    test_dataset: str | None = Field(default=None, description="Score once on this one, in place of folds.")


class Rates(BaseModel):
    tp_rate: float
    fp_rate: float
    precision: float
    recall: float
    f1: float
    roc_auc: float | None = Field(description="Null where all the scored rows are of the class, or none.")


class ClassRates(Rates):
    support: int


class Confusion(BaseModel):
    labels: list[str]
    matrix: list[list[int]] = Field(description="A row for each true class, a column for each predicted one.")


class ResultError(BaseModel):
    code: str
    detail: str
    errors: list[Fault]
    failed_folds: int


class EvaluationResult(BaseModel):
    """One candidate with one model. It has an `error`, or else the measures of its task."""

    candidate: str
    model: str
    model_spec: dict[str, Any]
    error: ResultError | None = None
    feature_count: int | None = Field(default=None, description="The mean over the folds.")
    fold_feature_count: list[int] | None = None
    accuracy: float | None = None
    macro_f1: float | None = None
    fold_macro_f1: list[float] | None = None
    weighted: Rates | None = None
    per_class: dict[str, ClassRates] | None = None
    confusion: Confusion | None = None
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
    fold_rmse: list[float | None] | None = None
    warnings: list[Notice] | None = None


class EvaluationSummary(BaseModel):
    id: str
    created_at: str
    dataset: str | None
    test_dataset: str | None
    target: str
    candidates: list[str]


class Evaluation(EvaluationSummary):
    task: Literal["classification", "regression"]
    rows: int = Field(description="How many were scored.")
    folds: int | None
    seed: int
    group_by: str | None
    time_by: str | None = None
    majority_accuracy: float | None = Field(description="Of always answering the commonest class.")
    baseline_rmse: float | None = Field(default=None, description="Of always answering the mean.")
    results: list[EvaluationResult]
    warnings: list[Notice]
    request: dict[str, Any] = Field(description="What was asked, with each `from` written out.")


@router.post(
    "",
    status_code=201,
    dependencies=[WRITE],
    response_model=Evaluation,
    responses=ACCEPTED,
    openapi_extra={
        **openapi.json_body(NewEvaluation, _EXAMPLE),
        "parameters": [openapi.PREFER, openapi.IDEMPOTENCY_KEY],
    },
)
async def evaluate(call: ThisCall, request: Request) -> Response:
    """Cross-validate each candidate with each model. The whole pipeline is fitted inside every fold."""
    service = call.service
    body = await read_body(call, request.receive, "max_spec_bytes")
    written, records = await service.compute(split_rows, body or b"{}", service.settings)
    rows = None if records is None else records.decode(errors="replace")
    once, job = once_for(request, written, rows), NewJob("evaluation", {})
    if await service.database.read(earlier_result, once) is None:  # else `queue` finds the first job
        job = await _job(call, written, rows)
    queued = await queue(request, job, once)
    return await answer(request, queued, lambda evaluation: f"{router.prefix}/{evaluation['id']}")


@router.get("", dependencies=[READ], response_model=Page[EvaluationSummary])
async def list_evaluations(call: ThisCall, paging: Paged) -> Response:
    """Newest first."""
    return json_document(await call.service.database.read(evaluations.list_evaluations, paging))


@router.get("/{id}", dependencies=[READ], response_model=Evaluation)
async def get_evaluation(id: str, call: ThisCall) -> Response:
    return json_document(await call.service.database.read(evaluations.get_evaluation, id))


async def _job(call: Call, written: dict[str, Any], rows: str | None) -> NewJob:
    """`rows` is still JSON: it is the reader's to judge."""
    service = call.service
    new = await service.compute(validated, NewEvaluation, written)
    if (new.dataset is None) == (rows is None):
        raise InvalidSpec.at("/dataset", "Give the data to evaluate on: either `dataset` (an id) or `rows`.")
    if rows is not None and not rows.startswith(("[", "{")):
        raise InvalidSpec.at("/rows", '`rows` is a list of records, such as [{"age": 31}].')
    asked = {key: value for key, value in written.items() if key not in ("rows", *_SOURCES)}
    if "candidates" in asked:
        asked["candidates"] = {name: await _written_out(call, name, new) for name in new.candidates}
    has_test = new.test_dataset is not None
    spec = await service.compute(lambda: parse_evaluation(asked, service.limits, has_test=has_test))
    sources = {key: getattr(new, key) for key in _SOURCES}
    datasets = set(sources.values()).union(*(each.further_datasets() for each in spec.candidates.values()))
    payload = {"sources": sources, "rows": rows, "request": asked}
    return NewJob("evaluation", payload, sorted(datasets - {None}))


async def _written_out(call: Call, name: str, new: NewEvaluation) -> Any:
    candidate = new.candidates[name]
    if not isinstance(candidate, dict) or "from" not in candidate:
        return candidate
    own = {"target": new.target, **candidate, "dataset": new.dataset}
    try:
        if not isinstance(ref := own.pop("from"), str) or new.dataset is None:
            detail = "`from` is a ref, such as wine@3, and needs `dataset` in place of `rows`."
            raise InvalidSpec.at("/from", detail)
        _, loaded = await call.resolve(ref)
        call.stored = None  # the reply is not about that version
        table = await call.service.open_dataset(new.dataset)
        return await call.service.compute(refit_spec, loaded.runtime.version, own, table, call.service.limits)
    except FeaturizerError as error:
        raise in_candidate(name, error) from None
