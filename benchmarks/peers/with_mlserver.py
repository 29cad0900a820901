"""MLServer with its scikit-learn runtime: one process, on loopback, without tracing or request logs."""

import json
import os
import sys
from pathlib import Path

import joblib

from .. import workload


def main(folder: Path, http_port: int, grpc_port: int, metrics_port: int) -> None:
    pipeline = workload.scikit_learn_pipeline().fit(workload.training_table().to_pandas())
    joblib.dump(pipeline, folder / "model.joblib")
    model = {
        "name": "workload",
        "implementation": "mlserver_sklearn.SKLearnModel",
        "parameters": {"uri": "model.joblib"},
    }
    ports = {"http_port": http_port, "grpc_port": grpc_port, "metrics_port": metrics_port}
    (folder / "model-settings.json").write_text(json.dumps(model))
    (folder / "settings.json").write_text(
        json.dumps({"host": "127.0.0.1", "debug": False, "parallel_workers": 0, **ports})
    )
    os.chdir(folder)
    program = str(Path(sys.executable).with_name("mlserver"))
    os.execv(program, [program, "start", "."])


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
