"""What `simulate` reads: a load from a file or from the history, and input that it refuses."""

import time

import pytest

from harness.history import DAY, HOUR, MINUTE, MONDAY, epoch, period, write_csv
from harness.simulating import DUTY_CYCLE, hpa, path, scaled_object, steps, trigger

AN_HOUR = steps((60, 250))
OF_LLAMA = {"namespace": "chat", "workload": "Deployment/llama"}
OF_ITS_HPA = OF_LLAMA | {"hpa": "llama", "hpa_metric": DUTY_CYCLE}


def series(metric, stretches, labels, start=MONDAY):
    """Each stretch is (minutes, value), and follows the one before it. A value of None is a gap."""
    rows = []
    for minutes, value in stretches:
        if value is not None:
            cells = {"time": start, "seconds": minutes * MINUTE, "metric": metric, "value": value}
            rows.append(cells | labels)
        start += minutes * MINUTE
    return rows


def recorded(*stretches, start=MONDAY, **labels):
    return series("hpa_load", stretches, OF_ITS_HPA | labels, start)


def pod(name, *stretches, gpu=0, **labels):
    labels = OF_LLAMA | {"pod": name, "gpu": f"GPU-{name}-{gpu}"} | labels
    return series(DUTY_CYCLE, stretches, labels)


@pytest.fixture
def replay(simulate, history):
    """Imports rows, and gives the answer for the first `hours` of them."""

    def answer(rows, hours, manifest=None):
        history.load(write_csv(rows))
        flags = ["--history", history.path, *period(MONDAY, hours * HOUR), "--targets", 50]
        return simulate.json(manifest or hpa(), None, *flags)

    return answer


def test_a_spreadsheets_file(simulate):
    load = "Load of llama\r\n\r\nTime;Load\r\n06.01.2025 01:00;249,5\r\n06.01.2025 03:00;0\r\n"
    flags = ["--timezone", "Europe/Berlin", "--date-order", "dmy", "--targets", 50]

    answer = simulate.json(hpa(), load, *flags)

    assert (epoch(answer["from"]), answer["results"][0]["replica_hours"]) == (MONDAY, 10)


def test_last_reads_the_hpas_recorded_load_and_no_others(simulate, history):
    start = int(time.time()) - 5 * HOUR
    rows = recorded((60, 900), (300, 250), start=start)
    rows += recorded((360, 700), start=start, namespace="ads")
    rows += recorded((360, 700), start=start, hpa="other", workload="Deployment/other")
    history.load(write_csv(rows))

    result = simulate.result(hpa(), None, "--history", history.path, "--last", "3h")

    assert (path(result), result["replica_hours"]) == ([5], pytest.approx(15, abs=0.1))


def test_the_history_and_a_file_of_the_same_load_agree(simulate, replay):
    stretches = [(60, 200), (60, 600), (60, 120)]

    assert replay(recorded(*stretches), 3)["results"] == [simulate.result(hpa(), steps(*stretches))]


def test_a_scaled_objects_load_is_that_of_the_hpa_that_keda_made(replay):
    answer = replay(recorded((60, 250), hpa="keda-hpa-llama"), 1, scaled_object())

    assert path(answer["results"][0]) == [5]


def test_with_no_recorded_load_the_pods_are_added_up(replay):
    """A pod with two GPUs counts as their mean."""
    rows = pod("a", (120, 80)) + pod("b", (60, 40), (60, None))
    rows += pod("c", (120, 90)) + pod("c", (120, 30), gpu=1)
    rows += pod("d", (120, 99), workload="Deployment/other")

    answer = replay(rows, 2)

    assert path(answer["results"][0]) == [4, 3]
    assert answer["saturated_hours"] == 0


@pytest.mark.parametrize(
    "rows",
    [
        pod("a", (90, 60), (30, 100)) + pod("b", (90, 60), (30, 100)),
        recorded((90, 120), (30, 200)) + series("hpa_measured", [(90, 60), (30, 100)], OF_ITS_HPA),
    ],
    ids=["pods", "hpa"],
)
def test_time_at_100_makes_overload_a_lower_bound(replay, rows):
    answer = replay(rows, 2)

    assert answer["saturated_hours"] == 0.5
    assert answer["advice"].startswith("Do not raise the target")
    assert any("lower bound" in note for note in answer["notes"]), answer["notes"]


def test_a_short_gap_holds_the_last_load(replay):
    answer = replay(recorded((60, 250), (10, None), (50, 250)), 2)

    assert (answer["unknown_hours"], answer["results"][0]["replica_hours"]) == (0, 10)


def test_a_long_gap_counts_for_nothing_and_the_run_restarts_settled(replay):
    answer = replay(recorded((60, 100), (120, None), (60, 800)), 4)

    [result] = answer["results"]
    assert (answer["unknown_hours"], result["replica_hours"], result["overload"]) == (2, 18, 0)
    assert answer["fixed"]["replica_hours"] == 16
    assert answer["notes"]


def test_a_period_with_no_load_is_refused(simulate, history):
    history.load(write_csv(recorded((60, 250))))

    message = simulate.refusal(hpa(), None, "--history", history.path, *period(MONDAY + DAY, DAY))

    assert "llama" in message and "2025-01-07" in message


