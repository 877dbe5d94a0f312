"""What the real HPA controller makes of the adapter's answers, at a fixed load."""

import copy
import json

import grpc
import pytest
import yaml

from rig import REPOSITORY, manifests
from rig.control_plane import DOWNSCALE_STABILIZATION, HPA_SYNC_PERIOD
from rig.metrics import DUTY_CYCLE, GOOGLE_DUTY_CYCLE, metric_path
from rig.namespace import Namespace
from rig.project import container_series
from rig.waiting import contains, equals, stays, wait_for

USERS_HPA = yaml.safe_load((REPOSITORY / "examples/hpa/gpu-duty-cycle.yaml").read_text())
LONG_ENOUGH_TO_SCALE = DOWNSCALE_STABILIZATION + 2 * HPA_SYNC_PERIOD
NEVER_DOWN = {"scaleDown": {"selectPolicy": "Disabled"}}


@pytest.fixture
def adapter(install, monitoring):
    return install(monitoring.config())


def replicas(namespace, workload):
    return namespace.fetch(workload)["spec"]["replicas"]


@pytest.mark.parametrize("has_selector", [True, False])
def test_hpa_reads_34_of_50_among_busy_neighbours(
    adapter, cluster, monitoring, namespace, deploy, has_selector
):
    deploy("inference", [31, 36, 33, 35, 33], kind="StatefulSet")
    deploy("inference-batch", [100, 100])  # Its pods' names start with the same word.
    elsewhere = Namespace(cluster)
    elsewhere.deploy("inference", 1, kind="StatefulSet")
    for namesake in [
        container_series("inference-0", elsewhere.name),
        container_series("inference-0", namespace.name, cluster_name="staging"),
        container_series("inference-0", namespace.name, location="europe-west4"),
    ]:
        monitoring.project.hold(namesake, 100)

    # Four pods would do, and this control plane would not wait five minutes to say so.
    manifest = copy.deepcopy(USERS_HPA)
    manifest["spec"]["behavior"] = NEVER_DOWN
    if not has_selector:
        del manifest["spec"]["metrics"][0]["external"]["metric"]["selector"]
    hpa = namespace.create(manifest)

    described = wait_for(lambda: namespace.describe(hpa), contains(" 34 / 50\n"))
    assert "5 current / 5 desired" in described


def test_kubectl_sees_what_the_hpa_sees_and_is_told_so(adapter, cluster, namespace, deploy):
    namespace.autoscale(deploy("inference", [46, 49]))
    path = metric_path(GOOGLE_DUTY_CYCLE, namespace=namespace.name)
    wait_for(lambda: cluster.api.get(path).values, equals(["48", "48"]))

    kubectl = cluster.kubectl("get", "--raw", path)

    labels = [item["metricLabels"] for item in json.loads(kubectl.stdout)["items"]]
    assert [each["hpa"] for each in labels] == ["inference", "inference"]
    assert len({each["replica"] for each in labels}) == 2
    assert "Warning" in kubectl.stderr
    assert "by=pod" in kubectl.stderr
    assert sorted(namespace.read(GOOGLE_DUTY_CYCLE, "by=pod").values) == ["46", "49"]


def test_binding_can_be_turned_off(install, monitoring, namespace, deploy):
    install(monitoring.config() | {"hpaBinding": False})
    hpa = namespace.autoscale(deploy("inference", [46, 49]))

    wait_for(lambda: namespace.describe(hpa), contains(" 47500m / 50\n"))


def test_two_hpas_with_one_request_are_told_which_selector_to_add(adapter, namespace, deploy):
    chat, search = deploy("chat", [48]), deploy("search", [52])
    hpas = [namespace.autoscale(chat), namespace.autoscale(search)]

    message = wait_for(lambda: namespace.read(GOOGLE_DUTY_CYCLE).refusal(409))
    assert all(word in message for word in ["chat", "search", "deployment"])

    for hpa, workload, shown in zip(hpas, [chat, search], [" 48 / 50", " 52 / 50"], strict=True):
        selector = {"deployment": workload["metadata"]["name"]}
        namespace.update(hpa, **manifests.hpa(workload, selector=selector)["spec"])
        wait_for(lambda hpa=hpa: namespace.describe(hpa), contains(shown))


def test_target_of_another_kind_is_followed_through_its_scale(adapter, namespace, deploy):
    replica_set = deploy("inference", [75, 75], kind="ReplicaSet")
    deploy("bystander", [100])

    namespace.autoscale(replica_set)

    wait_for(lambda: replicas(namespace, replica_set), equals(3))
    wait_for(lambda: namespace.read(GOOGLE_DUTY_CYCLE).values, equals(["50"] * 3))


def test_outage_holds_the_replicas_and_shows_its_cause(install, monitoring, namespace, deploy):
    install(monitoring.config(maxAge="3s"))
    workloads = [deploy(name, [50, 50, 50]) for name in ["average", "value"]]
    hpas = [
        namespace.autoscale(workloads[0], target_type="AverageValue"),
        namespace.autoscale(workloads[1], target_type="Value", metric=DUTY_CYCLE),
    ]

    def all_describe(text):
        return [wait_for(lambda hpa=hpa: namespace.describe(hpa), contains(text)) for hpa in hpas]

    all_describe(" 50 / 50")
    monitoring.failure = (grpc.StatusCode.PERMISSION_DENIED, "monitoring.timeSeries.list denied")
    assert all("<unknown> / 50" in text for text in all_describe("timeSeries.list denied"))
    stays(lambda: [replicas(namespace, each) for each in workloads], [3, 3], LONG_ENOUGH_TO_SCALE)

    monitoring.failure = None
    all_describe(" 50 / 50")


class TestTerminatingPodsUnderValue:
    """Ten pods are Ready, nine of them terminating, and the GPUs read 30 against a target of 60.

    https://github.com/kubernetes/website/issues/43970
    """

    @pytest.fixture
    def workload(self, adapter, namespace, deploy):
        deployment = deploy("inference", [30] * 10)
        namespace.lifecycle.terminating = namespace.lifecycle.pending = float("inf")
        namespace.update(deployment, replicas=1)
        wait_for(lambda: sum(pod.serving for pod in namespace.pods("inference")), equals(1))
        return deployment

    @pytest.mark.parametrize("selector", [None, {"reduce": "mean"}], ids=["default", "reducer"])
    def test_hpa_holds_where_the_plain_mean_asks_for_five(self, namespace, workload, selector):
        hpa = namespace.autoscale(workload, target_type="Value", target=60, selector=selector)

        wait_for(lambda: namespace.describe(hpa), contains(" 60 / 60"))
        stays(lambda: replicas(namespace, workload), 1, 3 * HPA_SYNC_PERIOD)
