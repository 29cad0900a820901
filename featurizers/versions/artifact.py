"""A version's stored form: what the manifest holds, and the checks on the way back in."""

from typing import Any, NamedTuple, NotRequired, TypedDict, get_type_hints

import msgspec
import numpy as np
from pydantic import TypeAdapter

from ..core.collector import collector_paused
from ..core.limits import DEFAULT_LIMITS, Limits
from ..core.notices import Notice
from ..core.table import Input
from ..errors import InvalidArtifact, require
from ..profiles.profile import ColumnProfile
from ..spec import FitSpec
from ..step import Step
from ..steps import kind_names, revisions_of, step_class
from ..training.target import Target
from .container import canonical_json, digest, pack, too_new, unpack
from .probes import Probes, check_probes, make_probes
from .tensors import Tensors, TensorWriter, decode
from .version import FittedStep, Version

# What decides a version's outputs. The dialect of the training file does not.
_FINGERPRINTED_INPUT_KEYS = ("name", "type", "missing_markers", "length")
_LATER_INPUT_KEYS = ("unit", "date_order", "verbatim")  # these count where set, if the manifest lists them
_INPUTS = TypeAdapter(list[Input])


class StoredStep(TypedDict):
    step: dict[str, Any]
    revision: int
    states: list[Any]  # JSON that points into the tensors
    rows: int
    sample_size: int | None


class Manifest(TypedDict):
    spec: dict[str, Any]
    rows: int
    read_as: dict[str, Any]
    inputs: list[dict[str, Any]]
    target: Target | None
    steps: list[StoredStep]
    features: list[str]
    unused_columns: list[str]
    warnings: list[Notice]
    probes: dict[str, Any]
    training_inputs: NotRequired[list[dict[str, Any]]]
    table_digest: NotRequired[str | None]
    later_input_keys: NotRequired[list[str]]
    imported_from: NotRequired[str | None]


class Loaded(NamedTuple):
    version: Version
    fingerprint: str


@collector_paused()
def dump_version(version: Version, limits: Limits = DEFAULT_LIMITS) -> bytes:
    writer = TensorWriter()
    steps = [
        StoredStep(
            step=_stored_parameters(each.step),
            revision=each.step.revision,
            states=[writer.encode(state, f"steps.{index}.{part}") for part, state in enumerate(each.states)],
            rows=each.rows,
            sample_size=each.sample_size,
        )
        for index, each in enumerate(version.steps)
    ]
    manifest = Manifest(
        spec=version.spec.model_dump(mode="json"),
        rows=version.rows,
        read_as=version.read_as,
        inputs=_INPUTS.dump_python(version.inputs, mode="json"),
        target=writer.encode(version.target, "target"),
        steps=steps,
        features=[feature.name for feature in version.assembly.outputs],
        unused_columns=version.unused_columns,
        warnings=version.warnings,
        probes=writer.encode(make_probes(version), "probes"),
        training_inputs=_INPUTS.dump_python(list(version.training_inputs), mode="json"),
        table_digest=version.table_digest,
        later_input_keys=list(_LATER_INPUT_KEYS),
        imported_from=version.imported_from,
    )
    # MessagePack takes under half of JSON's bytes for these numbers, which shows with 30,000 columns.
    profiles = np.frombuffer(msgspec.msgpack.encode(version.profiles), dtype=np.uint8)
    data = pack(dict(manifest), {**writer.tensors(), "profiles": profiles})
    limits.check(
        "max_version_bytes", len(data), "The version", "Cap the vocabulary, levels or sample of a step."
    )
    return data


def _stored_parameters(step: Step) -> dict[str, Any]:
    unused = {
        name for name in step.later_parameters if getattr(step, name) == type(step).model_fields[name].default
    }
    return step.model_dump(mode="json", exclude=unused)


@collector_paused()
def load_version(data: bytes, limits: Limits = DEFAULT_LIMITS) -> Loaded:
    limits.check("max_version_bytes", len(data), "The version")
    try:
        written, tensors = unpack(data)
        manifest = msgspec.convert(written, Manifest)
        version = _version_of(manifest, tensors, limits)
        names = [feature.name for feature in version.assembly.outputs]
        require(names == manifest["features"], "the steps give the listed features")
        check_probes(version, decode(manifest["probes"], Probes, tensors))
        return Loaded(version, _fingerprint(manifest, tensors))
    except InvalidArtifact:
        raise
    # A file can be imported, and one with a true checksum can still hold anything at all.
    except Exception as error:
        reason = f"{type(error).__name__}: {str(error)[:300]}"
        raise InvalidArtifact(f"The stored version is inconsistent ({reason}). Export it again.") from error


def _version_of(manifest: Manifest, tensors: Tensors, limits: Limits) -> Version:
    limits.check("max_steps", len(manifest["steps"]), "The number of steps")
    steps = [_fitted_step(each, tensors) for each in manifest["steps"]]
    inputs = _INPUTS.validate_python(manifest["inputs"])
    limits.check("max_features", sum(column.width for column in inputs), "The number of input features")
    profiles = msgspec.msgpack.decode(tensors["profiles"].tobytes(), type=list[ColumnProfile])
    require([each.name for each in profiles] == [each.name for each in inputs], "each input has its profile")
    return Version(
        spec=FitSpec.model_validate(manifest["spec"]),
        rows=manifest["rows"],
        read_as=manifest["read_as"],
        inputs=inputs,
        profiles=profiles,
        target=manifest["target"],
        steps=steps,
        unused_columns=manifest["unused_columns"],
        warnings=manifest["warnings"],
        training_inputs=_INPUTS.validate_python(manifest.get("training_inputs", [])),
        table_digest=manifest.get("table_digest"),
        imported_from=manifest.get("imported_from"),
    )


def _fitted_step(stored: StoredStep, tensors: Tensors) -> FittedStep:
    kind, revision = stored["step"]["kind"], stored["revision"]
    if kind not in kind_names():
        raise too_new(f"a step of kind {kind!r}")
    if revision > step_class(kind).revision:
        raise too_new(f"revision {revision} of {kind}")
    require(revision in revisions_of(kind), f"{kind} has a known revision")
    cls = revisions_of(kind)[revision]
    if unknown := stored["step"].keys() - cls.model_fields.keys():
        raise too_new(f"the parameter {min(unknown)!r} of {kind}")
    state_class = get_type_hints(cls.fit, localns={"Data": Any})["return"]
    states = [decode(state, state_class, tensors) for state in stored["states"]]
    return FittedStep(cls.model_validate(stored["step"]), states, stored["rows"], stored["sample_size"])


def _fingerprint(manifest: Manifest, tensors: Tensors) -> str:
    """Worked out from the file as it is stored, so that no later release changes it."""
    steps = []
    for each in manifest["steps"]:
        ids = step_class(each["step"]["kind"]).not_in_fingerprint
        parameters = {key: value for key, value in each["step"].items() if key not in ids}
        steps.append([parameters, each["revision"], each["states"]])
    inputs = [[column[key] for key in _FINGERPRINTED_INPUT_KEYS] for column in manifest["inputs"]]
    for listed, column in zip(inputs, manifest["inputs"], strict=True):
        listed += [[key, column[key]] for key in manifest.get("later_input_keys", ()) if column.get(key)]
    learned = {name: tensor for name, tensor in tensors.items() if name.startswith("steps.")}
    return digest(learned, canonical_json([inputs, steps, manifest["features"]]))
