"""`simulate`: figures that follow by arithmetic, for each kind of HPA, and the advice on them."""

import json
import math

import pytest
import yaml

from harness.history import HOUR, MINUTE, MONDAY, epoch
from harness.simulating import DUTY_CYCLE, hpa, path, scaled_object, steps, trigger
from rig import REPOSITORY

FLAT = steps((600, 250))
UP_AND_DOWN = steps((60, 200), (60, 360), (60, 120))
BURST = steps((60, 200), (60, 600))

# Seconds in which a change of load is sampled, polled and acted on, at the default interval.
REACTION = 45
DOWN_WINDOW = 5 * MINUTE


def seconds_to_each_scaling(result):
    return [epoch(scaling["time"]) - MONDAY for scaling in result["scalings"]]


def targets(answer):
    return [result["target"] for result in answer["results"]]


def test_a_flat_load_costs_its_count_times_its_hours(simulate):
    answer = simulate.json(hpa(), FLAT, "--targets", 50, "--price", 2.5)

    [result] = answer["results"]
    assert seconds_to_each_scaling(result) == [0]
    del result["scalings"]
    assert result == {
        "target": 50,
        "replica_hours": 50,
        "cost": 125,
        "overload": 0,
        "scale_events": 0,
        "peak_replicas": 5,
    }
    assert answer["fixed"] == {"replicas": 3, "replica_hours": 30, "cost": 75, "overload": 0}
    assert answer["ideal"] == {"replica_hours": 30, "cost": 75}
    assert (epoch(answer["from"]), epoch(answer["to"])) == (MONDAY, MONDAY + 10 * HOUR)
    assert (answer["saturated_hours"], answer["unknown_hours"]) == (0, 0)


def test_the_default_sweep_of_a_percentage_includes_the_own_target(simulate):
    answer = simulate.json(hpa(target=55), steps((60, 250)))

    assert targets(answer) == [10, 20, 30, 40, 50, 55, 60, 70, 80, 90]
    for result in answer["results"]:
        assert result["replica_hours"] == math.ceil(250 / result["target"]), result
        assert result["cost"] is None
    assert (answer["own_target"], answer["recommended"]) == (55, 90)
    settings = ["capacity", "startup_seconds", "interval_seconds", "max_overload"]
    assert [answer[key] for key in settings] == [100, 120, 15, 1]


def test_the_default_sweep_of_a_count_is_in_tenths_of_the_capacity(simulate):
    manifest = hpa(metric="inference_requests", target=16)

    answer = simulate.json(manifest, steps((60, 100)), "--capacity", 40)

    assert targets(answer) == list(range(4, 41, 4))


def test_a_rise_is_followed_at_once_and_a_fall_after_the_window(simulate):
    result = simulate.result(hpa(), UP_AND_DOWN)

    assert path(result) == [4, 8, 3]
    _, up, down = seconds_to_each_scaling(result)
    assert HOUR <= up <= HOUR + REACTION
    assert down == pytest.approx(2 * HOUR + DOWN_WINDOW, abs=REACTION)
    seconds = 4 * up + 8 * (down - up) + 3 * (3 * HOUR - down)
    assert result["replica_hours"] == pytest.approx(seconds / HOUR, abs=0.01)
    assert (result["overload"], result["scale_events"], result["peak_replicas"]) == (0, 2, 8)


@pytest.mark.parametrize("startup", [0, 120, 600])
def test_overload_is_the_load_that_came_before_replicas_were_ready(simulate, startup):
    result = simulate.result(hpa(), BURST, "--startup", f"{startup}s")

    assert path(result) == [4, 8, 12]
    ready = seconds_to_each_scaling(result)[1] + startup
    excess, total = (600 - 400) * (ready - HOUR), (200 + 600) * HOUR
    assert result["overload"] == pytest.approx(100 * excess / total, abs=0.04)


def test_a_longer_interval_waits_longer_for_new_pods(simulate):
    result = simulate.result(hpa(), BURST, "--interval", "2m", "--startup", "1m")

    _, first, second = seconds_to_each_scaling(result)
    assert second - first >= MINUTE + 2 * 2 * MINUTE


def test_capacity_turns_requests_into_a_percentage(simulate):
    answer = simulate.json(hpa(), steps((60, 20)), "--capacity", 8, "--targets", 50)

    assert path(answer["results"][0]) == [5]
    assert answer["fixed"]["replicas"] == 3


def test_the_bounds_hold(simulate):
    assert path(simulate.result(hpa(minReplicas=5, maxReplicas=6), UP_AND_DOWN)) == [5, 6, 5]


