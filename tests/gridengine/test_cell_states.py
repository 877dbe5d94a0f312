"""Queues, waiting jobs and odd share trees on a real cell."""

import shutil

import pytest

from grid.asking import config, get, labelled, refusal, value, values_by
from grid.cell import HOST_NAME, USERS, with_settings
from grid.dumps import DETAILS, HEALTHY, SHARES
from grid.site import DUMP_SCRIPT, TREE, Node
from rig.waiting import equals, wait_for

SLEEP = "exec sleep 600"


@pytest.fixture
def dumped(site, new_adapter, tmp_path):
    """Dumps the cell, and returns an adapter that reads the dumps."""
    yield lambda: new_adapter(config(directory=site.dump(tmp_path / "dumps")))
    site.delete_jobs()
    site.attempt("qmod", "-e", "*")
    site.set_tree(TREE)


@pytest.fixture
def both_ways(site, dumped, new_adapter):
    """Gives a metric's values by queue, which must be the same from dumps and with `run: true`."""
    running = new_adapter(config(run=True, timeout="60s"))

    def ask(metric, *selectors):
        adapters = [
            lambda *arguments: site.adapter("get", *arguments, "--config", running.config),
            dumped().get,
        ]
        from_commands, from_dumps = (
            {
                queue: number
                for selector in ["source=grid", *selectors]
                for queue, number in labelled(
                    get(metric, "-l", selector, "-o", "json"), "queue"
                ).items()
            }
            for get in adapters
        )
        assert from_commands == from_dumps
        return from_dumps

    return ask


@pytest.fixture
def limit_slots(site):
    """Limits the slots of a host, or with "global" those of the cell."""
    limited = set()

    def limit(host, slots):
        site.run("qconf", "-mattr", "exechost", "complex_values", f"slots={slots}", host)
        limited.add(host)

    yield limit
    for host in limited:
        site.run("qconf", "-dattr", "exechost", "complex_values", "slots=0", host)


@pytest.fixture
def limit_arrays(site):
    def limit(tasks):
        file = site.root / "global"  # qconf takes the configuration's name from the file's.
        file.write_text(with_settings(site.show("-sconf"), {"max_aj_instances": tasks}))
        site.run("qconf", "-Mconf", file)

    yield limit
    limit(2000)


def test_queue_usage_is_of_usable_slots(site, dumped):
    site.submit("alice", SLEEP, "-q", "all.q", "-pe", "mpi", 3)
    site.submit("bob", SLEEP, "-q", "gpu.q")
    wait_for(site.jobs, equals(["r", "r"]))

    adapter = dumped()
    assert values_by(adapter, "queue_usage", "queue") == {"all.q": 38, "gpu.q": 50}
    assert value(adapter, "queue_usage") == 40
    assert value(adapter, "queue_pending_slots") == 0

    site.run("qmod", "-d", "gpu.q")
    adapter = dumped()
    assert value(adapter, "queue_usage", "queue=gpu.q") == 100
    assert value(adapter, "queue_usage") == 44

    site.run("qconf", "-mattr", "queue", "slots", 2, "all.q")  # Fewer than are in use.
    adapter = dumped()
    site.run("qconf", "-mattr", "queue", "slots", 8, "all.q")
    assert value(adapter, "queue_usage", "queue=all.q") == 100


def test_a_hosts_free_slots_bound_its_queues_and_count_once(site, both_ways, limit_slots):
    def usage():
        return both_ways("queue_usage", "by=queue")

    site.submit("alice", SLEEP, "-q", "all.q", "-pe", "mpi", 3)
    wait_for(site.jobs, equals(["r"]))

    limit_slots(HOST_NAME, 3)
    assert usage() == {"root": 100, "all.q": 100, "gpu.q": 100}
    limit_slots(HOST_NAME, 4)
    assert usage() == {"root": 75, "all.q": 75, "gpu.q": 0}
    # Each queue has fewer free slots than the host's six, so only qhost shows the limit.
    limit_slots(HOST_NAME, 9)
    assert usage() == {"root": 33, "all.q": 38, "gpu.q": 0}
    limit_slots("global", 5)
    assert usage() == {"root": 60, "all.q": 60, "gpu.q": 0}


