"""The cases of `cases.py` and `model_cases.py`, for each type of HPA, on one control plane at once.

By default the main cases run under External HPAs on GKE's duty cycle, with a few on each other
feed, a few of the further cases, and a few under Pods and Object HPAs. `CLOSED_LOOP_RUNS=all` runs
them all, as many at a time as two cores can carry, and `RIG_KUBERNETES` chooses among the versions
that `scripts/test.sh --all` installs:

    CLOSED_LOOP_RUNS=all RIG_KUBERNETES=1.32.3 /usr/bin/python3 -m pytest tests/e2e/closed_loop -rP

`-rP` shows each path. `CLOSED_LOOP_RUNS=few` is what CI runs on the older version.
`CLOSED_LOOP_FEED=dcgm` runs every case that applies on that feed alone; so do `own-shares`,
`count-2`, `count-500m` and `inference`.
"""

import os

import pytest

from closed_loop import cases, model_cases
from closed_loop.side_by_side import TARGET_TYPES, new_stage
from rig.scenarios import selected

FEW = {
    "dcgm": [cases.load_rises_past_saturation, cases.new_pods_read_100_while_loading],
    "own-shares": [cases.load_rises, cases.load_falls],
    "repeated": [cases.load_falls, cases.load_rises_past_saturation],
    "count-2": [cases.load_rises, cases.samples_are_late_as_load_falls],
    "count-500m": [cases.load_falls, cases.samples_are_late_as_load_rises],
}
# Each of these puts terms in the HPA's selector, and meets a rise and a fall.
SELECTOR_FEEDS = ["model", "instance", "max", "mean", "node-pool", "queue"]
# One of each kind, for every version of Kubernetes. The slowest come first.
FEW_FURTHER = [
    (cases.load_falls_to_zero_and_returns, "Value", "queue"),
    (cases.load_rises_while_a_rollout_is_stuck, "AverageValue", "gke"),
    (cases.load_is_on_the_edge_of_tolerance_in_a_rollout, "Value", "gke"),
    (cases.load_falls, "AverageValue", "node-pool"),
    (cases.load_rises_beside_an_idle_canary, "Value", "gke"),
    (cases.overload_fails_readiness, "AverageValue", "gke"),
    (cases.load_rises, "AverageValue", "instance"),
    (cases.load_rises, "Value", "model"),
    (cases.load_falls, "Value", "max"),
]
FEW_CUSTOM = [
    (cases.neighbour_lists_the_same_metric, "Pods", "gke"),
    (cases.new_pods_read_100_while_loading, "Pods", "dcgm-name"),
    (cases.samples_are_late_as_load_falls, "Object-AverageValue", "gke"),
    (cases.load_rises_beside_an_idle_canary, "Service-Value", "gke"),
]
FEW_INFERENCE = [
    (model_cases.silent_pod_never_lowers_the_count, "AverageValue", "inference"),
    (model_cases.servers_crash, "Value", "inference"),
    (model_cases.servers_roll_out, "Object-AverageValue", "inference"),
    (model_cases.fourfold_burst_is_one_decision, "Pods", "inference"),
    (model_cases.fourfold_burst_waits_only_for_the_hpa, "AverageValue", "inference"),
    (model_cases.requests_fall, "Object-Value", "inference"),
]
# The other cases stage what only a GPU does, or have a stricter form in `model_cases.py`.
ALSO_FOR_INFERENCE = [
    cases.load_rises_while_a_rollout_is_stuck,
    cases.load_rises_while_terminating_pods_stay_ready,
    cases.overload_fails_readiness,
]
OBJECT_TYPES = ["Object-AverageValue", "Object-Value"]
SERVICE_TYPES = ["Service-AverageValue", "Service-Value"]
# Two workloads never make the same request of the custom group.
NOT_FOR_CUSTOM = [cases.parked_workload_makes_the_same_request]
# Kubernetes refuses `minReplicas: 0` to an HPA that has only a Pods metric.
NOT_FOR_PODS = [cases.load_falls_to_zero]
# A scrape is never late, and a count may have any target.
NOT_FOR_SCRAPES = [cases.samples_are_late_as_load_rises, cases.samples_are_late_as_load_falls]
NOT_FOR_COUNTS = [cases.target_is_a_fraction, cases.target_is_above_100]
# No whole number is 10% above a target of 25.
NOT_FOR_SHARES = [cases.load_is_on_the_edge_of_tolerance_in_a_rollout]


