"""Each limit just below and above, through the program.

The rig ends whatever takes too long. A limit on time is checked from below only, since a busy
machine can make anything late. `connections` is in test_connections.py, and the review caches and
`watchOutage` are in test_api_server.py.
"""

import time
from contextlib import closing, suppress

import pytest

from faults.impostors import call_with, grpc_bomb, gzip_bomb, http_bomb
from faults.stand_ins import TYPES, CloudMonitoring, Dcgm, GridEngine, Prometheus, Yarn
from faults.support import NEVER, chart_limit_mib, lasting_client, peak_mib
from keda.scaler import logged_port
from rig.loopback import exchange
from rig.metrics import DISCOVERY, GOOGLE_DUTY_CYCLE, metric_path
from rig.waiting import contains, equals, wait_for

ONE_POLL = {"interval": NEVER, "timeout": NEVER, "maxAge": NEVER}


def each(*kinds):
    return pytest.mark.parametrize("kind", kinds, ids=lambda kind: kind.type)


@pytest.fixture
def get(new_adapter):
    """Polls a stand-in once, and gives the exit code and all that was printed."""

    def poll(source, limits=None, **settings):
        config = {"sources": [source.source(**settings)], "limits": limits or {}}
        result = new_adapter(config).get(source.metric, "-n", source.name, "-o", "json")
        return result.returncode, result.stdout + result.stderr

    return poll


def assert_served(result):
    code, output = result
    assert code == 0 and '"34"' in output, output


def assert_refused(result, cause):
    code, output = result
    assert code == 1 and cause in output and '"34"' not in output, output


class TestSourceReplies:
    @each(*TYPES)
    def test_series(self, get, kind):
        with kind("source") as source:
            source.series = 50
            count = 50 * (3 if kind is Yarn else 1)  # A queue's memory, vCores and dominant one.
            assert_served(get(source, {"series": count}, **ONE_POLL))
            assert_refused(get(source, {"series": count - 1}, **ONE_POLL), "limits.series")

    @each(Dcgm, Prometheus, Yarn, GridEngine)
    def test_bytes(self, get, kind):
        with kind("source") as source:
            source.size = 64 * 1024
            assert_served(get(source, {"replyBytes": "64Ki"}, **ONE_POLL))
            source.size += 1
            assert_refused(get(source, {"replyBytes": "64Ki"}, **ONE_POLL), "limits.replyBytes")

    def test_bytes_from_cloud_monitoring(self, get):
        with CloudMonitoring("source") as source:
            source.series = 50
            assert_served(get(source, **ONE_POLL))
            size = max(call.reply_bytes for call in source.calls)

            # A point's time takes up to six bytes more or fewer, by its fraction of a second.
            slack = 6 * source.series
            assert_served(get(source, {"replyBytes": size + slack}, **ONE_POLL))
            refused = get(source, {"replyBytes": size - slack - 1}, **ONE_POLL)
            assert_refused(refused, "limits.replyBytes")

    @each(Prometheus, Yarn)
    def test_nesting(self, get, kind):
        with kind("source") as source:
            source.nesting = 128
            assert_served(get(source, **ONE_POLL))
            for source.nesting in [129, 100_000]:
                assert_refused(get(source, **ONE_POLL), "limits.nesting")

    @pytest.mark.parametrize(
        ("kind", "seconds"),
        [(CloudMonitoring, 300), (Dcgm, 60), (Prometheus, 60), (GridEngine, 300)],
        ids=lambda value: getattr(value, "type", None),
    )
    def test_default_max_age(self, get, kind, seconds):
        defaults = {"interval": None, "maxAge": None, "timeout": "15s"}
        with kind("source") as source:
            source.skew = -(seconds - 20)
            assert_served(get(source, **defaults))
            source.skew = -(seconds + 1)
            assert_refused(get(source, **defaults), "maxAge")


class TestDefaultsFitTheChartsMemoryLimit:
    @each(*TYPES)
    def test_bomb(self, new_adapter, kind):
        bomb = grpc_bomb if kind is CloudMonitoring else http_bomb
        with kind("source") as source, bomb() as port:
            entry = source.source(port, **ONE_POLL)
            if kind is Dcgm:  # Exporters are read at the same time.
                entry["urls"] = [f"{entry['urls'][0]}/{number}" for number in range(3)]
            adapter = new_adapter({"sources": [entry]}).start()

            failed = 'source_errors_total{source="source"} 1'
            adapter.process.wait_for(lambda: failed in adapter.ops.get("/metrics").text)

            assert "source source" in adapter.client().get(source.path).refusal(503)
            assert peak_mib(adapter) < chart_limit_mib()

    def test_bomb_from_a_keda_caller_is_not_unpacked(self, new_adapter):
        """A few such calls at once would pass the limit."""
        mib = 150
        assert len(gzip_bomb(mib)) < 256 * 1024  # A larger request is refused as it is.
        adapter = new_adapter({})
        adapter.serve_flags = ["--keda-port", 0]
        port = logged_port(adapter.start().process)

        call_with(port, "/externalscaler.ExternalScaler/IsActive", gzip_bomb(mib))

        assert adapter.ops.get("/livez").status == 200
        assert peak_mib(adapter) < mib

    @pytest.mark.parametrize("excess", [0, 1])
    def test_200000_series(self, new_adapter, excess):
        with Dcgm("source") as source:
            source.series = 200_000 + excess
            adapter = new_adapter({"sources": [source.source(**ONE_POLL)]}).start()
            client = lasting_client(adapter)

            if excess:
                wait_for(lambda: client.get(source.path).text, contains("limits.series"), 120)
            else:
                wait_for(lambda: client.get(source.path).values, equals(["34"]), 120)
            assert peak_mib(adapter) < chart_limit_mib()


