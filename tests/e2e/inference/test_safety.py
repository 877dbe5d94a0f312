"""A tenant writes its pods' annotations and replies. Neither may reach further than its own pod."""

import json
import re

import pytest

from faults.support import chart_limit_mib, peak_mib
from inference.tenant import Tenant, wait_for_scrapes
from rig.asking import source_counter, warnings
from rig.exporter import row
from rig.model_server import KV_CACHE, REQUESTS, ModelServer, vllm_page
from rig.waiting import contains, equals, wait_for

SECRET = "hunter2"
MIB = 1 << 20


def padded(page, size):
    lines, rest = divmod(size - len(page), 1024)
    return ("#" * 1023 + "\n") * lines + "\n" * rest + page


def test_request_has_no_credential_even_after_a_challenge(adapter, tenant):
    chat = tenant.serve("chat", [1])
    [server] = chat.servers
    server.status = 401
    server.headers = {"WWW-Authenticate": 'Bearer realm="models"', "Set-Cookie": "visit=1"}
    tenant.want(chat)

    wait_for(lambda: tenant.read(REQUESTS, "by=pod").refusal(503), contains("auth"))
    wait_for_scrapes(server)

    sent = {name.lower() for request in server.requests for name in request.headers}
    assert sent <= {"host", "accept", "accept-encoding", "user-agent", "connection"}
    assert {(request.command, request.body) for request in server.requests} == {("GET", "")}


def test_no_redirect_is_followed(adapter, tenant):
    statuses = [301, 302, 303, 307, 308]
    chat = tenant.serve("chat", [1] * len(statuses))
    elsewhere = tenant.listen(vllm_page(99))
    for server, status in zip(chat.servers, statuses, strict=True):
        server.status, server.headers = status, {"Location": elsewhere.url}
    tenant.want(chat)

    wait_for(lambda: all(len(server.requests) > 1 for server in chat.servers))

    assert elsewhere.host not in tenant.read(REQUESTS, "by=pod").refusal(503)
    assert elsewhere.requests == []


def test_annotations_cannot_lead_away_from_the_pod(adapter, tenant, tmp_path):
    elsewhere, file = tenant.listen(vllm_page(99)), tmp_path / "page"
    file.write_text(vllm_page(99))
    attempts = [
        {"port": f"8000@{elsewhere.address}"},
        {"port": str(65536 + 9105)},
        {"path": f"@{elsewhere.address}/metrics"},
        {"path": f"//{elsewhere.address}/metrics"},
        {"path": elsewhere.url},
        {"path": "/metrics HTTP/1.1\r\nX-Injected: yes\r\nX-Rest:"},
        {"scheme": f"{elsewhere.url}#"},
        {"scheme": f"file://{file}#"},
        {"scheme": "gopher"},
    ]
    servers, wrapped = {}, []
    for prefix in ["prometheus.io", "prometheus.kserve.io"]:
        for attempt in attempts:
            name, server = f"chat-{len(servers)}", tenant.listen(vllm_page(1))
            servers[name] = server
            if attempt.get("port", "").isdigit():
                wrapped.append(tenant.listen(vllm_page(99), server.host, 9105))
            given = {"port": "8000"} | attempt
            annotations = {f"{prefix}/{key}": text for key, text in given.items()}
            tenant.run_pod(name, server, {"app": "chat"}, annotations)
    tenant.want(tenant.serve("router", [0]), selector={"label.app": "chat"})

    wait_for(tenant.counts, equals(dict.fromkeys(servers, 1)))

    assert not any(server.requests for server in [elsewhere, *wrapped])
    requests = [request for server in servers.values() for request in server.requests]
    assert not any("X-Injected" in request.headers for request in requests)


def raw(reply):
    return lambda _server, request: request.wfile.write(reply.encode())


OK = "HTTP/1.1 200 OK\r\nConnection: close\r\n"
RUNNING = "vllm:num_requests_running"
TELLING = {
    "error-body": {"status": 500, "page": SECRET},
    "json": {"page": json.dumps({"token": SECRET}) + "\n"},
    "other-names": {"page": row(SECRET, 1, {SECRET: SECRET})},
    "value": {"page": vllm_page(SECRET)},
    "unclosed-label": {"page": f'{RUNNING}{{{SECRET}="{SECRET} 1\n'},
    "impossible": {"page": vllm_page(-1, engine=SECRET)},
    "location": {"status": 302, "headers": {"Location": f"/{SECRET}"}},
    "challenge": {"status": 401, "headers": {"WWW-Authenticate": f'Basic realm="{SECRET}"'}},
    "content-type": {"page": "<p>", "headers": {"Content-Type": f"text/{SECRET}"}},
    "encoding": {"headers": {"Content-Encoding": SECRET}},
    "reason": {"behaviour": raw(f"HTTP/1.1 500 {SECRET}\r\nContent-Length: 0\r\n\r\n")},
    "not-http": {"behaviour": raw(f"{SECRET}\r\n")},
    "chunk": {"behaviour": raw(f"{OK}Transfer-Encoding: chunked\r\n\r\n{SECRET}\r\n")},
    "length": {"behaviour": raw(f"{OK}Content-Length: {SECRET}\r\n\r\n")},
}


