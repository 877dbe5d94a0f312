"""The example HPAs, run by the real controller on what a real ResourceManager reports."""

import json

import pytest
import yaml

from hadoop.asking import config
from hadoop.release import NEWEST, OLDEST
from hadoop.resource_manager import GB, ResourceManager, Size
from rig import REPOSITORY
from rig.control_plane import DOWNSCALE_STABILIZATION, HPA_SYNC_PERIOD
from rig.metrics import metric_path
from rig.waiting import contains, equals, stays, wait_for

NODE_MANAGER = Size(32 * GB, 8)  # As the examples assume.
LONG_ENOUGH_TO_SCALE = DOWNSCALE_STABILIZATION + 2 * HPA_SYNC_PERIOD


@pytest.fixture
def manager(request, cluster, release_of, tmp_path):
    """It has no nodes yet."""
    with ResourceManager(release_of(request.param), tmp_path / "manager") as running:
        yield running


def add_node_managers(manager, count):
    for _ in range(count):
        manager.command("node", *NODE_MANAGER)


def deploy_node_managers(namespace, manager, count):
    add_node_managers(manager, count)
    return namespace.deploy(
        "nodemanager", count, kind="StatefulSet", podManagementPolicy="Parallel"
    )


def example(name):
    return yaml.safe_load((REPOSITORY / "examples/hpa" / name).read_text())


@pytest.mark.parametrize("manager", [OLDEST], indirect=True)
def test_scales_on_queue_usage_until_the_queue_has_room(manager, cluster, namespace, install):
    workload = deploy_node_managers(namespace, manager, 3)
    manager.submit("b", 24, Size(1 * GB, 1))  # Every vCore, and a quarter of the memory.
    # A new adapter holds an HPA that has just scaled for as long as maxAge.
    install(config(manager.url, maxAge="10s"))
    namespace.lifecycle.loading = float("inf")  # A pod is Ready only once its node has joined.

    hpa = namespace.create(example("yarn-queue-usage.yaml"))

    wait_for(lambda: len(namespace.pods("nodemanager")), equals(5))
    # The queue still reads 100, but the HPA is held until the new pods carry some of it.
    wait_for(lambda: namespace.describe(hpa), contains(" 70 / 70\n"))
    add_node_managers(manager, 2)
    namespace.lifecycle.loading = 0
    wait_for(lambda: namespace.describe(hpa), contains(" 60 / 70\n"))
    stays(lambda: namespace.fetch(workload)["spec"]["replicas"], 5, LONG_ENOUGH_TO_SCALE)


@pytest.mark.parametrize("manager", [NEWEST], indirect=True)
def test_scales_on_pending_memory(manager, cluster, namespace, install):
    workload = deploy_node_managers(namespace, manager, 1)
    manager.submit("b", 40, Size(4 * GB, 1), granted=8)  # The rest would fill four pods.
    install(config(manager.url))

    hpa = namespace.create(example("yarn-pending-memory.yaml"))

    wait_for(lambda: namespace.fetch(workload)["spec"]["replicas"], equals(4))
    wait_for(lambda: namespace.describe(hpa), contains(" 32768 / 32768\n"))
    stays(lambda: namespace.fetch(workload)["spec"]["replicas"], 4, LONG_ENOUGH_TO_SCALE)


@pytest.mark.parametrize("manager", [OLDEST], indirect=True)
def test_kubectl_shows_whole_numbers(manager, cluster, namespace, install):
    add_node_managers(manager, 3)
    manager.submit("a", 8, Size(1 * GB, 1))  # A third of the vCores.
    install(config(manager.url))

    def raw(metric):
        kubectl = cluster.kubectl("get", "--raw", metric_path(metric, "queue=a", namespace.name))
        assert kubectl.returncode == 0, kubectl.stderr
        return [item["value"] for item in json.loads(kubectl.stdout)["items"]]

    wait_for(lambda: raw("queue_usage_of_partition"), equals(["33"]))
    assert raw("queue_usage") == ["42"]
    assert raw("queue_usage_of_guarantee") == ["111"]
