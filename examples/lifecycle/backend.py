"""Serving: a backend that turns rows into predictions. It needs only HTTP, so any language could do the same."""

from functools import cache
from pathlib import Path
from typing import Any

import httpx
import joblib
import numpy as np
from fastapi import FastAPI, HTTPException


def create_backend(service: httpx.Client, ref: str, models: Path) -> FastAPI:
    backend = FastAPI()

    @cache
    def model_for(pinned: str):
        return joblib.load(models / f"{pinned}.joblib")

    @backend.post("/predict")
    def predict(rows: list[dict[str, Any]]):
        response = service.post(f"/v1/featurizers/{ref}/transform", json={"rows": rows})
        reply = response.json()
        if response.is_error:
            raise HTTPException(422 if response.status_code == 422 else 502, reply["detail"])
        # The reply names the version that answered. Choosing the model by it means that moving the alias
        # switches features and model in one step, even in the middle of a request.
        pinned = f"{reply['featurizer']}@{reply['version']}"
        model = model_for(pinned)
        probabilities = model.predict_proba(np.array(reply["data"], dtype=float)).tolist() if rows else []
        return {"featurizer": pinned, "classes": model.classes_.tolist(), "probabilities": probabilities}

    return backend
