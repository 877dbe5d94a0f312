"""`history backup` and `history restore`: one whole file, whatever else is going on."""

import random
import shutil
import time
from pathlib import Path

import pytest

from harness.damage import cut_short, make_foreign, make_newer, make_text, overwrite_pages
from harness.history import DAY, evenly, queue_csv, sql
from harness.yarn import wait_until_served
from rig.asking import own_metric, wait_for_polls
from rig.waiting import equals, wait_for

START = int(time.time()) - 20 * DAY
NOISE = queue_csv(evenly(random.Random(3).choices(range(100), k=10_000), START), source="old")
OTHER = queue_csv(evenly([5, 6], START), source="other")


@pytest.fixture
def backup(history):
    """Of NOISE. It can be read as any history can."""
    made = history.sibling("backup")
    history.sibling("original").load(NOISE).output("history", "backup", made.path)
    return made


def restore(history, backup, *flags):
    assert history.output("history", "restore", backup.path, *flags) == ""
    return history


def beside(history):
    """The endings of the files whose names begin with its own."""
    name = history.path.name
    return {it.name.removeprefix(name) for it in history.path.parent.glob(f"{name}*")}


def test_a_backup_is_one_file_that_restores_as_the_same_history(history, backup):
    content = backup.path.read_bytes()
    original = history.sibling("original").export()

    assert restore(history, backup).export() == backup.export() == original
    assert beside(backup) == {""} and backup.path.read_bytes() == content


def test_both_work_through_a_pipe_and_leave_no_temporary_file(history, tmp_path):
    original = history.sibling("original").load(NOISE)
    (temporary := tmp_path / "temporary").mkdir()
    script = '"$1" history backup - --history "$0" | "$@"'
    pipe = ["env", f"TMPDIR={temporary}", "bash", "-o", "pipefail", "-c", script, original.path]

    history.output("history", "restore", "-", launcher=pipe)

    assert history.export() == original.export()
    assert not list(temporary.iterdir())


def test_backups_beside_a_running_server_are_whole_and_current(yarn, adapter, history):
    backup = history.load(NOISE).sibling("backup")
    adapter.start()

    for gigabytes in [15, 30, 45]:
        yarn.use(a=gigabytes)
        wait_for(lambda: history.row("root.a", metric="queue_usage")["peak"], equals(gigabytes))
        history.output("history", "backup", backup.path)

        assert backup.row("root.a", metric="queue_usage")["peak"] == gigabytes
        assert sql(backup.path, "PRAGMA integrity_check") == [("ok",)]
    assert backup.export("-l", "source=old") == history.export("-l", "source=old")
    assert own_metric(adapter, "history_write_errors_total") == 0


def preempted(history):
    return history.preemptions()["root.a"]["containers"]


def test_preemptions_from_before_the_backup_and_from_while_it_was_down_add_up(
    yarn, new_adapter, history
):
    backup, restored = history.sibling("backup"), history.sibling("restored")
    yarn.preempt(0)
    with new_adapter(yarn.config(history.path)):
        wait_for(lambda: preempted(history), equals(0))
        yarn.preempt(5)
        wait_for(lambda: preempted(history), equals(5))
        history.output("history", "backup", backup.path)
    yarn.preempt(12)

    adapter = new_adapter(yarn.config(restore(restored, backup).path)).start()

    wait_until_served(adapter, 12, "queue_preempted_containers")
    wait_for(lambda: preempted(restored), equals(12))


def test_a_restore_is_not_overridden_by_the_log_that_a_crash_left(yarn, adapter, history, backup):
    with adapter:
        wait_for(history.samples)
    assert Path(f"{history.path}-wal").stat().st_size > 0

    assert restore(history, backup, "--replace").export() == backup.export()

    yarn.use(a=15)
    adapter.start()
    wait_for(lambda: history.row("root.a", metric="queue_usage")["peak"], equals(15))
    assert history.export("-l", "source=old") == backup.export()


def test_a_log_whose_history_was_deleted_does_not_spoil_a_restore(adapter, history, backup):
    with adapter:
        wait_for(history.samples)
    history.path.unlink()

    assert restore(history, backup).export() == backup.export()


def test_a_crashed_history_is_restored_with_what_its_log_holds(yarn, adapter, history):
    yarn.use(a=15)
    with adapter:
        wait_for(lambda: history.row("root.a")["peak"], equals(50))

    assert restore(history.sibling("restored"), history).export() == history.export()