def with_types(hpa_types, chosen, feed):
    return [(case, hpa_type, feed) for case in chosen for hpa_type in hpa_types]


def with_both_types(chosen, feed):
    return with_types(TARGET_TYPES, chosen, feed)


def every_case_on(feed):
    if feed == "inference":
        return inference_runs()
    left_out = NOT_FOR_COUNTS if "count" in feed else [] if feed == "gke" else NOT_FOR_SCRAPES
    if feed == "own-shares":
        left_out = left_out + NOT_FOR_SHARES
    chosen = [case for case in cases.CASES + cases.FURTHER_CASES if case not in left_out]
    return with_both_types(chosen, feed)


def main_runs():
    return with_both_types(cases.CASES, "gke") + [
        (case, target_type, feed)
        for feed, its_cases in FEW.items()
        for case, target_type in zip(its_cases, TARGET_TYPES, strict=True)
    ]


def further_runs():
    chosen = with_both_types([cases.load_falls_to_zero_and_returns], "queue")
    chosen += with_both_types(cases.FURTHER_CASES, "gke")
    for feed in SELECTOR_FEEDS:
        chosen += with_both_types([cases.load_rises, cases.load_falls], feed)
    return chosen


def custom_runs():
    every = [cases.neighbour_lists_the_same_metric, *cases.FURTHER_CASES, *cases.CASES]
    every = [case for case in every if case not in NOT_FOR_CUSTOM]
    rise_and_fall = [cases.load_rises, cases.load_falls]
    chosen = with_types(["Pods"], [case for case in every if case not in NOT_FOR_PODS], "gke")
    chosen += with_types(OBJECT_TYPES, every, "gke")
    chosen += with_types(SERVICE_TYPES, rise_and_fall, "gke")
    for feed in ["dcgm-name", "count-500m", "max"]:
        chosen += with_types(["Pods"], rise_and_fall, feed)
    return FEW_CUSTOM + [run for run in chosen if run not in FEW_CUSTOM]


def inference_runs():
    chosen = with_types([*TARGET_TYPES, "Pods", *OBJECT_TYPES], model_cases.CASES, "inference")
    return chosen + with_both_types(ALSO_FOR_INFERENCE, "inference")


def runs():
    if feed := os.environ.get("CLOSED_LOOP_FEED"):
        return every_case_on(feed)
    return {
        "default": FEW_INFERENCE + FEW_FURTHER + FEW_CUSTOM + main_runs(),
        "few": FEW_FURTHER + FEW_CUSTOM,
        "all": further_runs() + custom_runs() + inference_runs() + main_runs(),
    }[os.environ.get("CLOSED_LOOP_RUNS") or "default"]


@pytest.fixture(scope="module")
def outcomes(request, cluster, tmp_path_factory):
    """Starts the cases that were selected, so `-k` runs only those."""
    chosen = [(each["case"], each["hpa_type"], each["feed"]) for each in selected(request)]
    with new_stage(cluster, tmp_path_factory.mktemp("closed-loop")) as stage:
        yield {run: stage.begin(*run) for run in chosen}


@pytest.mark.parametrize(("case", "hpa_type", "feed"), runs())
def test_scales_correctly(outcomes, case, hpa_type, feed):
    path = outcomes[case, hpa_type, feed].result()  # Raises what the case's assertions raised.
    print("replicas:", path)
