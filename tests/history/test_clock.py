"""A wall clock that is wrong for a while costs the history nothing. No other clock changes."""

import time

import pytest

from faults.test_clock_steps import clock, serve  # noqa: F401
from harness.history import DAY, HOUR, MINUTE, QUARTER, epoch, evenly, period, queue_csv
from rig.waiting import equals, wait_for

STEPS = {"hours ahead": 5 * HOUR, "hours back": -5 * HOUR}
STEPS |= {"years ahead": 800 * DAY, "years back": -800 * DAY}


@pytest.mark.parametrize("when", ["at the start", "later"])
@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_nothing_is_lost_and_recording_goes_on(yarn, history, clock, serve, step, when):  # noqa: F811
    now = int(time.time())
    oldest, middle, raw = (now // DAY * DAY - age * DAY for age in [300, 100, 33])
    old = evenly([10, 20], oldest, HOUR) + evenly([30, 40], middle, HOUR) + evenly(QUARTER, raw)
    history.load(queue_csv(old, source="old"), "--max-gap", "1h")
    before = history.export("-l", "source=old")
    # The oldest day has one more hour to live.
    config = yarn.config(history.path, retention=f"{now + HOUR - (oldest + DAY)}s")
    usages = iter(range(1, 100))

    def records(offset):
        """A new figure is soon held at the clock's time. A start tidies before it records."""
        usage = next(usages)
        yarn.use(a=usage)
        flags = ["-l", "source=hadoop,queue=root.a,metric=queue_usage,!resource"]
        flags += period(now + offset - MINUTE, HOUR)
        wait_for(lambda: usage in history.values(*flags), timeout=20)

    if when == "later":
        adapter = serve(config)
        records(0)
        clock.set_off_by(step)
        records(step)
        adapter.stop()
    clock.set_off_by(step)
    adapter = serve(config)
    records(step)
    clock.set_off_by(0)
    if when == "at the start":
        records(0)
    adapter.stop()
    adapter = serve(config)
    records(0)

    assert history.export("-l", "source=old") == before
    longest = max(float(it["seconds"]) for it in history.samples("-l", "source=hadoop"))
    assert longest < time.time() - now + 1


@pytest.mark.parametrize("step", [800 * DAY, -800 * DAY], ids=["ahead", "back"])
def test_each_preemption_is_counted_once(yarn, history, clock, serve, step):  # noqa: F811
    def booked():
        rows = history.preemptions("--from", "2020-01-01", "--to", "2100-01-01", "--step", "52w")
        return rows["root.a"]["containers"]

    yarn.preempt(1)
    serve(yarn.config(history.path))
    wait_for(booked, equals(0))

    for offset, total in [(step, 3), (0, 8)]:
        clock.set_off_by(offset)
        yarn.preempt(total)
        wait_for(booked, equals(total - 1), timeout=20)


def test_what_is_truly_too_old_expires_even_so(yarn, history, clock, serve):  # noqa: F811
    today = int(time.time()) // DAY * DAY
    days = evenly([1, 2], today - 70 * DAY) + evenly([3, 4], today - 10 * DAY)
    history.load(queue_csv(days, source="old"))
    clock.set_off_by(800 * DAY)

    adapter = serve(yarn.config(history.path, retention="60d"))

    adapter.process.wait_for(lambda: "later than the clock says" in adapter.process.log)
    assert "deleted 1 day of samples" in adapter.process.log
    left = [epoch(it["time"]) for it in history.samples("-l", "source=old")]
    assert left == [at for at, _ in days[2:]]
