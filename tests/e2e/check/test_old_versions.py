"""A corrected manifest means to the real API server what the original meant, but for its fix."""

import json

import pytest
import yaml

from check.report import Report
from rig import manifests
from rig.kube_api import collection_path

KIND = "HorizontalPodAutoscaler"
ALPHA = "autoscaling.alpha.kubernetes.io"
OWN_ANNOTATIONS = {"example.com/owner": "serving"}
SERVICE = {"apiVersion": "v1", "kind": "Service", "name": "front"}
BY_PATH = {"matchLabels": {"path": "chat"}}
BY_MODEL = {"matchExpressions": [{"key": "model", "operator": "In", "values": ["L4", "T4"]}]}
BOUNDS = {
    "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "chat"},
    "minReplicas": 2,
    "maxReplicas": 9,
}

# The target that each original has by mistake, and the one that `check` writes in its place.
FRACTION, PERCENT = "600m", "60"

BEHAVIOR = {
    "scaleUp": {
        "stabilizationWindowSeconds": 45,
        "selectPolicy": "Min",
        "policies": [
            {"type": "Pods", "value": 3, "periodSeconds": 90},
            {"type": "Percent", "value": 40, "periodSeconds": 120},
        ],
    },
    "scaleDown": {
        "selectPolicy": "Disabled",
        "policies": [{"type": "Percent", "value": 100, "periodSeconds": 15}],
    },
}
# The API server writes this from a Go type with no JSON names, so it has capitals and nulls.
BEHAVIOR_ANNOTATION = """{
  "ScaleUp": {"StabilizationWindowSeconds": 45, "SelectPolicy": "Min", "Policies": [
    {"Type": "Pods", "Value": 3, "PeriodSeconds": 90},
    {"Type": "Percent", "Value": 40, "PeriodSeconds": 120}]},
  "ScaleDown": {"StabilizationWindowSeconds": null, "SelectPolicy": "Disabled", "Policies": [
    {"Type": "Percent", "Value": 100, "PeriodSeconds": 15}], "Tolerance": null}
}"""


def typed(kind, **source):
    return {"type": kind, kind[0].lower() + kind[1:]: source}


def old_metrics(target):
    """As v2beta1 has them, and v1's annotation. The last is the one that v1 has a field for."""
    return [
        typed(
            "External",
            metricName="gpu_duty_cycle",
            metricSelector=BY_MODEL,
            targetAverageValue=target,
        ),
        typed("External", metricName="queue_usage", targetValue="70"),
        typed("Pods", metricName="sessions", selector=BY_PATH, targetAverageValue="12"),
        typed("Object", target=SERVICE, metricName="latency", selector=BY_PATH, targetValue="250m"),
        typed("Resource", name="memory", targetAverageValue="3Gi"),
        typed("ContainerResource", name="cpu", container="server", targetAverageUtilization=65),
        typed("Resource", name="cpu", targetAverageUtilization=75),
    ]


def new_metrics(target):
    def average(value):
        return {"type": "AverageValue", "averageValue": value}

    def whole(value):
        return {"type": "Value", "value": value}

    def utilization(value):
        return {"type": "Utilization", "averageUtilization": value}

    gpus = {"name": "gpu_duty_cycle", "selector": BY_MODEL}
    latency = {"name": "latency", "selector": BY_PATH}
    return [
        typed("External", metric=gpus, target=average(target)),
        typed("External", metric={"name": "queue_usage"}, target=whole("70")),
        typed("Pods", metric={"name": "sessions", "selector": BY_PATH}, target=average("12")),
        typed("Object", describedObject=SERVICE, metric=latency, target=whole("250m")),
        typed("Resource", name="memory", target=average("3Gi")),
        typed("ContainerResource", name="cpu", container="server", target=utilization(65)),
        typed("Resource", name="cpu", target=utilization(75)),
    ]


def hpa(version, annotations=None, **spec):
    result = manifests.manifest(f"autoscaling/{version}", KIND, "chat", spec=BOUNDS | spec)
    old = {f"{ALPHA}/{name}": text for name, text in (annotations or {}).items()}
    result["metadata"]["annotations"] = OWN_ANNOTATIONS | old
    return result


def v1(target, behavior=BEHAVIOR_ANNOTATION):
    annotations = {"metrics": json.dumps(old_metrics(target)[:-1]), "behavior": behavior}
    return hpa("v1", annotations, targetCPUUtilizationPercentage=75)


def v2beta1(target, behavior=BEHAVIOR_ANNOTATION):
    return hpa("v2beta1", {"behavior": behavior}, metrics=old_metrics(target))


def v2(target, version="v2"):
    return hpa(version, metrics=new_metrics(target), behavior=BEHAVIOR)


@pytest.fixture
def stored(cluster, namespace):
    """What the API server makes of a manifest's text, as v2."""

    def store(text):
        applied = cluster.kubectl("create", "-n", namespace.name, "-f", "-", stdin=text)
        assert applied.returncode == 0, applied.stderr
        [kept] = cluster.api.get(collection_path("autoscaling/v2", KIND, namespace.name)).items
        namespace.stop_autoscaling()
        return {"annotations": kept["metadata"]["annotations"], "spec": kept["spec"]}

    return store


@pytest.mark.parametrize(
    ("original", "finding_ids"),
    [
        (v1(FRACTION), ["bad-target"]),
        (v2beta1(FRACTION), ["bad-target", "removed-api"]),
        (v2beta1(PERCENT, behavior=json.dumps(BEHAVIOR)), ["removed-api"]),
        (v2(FRACTION, "v2beta2"), ["bad-target", "removed-api"]),
    ],
    ids=["v1", "v2beta1", "v2beta1-by-hand", "v2beta2"],
)
def test_nothing_changes_but_the_fix(program, stored, original, finding_ids):
    text = yaml.safe_dump(original)
    findings = Report(program, "-f", "-", stdin=text).findings

    corrected = program.run("check", "-f", "-", stdin=text).stdout

    assert sorted(each["id"] for each in findings if each["severity"] == "error") == finding_ids
    assert stored(corrected) == stored(json.dumps(v2(PERCENT)))
    assert ALPHA not in json.dumps(yaml.safe_load(corrected))
    assert program.run("check", "-f", "-", stdin=corrected).returncode == 0


@pytest.mark.parametrize(
    "behavior",
    [BEHAVIOR_ANNOTATION, json.dumps(BEHAVIOR)],
    ids=["exported", "by-hand"],
)
def test_v1_is_read_as_the_api_server_reads_it(program, stored, behavior):
    corrected = program.run("check", "-f", "-", stdin=json.dumps(v1(FRACTION, behavior))).stdout

    assert stored(corrected) == stored(json.dumps(v1(PERCENT, behavior)))
