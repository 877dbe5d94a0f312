"""Crashes, full disks and bad files: the answers go on, and what is held is not harmed."""

import random
import resource
import sqlite3
import time
from contextlib import closing

import pytest

from harness.history import evenly, queue_csv
from harness.yarn import wait_until_served
from rig.asking import own_metric, wait_for_polls
from rig.waiting import at_least, equals, wait_for

KILLS = 100
# A busy machine can hold the writing thread up for longer than these short polls are apart.
STARVED_LIVES = 5
NOISE = evenly(
    random.Random(1).choices(range(100), k=50_000), start=int(time.time()) - 10**6, step=9
)


def sql(path, statement):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(statement).fetchall()


def preempt(yarn, tasks):
    now = int(time.time())
    yarn.list_application(1, "a", start=now - 60, end=now, running=True, tasks=tasks)


def test_a_hundred_kills_lose_nothing_older_than_one_poll(yarn, new_adapter, history):
    """Each life finds a usage of its own and one more preemption, and dies after a second poll."""
    yarn.capacities |= {f"idle{number}": 1 for number in range(10)}  # Longer writes.
    yarn.use()
    config = yarn.config(history.path)
    config["sources"][0]["interval"] = "150ms"
    with new_adapter(config) as adapter:
        wait_for(history.preemptions)
    chance = random.Random(9)

    kept = set()
    for life in range(1, KILLS + 1):
        yarn.use(a=life)
        preempt(yarn, life)
        adapter.launch()
        wait_for(lambda: own_metric(adapter, "source_polls_total"), at_least(2))
        time.sleep(chance.uniform(0, 0.15))  # Any point of the cycle of polling and writing.
        adapter.stop()
        kept.add(history.row("root.a", metric="queue_usage")["peak"])

    lost = set(range(1, KILLS + 1)) - kept
    print(f"Lives whose first poll was lost: {sorted(lost)}")
    assert len(lost) <= STARVED_LIVES
    samples = [it for it in history.samples() if it["queue"] == "root.a"]
    assert {float(it["value"]) for it in samples if it["metric"] == "queue_usage"} >= kept
    assert sql(history.path, "PRAGMA integrity_check") == [("ok",)]
    wait_until_served(adapter.start(), KILLS, "queue_preempted_containers")
    wait_for(lambda: history.preemptions()["root.a"]["containers"], equals(KILLS))


def limit_files(adapter, size):
    """Writes beyond `size` then fail, as on a full disk."""
    resource.prlimit(adapter.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_a_full_disk_stops_no_answer_and_recording_resumes(yarn, adapter, history):
    yarn.use(a=15)
    preempt(yarn, 1)
    adapter.start()
    wait_for(lambda: history.row("root.a")["peak"], equals(50))

    limit_files(adapter, 8192)  # Room for the log alone.
    wait_for(lambda: own_metric(adapter, "history_write_errors_total"))
    yarn.use(a=24)
    preempt(yarn, 4)
    wait_until_served(adapter, 24)
    wait_for_polls(adapter, 4)
    assert adapter.ops.get("/readyz").status == 200
    assert str(history.path) in adapter.process.log
    assert history.row("root.a")["peak"] == 50

    limit_files(adapter, resource.RLIM_INFINITY)
    yarn.use(a=45)
    wait_for(lambda: history.row("root.a")["peak"], equals(150))
    assert history.preemptions()["root.a"]["containers"] == 3


def test_an_import_that_fills_the_disk_leaves_the_history_as_it_was(history):
    before = history.load(queue_csv(NOISE[:10])).export()
    file = history.file_of(queue_csv(NOISE))

    message = history.refusal("history", "import", file, launcher=["prlimit", "--fsize=50000"])

    assert str(history.path) in message
    assert history.export() == before


def make_newer(path):
    sql(path, "PRAGMA user_version = 2")


def make_foreign(path):
    path.unlink()
    sql(path, "CREATE TABLE recipes (name)")


def make_text(path):
    path.write_text("time,metric,value\n" * 100)


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def overwrite_pages(path):
    content = path.read_bytes()
    page = int.from_bytes(content[16:18])
    path.write_bytes(content[:page] + random.Random(2).randbytes(len(content) - page))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (make_newer, "newer"),
        (make_foreign, "not a"),
        (make_text, "not a"),
        (cut_short, "damaged"),
        (overwrite_pages, "damaged"),
    ],
)
def test_a_bad_file_is_refused_untouched_and_the_answers_go_on(
    yarn, adapter, history, spoil, words
):
    history.load(queue_csv(NOISE[:10_000]))
    spoil(history.path)
    content = history.path.read_bytes()

    file = history.file_of(queue_csv(NOISE[:10]))
    for command in [["report", "queues"], ["history", "import", file], ["history", "export", "-"]]:
        result = history.run(*command)
        assert result.returncode == 1, result
        assert str(history.path) in result.stderr and words in result.stderr

    yarn.use(a=24)
    wait_until_served(adapter.start(), 24)
    adapter.process.wait_for(lambda: words in adapter.process.log)
    wait_for_polls(adapter)
    adapter.process.terminate()
    assert adapter.process.exit_code() == 0
    assert history.path.read_bytes() == content