def test_a_running_server_records_on_into_what_was_restored(yarn, adapter, history, backup):
    yarn.use(a=45)
    yarn.preempt(1)
    adapter.start()
    wait_for(lambda: history.row("root.a")["peak"], equals(150))
    yarn.use(a=15)
    yarn.preempt(4)
    wait_until_served(adapter, 15)
    wait_for(lambda: preempted(history), equals(3))
    wait_for(
        lambda: history.values("-l", "queue=root.a,metric=queue_usage,!resource"), equals([45, 15])
    )

    restore(history, backup, "--replace")

    wait_for(
        lambda: history.values("-l", "queue=root.a,metric=queue_usage,!resource"), equals([15])
    )
    wait_for_polls(adapter)
    yarn.preempt(6)
    wait_for(lambda: preempted(history), equals(2))
    assert history.export("-l", "source=old") == backup.export()
    assert own_metric(adapter, "history_write_errors_total") == 0


def test_samples_are_replaced_only_on_request(history, backup):
    before = history.load(OTHER).export()

    assert "--replace" in history.refusal("history", "restore", backup.path)
    assert history.export() == before
    assert restore(history, backup, "--replace").export() == backup.export()


@pytest.mark.parametrize("spoil", [cut_short, overwrite_pages, make_text])
def test_a_damaged_history_is_moved_aside_on_request(history, backup, spoil):
    spoil(history.load(NOISE).path)
    damaged = history.path.read_bytes()

    assert "--replace" in history.refusal("history", "restore", backup.path)
    assert history.path.read_bytes() == damaged

    result = history.run("history", "restore", backup.path, "--replace")

    aside = Path(f"{history.path}.damaged")
    assert result.returncode == 0 and str(aside) in result.stderr
    assert aside.read_bytes() == damaged
    assert history.export() == backup.export()


def test_an_earlier_damaged_file_is_not_overwritten(history, backup):
    make_text(history.path)
    (aside := Path(f"{history.path}.damaged")).write_text("earlier")

    assert str(aside) in history.refusal("history", "restore", backup.path, "--replace")
    assert aside.read_text() == "earlier"


@pytest.mark.parametrize(("spoil", "words"), [(make_newer, "newer"), (make_foreign, "not a")])
def test_a_database_that_is_not_ours_to_replace_stays(history, backup, spoil, words):
    spoil(history.load(OTHER).path)
    content = history.path.read_bytes()

    assert words in history.refusal("history", "restore", backup.path, "--replace")
    assert history.path.read_bytes() == content


def make_empty(path):
    path.write_bytes(b"")


def lose_last_bytes(path):
    path.write_bytes(path.read_bytes()[:-100])


@pytest.mark.parametrize(
    "spoil",
    [make_newer, make_foreign, make_text, make_empty, cut_short, lose_last_bytes, overwrite_pages],
)
def test_a_bad_backup_is_refused_and_the_history_stays(history, backup, spoil):
    before = history.load(OTHER).export()
    spoil(backup.path)

    assert str(backup.path) in history.refusal("history", "restore", backup.path, "--replace")
    assert history.export() == before


@pytest.mark.parametrize("cause", ["damage", "no history", "a full disk"])
def test_a_backup_that_fails_leaves_the_earlier_one(history, backup, cause):
    content = backup.path.read_bytes()
    if cause != "no history":
        history.load(NOISE)
    if cause == "damage":
        overwrite_pages(history.path)
    launcher = ["prlimit", "--fsize=40000"] if cause == "a full disk" else []

    message = history.refusal("history", "backup", backup.path, launcher=launcher)

    assert str(backup.path if cause == "a full disk" else history.path) in message
    assert beside(backup) == {""} and backup.path.read_bytes() == content


@pytest.mark.parametrize("command", ["backup", "restore", "export"])
def test_the_file_may_not_be_the_history_itself(history, command):
    before = history.load(OTHER).export()
    (link := history.path.with_name("link")).symlink_to(history.path)

    assert "itself" in history.refusal("history", command, link, code=2)
    assert history.export() == before


def test_a_backup_does_not_overwrite_a_history_in_use(adapter, history):
    adapter.start()
    wait_for(history.samples)

    message = history.sibling("other").load(OTHER).refusal("history", "backup", history.path)

    assert "in use" in message
    assert {sample["source"] for sample in history.samples()} == {"hadoop"}


def test_a_backup_is_not_written_to_a_terminal(history):
    shown = history.load(OTHER).on_a_terminal("history", "backup", "-", code=2)

    assert "redirect" in shown and "SQLite" not in shown


def test_an_import_of_a_backup_points_to_restore(history, backup):
    assert "history restore" in history.refusal("history", "import", backup.path)


def test_a_restore_of_an_export_points_to_import(history, backup):
    export = history.file_of(backup.export())

    assert "history import" in history.refusal("history", "restore", export, "--replace")


def test_a_backup_that_is_put_in_place_by_hand_is_a_history(history, backup):
    shutil.copy(backup.path, history.path)

    history.load(OTHER)

    assert history.export("-l", "source=old") == backup.export()
    assert sql(history.path, "PRAGMA journal_mode") == [("wal",)]
