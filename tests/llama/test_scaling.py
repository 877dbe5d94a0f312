"""Real requests to a real server in each pod, under the real HPA controller."""

import pytest

from closed_loop.pod_servers import PodServers
from rig.kube_api import Watch, collection_path
from rig.model_server import REQUESTS, inference_source
from rig.waiting import equals, stays, wait_for

NAME = "llama"
TARGET, MOST = 4, 5
# A scrape that a busy machine delays past the interval times out, and holds the count meanwhile.
SOURCE = inference_source(interval="2s", timeout="2s", maxAge="6s")
TIMEOUT = 90


@pytest.fixture
def servers(namespace, new_server):
    running = PodServers(namespace, lambda _pod, host: new_server(host))
    yield running
    running.stop()


@pytest.fixture
def path(cluster, namespace):
    """Every value that the workload's spec.replicas has had."""
    counts = []

    def record(_event, workload):
        if counts[-1:] != [workload["spec"]["replicas"]]:
            counts.append(workload["spec"]["replicas"])

    watch = Watch(cluster.api, collection_path("apps/v1", "Deployment", namespace.name), record)
    yield counts
    watch.stop()


def test_requests_scale_a_deployment_up_and_back_down(install, namespace, servers, path):
    """Requests stay where they were sent, so only two servers ever take a core."""

    def settles_with(*in_flight):
        """Waits until the workload has just these pods, and its HPA wants no others."""

        def read():
            values = namespace.read(REQUESTS, "by=pod").values
            [status] = namespace.read("hpa_status").items
            state = status["metricLabels"]["state"]
            return sorted(map(int, values), reverse=True), len(namespace.pods(NAME)), state

        wait_for(read, equals((list(in_flight), len(in_flight), "ok")), TIMEOUT)

    install({"sources": [SOURCE]})
    workload = namespace.deploy(NAME, replicas=1)
    namespace.autoscale(workload, metric=REQUESTS, target=TARGET, maxReplicas=MOST)
    [first] = namespace.pods(NAME)
    settles_with(0)

    servers[first].open_requests(7)
    settles_with(7, 0)

    [second] = [pod for pod in namespace.pods(NAME) if pod is not first]
    servers[second].open_requests(4)
    settles_with(7, 4, 0)
    stays(lambda: path, [1, 2, 3], seconds=4)

    for pod in [first, second]:
        servers[pod].close_requests()
    settles_with(0)
    # A poll may come when only one of the two servers has seen its requests end.
    assert path in ([1, 2, 3, 1], [1, 2, 3, 2, 1])
