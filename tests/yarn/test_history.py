"""The history of a real ResourceManager: what came before the adapter, and across its restart."""

import time

from hadoop import scenarios
from hadoop.asking import HISTORY, backfill, config, report_rows
from hadoop.preemptions import reported_by, served_by
from hadoop.resource_manager import ResourceManager
from hadoop.settings import PREEMPTION
from rig.waiting import equals, wait_for

CONTAINERS = "queue_preempted_containers"


def report(adapter, kind, queue, *flags):
    return report_rows(adapter, kind, "-l", f"queue={queue}", *flags)[0]


def test_backfill_then_totals_across_a_restart_of_the_adapter(release, new_adapter, tmp_path):
    (tmp_path / "manager").mkdir()
    with ResourceManager(release, tmp_path / "manager", PREEMPTION) as manager:
        manager.add_nodes(labelled=False)  # Hadoop 2.7 hides where applications ran.
        adapter = new_adapter(config(manager.url) | HISTORY)

        scenarios.preempt_master(manager)
        steady = manager.submit("a", 6)  # Twice its guarantee.
        since = time.monotonic()
        wait_for(lambda: time.monotonic() - since > 5)  # Use is published in whole seconds.
        manager.finish(steady)
        backfill(adapter)

        usage = report(adapter, "queues", "a", "--metric", "queue_usage_of_guarantee")
        # YARN counts containers until their release, which follows the application's finish.
        assert usage["estimated"] and 0 < usage["peak"] < 300
        before = reported_by(manager.applications())
        booked = report(adapter, "preemptions", "c")
        assert booked["estimated"] and booked["containers"] == before[CONTAINERS, "root.c"] >= 1

        assert served_by(adapter.start()) == before
        scenarios.preempt_containers(manager)
        totals = served_by(adapter)
        adapter.restart()

        assert served_by(adapter) == totals == reported_by(manager.applications())
        wait_for(
            lambda: report(adapter, "preemptions", "root")["containers"],
            equals(totals[CONTAINERS, "root"]),
        )
        assert report(adapter, "preemptions", "a")["containers"] >= 3
