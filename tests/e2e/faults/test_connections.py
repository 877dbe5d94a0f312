"""Slow and idle clients fill a port, and those who matter still get through."""

import fcntl
import resource
import socket
import ssl
from contextlib import ExitStack, closing

import grpc
import pytest

from faults.support import AS_ADMINISTRATOR, NEVER, Traffic, chart_limit_mib, peak_mib
from keda.scaler import CHANNEL_OPTIONS, Scaler, admits, logged_port
from rig.control_plane import FRONT_PROXY_NAME
from rig.loopback import HOST, Client, exchange
from rig.project import labelled_series
from rig.scenarios import begin
from rig.waiting import at_least, equals, stays, wait_for

DEFAULT_LIMIT = 1024
PATIENT = {"headerTimeout": NEVER, "idleTimeout": NEVER}


@pytest.fixture
def hold():
    """Takes a `Client` and what to send, and gives a socket that stays open until the test ends."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    with ExitStack() as stack:

        def connect(client, message):
            # The rig uses select(), which needs the low descriptors.
            with socket.create_connection((HOST, client.port), timeout=30) as low:
                held = socket.socket(fileno=fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, 1024))
            held.settimeout(30)
            if message and client.tls:
                held = client.tls.wrap_socket(held, server_hostname=HOST)
            held.sendall(message)
            if message.endswith(b"\r\n\r\n"):
                assert held.recv(4096).startswith(b"HTTP/1.1 ")
            return stack.enter_context(held)

        yield connect
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


SILENT = b""
SLOW = b"GET /livez HTTP/1.1\r\nX-Padding: " + b"x" * 31_000
IDLE = b"GET /livez HTTP/1.1\r\n\r\n"
REFUSED = b"GET /apis HTTP/1.1\r\nAuthorization: Bearer unknown\r\n\r\n"


def is_open(held):
    held.setblocking(False)
    try:
        while held.recv(4096):
            pass
    except (BlockingIOError, ssl.SSLWantReadError):
        return True
    except OSError:
        pass
    return False


def test_crowd_past_the_default_limit_keeps_out_no_probe_and_no_hpa(
    cluster, install, config_with, queue, hold
):
    def read():
        return cluster.api.get(queue.path)

    adapter = install(config_with(**PATIENT))
    clients = [adapter.client(), adapter.ops]
    wait_for(lambda: read().values)

    with Traffic(read) as traffic:
        for client in clients:
            kinds = [SILENT, SLOW, IDLE]
            crowd = [hold(client, kinds[number % 3]) for number in range(DEFAULT_LIMIT + 100)]
            wait_for(lambda held=crowd: sum(not is_open(each) for each in held), at_least(100))
        traffic.flows()

        for client in clients:
            assert [client.get(probe).status for probe in ["/livez", "/readyz"]] == [200, 200]
        assert adapter.ops.get("/metrics").status == 200
        newcomer = adapter.client(cluster.front_proxy_authority.issue_client(FRONT_PROXY_NAME))
        assert newcomer.get(queue.path, AS_ADMINISTRATOR).values == ["34"]
    assert peak_mib(adapter) < chart_limit_mib()


class TestWhoMakesRoom:
    @pytest.fixture
    def adapter(self, cluster, new_adapter):
        config = {"limits": {"connections": 4, **PATIENT}}
        return new_adapter(config, cluster.adapter_kubeconfig).start()

    @pytest.fixture
    def sign_in(self, cluster, adapter):
        """Gives a connection that has had an authenticated request."""
        client = adapter.client(cluster.front_proxy_authority.issue_client(FRONT_PROXY_NAME))
        with ExitStack() as stack:

            def connect():
                connection = stack.enter_context(closing(client.connect()))
                assert exchange(connection, "GET", "/apis", headers=AS_ADMINISTRATOR).status == 200
                return connection

            yield connect

    @pytest.mark.parametrize(
        "message", [SILENT, SLOW, IDLE, REFUSED], ids=["silent", "slow", "idle", "refused"]
    )
    def test_the_oldest_stranger(self, adapter, sign_in, hold, message):
        held = [sign_in().sock, hold(adapter.client(), message), hold(adapter.client(), message)]
        held.append(sign_in().sock)
        assert all(map(is_open, held))

        sign_in()

        wait_for(lambda: [*map(is_open, held)], equals([True, False, True, True]))

    def test_or_else_the_longest_idle(self, sign_in):
        held = [sign_in() for _ in range(4)]
        assert exchange(held[0], "GET", "/apis", headers=AS_ADMINISTRATOR).status == 200

        sign_in()

        wait_for(lambda: [is_open(each.sock) for each in held], equals([True, False, True, True]))


def test_newcomer_is_refused_only_while_every_connection_is_being_answered(new_adapter, monitoring):
    names = ["custom.googleapis.com|first", "custom.googleapis.com|second"]
    config = monitoring.config(timeout=NEVER) | {
        "passthrough": {"prefixes": ["custom.googleapis.com/"]},
        "limits": {"connections": len(names), "passthroughWait": NEVER},
    }
    adapter = new_adapter(config).start()

    with monitoring.hanging("custom.googleapis.com"):
        waiting = []
        for name in names:
            assert adapter.client().get("/livez").status == 200
            monitoring.project.hold(labelled_series(name.replace("|", "/")), 7)
            waiting.append(begin(adapter.read, name))
            wait_for(lambda: len(monitoring.descriptor_calls), at_least(len(waiting)))

        assert "limits.connections" in adapter.client().get("/livez").refusal(429)
        assert adapter.ops.get("/livez").status == 200

    assert [request.result().values for request in waiting] == [["7"], ["7"]]
    assert adapter.client().get("/livez").status == 200


class TestKedaPort:
    @pytest.fixture
    def serve(self, new_adapter, config_with):
        """Takes limits, and gives the port."""

        def start(**limits):
            adapter = new_adapter(config_with(**PATIENT | limits))
            adapter.serve_flags = ["--keda-port", 0]
            return logged_port(adapter.start().process)

        return start

    @staticmethod
    def one_stream(port):
        return Scaler(port).trigger({"metric": "queue_usage", "target": "50"}).many_streams(1)

    def test_a_newcomer_replaces_the_oldest_that_has_made_no_call(self, serve, hold):
        port = serve(connections=4)

        with self.one_stream(port) as [stream]:
            crowd = [hold(Client(port), SILENT) for _ in range(20)]

            wait_for(lambda: [*map(is_open, crowd)], equals([False] * 17 + [True] * 3), timeout=15)
            assert admits(port)
            assert not stream.done()

    def test_a_silent_client_is_closed_after_the_header_timeout(self, serve, hold):
        silent = hold(Client(serve(headerTimeout="1s")), SILENT)

        assert is_open(silent)
        wait_for(lambda: is_open(silent), equals(False), timeout=15)

    def test_an_idle_connection_is_closed_but_not_one_with_a_quiet_stream(self, serve):
        port, states = serve(idleTimeout="1s"), []

        with (
            self.one_stream(port) as [stream],
            grpc.insecure_channel(f"{HOST}:{port}", CHANNEL_OPTIONS) as idle,
        ):
            idle.subscribe(lambda state: states.append(state.name), try_to_connect=True)

            wait_for(lambda: states[-2:], equals(["READY", "IDLE"]), timeout=15)
            stays(stream.done, False, seconds=0.5)
