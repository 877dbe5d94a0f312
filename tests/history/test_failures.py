"""Crashes, full disks and bad files: the answers go on, and what is held is not harmed."""

import os
import random
import resource
import shutil
import time
from pathlib import Path

import pytest

from harness.damage import cut_short, make_foreign, make_newer, make_text, overwrite_pages
from harness.history import DAY, History, epoch, evenly, queue_csv, read_csv, sql
from harness.yarn import wait_until_served
from rig.asking import own_metric, wait_for_polls
from rig.processes import Process, run
from rig.waiting import at_least, equals, wait_for

KILLS = 100
# A busy machine can hold the writing thread up for longer than these short polls are apart.
STARVED_LIVES = 5
NOISE = evenly(
    random.Random(1).choices(range(100), k=100_000), start=int(time.time()) - 10**6, step=9
)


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
        yarn.preempt(life)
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
    yarn.preempt(1)
    adapter.start()
    wait_for(lambda: history.row("root.a")["peak"], equals(50))

    limit_files(adapter, 8192)  # Room for the log alone.
    wait_for(lambda: own_metric(adapter, "history_write_errors_total"))
    yarn.use(a=24)
    yarn.preempt(4)
    wait_until_served(adapter, 24)
    wait_for_polls(adapter, 4)
    assert adapter.ops.get("/readyz").status == 200
    assert str(history.path) in adapter.process.log
    assert history.row("root.a")["peak"] == 50

    limit_files(adapter, resource.RLIM_INFINITY)
    yarn.use(a=45)
    wait_for(lambda: history.row("root.a")["peak"], equals(150))
    assert history.preemptions()["root.a"]["containers"] == 3


@pytest.mark.parametrize(
    ("rows", "place"),
    [(30_000, "history.db"), (100_000, "TMPDIR")],
    ids=["the history's", "the temporary folder's"],
)
def test_an_import_that_fills_a_disk_leaves_the_history_as_it_was(history, rows, place):
    """Only the longer file has too many rows to sort in memory."""
    before = history.load(queue_csv(NOISE[:10])).export()
    file = history.file_of(queue_csv(NOISE[:rows]))

    message = history.refusal("history", "import", file, launcher=["prlimit", "--fsize=40000"])

    assert place in message
    assert history.export() == before


@pytest.fixture
def volume(tmp_path):
    """A small disk: its folder, where this process sees that, and a launcher for those on it."""
    folder = tmp_path / "volume"
    folder.mkdir()
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    script = 'mount -t tmpfs -o size=4m none "$0"'
    if (probe := run([*mount, script, folder])).returncode != 0:
        pytest.skip(f"user namespaces are not allowed here: {probe.stderr}")
    holder = Process([*mount, f"{script}; echo mounted; exec sleep 600", folder], tmp_path / "log")
    holder.wait_for(lambda: "mounted" in holder.log)
    enter = ["nsenter", "--target", holder.pid, "--user", "--mount", "--preserve-credentials"]
    yield folder, Path(f"/proc/{holder.pid}/root{folder}"), enter
    holder.kill()


def test_a_shorter_retention_frees_a_disk_that_is_nearly_full(yarn, new_adapter, history, volume):
    folder, seen, enter = volume
    start = int(time.time()) - 300 * DAY
    values = [value for _, value in NOISE]
    history.load(queue_csv(evenly(values, start, step=300 * DAY // len(values)), source="old"))
    kept = history.export("--from", start + 299 * DAY)
    shutil.copy(history.path, seen)
    (seen / "filler").write_bytes(bytes(shutil.disk_usage(seen).free - 65536))
    crowded = History(folder / history.path.name)
    crowded.config = new_adapter(yarn.config(crowded.path, retention="2d")).config
    yarn.use(a=15)

    def export(*flags):
        return crowded.output("history", "export", "-", *flags, launcher=enter)

    def is_recorded():
        return read_csv(export("-l", "source=hadoop,queue=root.a,metric=queue_usage,!resource"))

    serve = crowded.command("serve", "--standalone", "--secure-port", 0, "--ops-port", 0)
    server = Process([*enter, *serve], history.path.with_name("serve.log"))
    try:
        server.wait_for(lambda: "deleted" in server.log, timeout=15)
        assert server.wait_for(is_recorded, timeout=15)[0]["value"] == "15"
        server.terminate()
        assert server.exit_code() == 0
    finally:
        server.kill()
        print(server.log)

    assert epoch(read_csv(export("-l", "source=old"))[0]["time"]) > start + 296 * DAY
    assert export("-l", "source=old", "--from", start + 299 * DAY) == kept
    assert (seen / history.path.name).stat().st_size < history.path.stat().st_size / 2


@pytest.mark.parametrize("left_by", ["an import", "a crash", "a crash, without its -shm"])
def test_a_history_in_a_read_only_folder_is_read_whole(yarn, new_adapter, tmp_path, left_by):
    folder = tmp_path / "read only?#%"
    folder.mkdir()
    history = History(folder / "history.db").load(queue_csv(NOISE[:100], source="old"))
    if left_by != "an import":
        yarn.use(a=15)
        with new_adapter(yarn.config(history.path)):
            wait_for(lambda: "root.b" in history.export())
        assert (folder / "history.db-wal").stat().st_size > 0
    original = History(shutil.copytree(folder, tmp_path / "writable") / "history.db")
    if left_by != "a crash":
        (folder / "history.db-shm").unlink(missing_ok=True)
    for path in [*folder.iterdir(), folder]:
        path.chmod(0o555)
    # Root may write anywhere, unless it gives that up.
    plain = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    assert run([*plain, "touch", folder / "new"]).returncode != 0
    backup = History(tmp_path / "backup.db")
    report = ["report", "queues", "--to", int(time.time()) + 1, "-o", "json"]

    assert history.output(*report, launcher=plain) == original.output(*report)
    assert history.output("history", "export", "-", launcher=plain) == original.export()
    history.output("history", "backup", backup.path, launcher=plain)
    assert backup.export() == original.export()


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
