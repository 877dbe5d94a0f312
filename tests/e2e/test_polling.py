"""How the adapter treats Cloud Monitoring: what it asks, how often, and when that fails."""

import itertools
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import grpc

from rig.asking import values_by
from rig.metrics import DUTY_CYCLE, NODE_DUTY_CYCLE
from rig.monitoring import QUOTA_ERROR
from rig.project import container_series, node_series
from rig.waiting import at_least, contains, equals, wait_for

CALLS_PER_POLL = 6  # Two of GKE's own duty cycles, and four that look for managed DCGM.


def test_only_this_cluster_is_read(new_adapter, monitoring):
    monitoring.project.hold(container_series("ours"), 34)
    monitoring.project.hold(container_series("theirs", cluster_name="staging"), 100)
    monitoring.project.hold(container_series("namesakes", location="europe-west4"), 100)
    adapter = new_adapter(monitoring.config()).start()

    answer = wait_for(lambda: adapter.read(selector="by=pod").values_by("pod"))

    assert answer == {"ours": "34"}
    assert all(re.search(r'cluster(_name)? = "prod"', call.filter) for call in monitoring.calls)


def test_one_poll_serves_any_number_of_requests(new_adapter, monitoring):
    """https://github.com/prometheus-community/stackdriver_exporter/issues/304"""
    monitoring.project.hold(container_series("pod"), 34)
    adapter = new_adapter(monitoring.config(interval="5m", maxAge="10m")).start()
    wait_for(lambda: adapter.read().values)

    with ThreadPoolExecutor(100) as clients:
        answers = list(clients.map(lambda _: adapter.read().values, range(100)))

    assert answers == [["34"]] * 100
    assert len(monitoring.calls) == CALLS_PER_POLL


def test_quota_errors_double_the_wait_while_old_data_is_served(new_adapter, monitoring):
    """https://github.com/prometheus-community/stackdriver_exporter/issues/304"""
    monitoring.project.hold(container_series("pod"), 34)
    adapter = new_adapter(monitoring.config(interval="500ms", maxAge="1m")).start()
    wait_for(lambda: adapter.read().values)

    monitoring.failure = QUOTA_ERROR
    wait_for(lambda: len(monitoring.refused), at_least(3))

    first, second, *_ = (b.time - a.time for a, b in itertools.pairwise(monitoring.refused))
    assert first > 0.95  # Two intervals.
    assert second > 1.95
    assert adapter.read().values == ["34"]


def test_quota_error_is_named(new_adapter, monitoring):
    monitoring.failure = QUOTA_ERROR
    adapter = new_adapter(monitoring.config()).start()

    wait_for(lambda: adapter.read().refusal(503).lower(), contains("quota"))


def test_quota_error_on_page_3_is_waited_out_and_that_page_asked_again(new_adapter, monitoring):
    for pod in "abcd":
        monitoring.project.hold(container_series(pod), 34)
    monitoring.points_per_page = 1
    monitoring.failure = QUOTA_ERROR
    monitoring.fails = lambda call: call.page == 3 and not monitoring.refused

    assert values_by(new_adapter(monitoring.config()), "pod") == dict.fromkeys("abcd", "34")

    calls = monitoring.calls_for("container/accelerator/duty_cycle")
    assert [call.page for call in calls] == [1, 2, 3, 3, 4]
    assert calls[3].time - calls[2].time > 0.45


def test_quota_error_on_every_third_call_starves_no_metric(new_adapter, monitoring):
    for name in "abc":
        monitoring.project.hold(container_series(name), 34)
        monitoring.project.hold(node_series(name, f"GPU-{name}"), 34)
    monitoring.points_per_page = 1
    monitoring.failure = QUOTA_ERROR
    monitoring.fails = lambda _: len(monitoring.calls) % 3 == 0
    adapter = new_adapter(monitoring.config(interval="5m", maxAge="10m", dcgm=False)).start()

    all_three = dict.fromkeys("abc", "34")
    assert adapter.read(selector="by=pod").values_by("pod") == all_three
    assert adapter.read(NODE_DUTY_CYCLE, "by=node").values_by("node") == all_three
    assert len(monitoring.refused) == 2


def test_source_that_was_down_at_the_start_is_picked_up(new_adapter, monitoring):
    monitoring.project.hold(container_series("pod"), 34)
    monitoring.failure = (grpc.StatusCode.UNAVAILABLE, "Backend is restarting.")
    adapter = new_adapter(monitoring.config()).start()
    wait_for(lambda: adapter.read().refusal(503), contains("Backend is restarting"))

    monitoring.failure = None

    wait_for(lambda: adapter.read().values, equals(["34"]))


def test_series_that_straddles_pages_gives_its_newest_point(new_adapter, monitoring):
    monitoring.points_per_page = 2
    pods = [container_series(f"pod-{ordinal}") for ordinal in range(3)]
    for age, duty_cycle in {3: 100, 2: 100, 1: 34}.items():
        monitoring.project.record(dict.fromkeys(pods, duty_cycle), at=time.time() - age)

    result = new_adapter(monitoring.config(maxAge="5m")).get(
        DUTY_CYCLE, "-l", "by=gpu", "-o", "json"
    )

    assert [item["value"] for item in json.loads(result.stdout)["items"]] == ["34"] * 3


def test_reply_over_4_mib_and_a_second_page_count_each_series_once(new_adapter, monitoring):
    """https://github.com/googleapis/google-cloud-python/issues/5574"""
    gpus = [f"GPU-{number:036}" for number in range(11_000)]
    for gpu in gpus:
        longest_names = {"pod": gpu.lower().ljust(253, "x"), "container_name": "x" * 63}
        monitoring.project.hold(container_series(gpu=gpu, **longest_names), 34)
    monitoring.points_per_page = 10_000
    adapter = new_adapter(monitoring.config(maxAge="5m", interval="1m"))

    result = adapter.get(DUTY_CYCLE, "-l", "by=gpu", "-o", "json")

    assert max(call.reply_bytes for call in monitoring.calls) > 6_000_000
    items = json.loads(result.stdout)["items"]
    assert sorted(item["metricLabels"]["gpu"] for item in items) == gpus


def test_too_many_series_are_refused_and_not_cut_short(new_adapter, monitoring):
    for ordinal in range(3):
        monitoring.project.hold(container_series(f"pod-{ordinal}"), 34)

    enough, too_few = (
        new_adapter(monitoring.config() | {"limits": {"series": limit}}).get(DUTY_CYCLE)
        for limit in [3, 2]
    )

    assert (enough.returncode, too_few.returncode) == (0, 1)
    assert "limits.series" in too_few.stderr
