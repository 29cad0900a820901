"""Writes a version as an ONNX model of standard operators."""

from importlib.util import find_spec

from ...errors import FeaturizerError
from ...versions.runtime import Runtime


def to_onnx(runtime: Runtime) -> bytes:
    if find_spec("onnx") is None:
        raise FeaturizerError(
            "Writing ONNX needs the onnx extra: pip install 'featurizers[onnx]'.", code="missing_extra"
        )
    from .model import model_of

    return model_of(runtime)