def test_behavior_holds(simulate):
    one_in_ten_minutes = {"policies": [{"type": "Pods", "value": 1, "periodSeconds": 600}]}
    behavior = {"scaleUp": one_in_ten_minutes, "scaleDown": {"selectPolicy": "Disabled"}}

    result = simulate.result(hpa(behavior=behavior), steps((60, 200), (60, 390), (60, 120)))

    assert path(result) == [4, 5, 6, 7, 8]
    times = seconds_to_each_scaling(result)
    assert times[-1] - times[1] == pytest.approx(3 * 600, abs=REACTION)


def test_fixed_and_ideal_counts(simulate):
    """Three replicas miss 200 for six minutes, which is 0.8% of the load."""
    load = steps((588, 250), (6, 500))

    lax, strict = (
        simulate.json(hpa(), load, "--targets", 50, "--max-overload", most) for most in ["1%", "0%"]
    )

    assert lax["fixed"] == {"replicas": 3, "replica_hours": 29.7, "cost": None, "overload": 0.8}
    assert strict["fixed"]["replicas"] == 5
    assert lax["ideal"]["replica_hours"] == pytest.approx(3 * 9.8 + 5 * 0.1)


def with_version(version, manifest):
    return manifest | {"apiVersion": f"autoscaling/{version}"}


OLD_METRICS = [
    {"type": "External", "external": {"metricName": DUTY_CYCLE, "targetAverageValue": "50"}}
]


def v1():
    manifest = with_version("v1", hpa())
    del manifest["spec"]["metrics"]
    annotation = json.dumps(OLD_METRICS)
    manifest["metadata"]["annotations"] = {"autoscaling.alpha.kubernetes.io/metrics": annotation}
    return manifest


KINDS = {
    "external-value": hpa("Value"),
    "googles-name": hpa(metric="kubernetes.io|container|accelerator|duty_cycle"),
    "selector": hpa(selector={"deployment": "llama", "model": "NVIDIA-L4"}),
    "pods": hpa(metric_type="Pods"),
    "object-value": hpa("Value", metric_type="Object"),
    "object-average": hpa(metric_type="Object"),
    "v2beta2": with_version("v2beta2", hpa()),
    "v2beta1": with_version("v2beta1", hpa(metrics=OLD_METRICS)),
    "v1": v1(),
    "node": hpa("Value", metric="node_gpu_duty_cycle"),
    "queue-percentage": hpa("Value", metric="queue_usage", selector={"queue": "root.a"}),
    "queue-count": hpa(metric="queue_allocated_mb", selector={"queue": "root.a"}),
    "requests": hpa(metric="inference_requests"),
    "requests-of-pods": hpa(metric="inference_requests", metric_type="Pods"),
    "kv-cache": hpa(metric="inference_kv_cache_usage"),
    "scaled-object": scaled_object(),
    "scaled-object-value": scaled_object(trigger() | {"metricType": "Value"}),
    "scaled-object-count": scaled_object(trigger("inference_requests")),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_hpa_follows_the_load(simulate, kind):
    result = simulate.result(KINDS[kind], UP_AND_DOWN, "--capacity", 100)

    assert path(result) == [4, 8, 3]
    assert result["replica_hours"] == pytest.approx(4 + 8 + 3 + 5 * DOWN_WINDOW / HOUR, abs=0.15)


def test_a_count_does_not_saturate(simulate):
    result = simulate.result(hpa(metric="inference_requests"), BURST, "--capacity", 100)

    assert path(result) == [4, 8, 12]
    _, first, second = seconds_to_each_scaling(result)
    assert second - first == 15  # Only the HPA's limit on one scale-up held it back.


def test_a_user_defined_metric_comes_from_the_config(simulate):
    folder = REPOSITORY / "examples/custom-metrics"
    manifest = (folder / "pubsub-backlog.yaml").read_text()
    flags = ["--capacity", 200, "--config", folder / "config.yaml", "--targets", 100]

    answer = simulate.json(manifest, UP_AND_DOWN, *flags)

    assert path(answer["results"][0]) == [2, 4, 2]
    assert answer["interval_seconds"] == 60  # It is Cloud Monitoring's.


def test_the_other_objects_in_a_file_are_passed_over(simulate):
    manifest = (REPOSITORY / "examples/model-servers/vllm.yaml").read_text()

    assert path(simulate.result(manifest, steps((60, 64)), "--capacity", 32, target=16)) == [4]


def test_a_cpu_metric_is_left_out_with_a_note(simulate):
    manifest = hpa()
    cpu = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 10}}
    manifest["spec"]["metrics"].insert(0, {"type": "Resource", "resource": cpu})

    answer = simulate.json(manifest, UP_AND_DOWN, "--targets", 50)

    assert path(answer["results"][0]) == [4, 8, 3]
    assert any("cpu" in note.lower() for note in answer["notes"]), answer["notes"]


