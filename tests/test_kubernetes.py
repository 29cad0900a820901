"""The manifests, against Kubernetes' schemas and against our own settings."""

import kubernetes_validate
import pytest
import yaml

from app.base.settings import Settings
from tests.support.tables import ROOT

FOLDER = ROOT / "deploy/kubernetes"
FILES = yaml.safe_load((FOLDER / "kustomization.yaml").read_text())["resources"]
RESOURCES = [each for name in FILES for each in yaml.safe_load_all((FOLDER / name).read_text())]
PODS = [each["spec"]["template"]["spec"] for each in RESOURCES if each["kind"] in ("Deployment", "Job")]
VERSION = "1.34"


@pytest.mark.parametrize("resource", RESOURCES, ids=lambda each: f"{each['kind']}/{each['metadata']['name']}")
def test_a_resource_fits_the_schema(resource):
    assert kubernetes_validate.validate(resource, VERSION, strict=True) == VERSION
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate({**resource, "metadata": {"nmae": "x"}}, VERSION, strict=True)


@pytest.mark.parametrize("pod", PODS, ids=lambda pod: pod["containers"][0]["name"])
def test_a_pod_has_real_settings_time_to_stop_and_no_shared_disk(pod):
    shared = next(each["data"] for each in RESOURCES if each["kind"] == "ConfigMap")
    variables = shared | {each["name"]: each["value"] for each in pod["containers"][0].get("env", ())}
    given = {
        name.removeprefix("FEATURIZERS_").lower(): value
        for name, value in variables.items()
        if name.startswith("FEATURIZERS_")
    }
    assert given.keys() <= Settings.model_fields.keys()
    settings = Settings(**given)
    assert settings.dataset_store is not None
    assert all(volume.keys() == {"name", "emptyDir"} for volume in pod["volumes"])
    if pod.get("restartPolicy") != "Never":
        assert pod["terminationGracePeriodSeconds"] > settings.drain_seconds + settings.shutdown_seconds
