"""Several exporters, some of them failing."""

import base64
import threading
from contextlib import ExitStack, suppress

import pytest

from rig import manifests
from rig.asking import refusal, value, values_by, warnings
from rig.certificates import Authority, server_tls
from rig.exporter import Exporter, dcgm_source, gpu_rows
from rig.kube_api import object_path
from rig.loopback import HOST, dead_address
from rig.metrics import NODE_DUTY_CYCLE
from rig.namespace import Namespace
from rig.waiting import contains, equals, wait_for


@pytest.fixture
def exporters():
    """Four, each with one pod: pod-0 at 10, pod-1 at 20 and so on."""
    pages = [gpu_rows(f"GPU-{n}", 10 * n + 10, f"pod-{n}", node=f"node-{n}") for n in range(4)]
    with ExitStack() as stack:
        yield [stack.enter_context(Exporter(page)) for page in pages]


def test_a_dead_node_costs_only_its_own_gpus_and_comes_back(new_adapter, exporters):
    source = dcgm_source(*exporters, interval="1s", maxAge="3s")
    adapter = new_adapter({"sources": [source]}).start()
    _, hanging, cut_off, _ = exporters

    def pods():
        return adapter.read(selector="by=pod").values_by("pod")

    everything = wait_for(pods, lambda found: len(found) == 4)
    hanging.hangs, cut_off.lost_bytes = True, 3
    wait_for(pods, equals({"pod-0": "10", "pod-3": "40"}))
    wait_for(lambda: warnings(adapter.read()), contains("2 of 4 exporters failed"))

    hanging.hangs, cut_off.lost_bytes = False, 0
    wait_for(pods, equals(everything))
    wait_for(lambda: (adapter.read().values, warnings(adapter.read())), equals((["25"], "")))


def test_one_lost_scrape_loses_no_gpu(new_adapter, exporters):
    adapter = new_adapter({"sources": [dcgm_source(*exporters, interval="1s", maxAge="5m")]})
    adapter.start()
    wait_for(lambda: adapter.read().values, equals(["25"]))

    exporters[3].status = 503

    wait_for(lambda: warnings(adapter.read()), contains(exporters[3].address))
    assert adapter.read().values == ["25"]


def test_get_answers_from_the_living_and_names_the_dead(new_adapter, exporters):
    urls = [f"http://{dead_address()}/metrics", exporters[0].url]

    result = new_adapter({"sources": [dcgm_source(urls=urls)]}).get("gpu_duty_cycle")

    assert (result.returncode, "10" in result.stdout.split()) == (0, True)
    assert dead_address() in result.stderr


def test_scrapes_overlap_up_to_the_bound(new_adapter, exporters):
    """An exporter answers only when another is being scraped too."""
    pair, places = threading.Barrier(2, timeout=25), threading.Semaphore(2)

    def in_company(page):
        if not places.acquire(blocking=False):
            return ""
        with suppress(threading.BrokenBarrierError):
            pair.wait()
        threading.Event().wait(0.1)  # Time for a third request to arrive, if one is coming.
        places.release()
        return "" if pair.broken else page

    for exporter in exporters:
        exporter.page = lambda page=exporter.page: in_company(page)
    adapter = new_adapter({"sources": [dcgm_source(*exporters, concurrency=2)]})

    assert len(values_by(adapter, "pod")) == 4


def test_exporters_that_hang_do_not_keep_the_others_waiting(new_adapter, exporters):
    """In turn they would take three intervals, and the last exporter's sample would go stale."""
    *hanging, healthy = sorted(exporters, key=lambda exporter: exporter.url)
    for exporter in hanging:
        exporter.hangs = True

    new_adapter({"sources": [dcgm_source(*exporters, interval="500ms", concurrency=1)]}).start()

    def scraped_more_often():
        counts = [len(exporter.requests) for exporter in hanging]
        return len(healthy.requests) >= max(counts) + 3 and min(counts) >= 2

    wait_for(scraped_more_often)


def test_a_url_needs_no_path(new_adapter, exporters):
    source = dcgm_source(urls=[f"http://{exporters[0].address}"])

    assert value(new_adapter({"sources": [source]})) == "10"
    assert [request.path for request in exporters[0].requests] == ["/metrics"]


def test_a_service_needs_a_cluster(new_adapter):
    assert "--kubeconfig" in refusal(new_adapter({"sources": [dcgm_source(service="gpu/dcgm")]}))


def test_tls_and_basic_authentication(new_adapter, tmp_path):
    authority = Authority(tmp_path / "pki", "exporters")
    (tmp_path / "password").write_text("s3cret\n")
    auth = {"username": "adapter", "passwordFile": str(tmp_path / "password")}
    tls = server_tls(authority.issue_server("exporter.test"))
    with Exporter(gpu_rows("GPU-a", 40, "pod"), tls) as exporter:
        source = dcgm_source(exporter, auth=auth)
        trusting = source | {"tls": {"caFile": str(authority.certificate)}}

        assert "certificate" in refusal(new_adapter({"sources": [source]}))
        assert value(new_adapter({"sources": [trusting]})) == "40"

    [request] = exporter.requests
    assert request.headers["Authorization"].split() == [
        "Basic",
        base64.b64encode(b"adapter:s3cret").decode(),
    ]


def test_headers_are_sent_and_the_certificate_must_have_the_server_name(new_adapter, tmp_path):
    authority = Authority(tmp_path / "pki", "exporters")
    tls = server_tls(authority.issue_server("exporter.test"))
    with Exporter(gpu_rows("GPU-a", 40, "pod"), tls) as exporter:

        def expecting(name):
            tls = {"caFile": str(authority.certificate), "serverName": name}
            source = dcgm_source(exporter, tls=tls, headers={"X-Fleet": "gpus"})
            return new_adapter({"sources": [source]})

        assert "certificate" in refusal(expecting("another.test"))
        assert value(expecting("exporter.test")) == "40"

    assert [request.headers["X-Fleet"] for request in exporter.requests] == ["gpus"]


def test_exporters_are_found_by_namespace_and_pod_labels(cluster, namespace, install, exporters):
    """GKE's managed exporter has no Service. Here the pods share an address and differ in port."""
    name = "app.kubernetes.io/name"
    namespace.lifecycle.is_stuck = lambda pod: pod.name == "exporter-1"

    def run(n, where=namespace, app="dcgm"):
        ports = [{"name": "metrics", "containerPort": exporters[n].server_port}]
        pod = manifests.pod(f"exporter-{n}")
        pod["metadata"]["labels"] = {name: app}
        container = manifests.CONTAINERS[0] | {"ports": ports}
        pod["spec"] = {"nodeName": f"pods-node-{n}", "containers": [container]}
        path = object_path(where.create(pod))
        assert cluster.api.patch(f"{path}/status", {"status": {"podIP": HOST}}).status == 200

    def nodes():
        return namespace.read(NODE_DUTY_CYCLE, "by=node").values_by("node")

    run(0)
    run(1)
    run(2, app="another")
    run(3, Namespace(cluster))
    source = dcgm_source(namespace=namespace.name, selector=f"{name}=dcgm", interval="1s")
    install({"sources": [source]})

    wait_for(nodes, equals({"pods-node-0": "10"}))
    assert exporters[1].requests == []

    namespace.lifecycle.is_stuck = lambda pod: False
    wait_for(nodes, equals({"pods-node-0": "10", "pods-node-1": "20"}))
    assert exporters[2].requests == exporters[3].requests == []
