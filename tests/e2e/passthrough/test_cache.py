"""What requests cost in calls and in memory."""

import re
import time
from contextlib import closing
from pathlib import Path

from passthrough.names import piped
from rig.loopback import exchange
from rig.metrics import metric_path
from rig.project import BACKLOG, backlog_series, labelled_series
from rig.waiting import at_least, equals, wait_for

NAME = piped(BACKLOG)
SUBSCRIPTION = "resource.labels.subscription_id"
WORKERS = 8


def subscriptions_fetched(monitoring):
    return [re.search(r'_id = "(\w+)"', call.filter)[1] for call in monitoring.calls_for(BACKLOG)]


def test_1000_polls_cost_one_call_of_each_kind(google, shared_adapter, metric):
    """https://github.com/GoogleCloudPlatform/k8s-stackdriver/issues/866"""
    google.project.hold(labelled_series(metric, metric={"a": "1", "b": "2"}), 7)
    spellings = ["metric.labels.a=1,metric.labels.b=2", "metric.labels.b in (2),metric.labels.a==1"]

    with closing(shared_adapter.client().connect()) as connection:
        for poll in range(1000):
            path = metric_path(piped(metric), spellings[poll % 2], namespace=f"team-{poll % 7}")
            assert exchange(connection, "GET", path).values == ["7"]

    assert sum(call.mentions(metric) for call in google.descriptor_calls) == 1
    assert len(google.calls_for(metric)) == 1


def test_requests_that_arrive_during_a_call_share_it(serve, monitoring):
    monitoring.project.hold(backlog_series("jobs"), 7)
    adapter = serve(timeout="5m")
    connections = [adapter.client().connect() for _ in range(50)]

    with monitoring.hanging(BACKLOG):
        for connection in connections:
            connection.request("GET", metric_path(NAME))
        wait_for(lambda: monitoring.descriptor_calls)

    assert [connection.getresponse().status for connection in connections] == [200] * 50
    assert (len(monitoring.descriptor_calls), len(monitoring.calls_for(BACKLOG))) == (1, 1)


def test_query_is_refreshed_unasked_until_it_has_long_been_unwanted(serve, monitoring):
    monitoring.project.hold(backlog_series("jobs"), 7)
    adapter = serve(interval="500ms", maxAge="5m")
    assert wait_for(lambda: adapter.read(NAME).values) == ["7"]
    calls = monitoring.calls_for

    monitoring.project.hold(backlog_series("jobs"), 8)
    wait_for(lambda: len(calls(BACKLOG)), at_least(len(calls(BACKLOG)) + 2))
    with monitoring.hanging(BACKLOG):
        assert adapter.read(NAME).values == ["8"]

    # An HPA's next request would come after more than five of these intervals.
    wait_for(lambda: calls(BACKLOG)[-1].time, at_least(time.monotonic() + 5))
    wait_for(lambda: time.monotonic() - calls(BACKLOG)[-1].time, at_least(2), timeout=90)
    assert len(monitoring.descriptor_calls) == 1


def test_series_that_ends_is_not_served_from_the_cache(serve, monitoring):
    monitoring.project.hold(backlog_series("jobs"), 7)
    adapter = serve(interval="200ms", maxAge="20m")
    assert wait_for(lambda: adapter.read(NAME).values) == ["7"]

    monitoring.project.release(backlog_series("jobs"))

    wait_for(lambda: adapter.read(NAME).status, equals(404))


class TestLimits:
    def test_one_query_too_many_displaces_the_least_recently_used(self, serve, monitoring):
        for name in "abc":
            monitoring.project.hold(backlog_series(name), 7)
        adapter = serve(limits={"passthroughQueries": 2})

        for name in "ababacab":
            assert adapter.read(NAME, f"{SUBSCRIPTION}={name}").values == ["7"]

        assert subscriptions_fetched(monitoring) == list("abcb")

    def test_one_waiting_query_too_many_is_refused(self, serve, monitoring):
        adapter = serve(timeout="5m", limits={"passthroughQueries": 2, "passthroughWait": "100ms"})

        with monitoring.hanging(BACKLOG):
            a, b, c = (adapter.read(NAME, f"{SUBSCRIPTION}={name}") for name in "abc")

        assert "passthroughWait" in a.refusal(503) and "passthroughWait" in b.refusal(503)
        assert "limits.passthroughQueries" in c.refusal(429)

    def test_bytes_bound_each_reply_and_all_together(self, serve, monitoring):
        sizes = {"fits": 99_000, "over": 100_001, "a": 49_000, "b": 49_000, "c": 51_000}
        for name, size in sizes.items():
            monitoring.project.hold(backlog_series(name, padding="x" * size), 7)
        adapter = serve(limits={"passthroughBytes": 100_000})

        def read(name):
            return adapter.read(NAME, f"{SUBSCRIPTION}={name}")

        assert read("fits").values == ["7"]
        assert "limits.passthroughBytes" in read("over").refusal(503)
        assert [read(name).values for name in "ababcb"] == [["7"]] * 6
        assert subscriptions_fetched(monitoring) == ["fits", "over", *"abcb"]

    def test_one_series_too_many_is_refused(self, serve, monitoring):
        for name in "abc":
            monitoring.project.hold(backlog_series(name), 7)
        adapter = serve(limits={"series": 2})

        assert adapter.read(NAME, f"{SUBSCRIPTION}!=c").values == ["7", "7"]
        assert "limits.series" in adapter.read(NAME).refusal(503)


class TestOneNamespaceLeavesRoomForAnother:
    def test_in_the_cache(self, serve, monitoring):
        for name in "abcdef":
            monitoring.project.hold(backlog_series(name), 7)
        adapter = serve(limits={"passthroughQueries": 3})

        for name in "abcdefa":
            namespace = "shop" if name == "a" else "lab"
            assert adapter.read(NAME, f"{SUBSCRIPTION}={name}", namespace).values == ["7"]

        assert subscriptions_fetched(monitoring) == list("abcdef")

    def test_among_the_workers(self, serve, monitoring):
        monitoring.project.hold(backlog_series("jobs"), 7)
        adapter = serve(timeout="5m", limits={"passthroughWait": "50ms"})

        with monitoring.hanging("slow"):
            for number in range(WORKERS + 1):
                assert adapter.read(NAME, f"{SUBSCRIPTION}=slow{number}", "lab").refusal(503)

            wait_for(lambda: adapter.read(NAME, f"{SUBSCRIPTION}=jobs", "shop").values, timeout=20)
            wait_for(lambda: len(monitoring.calls_for("slow")), equals(WORKERS // 2))


def test_10000_series_and_descriptors_leave_memory_bounded(serve, monitoring):
    """https://github.com/GoogleCloudPlatform/k8s-stackdriver/issues/550"""
    for number in range(10_000):
        monitoring.project.describe(f"custom.googleapis.com/metric_{number}")
        shard = {"shard": f"{number:01000}"}
        monitoring.project.hold(labelled_series("custom.googleapis.com/Load", metric=shard), 1)
    adapter = serve(timeout="5m")

    # Together they are twice what the cache may hold, and more than one thread fetches them.
    for number in range(5):
        reply = adapter.read("custom.googleapis.com|load", f"metric.labels.shard!={number}")
        assert len(reply.items) == 10_000

    status = Path(f"/proc/{adapter.process.pid}/status").read_text()
    peak_mib = int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) // 1024
    assert peak_mib < 256, "half of the chart's limit"
