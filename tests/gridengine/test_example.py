"""examples/gridengine: a real cell's files after most of a half-life."""

import pytest

from grid.asking import Report, rfc3339, value, values_by
from grid.dumps import SHARES, named_rows
from rig import REPOSITORY

EXAMPLE = REPOSITORY / "examples/gridengine"


def test_the_report_agrees_with_the_scheduler(new_adapter):
    users = [
        row for row in named_rows((EXAMPLE / "dumps" / SHARES).read_text()) if row["user_name"]
    ]
    adapter = new_adapter(EXAMPLE / "config.yaml")

    report = Report("--config", adapter.config, "--at", rfc3339(int(users[0]["curr_time"])))

    scheduler = {row["user_name"]: float(row["usage"]) for row in users}
    assert report.column("decayed_usage") == pytest.approx(scheduler, rel=0.01)
    assert report.column("share") == values_by(adapter, "share_usage", "user")
    assert "unknown" not in report.notes


def test_its_queues(new_adapter):
    adapter = new_adapter(EXAMPLE / "config.yaml")

    assert values_by(adapter, "queue_usage", "queue") == {"all.q": 75, "gpu.q": 100}
    assert value(adapter, "queue_pending_slots") == 3
