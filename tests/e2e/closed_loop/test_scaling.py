"""The cases of `cases.py`, for both target types, on one control plane at the same time.

Every case runs on GKE's duty cycle, and a few on each other feed: all on all would overload the
control plane. `CLOSED_LOOP_FEED=dcgm` runs every case that applies on that feed alone; so do
`own-shares`, `count-2` and `count-500m`.
"""

import os

import pytest

from closed_loop import cases
from closed_loop.side_by_side import TARGET_TYPES, new_stage
from rig.scenarios import selected

FEW = {
    "dcgm": [cases.load_rises_past_saturation, cases.new_pods_read_100_while_loading],
    "own-shares": [cases.load_rises, cases.load_falls],
    "repeated": [cases.load_falls, cases.load_rises_past_saturation],
    "count-2": [cases.load_rises, cases.samples_are_late_as_load_falls],
    "count-500m": [cases.load_falls, cases.samples_are_late_as_load_rises],
}
# A scrape is never late, and a count may have any target.
NOT_FOR_SCRAPES = [cases.samples_are_late_as_load_rises, cases.samples_are_late_as_load_falls]
NOT_FOR_COUNTS = [cases.target_is_a_fraction, cases.target_is_above_100]


def every_case_on(feed):
    left_out = NOT_FOR_COUNTS if "count" in feed else [] if feed == "gke" else NOT_FOR_SCRAPES
    chosen = [case for case in cases.CASES if case not in left_out]
    return [(case, target_type, feed) for case in chosen for target_type in TARGET_TYPES]


def runs():
    if feed := os.environ.get("CLOSED_LOOP_FEED"):
        return every_case_on(feed)
    return every_case_on("gke") + [
        (case, target_type, feed)
        for feed, its_cases in FEW.items()
        for case, target_type in zip(its_cases, TARGET_TYPES, strict=True)
    ]


@pytest.fixture(scope="module")
def outcomes(request, cluster, tmp_path_factory):
    """Starts the cases that were selected, so `-k` runs only those."""
    chosen = [(each["case"], each["target_type"], each["feed"]) for each in selected(request)]
    with new_stage(cluster, tmp_path_factory.mktemp("closed-loop")) as stage:
        yield {run: stage.begin(*run) for run in chosen}


@pytest.mark.parametrize(("case", "target_type", "feed"), runs())
def test_scales_correctly(outcomes, case, target_type, feed):
    path = outcomes[case, target_type, feed].result()  # Raises what the case's assertions raised.
    print("replicas:", path)
