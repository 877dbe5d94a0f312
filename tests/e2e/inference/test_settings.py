"""Keys of the config that change which pods are scraped, where, and with what credentials."""

import pytest

from faults.support import AS_ADMINISTRATOR
from inference.tenant import QUICK, numbers_by_pod, wait_for_scrapes
from rig.certificates import Authority, server_tls
from rig.control_plane import FRONT_PROXY_NAME
from rig.loopback import Server
from rig.metrics import metric_path
from rig.model_server import REQUESTS, ModelServer, inference_source, vllm_page
from rig.waiting import equals, wait_for


@pytest.fixture
def counting(cluster, new_adapter):
    """Starts an adapter, and returns a function that asks it for each of a tenant's pods."""
    proxy = cluster.front_proxy_authority.issue_client(FRONT_PROXY_NAME)

    def start(environment=None, beside=(), **settings):
        config = {"sources": [inference_source(**QUICK, **settings), *beside]}
        client = new_adapter(config, cluster.adapter_kubeconfig, environment).start().client(proxy)
        return lambda tenant: numbers_by_pod(
            client.get(metric_path(REQUESTS, "by=pod", tenant.name), AS_ADMINISTRATOR)
        )

    return start


def test_selector_adds_pods_of_any_namespace_and_of_the_hosts_network(counting, new_tenant):
    tenant, neighbour = new_tenant(), new_tenant()
    marked = {"scrape": tenant.name}
    unmarked = tenant.listen(vllm_page(1))
    tenant.run_pod("unmarked", unmarked)
    on_host = tenant.serve("on-host", [2], hostNetwork=True)
    tenant.want(on_host, selector={"hpa": "on-host"})
    chat = tenant.serve("chat", [3])
    tenant.want(chat)
    tenant.run_pod("marked", tenant.listen(vllm_page(4)), marked, hostNetwork=True)
    neighbour.run_pod("marked", neighbour.listen(vllm_page(5)), marked)

    counts = counting(selector=f"scrape={tenant.name}")

    wait_for(lambda: counts(tenant), equals({"chat-0": 3, "marked": 4}))
    wait_for(lambda: counts(neighbour), equals({"marked": 5}))
    wait_for_scrapes(chat.servers[0])
    assert unmarked.requests == on_host.servers[0].requests == []


def test_namespace_keeps_the_source_from_other_tenants(counting, new_tenant):
    tenant, neighbour = new_tenant(), new_tenant()
    marked = {"scrape": tenant.name}
    theirs, their_marked = neighbour.serve("chat", [1]), neighbour.listen(vllm_page(2))
    neighbour.want(theirs)
    neighbour.run_pod("marked", their_marked, marked)
    chat = tenant.serve("chat", [3])
    tenant.want(chat)

    counts = counting(namespace=tenant.name, selector=f"scrape={tenant.name}")

    wait_for(lambda: counts(tenant), equals({"chat-0": 3}))
    wait_for_scrapes(chat.servers[0])
    assert theirs.servers[0].requests == their_marked.requests == []


def test_each_namespace_gets_only_its_own_sources_key(counting, new_tenant):
    tenant, neighbour = new_tenant(), new_tenant()
    chat, theirs = tenant.serve("chat", [3]), neighbour.serve("chat", [1])
    tenant.want(chat)
    neighbour.want(theirs)
    other = inference_source(**QUICK, name="other", namespace=neighbour.name, headers={"Key": "b"})

    counts = counting(beside=[other], namespace=tenant.name, headers={"Key": "a"})

    wait_for(lambda: counts(tenant), equals({"chat-0": 3}))
    wait_for(lambda: counts(neighbour), equals({"chat-0": 1}))
    assert {request.headers["Key"] for request in chat.servers[0].requests} == {"a"}
    assert {request.headers["Key"] for request in theirs.servers[0].requests} == {"b"}


def test_with_urls_no_pod_is_scraped(counting, tenant):
    chat, fixed = tenant.serve("chat", [1]), tenant.listen(vllm_page(2))
    tenant.want(chat)

    counts = counting(urls=[fixed.url])

    wait_for(lambda: counts(tenant), equals({fixed.address: 2}))
    wait_for_scrapes(fixed)
    assert chat.servers[0].requests == []


@pytest.mark.parametrize("port", [9100, "stats"])
def test_port_and_path_come_before_a_pods_annotations(counting, tenant, port):
    server = tenant.listen(vllm_page(3), port=9100, path="/stats")
    annotated = tenant.listen(vllm_page(99), server.host)
    annotations = {"prometheus.io/port": "8000", "prometheus.io/path": "/metrics"}
    ports = [{"name": "stats", "containerPort": 9100}]
    tenant.run_pod("chat", server, {"scrape": tenant.name}, annotations, ports)

    counts = counting(selector=f"scrape={tenant.name}", port=port, path="/stats")

    assert wait_for(lambda: counts(tenant)) == {"chat": 3}
    assert annotated.requests == []


@pytest.mark.parametrize("chooser", ["config", "annotation"])
def test_https_with_the_configured_token_and_headers(counting, tenant, tmp_path, chooser):
    authority = Authority(tmp_path / "pki", "models-ca")
    server = tenant.listen(vllm_page(3), tls=server_tls(authority.issue_server("models.test")))
    (tmp_path / "token").write_text("for-models")
    settings = {
        "tls": {"caFile": str(authority.certificate), "serverName": "models.test"},
        "auth": {"bearerTokenFile": str(tmp_path / "token")},
        "headers": {"X-Fleet": "models"},
    }
    annotations = {"prometheus.io/port": "8000", "prometheus.io/scheme": "https"}
    if chooser == "config":
        settings["scheme"], annotations = "https", None
    tenant.run_pod("chat", server, {"scrape": tenant.name}, annotations)

    counts = counting(namespace=tenant.name, selector=f"scrape={tenant.name}", **settings)

    assert wait_for(lambda: counts(tenant)) == {"chat": 3}
    headers = server.requests[0].headers
    assert (headers["Authorization"], headers["X-Fleet"]) == ("Bearer for-models", "models")


def test_pods_are_not_reached_through_the_environments_proxy(counting, tenant):
    tenant.want(tenant.serve("chat", [3]))

    with Server(lambda request: request.reply(200, vllm_page(99))) as proxy:
        counts = counting({"http_proxy": f"http://{proxy.address}"})

        assert wait_for(lambda: counts(tenant)) == {"chat-0": 3}


def test_concurrency_is_counted_for_each_namespace(counting, new_tenant):
    """With one turn between them, each mute pod would be scraped as often as the neighbour's."""
    tenant, neighbour = new_tenant(), new_tenant()
    mute, search = tenant.serve("chat", [1] * 12), neighbour.serve("search", [5])
    for server in mute.servers:
        server.behaviour = ModelServer.hang
    tenant.want(mute)
    neighbour.want(search)

    counts = counting(concurrency=1)

    wait_for(lambda: counts(neighbour), equals({"search-0": 5}))
    wait_for_scrapes(search.servers[0], 4)
    scrapes = sum(len(server.requests) for server in mute.servers)
    assert 0 < scrapes < len(search.servers[0].requests) * len(mute.servers) / 2