def test_tasks_that_a_limit_holds_back_are_not_pending(site, both_ways, limit_arrays):
    def pending():
        return both_ways("queue_pending_slots")["root"]

    array = site.submit("alice", SLEEP, "-t", "1-30", "-tc", 2, "-pe", "mpi", 3)
    wait_for(lambda: site.jobs("r"), equals(["r", "r"]))
    assert pending() == 0

    site.run("qmod", "-d", "*")
    site.run("qalter", "-tc", 7, array)
    assert pending() == 3 * (7 - 2)

    limit_arrays(4)
    site.submit("bob", SLEEP, "-t", "1-30")
    assert pending() == 3 * (4 - 2) + 4


def test_a_jobs_environment_neither_reaches_the_dumps_nor_spoils_them(site, both_ways, tmp_path):
    site.run("qmod", "-d", "*")
    odd = "ODD=\x01&\n<JB_ja_task_concurrency>9</JB_ja_task_concurrency>\n"
    private = ["-v", "TOKEN=hunter2", "-v", odd, "-ac", "key=hunter2"]
    site.submit("alice", SLEEP, "-t", "1-30", "-tc", 2, *private)
    assert "hunter2" in site.run("qstat", "-j", "*", "-xml")

    assert both_ways("queue_pending_slots") == {"root": 2}

    dumps = {file.name: file.read_text() for file in (tmp_path / "dumps").iterdir()}
    assert DETAILS in dumps
    assert [name for name, text in dumps.items() if "hunter2" in text] == []


def test_a_queue_with_no_usable_slot_has_no_usage(site, dumped):
    site.run("qmod", "-d", "gpu.q")

    adapter = dumped()

    assert "slot" in refusal(adapter, "queue_usage", "queue=gpu.q")
    assert values_by(adapter, "queue_usage", "queue") == {"all.q": 0}


def test_pending_slots_count_tasks_but_not_held_or_failed_jobs(site, dumped):
    site.submit("carol", SLEEP, "-wd", "/no/such/folder")
    wait_for(site.jobs, equals(["Eqw"]))
    site.run("qmod", "-d", "*")
    site.submit("alice", SLEEP, "-pe", "mpi", "2-6")
    site.submit("alice", SLEEP, "-pe", "mpi", 3, "-t", "1-7:2")
    scattered = site.submit("bob", SLEEP, "-t", "1-20")
    site.run("qdel", scattered, "-t", "3-5")
    site.run("qdel", scattered, "-t", "19")
    site.run("qhold", f"{scattered}.10-14:2")
    site.submit("bob", SLEEP, "-h", "-t", "1-99")
    site.submit("bob", SLEEP, "-hold_jid", scattered)

    assert value(dumped(), "queue_pending_slots") == 2 + 3 * 4 + (20 - 4 - 3)


@pytest.mark.parametrize(
    ("tree", "warned"),
    [
        (Node("default", 100), True),
        (Node("Root", 1, (Node("default", 100),)), False),
        (Node("Root", 1, tuple(Node(user, 100) for user in USERS)), False),
    ],
    ids=["root named default", "default under the root", "users under the root"],
)
def test_only_a_root_named_default_is_warned_of(site, dumped, tree, warned):
    site.set_tree(tree)

    result = get(dumped(), "share_entitlement", "by=user")

    assert labelled(result, "user") == dict.fromkeys(USERS, 33)
    assert ("default" in result.stderr) == warned, result.stderr


def test_a_cell_without_a_share_tree_still_has_queues(site, dumped):
    dumped()
    site.run("qconf", "-dstree")

    adapter = dumped()

    assert SHARES in refusal(adapter, "share_usage")
    assert value(adapter, "queue_usage") == 0


def test_any_user_can_dump_and_dumps_outlast_qmaster(new_site):
    with new_site() as site:
        folder = site.root / "tmp/dumps"
        script = shutil.copy(DUMP_SCRIPT, site.root)  # The repository may be closed to bob.
        site.run(script, folder, 60, user="bob")
        before = {file.name: file.stat().st_mtime_ns for file in folder.iterdir()}
        site.run("qconf", "-km")
        wait_for(lambda: site.attempt("qconf", "-sh").returncode != 0)

        result = site.attempt(DUMP_SCRIPT, folder, 60)

        assert set(before) == set(HEALTHY)
        assert result.returncode == 1
        assert "qmaster" in result.stderr
        assert {file.name: file.stat().st_mtime_ns for file in folder.iterdir()} == before
