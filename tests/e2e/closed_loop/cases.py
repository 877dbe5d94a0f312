"""What can happen to a workload. Each case runs once for each type of HPA.

The target is 50, so the right number of replicas is the demand divided by 50, rounded up. Demands
are chosen so that the HPA's 10% tolerance does not make a neighbouring count right too.
"""

from closed_loop.app import INTERVAL, LONG, QUIET
from rig.waiting import contains, wait_for

CASES = []
FURTHER_CASES = []  # Only some of these run by default.


def case(function):
    CASES.append(function)
    return function


def further_case(function):
    FURTHER_CASES.append(function)
    return function


@case
def load_rises(app):
    app.start(replicas=5, demand=250)
    app.load.demand = 445
    app.settles_at(9)


@case
def load_rises_past_saturation(app):
    """GPUs at 100 hide how much more is wanted, so this takes several steps."""
    app.start(replicas=2, demand=100)
    app.load.demand = 390
    app.settles_at(8)


@case
def load_falls(app):
    app.start(replicas=10, demand=500)
    app.load.demand = 190
    app.settles_at(4)


@case
def new_pods_have_no_data(app):
    app.start(replicas=5, demand=250)
    app.load.silence = 2 * LONG
    app.load.demand = 445
    app.settles_at(9)


@case
def new_pods_stay_pending(app):
    app.start(replicas=5, demand=250)
    app.lifecycle.pending = LONG
    app.load.demand = 445
    app.settles_at(9)


@case
def series_of_deleted_pods_linger(app):
    app.load.linger = 12
    app.start(replicas=10, demand=500)
    app.load.demand = 190
    app.settles_at(4)


@case
def samples_are_late_as_load_rises(app):
    app.load.delay = LONG
    app.start(replicas=3, demand=150)
    app.load.demand = 290
    app.settles_at(6)


@case
def samples_are_late_as_load_falls(app):
    """After the scale-down, the survivors' newest samples still show a tenth of the load each."""
    app.load.delay = LONG
    app.start(replicas=10, demand=500)
    app.load.demand = 190
    app.settles_at(4)


@case
def terminating_pods_stay_ready(app):
    """Under Value, the HPA multiplies by these pods too."""
    app.start(replicas=10, demand=500)
    app.lifecycle.terminating = 2 * LONG
    app.load.demand = 190
    app.settles_at(4)


@case
def load_rises_while_terminating_pods_stay_ready(app):
    app.start(replicas=10, demand=500)
    app.lifecycle.terminating = 2 * LONG
    app.load.demand = 190
    app.turns_at(4)
    app.load.demand = 245
    app.settles_at(5)


@case
def rolling_update(app):
    """Within its tolerance, AverageValue adopts status.replicas, which counts surge pods."""
    app.start(replicas=5, demand=250)
    app.lifecycle.loading = 3
    app.roll_out()
    app.settles_at(5)


@case
def rolling_update_with_a_surge_within_tolerance(app):
    """Eleven pods in place of ten look right to the HPA, whatever whole numbers it is given."""
    one_at_a_time = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    app.start(replicas=10, demand=500, strategy=one_at_a_time)
    app.lifecycle.loading = 1
    app.roll_out()
    app.settles_at(10)


@case
def new_pods_read_100_while_loading(app):
    app.start(replicas=3, demand=150)
    app.lifecycle.loading = LONG
    app.load.loading_duty = 100
    app.load.demand = 290
    app.settles_at(6)


@case
def first_ready_sample_still_reads_100(app):
    app.start(replicas=3, demand=150)
    app.lifecycle.loading = 2
    app.load.loading_duty = 100
    app.load.loading_echo = 1.9 * INTERVAL
    app.load.demand = 290
    app.settles_at(6)


@case
def five_of_six_pods_crash(app):
    """The survivor reads 100, which alone would ask for two pods."""
    app.start(replicas=6, demand=290)
    victims = app.pods()[1:]
    for pod in victims:
        pod.crashed = True
    app.holds(2 * LONG)
    for pod in victims:
        pod.crashed = False
    app.settles_at(6)


