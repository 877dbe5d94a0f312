"""Time-sharing and MPS, in each of the three forms that dcgm-exporter gives them."""

import itertools
from contextlib import ExitStack

import pytest

from rig import manifests
from rig.asking import value, values_by, warnings
from rig.control_plane import DOWNSCALE_STABILIZATION, HPA_SYNC_PERIOD
from rig.exporter import (
    ENGINE_ACTIVE,
    FB_FREE,
    FB_USED,
    GPU_UTIL,
    dcgm_source,
    gpu_labels,
    gpu_rows,
    old_fields,
    row,
)
from rig.metrics import DUTY_CYCLE, MEMORY_USAGE, NODE_DUTY_CYCLE
from rig.waiting import contains, equals, stays, wait_for

SHARERS = ["first", "second", "third"]
GKE_SHARING = {"cloud.google.com/gke-gpu-sharing-strategy": "time-sharing"}
NVIDIA_SHARING = {"nvidia.com/gpu.sharing-strategy": "mps"}
NOT_SHARING = {"nvidia.com/gpu.sharing-strategy": "none"}


def test_a_value_repeated_for_each_pod_is_one_gpu(scraping):
    """https://github.com/NVIDIA/dcgm-exporter/issues/587"""
    rows = [row(ENGINE_ACTIVE, 0.714, gpu_labels("GPU-a", pod, vgpu=pod)) for pod in SHARERS]
    adapter = scraping(*rows, gpu_rows("GPU-b", 11, "alone"))

    assert values_by(adapter, "pod") == dict.fromkeys(SHARERS, "71") | {"alone": "11"}
    assert values_by(adapter, "gpu", NODE_DUTY_CYCLE) == {"GPU-a": "71", "GPU-b": "11"}
    assert value(adapter, NODE_DUTY_CYCLE) == "41"
    assert value(adapter) == "41"


def test_a_pod_gets_its_own_share_where_there_is_one(scraping):
    device = gpu_labels("GPU-a")
    rows = [row(GPU_UTIL, 90, device), row(FB_USED, 600, device), row(FB_FREE, 400, device)]
    for pod, share, mib in zip(SHARERS, [60, 30, 0], [100, 200, 300], strict=True):
        labels = gpu_labels("GPU-a", pod, vgpu=pod)
        rows += [row(GPU_UTIL, share, labels), row(FB_USED, mib, labels)]
        rows += [row(ENGINE_ACTIVE, 0.88, labels), row(FB_FREE, 400, labels)]  # Still repeated.
    adapter = scraping(*rows, gpu_rows("GPU-b", 10))

    assert values_by(adapter, "pod") == {"first": "60", "second": "30", "third": "0"}
    assert value(adapter) == "30"
    assert values_by(adapter, "pod", MEMORY_USAGE) == {"first": "10", "second": "20", "third": "30"}
    assert value(adapter, NODE_DUTY_CYCLE) == "50"


def test_containers_of_one_pod_that_share_a_gpu_count_it_once(scraping):
    rows = [gpu_rows("GPU-a", 90, "pod", container=name) for name in ["main", "sidecar"]]

    assert value(scraping(*rows, gpu_rows("GPU-b", 10, "pod"))) == "50"


