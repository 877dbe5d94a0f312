"""A new replica gets no requests until it has had its chance to read each source."""

import grpc

from rig.adapter import YARN_SOURCE
from rig.project import container_series
from rig.waiting import equals, stays, wait_for


def readiness(adapter):
    return adapter.ops.get("/readyz").status


def test_it_waits_for_the_slowest_sources_first_poll(new_adapter, monitoring):
    monitoring.project.hold(container_series("pod"), 34)
    sources = [YARN_SOURCE, *monitoring.config(timeout="5m")["sources"]]

    with monitoring.hanging():
        adapter = new_adapter({"sources": sources, "limits": {"firstPollWait": "5m"}}).launch()
        wait_for(lambda: adapter.read("queue_usage").values)
        stays(lambda: readiness(adapter), 503, seconds=0.5)
        assert adapter.ops.get("/livez").status == 200

    wait_for(lambda: readiness(adapter), equals(200))
    assert adapter.read().values == ["34"]


def test_a_poll_that_fails_ends_the_wait(new_adapter, monitoring):
    monitoring.failure = (grpc.StatusCode.PERMISSION_DENIED, "No role yet.")
    adapter = new_adapter(monitoring.config() | {"limits": {"firstPollWait": "5m"}}).launch()

    wait_for(lambda: readiness(adapter), equals(200))

    assert "No role yet" in adapter.read().refusal(503)


def test_the_wait_is_bounded(new_adapter, monitoring):
    config = monitoring.config(timeout="5m") | {"limits": {"firstPollWait": "500ms"}}

    with monitoring.hanging():
        adapter = new_adapter(config).launch()

        wait_for(lambda: readiness(adapter), equals(200), timeout=20)
        assert adapter.read().refusal(503)
