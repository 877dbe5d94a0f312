"""Limits on slots and array tasks, in cells larger than the real one, and without their dumps."""

import pytest

from grid.asking import refusal, value, values_by
from grid.dumps import (
    DETAILS,
    GLOBAL,
    HOSTS,
    JOBS,
    QUEUES,
    global_settings,
    host_list,
    instance,
    job,
    job_details,
    job_list,
    make_older,
    queue_summary,
)

# Host a is full. Host b has 3 slots left, which is more than either of its queues has.
TWO_HOSTS = {
    QUEUES: queue_summary(long=(5, 5, 10), short=(1, 7, 8)),
    JOBS: job_list(
        [
            instance("long.q@a.example", 3, 6, "hc:0"),
            instance("short.q@a.example", 1, 6, "hc:0"),
            instance("long.q@b.example", 2, 4, "qc:2"),
            instance("short.q@b.example", 0, 2, "qc:2"),
        ]
    ),
    HOSTS: host_list(a="hc:0", b="hc:3"),
}
# One task runs, on two hosts. A held task splits those that wait into two parts.
ARRAY = {
    JOBS: job_list(
        [
            instance(f"all.q@{host}", 1, 1, "qc:0", jobs=[job(7, "r", tasks=1)])
            for host in ["a", "b"]
        ],
        [
            job(7, slots=2, tasks="2-3:1"),
            job(7, "hqw", slots=2, tasks=4),
            job(7, slots=2, tasks="5-100:1"),
            job(8),
        ],
    ),
    DETAILS: job_details({7: 5, 8: 0}),
    GLOBAL: global_settings(),
}


def without(dumps, *names):
    return {name: text for name, text in dumps.items() if name not in names}


def test_each_host_bounds_its_own_queues(reading):
    adapter = reading(TWO_HOSTS)

    assert values_by(adapter, "queue_usage", "queue") == {"long.q": 71, "short.q": 33}
    assert value(adapter, "queue_usage") == 67


def test_a_full_host_shows_without_the_list_of_hosts(reading):
    adapter = reading(without(TWO_HOSTS, HOSTS))

    assert values_by(adapter, "queue_usage", "queue") == {"long.q": 71, "short.q": 33}
    assert value(adapter, "queue_usage") == 60


def test_a_closed_instance_has_no_free_slots(reading):
    instances = [instance("all.q@a", 1, 4, "qc:3"), instance("all.q@b", 1, 4, "qc:3", "au")]

    adapter = reading({QUEUES: queue_summary(all=(2, 3, 8)), JOBS: job_list(instances)})

    assert value(adapter, "queue_usage") == 40


@pytest.mark.parametrize(
    ("limit", "most_tasks", "tasks"),
    [(1, 2000, 0), (5, 2000, 4), (5, 3, 2), (0, 10, 9), (0, 0, 98), (500, 0, 98)],
)
def test_an_array_waits_for_its_limit_less_its_running_tasks(reading, limit, most_tasks, tasks):
    limits = {DETAILS: job_details({7: limit}), GLOBAL: global_settings("none", most_tasks)}

    assert value(reading(ARRAY | limits), "queue_pending_slots") == 2 * tasks + 1


def test_without_the_dumps_of_limits_every_task_waits(reading):
    assert value(reading(without(ARRAY, DETAILS, GLOBAL)), "queue_pending_slots") == 2 * 98 + 1


NEEDED = [
    (TWO_HOSTS, HOSTS, "queue_usage"),
    (TWO_HOSTS, JOBS, "queue_usage"),
    (ARRAY, DETAILS, "queue_pending_slots"),
]


@pytest.mark.parametrize(("dumps", "name", "metric"), NEEDED, ids=[HOSTS, JOBS, DETAILS])
def test_a_limit_that_is_stale_or_cut_off_is_an_error(reading, tmp_path, dumps, name, metric):
    assert name in refusal(reading(dumps | {name: dumps[name][:-25]}), metric)

    adapter = reading(dumps)
    make_older(tmp_path / "dumps" / name, 310)
    assert name in refusal(adapter, metric)


def test_bad_details_cost_nothing_while_no_array_waits(reading):
    adapter = reading({JOBS: job_list(waiting=[job(1)]), DETAILS: "", GLOBAL: ""})

    assert value(adapter, "queue_pending_slots") == 1
