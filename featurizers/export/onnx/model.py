"""The whole model: its inputs, its output and its metadata."""

import json

from onnx import helper

from ...core.table import Input
from ...versions.runtime import Runtime
from ..lowering import CannotExport, Exported
from .graph import DOUBLE, ML_DOMAIN, STRING, Graph
from .writer import NATIVE, OnnxWriter

OUTPUT = "features"
_OPSETS, _IR_VERSION = {"": 20, ML_DOMAIN: 4}, 9  # the first with operators for strings


def model_of(runtime: Runtime) -> bytes:
    inputs = runtime.version.inputs
    program = Exported(runtime.version, "ONNX", NATIVE)
    if any(each.name == OUTPUT for each in inputs):
        raise CannotExport(
            f"The column {OUTPUT!r} has the name of the ONNX model's output. Rename the column, and refit."
        )
    prefix = "t"
    while any(each.name.startswith(prefix) for each in inputs):
        prefix += "_"
    graph = Graph(prefix)
    features = OnnxWriter(graph, program, inputs[0].name).features()
    graph.nodes.append(helper.make_node("Identity", [features], [OUTPUT]))
    graph.keep_only(OUTPUT)
    declared = [
        helper.make_tensor_value_info(each.name, STRING if each.form == "strings" else DOUBLE, _shape(each))
        for each in inputs
    ]
    output = helper.make_tensor_value_info(OUTPUT, DOUBLE, ["N", runtime.plan.width])
    model = helper.make_model(
        helper.make_graph(graph.nodes, "featurizer", declared, [output], graph.initializers),
        opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="featurizers",
    )
    names = json.dumps(runtime.feature_names, ensure_ascii=False)
    helper.set_model_props(model, {"feature_names": names, "fingerprint": runtime.fingerprint})
    written: bytes = model.SerializeToString()
    return written


def _shape(column: Input) -> list[str | int | None]:
    return ["N", column.length] if column.type == "vector" else ["N"]
