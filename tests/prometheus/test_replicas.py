"""The dashboard on live adapters, scraped once as a cluster of one and once as a cluster of two."""

import functools
import time
from contextlib import ExitStack
from typing import NamedTuple

import pytest

from dashboard import HPA_QUERIES, MENUS, QUERIES, View
from rig.adapter import Adapter
from rig.monitoring import Monitoring
from rig.waiting import equals, wait_for
from server import Prometheus
from sources import GIB, SavedYarn, add_gpus

STEP = 2
TOTAL = 'usage_adapter_queue_preempted_containers_total{cluster="two", queue="root.a"}'
# The one panel that is about the replicas themselves.
FRESHNESS = "Age of the newest sample"


class Fleet(NamedTuple):
    prometheus: Prometheus
    yarns: list  # What each replica sees.

    def view(self, cluster, start, end):
        return View(self.prometheus, start, end, STEP, cluster=cluster, resolution=STEP)

    def totals(self, offset=0):
        rows = self.prometheus.query(TOTAL, time.time() - offset)
        return sorted(value for _, value in rows)

    def settle(self):
        """Returns a time by which two whole steps have seen each replica's latest total."""
        expected = sorted(yarn.preempted for yarn in self.yarns)
        wait_for(lambda: self.totals(offset=3 * STEP), equals(expected))
        return int(time.time()) // STEP * STEP


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    # A replica that started later found fewer preemptions in the ResourceManager's list.
    yarns = [SavedYarn(folder / "early", preempted=100), SavedYarn(folder / "late", preempted=7)]
    with ExitStack() as stack:
        monitoring = stack.enter_context(Monitoring())
        add_gpus(monitoring.project)
        adapters = []
        for number, yarn in enumerate(yarns):
            sources = [*monitoring.config()["sources"], yarn.source()]
            config = {"sources": sources, "exportUsage": True}
            adapters.append(stack.enter_context(Adapter(folder / f"adapter-{number}", config)))
        clusters = {"one": adapters[:1], "two": adapters}
        running = Fleet(stack.enter_context(Prometheus(folder / "prometheus", clusters)), yarns)
        running.settle()
        yield running


def lately(fleet, *clusters):
    """Views of the last step. On a busy machine a scrape may have failed in it, so tests retry."""
    end = int(time.time()) // STEP * STEP
    return [fleet.view(cluster, end - STEP, end) for cluster in clusters]


@pytest.mark.parametrize("query", [q for q in QUERIES if q not in HPA_QUERIES], ids=": ".join)
def test_each_query_has_data_and_the_same_for_one_replica_as_for_two(fleet, query):
    def anonymous(rows):
        return {
            frozenset(item for item in labels.items() if item[0] not in ("cluster", "name")): value
            for labels, value in rows
        }

    def compare():
        one, two = (view.rows(*query) for view in lately(fleet, "one", "two"))
        assert len(one) == len(two) > 0
        assert query[0] == FRESHNESS or anonymous(one) == anonymous(two)
        return True

    wait_for(compare, timeout=20)


def test_the_menus_list_what_is_there(fleet):
    (view,) = lately(fleet, "two")
    assert {name: view.menu(name) for name in MENUS} == {
        "cluster": ["one", "two"],
        "source": ["gke", "hadoop"],
        "queue": ["root", "root.a", "root.b", "root.c"],
        "partition": ["default", "test"],
        "namespace": ["ml"],
        "hpa": [],
    }


def test_gpus_count_once(fleet):
    def read():
        (view,) = lately(fleet, "two")
        workloads = functools.partial(view.by, "workload", "Workloads over the range")
        idle, held = (workloads(name)["Pod/train"] for name in ("Idle GPU-hours", "GPU-hours"))
        ((_, cluster),) = view.rows("Duty cycle of all GPUs")
        return workloads("Mean"), round(idle / held, 3), set(cluster.values())

    wait_for(read, equals(({"Pod/train": 40}, 0.6, {27})))


def test_a_preemption_counts_once_though_replicas_see_it_in_different_steps(fleet):
    def preempt_and_count():
        start = fleet.settle()
        for yarn in fleet.yarns:
            yarn.preempt(4)
            end = fleet.settle()
        return [
            fleet.view(cluster, start, end).by("queue", "Preemptions over the range", name)[
                "root.a"
            ]
            for cluster in ("one", "two")
            for name in ("Containers", "AMs", "Memory", "vCores")
        ]

    wait_for(preempt_and_count, equals([4, 0, 4 * GIB, 8] * 2), timeout=60)
