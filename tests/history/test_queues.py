"""The rules of `report queues`, each on a few samples."""

import time

import pytest

from harness.history import (
    DAY,
    HOUR,
    MINUTE,
    MONDAY,
    epoch,
    evenly,
    period,
    queue_csv,
    rows_of,
    write_csv,
)
from pages import charts, text_table

FIRST_HOUR, FOUR_HOURS = period(MONDAY, HOUR), period(MONDAY, 4 * HOUR)


def test_a_mean_is_weighted_by_time_and_not_by_samples(history):
    seldom = evenly([10] * 15, step=2 * MINUTE)
    often = evenly([70] * 30, start=MONDAY + 30 * MINUTE)

    row = history.load(queue_csv(seldom + often)).row("root.a", *FIRST_HOUR)

    assert (row["mean"], row["coverage"]) == (40, 100)


def test_a_period_takes_only_its_part_of_a_sample(history):
    history.load(queue_csv(evenly([0, 120, 0], step=HOUR)))

    row = history.row("root.a", *period(MONDAY + 15 * MINUTE, HOUR))

    assert (row["mean"], row["peak"], row["hours_over_100"]) == (30, 120, 0.25)


def test_above_100_is_what_rounds_to_101(history):
    history.load(queue_csv(evenly([100, 100.4, 100.5, 100], step=HOUR)))

    [span] = history.row("root.a", *period(MONDAY, 4 * HOUR))["over_100"]

    assert span == {"from": span["from"], "to": span["to"], "peak": 101}
    assert (epoch(span["from"]), epoch(span["to"])) == (MONDAY + 2 * HOUR, MONDAY + 3 * HOUR)


def test_an_empty_value_is_a_missing_sample(history):
    history.load(queue_csv(evenly([80, "", 80, 80], step=15 * MINUTE)))

    row = history.row("root.a", *FIRST_HOUR)

    assert (row["mean"], row["coverage"]) == (80, 75)


@pytest.mark.parametrize(
    ("flags", "coverage"), [([], 50), (["--max-gap", "1h"], 100)], ids=["found", "allowed"]
)
def test_a_long_spacing_is_a_gap_unless_it_is_allowed(history, flags, coverage):
    samples = evenly([50] * 15) + evenly([50] * 15, start=MONDAY + 45 * MINUTE)

    row = history.load(queue_csv(samples), *flags).row("root.a", *FIRST_HOUR)

    assert (row["mean"], row["coverage"]) == (50, coverage)


def test_hours_and_weekdays_without_data_are_not_the_quietest(history):
    history.load(queue_csv(evenly([60, 20, 40], start=MONDAY + 9 * HOUR, step=HOUR)))

    row = history.row("root.a", *period(MONDAY, 7 * DAY))

    assert row["by_hour"] == [None] * 9 + [60, 20, 40] + [None] * 12
    assert row["by_weekday"] == [40] + [None] * 6
    assert (row["peak_hour"], row["quiet_hour"], row["quiet_weekday"]) == (9, 10, "Monday")


def test_daily_samples_name_no_peak_hour(history):
    history.load(queue_csv(evenly([10, 20, 90, 20, 30], step=DAY)))

    row = history.row("root.a", *period(MONDAY, 7 * DAY))

    assert (row["peak_hour"], row["quiet_hour"], row["peak_weekday"]) == (None, None, "Wednesday")


def test_steps_within_a_day_keep_to_the_clock_when_it_changes(history):
    history.load(queue_csv(evenly([50] * 96, int(epoch("2025-10-24T00:00Z")), HOUR)))
    days = ["--to", "2025-10-27", "--last", "2d", "--timezone", "Europe/Berlin"]

    series = history.row("root.a", *days, "--step", "12h")["series"]

    assert [point["time"][8:] for point in series[-3:]] == [
        "25T12:00:00+02:00",
        "26T00:00:00+02:00",
        "26T12:00:00+01:00",
    ]


def test_the_time_zone_is_the_machines_unless_given(history):
    history.load(queue_csv(evenly([10, 90, 10], step=HOUR)))
    report = ["report", "queues", *period(MONDAY, DAY), "-o", "json"]

    assert "2025-01-06T10:00:00+09:00" in history.output(*report, zone="Asia/Tokyo")
    row = history.row("root.a", *period(MONDAY, DAY), "--timezone", "America/Los_Angeles")
    assert (row["peak_hour"], row["peak_weekday"]) == (17, "Sunday")


@pytest.mark.parametrize(
    "at", ["2025-01-06T01:00:00Z", "2025-01-06T06:30:00+05:30", "2025-01-06 02:00", MONDAY + HOUR]
)
def test_each_way_to_write_a_time(history, at):
    history.load(queue_csv(evenly([10, 90, 10], start=MONDAY + HOUR - MINUTE)))

    assert history.row("root.a", "--at", at, "--timezone", "Europe/Berlin")["value"] == 90


def test_last_counts_back_from_now(history):
    start = int(time.time()) - 10 * DAY
    history.load(queue_csv(evenly([90] * 48 + [30] * 192, start, HOUR)))

    assert history.row("root.a", "--last", "1w")["peak"] == 30
    assert history.row("root.a")["peak"] == 90


@pytest.mark.parametrize(
    ("selector", "values"),
    [
        ("queue=a", [10, 20]),
        ("queue=a,partition=gpu", [20]),
        ("queue in (root.a,b),partition!=gpu", [10, 30]),
        ("source=east", [10, 20]),
    ],
)
def test_selectors_pick_rows_and_never_merge_them(history, selector, values):
    history.load(
        write_csv(
            rows_of(evenly([10] * 2), source="east", queue="root.a", partition="default")
            + rows_of(evenly([20] * 2), source="east", queue="root.a", partition="gpu")
            + rows_of(evenly([30] * 2), source="west", queue="root.b", partition="default")
        )
    )

    rows = history.report("queues", "--at", MONDAY, "-l", selector)["rows"]

    assert sorted(row["value"] for row in rows) == values


