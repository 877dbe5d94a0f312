"""The dashboard's answers for a generated week, in which one of two replicas comes and goes."""

import calendar

import pytest

from dashboard import View, legend
from server import Prometheus

MINUTE, HOUR, DAY = 60, 3600, 86400
MONDAY = calendar.timegm((2026, 3, 2, 0, 0, 0))
WEEK = 7 * DAY
OUTAGE = range(2 * DAY + 8 * HOUR, 2 * DAY + 20 * HOUR)  # Wednesday's daytime.
STARVED = range(3 * DAY + 10 * MINUTE, 3 * DAY + 25 * MINUTE)  # It is inside one step.
RESTART = 4 * DAY + 12 * HOUR
# Each is 20 s before a step's end, so that the replicas find it in different steps.
PREEMPTIONS = {DAY + 2 * HOUR - 20: 5, 3 * DAY + 2 * HOUR - 20: 7, 5 * DAY + 2 * HOUR - 20: 11}


def usage(queue, time):
    """a borrows from 02:00 to 05:00 each night. b works on weekdays only."""
    if queue == "root.a":
        return 150 if 2 <= time % DAY // HOUR < 5 else 30
    return 80 if time < 5 * DAY else 10


def samples():
    # Each process: its pod, when it is scraped, and its first total. b restarts in place.
    processes = [
        ("a", range(-5 * MINUTE, WEEK, MINUTE), 1000),
        ("b", range(DAY + 30, RESTART, MINUTE), 400),
        ("b", range(RESTART + 30, 6 * DAY, MINUTE), 50),
    ]
    for pod, times, baseline in processes:
        for time in (time for time in times if time not in OUTAGE):
            total = baseline + sum(n for at, n in PREEMPTIONS.items() if times[0] < at <= time)
            place = f'source="hadoop",leaf="true",instance="{pod}"'
            for name, labels, value in [
                ("queue_usage_of_guarantee_percent", 'queue="root.a"', usage("root.a", time)),
                ("queue_usage_of_guarantee_percent", 'queue="root.b"', usage("root.b", time)),
                ("queue_preempted_containers_total", 'queue="root.a"', total),
                ("gpu_duty_cycle_percent", 'workload="Deployment/web",gpu="0"', 10),
                ("gpu_duty_cycle_percent", 'workload="Deployment/web",gpu="1"', 40),
            ]:
                yield f"usage_adapter_{name}{{{place},{labels}}} {value} {MONDAY + time}"
            state = "starved" if time in STARVED else "ok"
            labels = f'instance="{pod}",hpa="web",state="{state}"'
            yield f"usage_adapter_hpa_state{{{labels}}} 1 {MONDAY + time}"


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    with Prometheus(tmp_path_factory.mktemp("week")).load(samples()) as running:
        yield running


@pytest.fixture
def week(prometheus):
    return View(prometheus, MONDAY, MONDAY + WEEK - 1, HOUR)


def matrix_row(view, title, queue):
    rows = view.rows(title)
    return {labels["period"]: value for labels, value in rows if labels["queue"] == queue}


def test_when_a_queue_was_busy_and_that_an_outage_is_not_idleness(week):
    series = week.by("queue", "Usage of guarantee")["root.a"]
    assert [series[MONDAY + hour * HOUR] for hour in (1, 3, 6)] == [30, 150, 30]
    assert MONDAY + OUTAGE.start + HOUR not in series


def test_usage_at_a_given_time(prometheus):
    view = View(prometheus, MONDAY, MONDAY + 5 * DAY + 3 * HOUR, HOUR)
    values = view.by("queue", "Usage of guarantee at the end of the range")
    assert values == {"root.a": 150, "root.b": 10}


@pytest.mark.parametrize(("offset", "peak"), [(0, {"02", "03", "04"}), (-5, {"21", "22", "23"})])
def test_peak_hours(prometheus, offset, peak):
    view = View(prometheus, MONDAY, MONDAY + WEEK - 1, HOUR, utc_offset=offset)
    hours = matrix_row(view, "Mean by hour of the day", "root.a")
    assert sorted(hours) == [f"{hour:02}" for hour in range(24)]
    assert {hour for hour, mean in hours.items() if mean > 100} == peak


def test_quiet_days(week):
    days = matrix_row(week, "Mean by day of the week", "root.b")
    sunday_first = [days[str(day)] for day in range(7)]
    assert sunday_first == pytest.approx([10, 80, 80, 80, 80, 80, 10], abs=0.5)


def test_which_queue_went_beyond_its_share(week):
    def column(name):
        return week.by("queue", "Queues over the range", name)

    # While both replicas run, a step that ends as usage falls still has the other's higher value.
    assert column("Hours above 100%") == pytest.approx({"root.a": 21, "root.b": 0}, abs=0.5)
    assert column("Peak") == {"root.a": 150, "root.b": 80}
    assert column("Mean")["root.a"] == pytest.approx((21 * 150 + 135 * 30) / 156, abs=0.5)
    borrowing = week.by("queue", "When it borrowed")
    assert [borrowing["root.a"][MONDAY + hour * HOUR] for hour in (1, 3, 7)] == [0, 1, 0]
    assert set(borrowing["root.b"].values()) == {0}


def test_preemptions_count_once_whatever_the_baselines_and_restarts(week):
    assert week.by("queue", "Preemptions over the range", "Containers") == {"root.a": 23}
    bars = week.by("queue", "Containers preempted in each step")["root.a"]
    days = [sum(n for time, n in bars.items() if (time - MONDAY) // DAY == d) for d in range(7)]
    assert days == [0, 5, 0, 7, 0, 11, 0]


def test_a_short_spell_of_trouble_shows_in_its_step_and_an_outage_has_no_state(week):
    title = "State of each HPA"
    states = {time - MONDAY: legend(title)[n] for time, n in week.by("hpa", title)["web"].items()}

    assert {time: state for time, state in states.items() if state != "ok"} == {
        3 * DAY + HOUR: "starved"
    }
    assert OUTAGE.start + 2 * HOUR not in states


def test_gpu_hours(week):
    def column(name):
        return week.by("workload", "Workloads over the range", name)["Deployment/web"]

    hours = (WEEK - len(OUTAGE)) / HOUR
    assert column("Mean") == 25
    assert column("GPU-hours") == pytest.approx(2 * hours, abs=0.2)
    assert column("Idle GPU-hours") == pytest.approx((0.9 + 0.6) * hours, abs=0.2)
