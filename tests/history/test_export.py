"""`history export`: which samples it writes, and in how few rows."""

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


def spans(history, *flags):
    """(hours after MONDAY, hours long, value)"""
    return [
        ((epoch(it["time"]) - MONDAY) / HOUR, float(it["seconds"]) / HOUR, float(it["value"]))
        for it in history.samples(*flags)
    ]


def test_equal_neighbours_share_a_row_but_not_across_a_gap(history):
    samples = evenly([10] * 60 + [20] * 30 + [10] * 30) + evenly([10] * 60, MONDAY + 5 * HOUR)

    history.load(queue_csv(samples))

    assert spans(history) == [(0, 1, 10), (1, 0.5, 20), (1.5, 0.5, 10), (5, 1, 10)]


def test_a_row_of_several_days_comes_back_as_it_was(history):
    history.load(queue_csv(evenly([10] * 72, step=HOUR)))

    copy = history.sibling("copy").load(history.export())

    assert spans(history) == spans(copy) == [(0, 72, 10)]
    assert copy.value_at("root.a", MONDAY + 2 * DAY + HOUR) == 10


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--from", "2025-01-06T01:30:00Z"], [(1.5, 0.5, 20), (2, 1, 30)]),
        (["--to", "2025-01-06T01:30:00Z"], [(0, 1, 10), (1, 0.5, 20)]),
        (period(MONDAY + HOUR, HOUR), [(1, 1, 20)]),
        (["--last", "1h", "--to", MONDAY + 2 * HOUR], [(1, 1, 20)]),
        (["--from", "2025-01-06 03:00", "--timezone", "Europe/Berlin"], [(2, 1, 30)]),
        (period(MONDAY + DAY, DAY), []),
    ],
)
def test_a_period_cuts_the_rows_at_its_ends(history, flags, expected):
    history.load(queue_csv(evenly([10] * 60 + [20] * 60 + [30] * 60)))

    assert spans(history, *flags) == expected


def test_last_ends_now_and_no_period_means_all(history):
    now = int(time.time())
    starts = {10: MONDAY, 20: now - HOUR, 30: now + DAY}
    history.load(queue_csv([it for key, at in starts.items() for it in evenly([key] * 9, at)]))

    assert history.values("--last", "1d") == [20]
    assert history.values() == [10, 20, 30]


def test_a_period_of_a_total_has_the_preemptions_of_that_period(history):
    history.load(queue_csv(evenly([0, 3, 7, 12, 20]), metric="queue_preempted_containers"))
    part = period(MONDAY + 2 * MINUTE, 2 * MINUTE)

    copy = history.sibling("copy").load(history.export(*part))

    assert history.preemptions(*part)["root.a"]["containers"] == 9
    assert copy.preemptions(*period(MONDAY, DAY))["root.a"]["containers"] == 9


@pytest.fixture
def mixed(history):
    def series(value, *metric, **labels):
        return rows_of(evenly([value] * 2), *metric, **labels)

    return history.load(
        write_csv(
            series(1, source="east", queue="root.a")
            + series(2, "queue_usage", source="east", queue="root.a")
            + series(3, source="east", queue="root.b")
            + series(4, source="west", queue="root.a")
            + series(5, "gpu_duty_cycle", namespace="ml", deployment="web", **{"label.team": "x"})
            + series(6, "gpu_duty_cycle", namespace="ads", deployment="bids")
        )
    )


@pytest.mark.parametrize(
    ("selector", "values"),
    [
        ("queue=root.a", [1, 2, 4]),
        ("queue=b", [3]),
        ("queue=root.a,source!=west", [1, 2]),
        ("metric=queue_usage", [2]),
        ("namespace in (ml,ads)", [5, 6]),
        ("deployment=bids", [6]),
        ("label.team=x", [5]),
    ],
)
def test_a_selector_chooses_series(mixed, selector, values):
    assert sorted(mixed.values("-l", selector)) == values


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        (["-l", "qeue=root.a"], 2, "qeue"),
        (["-l", "queue=root.z"], 1, "root.z"),
        (["--from", "teatime"], 2, "teatime"),
        (["--from", MONDAY + DAY, "--to", MONDAY], 2, "before it ends"),
    ],
)
def test_a_mistake_is_named_and_leaves_an_earlier_export(mixed, flags, code, words):
    file = mixed.file_of("earlier")

    assert words in mixed.refusal("history", "export", file, *flags, code=code)
    assert file.read_text() == "earlier"
