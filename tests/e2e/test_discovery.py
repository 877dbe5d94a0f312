"""What Kubernetes' own tools learn about both API groups, before any source is configured."""

import pytest

from rig.adapter import Adapter
from rig.metrics import (
    CUSTOM_GROUP,
    CUSTOM_VERSIONS,
    DISCOVERY,
    DUTY_CYCLE,
    GROUP,
    NODE_DUTY_CYCLE,
    VERSION,
    custom_discovery,
    custom_path,
    metric_path,
)
from rig.namespace import Namespace
from rig.waiting import contains, equals, wait_for


@pytest.fixture(scope="module", autouse=True)
def adapter(cluster, tmp_path_factory):
    with Adapter(tmp_path_factory.mktemp("discovery"), {}, cluster.adapter_kubeconfig) as running:
        cluster.register(running)
        with cluster.custom_group(running):
            yield running


def test_api_service_is_available(cluster):
    wait = cluster.kubectl("wait", "--for=condition=Available", f"apiservice/{VERSION}.{GROUP}")
    assert wait.returncode == 0, wait.stderr


def test_discovery_is_not_empty(cluster):
    """https://github.com/GoogleCloudPlatform/k8s-stackdriver/issues/523"""
    resources = cluster.api.get(DISCOVERY).json["resources"]

    assert DUTY_CYCLE in [resource["name"] for resource in resources]
    listing = ["api-resources", f"--api-group={GROUP}"]
    assert wait_for(lambda: cluster.kubectl(*listing).stdout, contains(DUTY_CYCLE))


@pytest.mark.parametrize("version", CUSTOM_VERSIONS)
def test_custom_metrics_are_listed_under_their_objects(cluster, version):
    listing = cluster.api.get(custom_discovery(version)).json
    resources = listing["resources"]
    namespaced = {resource["name"]: resource["namespaced"] for resource in resources}

    assert listing["kind"] == "APIResourceList"
    assert listing["groupVersion"] == f"{CUSTOM_GROUP}/{version}"
    assert {(each["kind"], *each["verbs"]) for each in resources} == {("MetricValueList", "get")}
    for objects in ["pods", "deployments.apps", "statefulsets.apps", "services"]:
        assert namespaced[f"{objects}/{DUTY_CYCLE}"]
    assert f"namespaces/{DUTY_CYCLE}" in namespaced
    assert not namespaced[f"nodes/{NODE_DUTY_CYCLE}"]
    assert f"pods/{NODE_DUTY_CYCLE}" not in namespaced


def test_kubectl_discovers_every_version_without_complaint(cluster):
    def complaints():
        kubectl = cluster.kubectl("api-resources")
        return kubectl.returncode, kubectl.stderr

    wait_for(complaints, equals((0, "")))
    versions = cluster.kubectl("api-versions").stdout.split()
    assert {f"{CUSTOM_GROUP}/{version}" for version in CUSTOM_VERSIONS} <= set(versions)


def test_api_server_accepts_the_openapi_v2_document(cluster):
    """https://github.com/zalando-incubator/kube-metrics-adapter/issues/99"""
    wait_for(lambda: "ExternalMetricValueList" in cluster.api.get("/openapi/v2").text)


def test_api_server_accepts_the_openapi_v3_documents(cluster):
    index = wait_for(lambda: cluster.api.get("/openapi/v3").json["paths"], contains(DISCOVERY[1:]))

    document = cluster.api.get(index[DISCOVERY[1:]]["serverRelativeURL"]).json

    assert document["openapi"].startswith("3.")
    assert any("ExternalMetricValue" in name for name in document["components"]["schemas"])


@pytest.mark.parametrize(
    "path", [metric_path(), custom_path("metrics")], ids=["external", "custom"]
)
def test_metric_request_says_that_a_source_is_needed(cluster, path):
    kubectl = cluster.kubectl("get", "--raw", path)

    assert kubectl.returncode == 1
    assert "source" in kubectl.stderr


def test_namespaces_can_still_be_deleted(cluster):
    """The namespace controller waits for ever on an API that it cannot discover or empty."""
    path = f"/api/v1/namespaces/{Namespace(cluster).name}"

    cluster.api.delete(path)

    wait_for(lambda: cluster.api.get(path).status, equals(404), timeout=90)
