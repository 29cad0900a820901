"""ONNX Runtime on the converted pipeline. For each line `ROWS CALLS` on its input, it runs and answers."""

import sys

import numpy as np
import onnxruntime
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType, StringTensorType

from .. import workload


def main() -> None:
    onnxruntime.disable_telemetry_events()
    pipeline = workload.scikit_learn_pipeline().fit(workload.training_table().to_pandas())
    numbers = workload.SCALED + workload.BINNED
    types = [(name, FloatTensorType([None, 1])) for name in numbers]
    types += [(name, StringTensorType([None, 1])) for name in workload.CATEGORIES]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # idle threads spin, which would count against it
    session = onnxruntime.InferenceSession(
        convert_sklearn(pipeline, initial_types=types).SerializeToString(), options
    )
    feeds = {}
    for line in sys.stdin:
        rows, calls = map(int, line.split())
        if rows not in feeds:
            frame = workload.make_table(rows, seed=1).to_pandas()
            feeds[rows] = {
                name: frame[[name]].to_numpy(np.float32 if name in numbers else object) for name in frame
            }
            # It computes in float32, so a few values fall on the other side of an edge.
            agree = np.isclose(session.run(None, feeds[rows])[0], pipeline.transform(frame), 1e-4, 1e-4)
            assert agree.mean() > 0.9999, "ONNX Runtime and scikit-learn disagree"
        for _ in range(calls):
            session.run(None, feeds[rows])
        print("done", flush=True)


if __name__ == "__main__":
    main()
