"""The HTTPS server itself: TLS, connections, bad requests, limits, probes and shutdown."""

import socket
import ssl
from contextlib import closing

import pytest

from rig.adapter import DEMO_CONFIG, SERVICE_DNS_NAME
from rig.certificates import client_tls
from rig.loopback import HOST, Client, exchange
from rig.metrics import DISCOVERY, metric_path
from rig.waiting import equals, stays, wait_for


@pytest.fixture
def adapter(new_adapter):
    started = new_adapter(DEMO_CONFIG).start()
    wait_for(lambda: started.read().values)
    return started


def client_of_version(adapter, version):
    tls = client_tls(adapter.authority)
    tls.set_ciphers("ALL:@SECLEVEL=0")  # Otherwise our own OpenSSL refuses the old versions.
    tls.minimum_version = tls.maximum_version = version
    return Client(adapter.port, tls)


def served_certificate(adapter):
    return ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate((HOST, adapter.port), timeout=30))


def contents(identity):
    return ssl.PEM_cert_to_DER_cert(identity.certificate.read_text())


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_current_tls_is_accepted(adapter, version):
    assert client_of_version(adapter, version).get("/livez").status == 200


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion.TLSv1_1 is deprecated")
def test_tls_1_1_is_refused(adapter):
    with pytest.raises(ssl.SSLError, match="ALERT_PROTOCOL_VERSION"):
        client_of_version(adapter, ssl.TLSVersion.TLSv1_1).get("/livez")


def test_renewed_certificate_is_served_once_it_is_whole(adapter):
    old = contents(adapter.identity)
    renewed = adapter.authority.issue_server(SERVICE_DNS_NAME)

    adapter.identity.certificate.write_bytes(renewed.certificate.read_bytes())
    stays(lambda: served_certificate(adapter), old, seconds=2)

    adapter.identity.key.write_bytes(renewed.key.read_bytes())
    wait_for(lambda: served_certificate(adapter), equals(contents(renewed)))
    assert adapter.read().values == ["34"]


def test_connection_is_kept_alive_through_errors(adapter):
    with closing(adapter.client().connect()) as connection:
        connection.connect()
        first_socket = connection.sock

        paths = [metric_path(), "/missing", metric_path(selector="=")] * 20
        statuses = [exchange(connection, "GET", path).status for path in paths]

        assert statuses == [200, 404, 400] * 20
        assert connection.sock is first_socket


@pytest.mark.parametrize(
    ("path", "status", "hint"),
    [
        (metric_path("gpu_duty_cylce"), 404, "gpu_duty_cycle"),
        (metric_path(selector="pod in (a"), 400, "selector"),
        (metric_path(selector="reduce=sum"), 400, "mean"),
        (metric_path(selector="by=colour"), 400, "pod"),
        (metric_path(selector="window=soon"), 400, "window"),
        (metric_path(selector="window=16m"), 400, "limits.window"),
        (
            metric_path(selector=",".join(f"pod!=p{n}" for n in range(65))),
            400,
            "limits.selectorTerms",
        ),
        (metric_path(selector="pod=missing"), 404, "inference-0"),
    ],
    ids=["metric", "syntax", "sum", "by", "duration", "window", "terms", "no-match"],
)
def test_bad_request_gets_a_status_that_names_the_fix(adapter, path, status, hint):
    assert hint in adapter.client().get(path).refusal(status)


@pytest.mark.parametrize("target", ["%zz", "%ff%00", "x?labelSelector=pod%3D%ff%fe", "a/b/c"])
def test_malformed_url_gets_a_status(adapter, target):
    reply = adapter.client().get(f"{DISCOVERY}/namespaces/default/{target}")

    assert reply.status in (400, 404)
    assert reply.refusal(reply.status)


def test_metrics_cannot_be_written(adapter):
    assert adapter.client().request("DELETE", metric_path()).refusal(405)


def test_large_headers_are_refused(adapter):
    client = adapter.client()

    assert client.get(metric_path(), {"X-Padding": "x" * 1023 * 1024}).status == 200
    too_large = client.get(metric_path(), {"X-Padding": "x" * 1025 * 1024})
    assert "limits.headerBytes" in too_large.refusal(431)


def test_slow_client_is_cut_off_and_delays_nobody(new_adapter):
    adapter = new_adapter({"limits": {"headerTimeout": "2s"}}).start()
    with closing(adapter.client().connect()) as slow:
        slow.send(b"GET /livez HTTP/1.1\r\nHost: ")

        assert adapter.client().get("/livez").status == 200
        assert slow.sock.recv(4096).startswith(b"HTTP/1.1 408")


def test_plain_http_on_the_tls_port_does_no_harm(adapter):
    with socket.create_connection((HOST, adapter.port), timeout=30) as plain:
        plain.sendall(b"GET /livez HTTP/1.1\r\n\r\n")

    assert adapter.read().values == ["34"]


def test_probes_do_not_wait_for_a_source(new_adapter, monitoring):
    monitoring.stop()
    adapter = new_adapter(monitoring.config()).start()

    for client in [adapter.ops, adapter.client()]:
        assert [client.get(probe).status for probe in ["/livez", "/readyz"]] == [200, 200]
    assert adapter.client().get(DISCOVERY).json["resources"]
    assert adapter.read().refusal(503)


def test_shutdown_fails_readiness_first_and_serves_on(new_adapter):
    adapter = new_adapter({"limits": {"shutdownDelay": "3s"}}).start()
    with closing(adapter.client().connect()) as idle:
        assert exchange(idle, "GET", DISCOVERY).status == 200

        adapter.process.terminate()

        wait_for(lambda: adapter.ops.get("/readyz").status, equals(503))
        assert adapter.client().get(DISCOVERY).status == 200
        # Well inside limits.shutdownTimeout: an idle connection is nothing to wait for.
        assert adapter.process.exit_code(timeout=20) == 0


def test_shutdown_ends_the_watches(install, monitoring):
    adapter = install(monitoring.config())

    adapter.process.terminate()

    assert adapter.process.exit_code(timeout=20) == 0