@pytest.fixture
def tree(history):
    """root.a is busier than its leaves, and only root.a.y was preempted."""
    means = {"root": 95, "root.a": 90, "root.a.x": 20, "root.a.y": 70, "root.b": 330, "root.c": 0}
    rows = []
    for queue, mean in means.items():
        rows += rows_of(evenly([mean] * 4, step=HOUR), queue=queue)
        if queue != "root.c":
            totals = [5, 5, 12, 12] if "root.a.y".startswith(queue) else [0] * 4
            rows += rows_of(evenly(totals, step=HOUR), "queue_preempted_containers", queue=queue)
    return history.load(write_csv(rows))


@pytest.mark.parametrize(
    ("kind", "flags", "queues"),
    [
        ("queues", ["--top", "2"], ["root.b", "root.a.y"]),
        ("queues", ["-l", "queue=a,by=queue"], ["root.a.x", "root.a.y"]),
        ("queues", ["-l", "queue=a,by=queue", "--top", "1"], ["root.a.y"]),
        ("queues", ["-l", "queue!=a"], ["root.b", "root.c"]),
        ("preemptions", ["--top", "1"], ["root.a.y"]),
        ("preemptions", ["-l", "queue=a,by=queue"], ["root.a.x", "root.a.y"]),
    ],
)
def test_top_and_by_queue_give_leaves(tree, kind, flags, queues):
    rows = tree.report(kind, *FOUR_HOURS, *flags)["rows"]

    assert [row["queue"] for row in rows] == queues


def test_a_metrics_charts_share_one_scale(tree):
    found = charts(tree.output("report", "queues", *FOUR_HOURS, "-o", "html"))

    assert len(found) == 6
    [(top, darkest)] = {(chart.top, chart.darkest) for chart in found}
    assert top >= 330 and darkest.removesuffix("%") == "330"


def test_a_queues_row_and_chart_show_its_preemptions(tree):
    rows = tree.report("queues", *FOUR_HOURS)["rows"]

    expected = {"root": 7, "root.a": 7, "root.a.x": 0, "root.a.y": 7, "root.b": 0, "root.c": None}
    assert {row["queue"]: row["preempted_containers"] for row in rows} == expected
    table = text_table(tree.output("report", "queues", *FOUR_HOURS))
    assert [row["PREEMPTED"] for row in table] == ["7", "7", "0", "7", "0", "-"]
    page = tree.output("report", "queues", *FOUR_HOURS, "-l", "queue=a,by=queue", "-o", "html")
    marked = {
        chart.title: [hour for hour in range(4) if chart.is_marked((hour + 0.002) / 4)]
        for chart in charts(page)
    }
    assert marked == {"root.a.x": [], "root.a.y": [2]}


@pytest.mark.parametrize("value", [0, 33.3])
def test_where_all_hours_and_days_are_equal_none_is_the_busiest(history, value):
    history.load(queue_csv(evenly([value] * 7 * 24, step=HOUR)))
    week = period(MONDAY, 7 * DAY)

    row = history.row("root.a", *week)

    names = ["peak_hour", "quiet_hour", "peak_weekday", "quiet_weekday"]
    assert [row[name] for name in names] == [None] * 4
    [cells] = text_table(history.output("report", "queues", *week))
    assert {cells[name] for name in ["BUSY HOUR", "QUIET HOUR", "BUSY DAY", "QUIET DAY"]} == {"-"}


def test_counts_and_shares_are_reported_on_request(history):
    pending = rows_of(evenly([1000, 4000]), "queue_pending_mb", queue="root.a")
    history.load(write_csv(pending + rows_of(evenly([20, 40]), "share_usage", user="alice")))

    row = history.row("root.a", *FIRST_HOUR, metric="queue_pending_mb")
    assert (row["mean"], row["peak"]) == (2500, 4000)
    assert not row.get("over_100")
    [row] = history.report("queues", *FIRST_HOUR, "--metric", "share_usage")["rows"]
    assert (row["user"], row["mean"]) == ("alice", 30)


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        (period(MONDAY - 9 * DAY, DAY), 1, "2025-01-06"),
        (["--at", MONDAY + 9 * DAY], 1, "2025-01-06"),
        ([*FIRST_HOUR, "-l", "queue=z"], 1, "root.a"),
        ([*FIRST_HOUR, "-l", "qeue=a"], 2, "partition"),
        (["--from", MONDAY + HOUR, "--to", MONDAY], 2, "before it ends"),
        (["--from", "last Tuesday"], 2, "last Tuesday"),
        (["--last", "1d", *FIRST_HOUR], 2, "--last"),
        ([*FIRST_HOUR, "--step", "0s"], 2, "--step"),
        ([*FIRST_HOUR, "--timezone", "Europe/Berln"], 2, "Europe/Berln"),
        ([*FIRST_HOUR, "--metric", "queue_usag"], 2, "queue_usag"),
    ],
)
def test_a_report_that_cannot_be_given_says_why(history, flags, code, words):
    history.load(queue_csv(evenly([50] * 60)))

    assert words in history.refusal("report", "queues", *flags, code=code)


def test_a_report_does_not_create_a_missing_history(history):
    assert str(history.path) in history.refusal("report", "queues")
    assert not history.path.exists()
