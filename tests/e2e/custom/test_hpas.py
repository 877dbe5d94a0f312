"""Requests that an HPA makes, at a fixed load.

The closed-loop tests have the controller ask in v1beta2, so here it is offered only v1beta1.
"""

import json
from typing import NamedTuple

import pytest

from rig.asking import warnings
from rig.metrics import DUTY_CYCLE
from rig.namespace import Namespace
from rig.waiting import contains, wait_for

VERSION = "v1beta1"


class Case(NamedTuple):
    metric_type: str
    target_type: str
    objects: str
    values: list


# Each workload has two pods, which read 46 and 49.
CASES = {
    "each": Case("Pods", "AverageValue", "pods/*", ["48", "48"]),
    "whole": Case("Object", "Value", "deployments.apps/whole", ["48"]),
    "shared": Case("Object", "AverageValue", "deployments.apps/shared", ["96"]),
}


@pytest.fixture(scope="module")
def scaled(cluster, google, adapter):
    """A namespace with a settled workload and an HPA for each case, all on the same metric."""
    namespace = Namespace(cluster)
    workloads = [namespace.deploy_gpus(google.project, name, [46, 49]) for name in CASES]
    with cluster.custom_group(adapter, [VERSION]):
        for workload, case in zip(workloads, CASES.values(), strict=True):
            types = {"metric_type": case.metric_type, "target_type": case.target_type}
            namespace.autoscale(workload, metric=DUTY_CYCLE, **types)
        yield namespace
        namespace.stop_autoscaling()


def wait_until_shown(namespace, name):
    wait_for(lambda: namespace.describe({"metadata": {"name": name}}), contains(" 48 / 50\n"))


@pytest.mark.parametrize("name", CASES)
def test_kubectl_sees_what_the_hpa_sees_and_is_told_so(scaled, name):
    case = CASES[name]
    wait_until_shown(scaled, name)

    labels = f"app={name}" if case.metric_type == "Pods" else None
    reply = scaled.read_custom(case.objects, labels=labels, version=VERSION)

    assert list(reply.values_by_object.values()) == case.values
    assert name in warnings(reply)


def test_request_with_other_labels_gets_each_pods_own_measurement(scaled):
    wait_until_shown(scaled, "each")

    reply = scaled.read_custom(labels="app=each,pod-template-hash", version=VERSION)

    assert sorted(reply.values) == ["46", "49"]
    assert not warnings(reply)


@pytest.mark.parametrize("name", CASES)
def test_get_asks_as_the_hpa_does_and_explains(cluster, adapter, scaled, name):
    wait_until_shown(scaled, name)
    arguments = [DUTY_CYCLE, "--hpa", name, "--explain", "-n", scaled.name]
    arguments += ["--kubeconfig", cluster.adapter_kubeconfig]

    as_json, as_text = adapter.get(*arguments, "-o", "json"), adapter.get(*arguments)

    assert as_json.returncode == as_text.returncode == 0, as_json.stderr + as_text.stderr
    answer = json.loads(as_json.stdout)
    assert answer["kind"] == "MetricValueList"
    assert [item["value"] for item in answer["items"]] == CASES[name].values
    expected = {"name": name, "workload": f"Deployment/{name}", "desiredReplicas": 2}
    assert expected.items() <= answer["explanation"]["hpa"].items()
    assert all(pod.name in as_text.stdout for pod in scaled.pods(name))
