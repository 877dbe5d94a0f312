"""What an import does to the history: all or nothing, and nothing the second time."""

import pytest

from harness.history import (
    DAY,
    HOUR,
    MINUTE,
    MONDAY,
    evenly,
    period,
    queue_csv,
    rows_of,
    write_csv,
)

WEEK = period(MONDAY, 7 * DAY)
VARIED = evenly([index * 37 % 1500 / 10 for index in range(3000)])


def test_importing_twice_changes_nothing(history):
    totals = rows_of(evenly([5, 7, 12]), "queue_preempted_containers", queue="root.a")
    text = write_csv(rows_of(VARIED, queue="root.a") + totals)
    once = history.load(text).export()

    assert history.load(text).export() == once
    assert history.preemptions(*WEEK)["root.a"]["containers"] == 7


def test_overlapping_files_give_what_one_whole_file_would(history):
    history.load(queue_csv(VARIED[1000:])).load(queue_csv(VARIED[:2000]))

    assert history.export() == history.sibling("whole").load(queue_csv(VARIED)).export()


@pytest.mark.parametrize(("flags", "overlap"), [([], 10), (["--replace"], 90)])
def test_what_is_held_stays_unless_it_is_to_be_replaced(history, flags, overlap):
    history.load(queue_csv(evenly([10] * 120)))

    history.load(queue_csv(evenly([90] * 120, start=MONDAY + HOUR)), *flags)

    series = history.row("root.a", *period(MONDAY, 3 * HOUR), "--step", "1h")["series"]
    assert [point["value"] for point in series] == [10, overlap, 90]


def test_a_failed_import_leaves_the_history_as_it_was(history):
    before = history.load(queue_csv(evenly([10] * 60))).export()
    good_rows = queue_csv(evenly([90] * 30_000))

    assert "30002" in history.load_refusal(good_rows + "oops,,,\n", "--replace")

    assert history.export() == before


def test_an_export_imports_as_the_same_history(history):
    with_gap = VARIED[:1000] + VARIED[1500:]
    history.load(
        write_csv(
            rows_of(with_gap, source="east", queue='root.a "b", c', partition="gpu")
            + rows_of(VARIED[:99], source="west", queue="root.b", resource="memory")
            + rows_of(VARIED[:99], source="west", queue="root.c", estimated="true")
            + rows_of(evenly([9, 11, 2, 6]), "queue_preempted_containers", queue="root.d")
            + rows_of(evenly([20, 40]), "gpu_duty_cycle", namespace="ml", pod="web-0", gpu="0")
            + rows_of(evenly([20, 40]), "share_usage", user="alice", project="maps")
        )
    )
    file = history.path.with_name("export.csv")

    assert history.output("history", "export", file) == ""
    copy = history.sibling("copy").load(file.read_bytes())

    assert copy.export() == history.export()
    for kind in ["queues", "preemptions", "gpus"]:
        assert copy.report(kind, *WEEK) == history.report(kind, *WEEK)


def test_reads_a_pipe(history):
    file = history.file_of(queue_csv(VARIED))

    history.output("history", "import", "-", launcher=["sh", "-c", 'cat "$0" | "$@"', file])

    assert len(history.samples()) == len(VARIED)


def test_rows_with_no_source_join_the_one_that_has_their_queue(history):
    history.load(queue_csv(evenly([10] * 60)), "--source", "hadoop")

    history.load(queue_csv(evenly([30] * 60, start=MONDAY + 60 * MINUTE)))

    row = history.row("root.a", *WEEK)
    assert (row["source"], row["mean"]) == ("hadoop", 20)


def test_a_long_import_shows_progress_on_a_terminal_only(history):
    file = history.file_of(queue_csv(evenly([index % 90 for index in range(60_000)])))

    shown = history.on_a_terminal("history", "import", file)
    redirected = history.sibling("other").run("history", "import", file)

    assert "%" in shown
    assert shown.rpartition("\r\033[K")[2] == redirected.stderr  # It is wiped at the end.
    assert redirected.returncode == 0
    assert "%" not in redirected.stderr and len(redirected.stderr.splitlines()) <= 2


def test_a_total_that_falls_counts_on_from_there_and_its_line_is_named(history):
    totals = queue_csv(evenly([0, 10, 3, 5]), metric="queue_preempted_containers")

    notes = history.load_notes(totals)

    assert history.preemptions(*WEEK)["root.a"]["containers"] == 12
    assert "falls 1 time, at line 4." in notes


def test_a_total_that_only_rises_gets_no_such_note(history):
    totals = queue_csv(evenly([0, 10, 10, 12]), metric="queue_preempted_containers")

    assert "fall" not in history.load_notes(totals)


def hours_of(*queues):
    """An hour of each queue in turn, at 10, 20 and so on."""
    rows = []
    for hour, queue in enumerate(queues):
        rows += rows_of(evenly([10 * (hour + 1)] * 60, MONDAY + hour * HOUR), queue=queue)
    return write_csv(rows)


def queues_and_values(history):
    return [(sample["queue"], float(sample["value"])) for sample in history.samples()]


def test_a_short_name_is_the_one_path_of_the_file_that_ends_in_it(history):
    notes = history.load_notes(hours_of("etl", "root.data.etl", "root.data.betl"))

    assert sorted(queues_and_values(history)) == [
        ("root.data.betl", 30),
        ("root.data.etl", 10),
        ("root.data.etl", 20),
    ]
    assert "etl as root.data.etl" in notes


def test_a_short_name_is_the_one_path_of_the_history_that_ends_in_it(history):
    history.load(queue_csv(evenly([5] * 60, MONDAY - HOUR), "root.data.etl"))

    history.load(hours_of("etl"))

    assert queues_and_values(history) == [("root.data.etl", 5), ("root.data.etl", 10)]


def test_a_short_name_that_two_paths_end_in_is_refused(history):
    message = history.load_refusal(hours_of("etl", "root.data.etl", "root.ads.etl"))

    assert "root.ads.etl" in message and "root.data.etl" in message


def test_a_name_that_no_path_ends_in_stays(history):
    history.load(hours_of("all.q", "root.a"))

    assert queues_and_values(history) == [("all.q", 10), ("root.a", 20)]
