"""Evaluations: the candidates ranked, and their confusion matrices."""

from collections.abc import Mapping
from statistics import pstdev
from typing import Any

import numpy as np
from fastapi import Request
from starlette.responses import Response

from ..api import ThisCall
from ..base.figures import figure
from ..db import evaluations
from ..db.paging import Paging
from .charts import Chart, matrix_chart
from .listing import A_PAGE, Listing
from .rendering import page_router, render

router = page_router()

_MATRICES_A_PAGE = 6
_CHARTED_CLASSES = 40
_FEW_CLASSES = 6
_CLASSIFICATION = ["Macro-F1", "Spread over folds", "Accuracy", "Weighted F1", "ROC AUC"]
_REGRESSION = ["RMSE", "Spread over folds", "MAE", "R²"]


@router.get("/evaluations")
async def evaluation_list(call: ThisCall, cursor: str | None = None) -> Response:
    listed = await call.service.database.read(evaluations.list_evaluations, Paging(A_PAGE, cursor))
    return render("evaluations.html", listed=listed)


@router.get("/evaluations/{id}")
async def evaluation_page(id: str, call: ThisCall, request: Request) -> Response:
    evaluation = await call.service.database.read(evaluations.get_evaluation, id)
    return await call.service.compute(_evaluation, evaluation, request.query_params)


def _evaluation(evaluation: dict[str, Any], query: Mapping[str, str]) -> Response:
    ranked = sorted(evaluation["results"], key=_best_first)
    confused = [result for result in ranked if result.get("confusion")]
    matrices = Listing.of(confused, query, "result", _MATRICES_A_PAGE, _title)
    charted = [(_title(each), _confusion(each), len(each["confusion"]["labels"])) for each in matrices.shown]
    return render(
        "evaluation.html",
        evaluation=evaluation,
        measures=_CLASSIFICATION if evaluation["task"] == "classification" else _REGRESSION,
        ranked=[(result, _figures(result)) for result in ranked],
        matrices=matrices,
        charted=charted,
        few_classes=all(classes <= _FEW_CLASSES for *_, classes in charted),
    )


def _title(result: Mapping[str, Any]) -> str:
    return f"{result['candidate']} · {result['model']}"


def _best_first(result: Mapping[str, Any]) -> float:
    if result.get("macro_f1") is not None:
        return -float(result["macro_f1"])
    return np.inf if result.get("rmse") is None else float(result["rmse"])


def _figures(result: Mapping[str, Any]) -> list[str]:
    if result.get("error"):
        return []
    if "rmse" in result:
        return [
            figure(each)
            for each in (result["rmse"], _spread(result["fold_rmse"]), result["mae"], result["r2"])
        ]
    weighted = result["weighted"]
    shares = [result["macro_f1"], _spread(result["fold_macro_f1"]), result["accuracy"]]
    return [
        "none" if each is None else f"{each:.3f}" for each in (*shares, weighted["f1"], weighted["roc_auc"])
    ]


def _spread(folds: list[Any]) -> float | None:
    return pstdev(folds) if len(folds) > 1 and None not in folds else None


def _confusion(result: Mapping[str, Any]) -> Chart:
    """Of the largest classes, each cell shaded by its share of its true class."""
    labels, matrix = result["confusion"]["labels"], np.array(result["confusion"]["matrix"])
    support = matrix.sum(axis=1)
    kept = np.sort(np.argsort(-support, kind="stable")[:_CHARTED_CLASSES])
    counts = matrix[np.ix_(kept, kept)]
    shares = counts / np.maximum(support[kept, None], 1)
    return matrix_chart([labels[at] for at in kept], counts, shares, ["predicted", "true"])