BAD_LOADS = {
    "negative": (steps((10, 5), (10, -3)), ["load.csv:3:", "-3"]),
    "unordered": (f"time,load\n{MONDAY},5\n{MONDAY + 60},5\n{MONDAY + 30},5\n", ["load.csv:4:"]),
    "twice": (f"time,load\n{MONDAY},5\n{MONDAY},9\n{MONDAY + 60},5\n", ["load.csv:3:"]),
    "words": (steps((10, 5), (10, "lots")), ["load.csv:3:", "lots"]),
    "infinite": (steps((10, 5), (10, "inf")), ["load.csv:3:"]),
    "bad-time": (f"time,load\n{MONDAY},5\nteatime,5\n", ["load.csv:3:", "teatime"]),
    "ambiguous-date": ("time,load\n01/02/2025 00:00,5\n01/02/2025 01:00,5\n", ["--date-order"]),
    "no-load-column": (f"time,colour\n{MONDAY},5\n{MONDAY + 60},5\n", ["load"]),
    "empty": ("", ["load.csv"]),
    "only-a-header": ("time,load\n", ["load.csv"]),
    "one-row": (f"time,load\n{MONDAY},5\n", ["load.csv", "row"]),
    "three-years": (steps((3 * 365 * 24 * 60, 5)), ["2 years"]),
}


@pytest.mark.parametrize("case", BAD_LOADS)
def test_a_bad_load_is_refused(simulate, case):
    load, words = BAD_LOADS[case]

    message = simulate.refusal(hpa(), load)

    assert all(word in message for word in words), message


def renamed(manifest, name):
    return manifest | {"metadata": manifest["metadata"] | {"name": name}}


CPU = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 60}}
TWO_METRICS = hpa()["spec"]["metrics"] + hpa(metric="gpu_memory_usage")["spec"]["metrics"]
FORMULA = {"scalingModifiers": {"formula": "busy * 2", "target": "50"}}
BAD_MANIFESTS = {
    "unknown-metric": (hpa(metric="gpu_duty_cycel"), ["gpu_duty_cycel"]),
    "count-with-no-capacity": (hpa(metric="inference_requests"), ["--capacity"]),
    "user-metric-with-no-config": (hpa(metric="custom_backlog"), ["custom_backlog", "--config"]),
    "fraction": (hpa(target="500m"), ["500m"]),
    "bad-selector": (hpa(selector={"colour": "red"}), ["colour"]),
    "share": (hpa("Value", metric="share_usage", selector={"user": "ann"}), ["share_usage"]),
    "two-hpas": ([hpa(), renamed(hpa(selector={"hpa": "other"}), "other")], ["2 HPAs"]),
    "two-metrics": (hpa(metrics=TWO_METRICS), ["spec.metrics has 2"]),
    "only-cpu": (hpa(metrics=[{"type": "Resource", "resource": CPU}]), ["metric"]),
    "two-triggers": (scaled_object(trigger(), trigger("gpu_memory_usage")), ["spec.triggers"]),
    "formula": (scaled_object(trigger() | {"name": "busy"}, advanced=FORMULA), ["formula"]),
    "no-name": (renamed(scaled_object(), ""), ["metadata.name"]),
    "scaled-job": (scaled_object() | {"kind": "ScaledJob"}, ["ScaledJob"]),
    "crossed-bounds": (hpa(minReplicas=5, maxReplicas=2), ["maxReplicas"]),
    "no-hpa": ("apiVersion: v1\nkind: Service\nmetadata: {name: front}\n", ["hpa.yaml holds no"]),
    "not-yaml": ("spec: [1, 2\n", ["hpa.yaml"]),
}


@pytest.mark.parametrize("case", BAD_MANIFESTS)
def test_a_manifest_that_cannot_be_simulated_is_refused(simulate, case):
    manifest, words = BAD_MANIFESTS[case]

    message = simulate.refusal(manifest, AN_HOUR)

    assert all(word in message for word in words), message


def test_more_replicas_than_the_adapter_serves_are_refused(simulate):
    message = simulate.refusal(hpa(maxReplicas=10**9), steps((60, 10**10)))

    assert "limits.replicas" in message


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--targets", "40,many"),
        ("--targets", "0"),
        ("--targets", "95"),  # A reading of 100 would be within its tolerance.
        ("--targets", "150"),
        ("--targets", "0.5"),
        ("--startup", "soon"),
        ("--startup", "-1m"),
        ("--interval", "500ms"),
        ("--capacity", "0"),
        ("--capacity", "nan"),
        ("--max-overload", "101%"),
        ("--max-overload", "-1%"),
        ("--price", "-1"),
        ("--price", "5%"),
        ("--output", "pdf"),
        ("--last", "1d"),  # There is a --load too.
    ],
)
def test_a_bad_flag_is_named(simulate, flag, value):
    assert flag in simulate.refusal(hpa(), AN_HOUR, f"{flag}={value}")


def test_it_asks_for_a_load(simulate):
    message = simulate.refusal(hpa(), None)

    assert "--load" in message and "--last" in message