class TestRequests:
    @pytest.fixture
    def client(self, new_adapter):
        with CloudMonitoring("default") as source:
            adapter = new_adapter({"sources": [source.source(**ONE_POLL)]}).start()
            wait_for(lambda: adapter.read().values)
            yield adapter.client()

    def test_header_bytes(self, client):
        def status_line(size):
            start, end = f"GET {metric_path()} HTTP/1.1\r\nX-Padding: ", "\r\n\r\n"
            with closing(client.connect()) as connection:
                connection.send(f"{start.ljust(size - len(end), 'x')}{end}".encode())
                return connection.sock.recv(12)

        assert status_line(1024 * 1024) == b"HTTP/1.1 200"
        assert status_line(1024 * 1024 + 1) == b"HTTP/1.1 431"

    def test_selector_terms(self, client):
        def ask(count):
            return client.get(metric_path(selector=",".join(f"pod!=p{n}" for n in range(count))))

        assert ask(64).values == ["34"]
        assert "limits.selectorTerms" in ask(65).refusal(400)

    def test_window(self, client):
        assert "limits.window" not in client.get(metric_path(selector="window=15m")).text
        assert "limits.window" in client.get(metric_path(selector="window=901s")).refusal(400)

    def test_window_as_configured(self, new_adapter):
        with Dcgm("default") as source:
            entry = source.source(interval="1s", timeout="1s", maxAge=NEVER)
            adapter = new_adapter({"sources": [entry], "limits": {"window": "2s"}}).start()

            wait_for(lambda: adapter.read(selector="window=2s").values, equals(["34"]))
            assert "limits.window" in adapter.read(selector="window=3s").refusal(400)

    def test_replicas(self, install, monitoring, namespace, deploy):
        workload = deploy("model", [50, 50])
        off = {"selectPolicy": "Disabled"}
        namespace.autoscale(workload, behavior={"scaleUp": off, "scaleDown": off})
        install(monitoring.config() | {"limits": {"replicas": 2}})

        def read():
            return namespace.read(GOOGLE_DUTY_CYCLE)

        wait_for(lambda: read().values, equals(["50", "50"]))
        namespace.update(workload, replicas=3)
        wait_for(lambda: read().refusal(400), contains("limits.replicas"))
        namespace.update(workload, replicas=2)
        wait_for(lambda: read().values, equals(["50", "50"]))


class TestTimes:
    def test_header_timeout(self, new_adapter):
        adapter = new_adapter({"limits": {"headerTimeout": "2s"}}).start()
        with closing(adapter.ops.connect()) as connection:
            began = time.monotonic()
            connection.send(b"GET /livez HTTP/1.1\r\nX-Slow: ")

            def drip():  # A byte must not earn more time.
                with suppress(ConnectionError):  # The refusal may already be waiting.
                    connection.send(b"x")
                return connection.sock.recv(4096)

            connection.sock.settimeout(0.2)
            assert wait_for(drip).startswith(b"HTTP/1.1 408")
            assert time.monotonic() - began >= 2

    def test_idle_timeout(self, new_adapter):
        adapter = new_adapter({"limits": {"idleTimeout": "1s", "headerTimeout": NEVER}}).start()
        with closing(adapter.client().connect()) as connection:
            began = time.monotonic()
            assert exchange(connection, "GET", DISCOVERY).status == 200

            assert connection.sock.recv(1) == b""
            assert time.monotonic() - began >= 1

    def test_shutdown_delay(self, new_adapter):
        adapter = new_adapter({"limits": {"shutdownDelay": "1s"}}).start()
        began = time.monotonic()

        adapter.process.terminate()

        assert adapter.process.exit_code() == 0
        assert time.monotonic() - began >= 1

    def test_shutdown_timeout(self, new_adapter):
        adapter = new_adapter({"limits": {"shutdownTimeout": "1s", "headerTimeout": NEVER}}).start()
        with closing(adapter.client().connect()) as unfinished:
            unfinished.send(b"GET /livez HTTP/1.1\r\n")
            assert adapter.client().get("/livez").status == 200  # So the first has been read.
            began = time.monotonic()

            adapter.process.terminate()

            assert adapter.process.exit_code() == 0
            assert time.monotonic() - began >= 0.9
            assert "limits.shutdownTimeout" in adapter.process.log
