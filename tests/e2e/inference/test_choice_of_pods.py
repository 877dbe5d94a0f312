"""Which pods are scraped. Where one must not be, a witness shows that polls have gone by."""

import pytest

from inference.tenant import wait_for_scrapes
from rig import manifests
from rig.metrics import DUTY_CYCLE
from rig.model_server import KV_CACHE, REQUESTS, WAITING
from rig.waiting import equals, wait_for


def test_nothing_is_scraped_before_or_after_it_is_wanted(cluster, adapter, tenant):
    chat, witness = tenant.serve("chat", [3]), tenant.serve("witness", [1])
    [server] = chat.servers

    assert "HPA" in tenant.read(REQUESTS).refusal(404)
    first = wait_for(
        lambda: cluster.kubectl("get", REQUESTS, "-n", tenant.name).stderr,
        lambda error: "(NotFound)" in error,
    )
    assert all(word in first for word in ["HPA", "ScaledObject", "selector"]), first
    tenant.want(witness, selector={"hpa": "witness"})
    wait_for_scrapes(witness.servers[0])
    assert server.requests == []

    hpa = tenant.want(chat)
    wait_for(tenant.counts, equals({"chat-0": 3, "witness-0": 1}))

    tenant.remove(hpa)
    wait_for(tenant.counts, equals({"witness-0": 1}))
    scrapes = len(server.requests)
    wait_for_scrapes(witness.servers[0])
    assert len(server.requests) == scrapes


def test_each_way_of_naming_a_metric(adapter, new_tenant):
    tenant, neighbour = new_tenant(), new_tenant()
    unwanted = [
        tenant.serve("unscaled", [1]),
        tenant.serve("by-duty-cycle", [1]),
        neighbour.serve("external", [1]),  # The same labels as a workload that is wanted.
    ]
    tenant.want(unwanted[1], metric=DUTY_CYCLE)
    ways = {
        "external": {},
        "pods": {"metric_type": "Pods", "metric": WAITING},
        "object": {"metric_type": "Object", "metric": KV_CACHE},
    }
    for name, options in ways.items():
        tenant.want(tenant.serve(name, [2]), **options)
    keda = tenant.serve("keda", [2])
    tenant.want_by_keda(keda)

    wait_for(tenant.counts, equals({f"{name}-0": 2 for name in [*ways, "keda"]}))

    wait_for_scrapes(keda.servers[0])
    assert [workload.servers[0].requests for workload in unwanted] == [[], [], []]
    assert neighbour.read(REQUESTS).status == 404


@pytest.mark.parametrize("way", ["selector", "object"])
def test_hpa_on_another_workloads_load_has_that_one_scraped(adapter, new_tenant, way):
    tenant, neighbour = new_tenant(), new_tenant()
    router, strangers = tenant.serve("router", [1]), neighbour.serve("chat", [1])
    chat = tenant.serve("chat", [3, 4])
    if way == "selector":
        tenant.want(router, selector={"statefulset": "chat"})
    else:
        service = tenant.create(manifests.service("front", {"app": "chat"}))
        tenant.want(router, metric_type="Object", described=service)

    wait_for(tenant.counts, equals({"chat-0": 3, "chat-1": 4}))

    wait_for_scrapes(chat.servers[0])
    assert router.servers[0].requests == strangers.servers[0].requests == []


def test_pod_is_scraped_from_first_ready_until_it_terminates(adapter, tenant):
    tenant.lifecycle.is_stuck = lambda pod: pod.name == "chat-1"
    tenant.lifecycle.terminating = 600
    chat = tenant.serve("chat", [1, 2])
    witness, server = chat.servers
    tenant.want(chat)
    wait_for_scrapes(witness)
    assert server.requests == []

    tenant.lifecycle.is_stuck = lambda pod: False
    wait_for(tenant.counts, equals({"chat-0": 1, "chat-1": 2}))

    pod = tenant.pods("chat")[1]
    pod.overloaded = True
    wait_for(lambda: not pod.ready)
    wait_for_scrapes(server)

    tenant.cluster.api.request("DELETE", pod.path)
    wait_for(tenant.counts, equals({"chat-0": 1}))
    wait_for_scrapes(witness, 1)
    scrapes = len(server.requests)
    wait_for_scrapes(witness)
    assert len(server.requests) == scrapes