@case
def readiness_of_saturated_pods_flaps(app):
    """No pod stays Ready for two intervals, yet their samples must count."""
    app.start(replicas=3, demand=150)
    saturated = app.pods()
    for pod in saturated:
        pod.flapping = True
    app.holds(2 * INTERVAL)
    app.load.demand = 390
    app.wait_for_replicas(8)
    for pod in saturated:
        pod.flapping = False
    app.settles_at(8)


@case
def statefulset_grows_one_pod_at_a_time(app):
    """While the eleventh pod loads, status.replicas is within tolerance of the twelve asked for."""
    app.start(replicas=10, demand=500, kind="StatefulSet")
    app.lifecycle.loading = LONG
    app.load.demand = 590
    app.settles_at(12)


@case
def parked_workload_makes_the_same_request(app):
    parked = app.namespace.deploy("parked", replicas=0)
    app.namespace.autoscale(parked, target=70)
    app.start(replicas=3, demand=150)
    app.load.demand = 290
    app.settles_at(6)


@case
def target_is_a_fraction(app):
    _target_can_never_be_met(app, target="500m", demand=250)


@case
def target_is_above_100(app):
    _target_can_never_be_met(app, target="150", demand=500)


@further_case
def rollout_is_stuck(app):
    """Four pods carry the load of five, and status.replicas is seven."""
    app.start(replicas=5, demand=250)
    with app.stuck_rollout():
        app.holds(QUIET)
        app.wait_until_hpa_has_a_value()
    app.settles_at(5)


@further_case
def load_rises_while_a_rollout_is_stuck(app):
    app.start(replicas=5, demand=250)
    with app.stuck_rollout():
        app.holds()
        app.load.demand = 390
        app.wait_for_replicas(8)
        app.holds(QUIET)
    app.settles_at(8)


@further_case
def load_is_on_the_edge_of_tolerance_in_a_rollout(app):
    """Given 55 against 50, the controller holds from Kubernetes 1.33 on, and before that grows."""
    app.start(replicas=5, demand=250, strategy={"rollingUpdate": {"maxUnavailable": 0}})
    with app.stuck_rollout():
        app.holds(2 * INTERVAL)
        app.load.demand = 275
        app.holds(QUIET)
        app.load.demand = 250
    app.settles_at(5)


@further_case
def load_rises_beside_an_idle_canary(app):
    """Under Value, the HPA multiplies by the canary's pods too."""
    app.start(replicas=5, demand=250)
    app.add_canary(replicas=2, demand=0)
    app.holds()
    app.load.demand = 445
    app.settles_at(9)


@further_case
def load_falls_beside_a_busy_canary(app):
    app.start(replicas=10, demand=500)
    app.add_canary(replicas=2, demand=200)
    app.holds()
    app.load.demand = 190
    app.settles_at(4)


@further_case
def overload_fails_readiness(app):
    """The Ready pods' samples alone would stop the growth short of nine."""
    app.start(replicas=5, demand=250)
    overloaded = app.pods()[:2]
    app.load.demand = 445
    for pod in overloaded:
        pod.overloaded = True
    app.wait_for_replicas(9)
    for pod in overloaded:
        pod.overloaded = False
    app.settles_at(9)


@further_case
def load_falls_to_zero(app):
    app.deploy(replicas=3, demand=150)
    app.autoscale(minReplicas=0)
    app.wait_until_hpa_has_a_value()
    app.load.demand = 0
    app.settles_at(0)


def load_falls_to_zero_and_returns(app):
    """Only for a feed that has a figure while the workload has no pods."""
    load_falls_to_zero(app)
    app.load.demand = 190
    app.settles_at(4)


def neighbour_lists_the_same_metric(app):
    """Only for the custom group, whose requests say which workload they are about."""
    with app.neighbour() as neighbour:
        app.start(replicas=5, demand=250)
        neighbour.start(replicas=6, demand=300)
        app.load.demand = 445
        neighbour.load.demand = 140
        app.settles_at(9)
        neighbour.settles_at(3)
        assert app.path[-1] == 9, f"followed its neighbour: {app.path}"


def _target_can_never_be_met(app, target, demand):
    app.deploy(replicas=5, demand=demand)
    app.autoscale(target=target)
    wait_for(lambda: app.namespace.scaling_active(app.hpa)["message"], contains("1 to 100"))
    app.holds()
    assert app.path == [5]
