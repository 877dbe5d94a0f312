"""Google bills each series that it returns, so a metric is read only while it is wanted."""

import re
import time

import pytest

from rig import REPOSITORY
from rig.asking import own_metric
from rig.exporter import ENGINE_ACTIVE, FB_FREE, FB_RESERVED, FB_TOTAL, FB_USED, GPU_UTIL
from rig.metrics import MEMORY_USAGE
from rig.project import container_series, dcgm_series, node_series
from rig.waiting import at_least, wait_for

GPUS = 5
ONCE_A_POLL = "kubernetes.io/container/accelerator/duty_cycle"
GKE_VALUES = {"duty_cycle": 34, "memory_used": 4 << 30, "memory_total": 16 << 30}
DCGM_VALUES = {GPU_UTIL: 34, ENGINE_ACTIVE: 0.34, FB_TOTAL: 16_000}
DCGM_VALUES |= {FB_USED: 4000, FB_FREE: 11_520, FB_RESERVED: 480}
SOON_IDLE = {"limits": {"idleMetric": "1s"}}


def report(monitoring, pod, namespace="default", dcgm=False):
    """Holds all that GKE says of one pod's GPU."""
    for metric, value in GKE_VALUES.items():
        monitoring.project.hold(container_series(pod, namespace, metric), value)
    monitoring.project.hold(node_series("node", container_series(pod, namespace).gpu), 34)
    for field, value in DCGM_VALUES.items() if dcgm else []:
        monitoring.project.hold(dcgm_series(pod, namespace, field), float(value))


def wait_for_rest(monitoring, metric="", seconds=1):
    """Until no call has named `metric` for that long."""
    calls = monitoring.calls_for
    wait_for(lambda: time.monotonic() - calls(metric)[-1].time, at_least(seconds), timeout=20)


def wait_for_reads(monitoring, metric, seconds):
    """Until a call names `metric` after that long."""
    later = time.monotonic() + seconds
    wait_for(lambda: [call for call in monitoring.calls_for(metric) if call.time > later])


@pytest.mark.parametrize(
    ("row", "dcgm", "settings", "expected"),
    [
        ("Duty cycle | Off", False, {}, 2),
        ("Duty cycle | On", True, {}, 4),
        ("Duty cycle and memory | Off", False, {"exportUsage": True}, 4),
        ("Duty cycle and memory | On", True, {"exportUsage": True}, 8),
    ],
    ids=["duty-cycle", "duty-cycle-dcgm", "memory", "memory-dcgm"],
)
def test_a_poll_costs_what_the_docs_say(new_adapter, monitoring, row, dcgm, settings, expected):
    for number in range(GPUS):
        report(monitoring, f"pod-{number}", dcgm=dcgm)
    adapter = new_adapter(monitoring.config(interval="100ms") | settings).start()
    wait_for(lambda: adapter.read().values)
    wait_for(lambda: len(monitoring.calls_for(ONCE_A_POLL)), at_least(3))

    second, third = (
        monitoring.calls.index(call) for call in monitoring.calls_for(ONCE_A_POLL)[1:3]
    )
    for_each_gpu = sum(call.series for call in monitoring.calls[second:third]) / GPUS

    assert for_each_gpu == expected
    gpus, replicas, polls, dollars_a_series = 1000, 2, 30 * 24 * 60, 0.50 / 1e6
    dollars = for_each_gpu * gpus * replicas * polls * dollars_a_series
    page = (REPOSITORY / "docs/configuration.md").read_text()
    assert f"| {row} | {expected} | ${dollars:.2f} |" in page


def test_the_first_request_for_memory_is_answered_without_waiting_an_interval(
    new_adapter, monitoring
):
    report(monitoring, "pod")
    adapter = new_adapter(monitoring.config(interval="5m", maxAge="10m")).start()
    assert wait_for(lambda: adapter.read().values) == ["34"]
    assert monitoring.calls_for("memory") == []

    assert adapter.read(MEMORY_USAGE).values == ["25"]


def test_a_slow_first_read_is_an_error_that_says_so_and_delays_no_other(new_adapter, monitoring):
    report(monitoring, "pod")
    adapter = new_adapter(monitoring.config(interval="5m", maxAge="10m")).start()

    with monitoring.hanging("memory"):
        assert "is reading it now" in adapter.read(MEMORY_USAGE).refusal(503)
        assert adapter.read().values == ["34"]

    assert wait_for(lambda: adapter.read(MEMORY_USAGE).values) == ["25"]


def test_a_metric_rests_again_while_another_is_still_asked_for(new_adapter, monitoring):
    report(monitoring, "pod")
    adapter = new_adapter(monitoring.config(interval="100ms") | SOON_IDLE).start()
    assert wait_for(lambda: adapter.read(MEMORY_USAGE).values) == ["25"]

    def seconds_of_polls_without_memory():
        assert adapter.read().values == ["34"]
        return monitoring.calls_for(ONCE_A_POLL)[-1].time - monitoring.calls_for("memory")[-1].time

    wait_for(seconds_of_polls_without_memory, at_least(0.5), timeout=20)


def test_a_source_at_rest_meets_no_alerts_condition_and_wakes(new_adapter, monitoring):
    report(monitoring, "pod")
    adapter = new_adapter(monitoring.config(interval="100ms", maxAge="1s") | SOON_IDLE).start()

    wait_for_rest(monitoring, seconds=1.5)

    assert not re.search(r"^usage_adapter_source_up\S* 0", adapter.ops.get("/metrics").text, re.M)
    assert own_metric(adapter, "source_age_seconds") <= own_metric(adapter, "source_max_age")
    assert own_metric(adapter, "source_errors_total") == 0
    assert "failed" not in adapter.process.log
    monitoring.project.hold(container_series("pod"), 70)
    assert adapter.read().values == ["70"]


def test_the_history_keeps_built_in_metrics_wanted(new_adapter, monitoring, tmp_path):
    report(monitoring, "pod")
    history = {"history": {"path": str(tmp_path / "history.db")}}
    new_adapter(monitoring.config(interval="100ms") | SOON_IDLE | history).start()

    wait_for_reads(monitoring, "memory", seconds=1.5)

    assert monitoring.calls_for(ONCE_A_POLL)[-1].time > monitoring.calls[0].time + 1


def test_an_hpa_keeps_its_metric_wanted_until_it_is_deleted(
    cluster, namespace, install, monitoring
):
    workload = namespace.deploy("model", 1)
    report(monitoring, namespace.pods("model")[0].name, namespace.name)
    install(monitoring.config(interval="100ms") | SOON_IDLE)
    assert monitoring.calls_for("memory") == []

    # The controller's own requests would keep the metric wanted too.
    with cluster.controllers_paused():
        namespace.autoscale(workload, metric=MEMORY_USAGE)
        wait_for(lambda: monitoring.calls_for("memory"))
        wait_for_reads(monitoring, "memory", seconds=3)

        namespace.stop_autoscaling()
        wait_for_rest(monitoring, "memory")
