"""The service that a team would write: FastAPI, pydantic models, pandas and a ColumnTransformer."""

import sys

import pandas as pd
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel, create_model

from .. import workload

Record = create_model(
    "Record",
    **dict.fromkeys(workload.SCALED + workload.BINNED, (float | None, ...)),
    **dict.fromkeys(workload.CATEGORIES, (str, ...)),
)


class Request(BaseModel):
    rows: list[Record]


class Reply(BaseModel):
    columns: list[str]
    data: list[list[float]]


def main(port: int) -> None:
    pipeline = workload.scikit_learn_pipeline().fit(workload.training_table().to_pandas())
    names = pipeline.get_feature_names_out().tolist()
    app = FastAPI()

    @app.post("/transform")
    def transform(request: Request) -> Reply:
        frame = pd.DataFrame([row.model_dump() for row in request.rows])
        return Reply(columns=names, data=pipeline.transform(frame).tolist())

    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning", timeout_keep_alive=600)


if __name__ == "__main__":
    main(int(sys.argv[1]))