def test_text_of_a_reply_is_never_repeated(adapter, tenant):
    """Each fault is met both in a search, and at a place that was found before it began."""
    chat = tenant.serve("chat", [1] * (2 * len(TELLING) + 1))
    sound, searched, found = chat.servers[0], chat.servers[1::2], chat.servers[2::2]
    sound.page = f"# HELP {RUNNING} {SECRET}\n" + vllm_page(1, engine=SECRET)

    def spoil(servers):
        for server, attributes in zip(servers, TELLING.values(), strict=True):
            vars(server).update(attributes)

    spoil(searched)
    tenant.want(chat, maxReplicas=len(chat.servers))
    wait_for(lambda: len(tenant.counts()), equals(1 + len(found)))
    spoil(found)
    wait_for(tenant.counts, equals({"chat-0": 1}))

    # A message lists only so many pods, so each is asked for alone.
    pods = [f"chat-{number}" for number in range(len(chat.servers))]
    alone = [tenant.explain(REQUESTS, f"pod={pod}") for pod in pods]
    for pod, reply in zip(pods[1:], alone[1:], strict=True):
        assert pod in reply.refusal(503)
    replies = [*alone, tenant.explain(REQUESTS), tenant.explain(KV_CACHE, "by=pod")]
    replies += [tenant.explain("hpa_status"), tenant.read_custom(metric=REQUESTS, explain=True)]
    for reply in replies:
        assert SECRET not in reply.text + warnings(reply)
    assert SECRET not in adapter.process.log + adapter.ops.get("/metrics").text


def test_model_name_is_cleaned_and_cut(adapter, tenant):
    chat = tenant.serve("chat", [1])
    chat.servers[0].page = vllm_page(1, model='org/gemma-2.0\x1b[2J\n"<b>' + "x" * 500)
    tenant.want(chat)

    [name] = wait_for(lambda: tenant.read(REQUESTS, "by=model_name").values_by("model_name"))

    assert name.startswith("org/gemma-2.0") and len(name) == 128
    assert not re.search('[\x1b\n"<]', name)


def test_page_may_have_8_mib(adapter, tenant):
    chat = tenant.serve("chat", [1, 2])
    chat.servers[0].page = padded(vllm_page(1), 8 * MIB)
    chat.servers[1].page = padded(vllm_page(2), 8 * MIB + 1)
    tenant.want(chat)

    def only_the_larger_fails(reply):
        too_large = re.search(f"chat-1.*larger than {8 * MIB}", warnings(reply))
        return too_large and reply.values_by("pod") == {"chat-0": "1"}

    wait_for(lambda: tenant.read(REQUESTS, "by=pod"), only_the_larger_fails)


@pytest.fixture(scope="module")
def bystander(cluster, adapter):
    with Tenant(cluster, "bystander") as bystander:
        bystander.want(bystander.serve("search", [5]))
        yield bystander


def test_bad_pages_harm_only_their_own_pods(adapter, tenant, bystander):
    ways = [ModelServer.hang, ModelServer.drip, ModelServer.flood, ModelServer.hang_up]
    chat = tenant.serve("chat", [1] * (len(ways) + 1))
    tenant.want(chat)
    wait_for(lambda: len(tenant.counts()), equals(len(chat.servers)))

    for server, way in zip(chat.servers[1:], ways, strict=True):
        server.behaviour = way
    chat.servers[0].page = vllm_page(2)

    wait_for(tenant.counts, equals({"chat-0": 2}))
    assert "chat-1" in warnings(tenant.read(REQUESTS, "by=pod"))
    theirs = wait_for(
        lambda: bystander.explain(REQUESTS, "by=pod"),
        lambda reply: reply.values == ["5"] and not warnings(reply),
    )
    assert "chat-" not in theirs.text and theirs.explanation["sources"] == [{"name": "models"}]
    assert source_counter(adapter, "errors_total", "models") == 0
    assert not re.search(r"(?im)^\S+ (warn|error)\w* +source", adapter.process.log)
    assert peak_mib(adapter) < chart_limit_mib()