class TestWithACluster:
    @pytest.fixture
    def on_node(self, cluster, namespace):
        """Creates a Node, and on it a Deployment of the same name. Returns the Deployment."""
        nodes, instance_ids = ExitStack(), map(str, itertools.count())

        def deploy(name, labels, replicas=1, gpus=1):
            nodes.enter_context(cluster.node(name, next(instance_ids), labels))
            workload = manifests.workload(name, replicas, node_name=name)
            resources = {"limits": {"nvidia.com/gpu": gpus} if gpus else {}}
            containers = [{**manifests.CONTAINERS[0], "resources": resources}]
            workload["spec"]["template"]["spec"]["containers"] = containers
            created = namespace.create(workload)
            wait_for(lambda: sum(pod.serving for pod in namespace.pods(name)), equals(replicas))
            return created

        with nodes:
            yield deploy

    @pytest.fixture
    def start(self, install, exporter):
        def with_rows(*rows):
            exporter.page = "".join(rows)
            return install({"sources": [dcgm_source(exporter, interval="1s")]})

        return with_rows

    def test_workloads_on_other_nodes_do_not_scale_each_other(self, namespace, on_node, start):
        """https://github.com/nonokangwei/Stable-Diffusion-on-GCP/issues/12"""
        on_node("node-a", GKE_SHARING)
        quiet = on_node("node-b", GKE_SHARING)
        start(gpu_rows("GPU-a", 90, node="node-a"), gpu_rows("GPU-b", 10, node="node-b"))

        namespace.autoscale(quiet, target=10, metric=DUTY_CYCLE)

        wait_for(lambda: namespace.read().values_by("hpa"), equals({"node-b": "10"}))
        by_workload = namespace.read(selector="by=deployment").values_by("deployment")
        assert by_workload == {"node-a": "90", "node-b": "10"}

    def test_a_repeated_value_counts_once_in_an_hpas_load(self, namespace, on_node, start):
        workload = on_node("server", GKE_SHARING, replicas=4)
        *sharers, alone = (pod.name for pod in namespace.pods("server"))
        rows = [gpu_rows("GPU-a", 90, pod, namespace.name, node="server") for pod in sharers]
        start(*rows, gpu_rows("GPU-b", 10, alone, namespace.name, node="server"))

        namespace.autoscale(workload, target=40, metric=DUTY_CYCLE, minReplicas=4, maxReplicas=4)

        wait_for(lambda: namespace.read().values, equals(["50"] * 4))  # Over pods it is 70.

    def test_an_exporter_without_host_pid_does_not_shrink_a_busy_workload(self, namespace, start):
        """It finds no pod's processes, so it writes 0 for every share."""
        workload = namespace.deploy("server", 6)
        shares = old_fields(95, memory=80) | {GPU_UTIL: 0, FB_USED: 0}
        rows = []
        for n, pod in enumerate(namespace.pods("server")):
            labels = gpu_labels(f"GPU-{n}", pod.name, namespace.name)
            rows.append(gpu_rows(f"GPU-{n}", 95, memory=80))
            rows += [row(metric, share, labels) for metric, share in shares.items()]
        start(*rows)

        hpa = namespace.autoscale(workload, target=95, metric=DUTY_CYCLE)

        wait_for(lambda: namespace.scaling_active(hpa)["status"], equals("True"))
        long_enough = DOWNSCALE_STABILIZATION + 2 * HPA_SYNC_PERIOD
        stays(lambda: namespace.fetch(workload)["spec"]["replicas"], 6, long_enough)
        wait_for(lambda: namespace.describe(hpa), contains(" 95 / 95"))
        assert "hostPID" in warnings(namespace.read())
        assert namespace.read(MEMORY_USAGE).values == ["80"]

    def test_a_pod_with_no_row_gets_the_device_only_if_it_must_be_using_it(
        self, namespace, on_node, start
    ):
        on_node("shared", NVIDIA_SHARING, replicas=2)
        on_node("not-shared", NOT_SHARING)
        on_node("two-gpus", GKE_SHARING)
        on_node("no-request", GKE_SHARING, gpus=0)
        named, unnamed = (pod.name for pod in namespace.pods("shared"))
        start(
            gpu_rows("GPU-a", 70, named, namespace.name, node="shared"),
            gpu_rows("GPU-b", 10, node="not-shared"),
            gpu_rows("GPU-c", 20, node="two-gpus"),
            gpu_rows("GPU-d", 30, node="two-gpus"),
            gpu_rows("GPU-e", 40, node="no-request"),
        )

        wait_for(
            lambda: namespace.read(selector="by=pod").values_by("pod"),
            equals({named: "70", unnamed: "70"}),
        )
