"""What backfill cannot know: applications that ACLs hide, and use of a non-exclusive label."""

from hadoop import scenarios
from hadoop.asking import HISTORY, backfill, config, get_values, report_rows
from hadoop.release import NEWEST
from hadoop.resource_manager import DEFAULT_PARTITION, GB, ResourceManager, Size
from hadoop.settings import ADMINISTRATOR, CAPACITY, LABEL

GUARANTEE = "queue_usage_of_guarantee"


def peaks(adapter):
    rows = report_rows(adapter, "queues", "--metric", GUARANTEE)
    return {(row["queue"], row["partition"]): row["peak"] for row in rows}


def test_acls_hide_other_users_applications(memory_only_manager, new_adapter):
    manager = memory_only_manager
    manager.finish(manager.submit("c", 2, user="carol"))
    scenarios.a_past(manager, "b", 2)
    listed = len(manager.applications())
    anonymous = new_adapter(config(manager.url) | HISTORY)
    alice, administrator = (
        new_adapter(config(manager.url, auth={"username": user}) | HISTORY)
        for user in ["alice", ADMINISTRATOR]
    )

    refusal = backfill(anonymous, code=1)
    assert f"ACLs hide the times of {listed} of the {listed} " in refusal
    assert "auth.username" in refusal

    assert f"ACLs hide the times of 1 of the {listed} " in backfill(alice)
    assert peaks(alice).keys() == {("root.a", "default"), ("root.b", "default")}

    assert "ACLs" not in backfill(administrator)
    assert peaks(administrator)["root", "default"] > 0


def test_only_an_exclusive_label_has_estimates(release_of, new_adapter, tmp_path):
    spare = {f"{CAPACITY}.root.c.accessible-node-labels": f"{LABEL},spare"} | {
        f"{CAPACITY}.{queue}.accessible-node-labels.spare.capacity": 100
        for queue in ["root", "root.c"]
    }
    with ResourceManager(release_of(NEWEST), tmp_path / "manager", spare) as manager:
        manager.add_nodes()
        manager.command("share", "spare")
        manager.command("node", *DEFAULT_PARTITION, "spare")
        adapter = new_adapter(config(manager.url) | HISTORY)
        spilling = manager.submit("c", 12)  # It asks for no label, and only ten fit without one.
        assert get_values(adapter, "queue_allocated_mb", "queue=c,partition=spare") != ["0"]
        manager.finish(spilling)
        scenarios.a_past(manager, "b", 2, Size(2 * GB, 1), LABEL)

        notes = backfill(adapter)

    assert "non-exclusive label (spare)" in notes
    estimated = peaks(adapter)
    assert estimated["root.b", LABEL] > 0
    assert estimated.keys() == {
        *((queue, LABEL) for queue in ["root", "root.a", "root.b", "root.c"]),
        *((queue, "default") for queue in ["root.a", "root.b"]),
    }