def waking(**metadata):
    backlog = trigger("queue_pending_mb", selector="queue=root.a", **metadata)
    return scaled_object(backlog, minReplicaCount=0, cooldownPeriod=600, pollingInterval=60)


def test_a_scaled_object_sleeps_after_its_cooldown_and_wakes_at_a_poll(simulate):
    load = steps((60, 100), (60, 0), (60, 100))

    result = simulate.result(waking(), load, "--capacity", 100)

    assert path(result) == [2, 1, 0, 1, 2]
    _, _, asleep, awake, _ = seconds_to_each_scaling(result)
    assert asleep == pytest.approx(HOUR + 600, abs=60 + REACTION)
    assert 2 * HOUR <= awake <= 2 * HOUR + 60 + REACTION
    lost = 100 * (awake + 120 - 2 * HOUR) / (2 * HOUR)
    assert result["overload"] == pytest.approx(lost, abs=0.1)


def test_a_load_below_the_activation_threshold_wakes_nothing(simulate):
    load = steps((60, 0), (60, 10))

    result = simulate.result(waking(activationThreshold="20"), load, "--capacity", 100)

    assert (path(result), result["replica_hours"], result["overload"]) == ([0], 0, 100)


def test_the_cheapest_target_within_the_limit_is_recommended(simulate):
    load = steps((240, 180), (60, 390), (240, 180))
    flags = ["--targets", "30,50,90", "--max-overload"]

    lax, strict = (simulate.json(hpa(), load, *flags, most) for most in ["5%", "0%"])

    assert (lax["recommended"], strict["recommended"]) == (90, 50)
    assert lax["advice"].startswith("Set the target to 90")
    assert strict["advice"].startswith("Keep the target at 50")


@pytest.mark.parametrize(("own", "recommended"), [(80, 80), (50, 70)])
def test_a_tie_goes_to_the_own_target_and_then_the_lower(simulate, own, recommended):
    answer = simulate.json(hpa(target=own), steps((60, 130)), "--targets", "80,70")

    assert answer["recommended"] == recommended


def changes(answer):
    return yaml.safe_load(answer["yaml"])


@pytest.mark.parametrize("kind", ["selector", "external-value", "pods", "scaled-object"])
def test_the_yaml_is_the_manifests_list_with_the_new_target(simulate, kind):
    key = "triggers" if kind == "scaled-object" else "metrics"
    expected = json.loads(json.dumps(KINDS[kind]["spec"][key]).replace('"50"', '"90"'))

    answer = simulate.json(KINDS[kind], steps((60, 250)), "--targets", 90)

    assert changes(answer) == {"spec": {key: expected}}


def test_the_yaml_for_a_removed_version_is_a_whole_manifest(simulate):
    assert changes(simulate.json(KINDS["v2beta1"], FLAT, "--targets", 90)) == hpa(target=90)


def test_an_own_target_that_could_never_scale_up_gives_way_to_the_highest_that_can(simulate):
    answer = simulate.json(hpa(target=95), FLAT, "--targets", 50)

    assert (targets(answer), answer["own_target"], answer["recommended"]) == ([50, 90, 95], 95, 90)
    assert any("never scale up" in note for note in answer["notes"]), answer["notes"]


def test_a_load_that_seems_to_be_in_other_units_gets_a_note(simulate):
    forgotten, given = (
        " ".join(simulate.json(hpa(), steps((60, 0.8)), "--targets", 50, *flags)["notes"])
        for flags in [[], ["--capacity", 1]]
    )

    assert "--capacity" in forgotten and "--capacity" not in given


def test_the_advice_says_when_a_fixed_count_is_cheaper(simulate):
    dearer, cheaper = (
        simulate.json(hpa(), load, "--targets", 50)["advice"]
        for load in [steps((600, 100), (60, 190), (60, 370)), FLAT]
    )

    assert "fixed" in cheaper and "3 replicas" in cheaper
    assert "fixed" not in dearer


def test_the_advice_says_when_start_up_makes_every_target_fail(simulate):
    load = steps(*[(40, 20), (20, 180)] * 3)
    flags = ["--targets", "50,70", "--max-overload", "3%", "--startup"]

    slow, quick = (simulate.json(hpa(), load, *flags, startup) for startup in ["15m", "0s"])

    assert slow["recommended"] is None and "start-up time of 15m" in slow["advice"]
    assert changes(slow) == {"spec": {"minReplicas": 2}}
    assert quick["recommended"] is not None


def test_the_advice_says_when_max_replicas_makes_every_target_fail(simulate):
    answer = simulate.json(hpa(maxReplicas=2), steps((60, 250)))

    assert {result["overload"] for result in answer["results"]} == {20}
    assert answer["recommended"] is None
    assert "maxReplicas is 2" in answer["advice"]
    assert changes(answer) == {"spec": {"maxReplicas": 3}}
