"""What can happen to model servers. As in `cases.py` the target is 50, here of requests in flight.

That count never saturates, so these cases demand the whole path, with no step to spare.
"""

from closed_loop import cases
from closed_loop.app import LONG, QUIET, TIMEOUT
from rig.waiting import at_least, contains, wait_for

CASES = []


def case(function):
    CASES.append(function)
    return function


@case
def silent_pod_never_lowers_the_count(app):
    """The others' figures ask for three pods at most, whatever stands in for the silent one's."""
    app.start(replicas=6, demand=300)
    _load_falls_unseen(app, silent=app.pods()[:1])


@case
def every_pod_is_silent(app):
    app.start(replicas=6, demand=300)
    _load_falls_unseen(app, silent=app.pods())


@case
def burst_is_not_held_up_by_a_silent_pod(app):
    """Three pods at 140 prove a need of nine. The fourth's requests are seen once it answers."""
    app.start(replicas=4, demand=200, behavior=_growth_limit(percent=300))
    silent = app.pods()[:1]
    _fall_silent(app, silent)
    app.load.demand = 560
    wait_for(lambda: len(app.path), at_least(2), TIMEOUT)
    assert app.path[1] >= 9, app.path
    app.load.answer(silent)
    app.settles_at(12)
    assert app.path == sorted(app.path), app.path


@case
def fourfold_burst_is_one_decision(app):
    app.start(replicas=2, demand=100, behavior=_growth_limit(percent=1000))
    app.lifecycle.loading = LONG
    app.load.demand = 400
    app.settles_at(8)
    assert app.path == [2, 8], app.path


@case
def fourfold_burst_waits_only_for_the_hpa(app):
    """An HPA with no `behavior` at most doubles at each sync. No new pod is Ready by the second."""
    app.start(replicas=2, demand=100)
    app.lifecycle.loading = 2 * TIMEOUT
    app.load.demand = 400
    app.wait_for_replicas(8)
    app.lifecycle.loading = 0
    app.settles_at(8)
    assert app.path == [2, 4, 8], app.path


@case
def requests_fall(app):
    cases.load_falls(app)
    assert app.path == [10, 4], app.path


@case
def servers_crash(app):
    """The survivor takes all 290 requests, which must not be added to the others' last figures."""
    cases.five_of_six_pods_crash(app)
    assert app.path == [6], app.path


@case
def servers_roll_out(app):
    cases.rolling_update(app)
    assert app.path == [5], app.path


def _growth_limit(percent):
    return {"scaleUp": {"policies": [{"type": "Percent", "value": percent, "periodSeconds": 1}]}}


def _fall_silent(app, pods):
    app.load.hang(pods)
    wait_for(app.status, lambda status: status["state"] == "blind")


def _load_falls_unseen(app, silent):
    _fall_silent(app, silent)
    app.load.demand = 90
    app.holds(QUIET + LONG)  # The silent pods' last samples expire meanwhile.
    if len(silent) == 1:
        wait_for(lambda: app.status()["why"], contains(silent[0].name))
    app.load.answer(silent)
    app.settles_at(2)
    assert app.path == [6, 2], app.path
