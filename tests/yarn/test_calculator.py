"""Which resources count: the adapter learns it from a real ResourceManager, busy or idle."""

import json
import time

import pytest

from hadoop import scenarios
from hadoop.asking import HISTORY, backfill, config, get_with_warnings, report_rows
from hadoop.release import OLDEST
from hadoop.resource_manager import GB, Size
from hadoop.settings import ADMINISTRATOR
from rig.waiting import equals, wait_for

GUARANTEE = "queue_usage_of_guarantee"
B = "queue=b,partition=default"  # It is guaranteed <45 GB, 5 vCores>.
SMALL = Size(1 * GB, 1)


def peak_of_b(adapter):
    [row] = report_rows(adapter, "queues", "-l", B, "--metric", GUARANTEE)
    return row["peak"]


def import_from_ambari(adapter, mb, vcores):
    """Queue b held that much for an hour, yesterday."""
    stamp = (int(time.time()) // 3600 - 24) * 3600_000 - 1000
    series = [
        {"metricname": f"yarn.QueueMetrics.Queue=root.b.{name}._sum", "metrics": {stamp: amount}}
        for name, amount in {"AllocatedMB": mb, "AllocatedVCores": vcores}.items()
    ]
    command = ["history", "import", "-", "--config", adapter.config]
    result = adapter.run(*command, stdin=json.dumps({"metrics": series}))
    assert result.returncode == 0, result.stderr


class TestMemoryOnly:
    @pytest.fixture
    def manager(self, memory_only_manager):
        yield memory_only_manager
        memory_only_manager.finish_all()

    @pytest.fixture
    def adapter(self, manager, new_adapter):
        return new_adapter(config(manager.url, auth={"username": ADMINISTRATOR}) | HISTORY)

    def test_vcores_count_only_if_the_source_says_so(self, manager, adapter, new_adapter):
        manager.submit("b", 18, SMALL)  # The cluster has only ten vCores.
        counting_all = new_adapter(config(manager.url, resources="all"))

        assert get_with_warnings(adapter, GUARANTEE, B) == ("40", "")
        assert get_with_warnings(adapter, "queue_usage", "partition=default") == ("20", "")
        assert get_with_warnings(counting_all, GUARANTEE, B) == ("360", "")
        adapter.start()
        wait_for(lambda: peak_of_b(adapter), equals(40))

    def test_an_import_learns_it_from_the_idle_cluster(self, adapter):
        import_from_ambari(adapter, 9 * GB, 4)

        assert peak_of_b(adapter) == 20

    def test_so_does_backfill(self, manager, adapter):
        application = scenarios.a_past(manager, "b", 9, SMALL)
        underway = manager.application(application)["finishedTime"] // 1000 - 1

        backfill(adapter)

        [row] = report_rows(adapter, "queues", "-l", B, "--metric", GUARANTEE, "--at", underway)
        assert 0 < row["value"] < 45  # About 20, and nine times as much by vCores.


def test_the_dominant_calculator_counts_vcores_whether_idle_or_busy(manager, new_adapter):
    adapter = new_adapter(config(manager.url) | HISTORY)

    if manager.version != OLDEST:  # With labels, it gives no percentages from Ambari.
        import_from_ambari(adapter, 9 * GB, 4)
        assert peak_of_b(adapter) == 80

    manager.submit("b", 4, SMALL)
    assert get_with_warnings(adapter, GUARANTEE, B) == ("80", "")
