"""The file itself: tensors, a JSON manifest, and a checksum over both."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from ..errors import InvalidArtifact
from .tensors import Tensors

FORMAT = 1
_MANIFEST = "manifest"
# safetensors writes several metadata keys in random order, so there is just this one.
_METADATA_KEY = "featurizers"


def canonical_json(value: Any) -> bytes:
    return json.dumps(
        value, sort_keys=True, separators=(",", ":"), allow_nan=False, check_circular=False
    ).encode()


def digest(tensors: Mapping[str, np.ndarray], preamble: bytes = b"") -> str:
    total = hashlib.sha256(preamble)
    for name in sorted(tensors):
        total.update(canonical_json([name, tensors[name].dtype.str, tensors[name].shape]))
        total.update(tensors[name].view(np.uint8).data)
    return total.hexdigest()


def pack(manifest: dict[str, Any], tensors: Tensors) -> bytes:
    # The manifest is a tensor because the header holds only 100 MB. Its keys keep their order.
    text = json.dumps(
        {"format": FORMAT, **manifest}, separators=(",", ":"), allow_nan=False, check_circular=False
    )
    everything = {**tensors, _MANIFEST: np.frombuffer(text.encode(), dtype=np.uint8)}
    return safetensors.numpy.save(everything, metadata={_METADATA_KEY: f"sha256:{digest(everything)}"})


def unpack(data: bytes) -> tuple[dict[str, Any], Tensors]:
    try:
        tensors: Tensors = safetensors.numpy.load(data)
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        checksum = (header.get("__metadata__") or {}).get(_METADATA_KEY)
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise InvalidArtifact(
            f"This is not a whole safetensors file ({error}). Export the version again."
        ) from error
    if checksum is None or _MANIFEST not in tensors:
        raise InvalidArtifact("This safetensors file is not a Featurizers version. Export one and send that.")
    if any(each.ndim != 1 for each in tensors.values()) or checksum != f"sha256:{digest(tensors)}":
        raise InvalidArtifact("The version is damaged: its checksum does not match. Export it again.")
    manifest: dict[str, Any] = json.loads(tensors.pop(_MANIFEST).tobytes())
    if manifest["format"] > FORMAT:
        raise too_new(f"format {manifest['format']}, and this release reads up to {FORMAT}")
    return manifest, tensors


def too_new(what: str) -> InvalidArtifact:
    return InvalidArtifact(
        f"The version was made by a newer release: it uses {what}. Upgrade Featurizers.",
        code="artifact_too_new",
    )
