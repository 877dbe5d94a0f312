"""Where a pod's server is looked for."""

import json
from typing import NamedTuple

import pytest

from inference.tenant import DEFAULT_PORTS, Tenant, wait_for_scrapes
from on_call.terminal import output
from rig.adapter import Adapter
from rig.model_server import REQUESTS, ModelServer, inference_source, vllm_page
from rig.waiting import equals, wait_for

RIGHT, WRONG = 7, 99
SIDECAR_PAGE = "envoy_server_live 1\n"


class Layout(NamedTuple):
    """A pod with its server at `port` and `path`."""

    port: int
    path: str = "/metrics"
    annotations: dict | None = None
    labels: dict | None = None
    declared: tuple = ()
    later: tuple = ()  # Ports with a model server that comes later in the order.
    sidecars: tuple = ()  # Ports with some other program's metrics.


def declare(port, name=None, protocol="TCP"):
    return {"containerPort": port, "name": name, "protocol": protocol}


PROMETHEUS = {"prometheus.io/port": "9101", "prometheus.io/path": "/stats"}
KSERVE = {"prometheus.kserve.io/port": "9102", "prometheus.kserve.io/path": "/kserve"}
AIBRIX = {"model.aibrix.ai/port": "9103"}
DECLARED = (declare(9105, "http"), declare(9104, "http-metrics"))
PLAIN_KSERVE = {"prometheus.kserve.io/port": "9102"}

LAYOUTS = {
    "prometheus": Layout(
        9101, "/stats", PROMETHEUS | PLAIN_KSERVE, AIBRIX, DECLARED, (9102, 9103, 9104, 8000)
    ),
    "kserve": Layout(9102, "/kserve", KSERVE, AIBRIX, DECLARED, (9103, 9104, 8000)),
    "aibrix": Layout(9103, labels=AIBRIX, declared=DECLARED, later=(9104, 8000)),
    "named-for-metrics": Layout(9104, declared=DECLARED, later=(9105, 8000)),
    "declared": Layout(9105, declared=(declare(9106), declare(9105)), later=(8000,)),
    "udp": Layout(8000, declared=(declare(9105, "metrics", "UDP"),), later=(9105,)),
    "ninth-declared": Layout(8000, declared=tuple(map(declare, range(9111, 9120))), later=(9119,)),
    "annotated-sidecar": Layout(8000, annotations={"prometheus.io/port": "9101"}, sidecars=(9101,)),
    "behind-a-sidecar": Layout(8001, declared=(declare(8000),), sidecars=(8000,)),
    "nim": Layout(8000, "/v1/metrics", later=(8080,)),
}
# Only root may listen on port 80.
UNPRIVILEGED = [port for port in DEFAULT_PORTS if port != 80]
LAYOUTS |= {
    f"default-{port}": Layout(port, later=tuple(UNPRIVILEGED[index + 1 : index + 2]))
    for index, port in enumerate(UNPRIVILEGED)
}
MEMBER = {"app": "chat"}


@pytest.fixture(scope="module")
def one_poll(cluster, tmp_path_factory):
    """What `get` reads of each layout, and the servers that it should not have come to."""
    with Tenant(cluster) as tenant:
        later, marked = {}, {"scrape": tenant.name}
        for name, layout in LAYOUTS.items():
            server = tenant.listen(vllm_page(RIGHT), port=layout.port, path=layout.path)
            for port in layout.sidecars:
                tenant.listen(SIDECAR_PAGE, server.host, port)
            later[name] = [tenant.listen(vllm_page(WRONG), server.host, at) for at in layout.later]
            labels = marked | (layout.labels or {})
            tenant.run_pod(name, server, labels, layout.annotations, layout.declared)
        wait_for(
            lambda: sum(pod.serving for pod in cluster.kubelet.pods(tenant.name)),
            equals(len(LAYOUTS)),
        )

        config = {"sources": [inference_source(selector=f"scrape={tenant.name}")]}
        flags = ["-n", tenant.name, "-l", "by=pod", "--kubeconfig", cluster.adapter_kubeconfig]
        result = Adapter(tmp_path_factory.mktemp("ports"), config).get(
            REQUESTS, *flags, "-o", "json"
        )
    items = json.loads(output(result))["items"]
    return {item["metricLabels"]["pod"]: int(item["value"]) for item in items}, later


@pytest.mark.parametrize("name", LAYOUTS)
def test_first_place_with_a_model_server_is_found_in_one_poll(one_poll, name):
    counts, later = one_poll

    assert counts.get(name) == RIGHT
    assert not any(server.requests for server in later[name])


@pytest.fixture
def tenant(adapter, tenant):
    """An HPA picks each of its pods that has the labels MEMBER."""
    tenant.want(tenant.serve("router", [0]), selector={"label.app": "chat"})
    return tenant


def test_search_goes_on_past_a_port_that_never_answers(tenant):
    server = tenant.listen(vllm_page(RIGHT))
    mute = tenant.listen("", server.host, 9105)
    mute.behaviour = ModelServer.hang

    tenant.run_pod("mute-port", server, MEMBER, ports=[declare(9105, "zmq")])

    assert wait_for(lambda: tenant.counts().get("mute-port")) == RIGHT
    assert mute.requests


def test_place_is_kept_for_the_pods_life(tenant):
    server = tenant.listen(vllm_page(RIGHT), port=8080)
    pod = tenant.run_pod("settled", server, MEMBER)
    wait_for(lambda: tenant.counts().get("settled"))

    earlier = tenant.listen(vllm_page(WRONG), server.host, 8000)
    server.status = 503
    wait_for_scrapes(server)
    assert earlier.requests == []

    tenant.remove(pod)
    tenant.run_pod("settled", server, MEMBER)
    wait_for(lambda: tenant.counts().get("settled"), equals(WRONG))
