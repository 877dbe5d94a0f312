"""`usage-adapter simulate` predicts what the real controller does with the real adapter's answers.

Each load runs both ways, with and without `behavior`. The real run is 15 times as fast: its HPA
syncs every second, and every other time is shortened alike. Run with `-s` for the figures that
docs/simulate.md gives.
"""

import itertools
import json
import time
from typing import NamedTuple

import pytest
import yaml

from closed_loop.app import App
from closed_loop.side_by_side import new_stage
from rig.cluster import Cluster
from rig.control_plane import HPA_SYNC_PERIOD
from rig.scenarios import begin, selected

SPEED = 15 // HPA_SYNC_PERIOD
MINUTE, HOUR = 60, 3600
STARTUP, DEFAULT_DOWN_WINDOW = 2 * MINUTE, 5 * MINUTE
START = 1736121600  # Any time would do.


class Case(NamedTuple):
    """Times are a real cluster's. Each of `steps` is (minutes, load)."""

    feed: str
    hpa_type: str
    target: int
    steps: list
    behavior: dict


class Outcome(NamedTuple):
    path: list
    replica_hours: float


def rules(window, kind, value, period):
    """Nothing is left to Kubernetes' defaults, since those could not be shortened."""
    policy = {"type": kind, "value": value, "periodSeconds": period}
    return {"stabilizationWindowSeconds": window, "policies": [policy]}


# Chance must not decide a path. So no load is near an edge of the tolerance, and each lasts until
# the count has settled. Pods that start together may turn warm a second apart, so a rise that
# waits for its new pods before it goes on adds only one.
CASES = {
    "plateau": Case(
        "gke",
        "AverageValue",
        50,
        [(2, 240), (9, 440), (14, 190)],
        {"scaleUp": rules(0, "Pods", 2, 30), "scaleDown": rules(120, "Pods", 2, 60)},
    ),
    "staircase": Case(
        "queue",
        "Value",
        50,
        [(1, 96), (5, 180), (5, 330), (5, 530), (9, 330)],
        {
            "scaleUp": rules(0, "Percent", 100, 15),
            "scaleDown": rules(0, "Percent", 100, 15) | {"selectPolicy": "Disabled"},
        },
    ),
    "saturation": Case(
        "gke",
        "Pods",
        70,
        [(2, 134), (12, 330), (11, 180)],
        {"scaleUp": rules(60, "Pods", 1, 30), "scaleDown": rules(60, "Pods", 1, 60)},
    ),
    "dip": Case(
        "gke",
        "Object-Value",
        50,
        [(2, 390), (3, 232), (9, 390), (11, 136)],
        {"scaleUp": rules(0, "Pods", 4, 15), "scaleDown": rules(30, "Percent", 100, 15)},
    ),
    "bursts": Case(
        "inference",
        "AverageValue",
        50,
        [(2, 96), (7, 390), (10, 90), (6, 290)],
        {"scaleUp": rules(0, "Percent", 1000, 15), "scaleDown": rules(120, "Percent", 100, 15)},
    ),
}
RUNS = list(itertools.product(CASES, ["default", "behavior"]))


class TimedApp(App):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.times = []  # When each count of `path` was set.

    def _record(self, event, workload):
        super()._record(event, workload)
        self.times += [time.monotonic()] * (len(self.path) - len(self.times))


def rescaled(value, change):
    """A copy of nested settings in which `change(key, value)` stands for each plain value."""
    if isinstance(value, list):
        return [rescaled(each, change) for each in value]
    return {
        key: rescaled(each, change) if isinstance(each, dict | list) else change(key, each)
        for key, each in value.items()
    }


def shortened(behavior):
    return rescaled(behavior, lambda key, each: each // SPEED if key.endswith("Seconds") else each)


def at_real_speed(config):
    for source in config["sources"]:
        for key in ["interval", "maxAge"]:
            source[key] = f"{int(source[key].removesuffix('s')) * SPEED}s"
    return config


def under_the_controller(app, case, behavior):
    first_load = case.steps[0][1]
    replicas = -(-first_load // case.target)
    app.deploy(replicas, first_load)
    app.autoscale(target=case.target, **{"behavior": shortened(behavior)} if behavior else {})
    app.wait_until_hpa_has_a_value()
    app.lifecycle.loading = STARTUP / SPEED

    start = end = time.monotonic()
    for minutes, load in case.steps:
        app.load.demand = load
        end += minutes * MINUTE / SPEED
        time.sleep(max(0, end - time.monotonic()))

    changes = [max(start, moment) for moment in app.times if moment < end]
    path = app.path[: len(changes)]
    lengths = (until - since for since, until in itertools.pairwise([*changes, end]))
    seconds = sum(count * length for count, length in zip(path, lengths, strict=True))
    return Outcome(path, seconds * SPEED / HOUR)


def simulated(adapter, hpa, case, behavior, directory):
    """It is given the HPA and the config that really ran, with their times at full length."""
    spec = {key: value for key, value in hpa["spec"].items() if key != "behavior"}
    manifest = {key: hpa[key] for key in ["apiVersion", "kind"]} | {
        "metadata": {key: hpa["metadata"][key] for key in ["name", "namespace"]},
        "spec": spec | ({"behavior": behavior} if behavior else {}),
    }
    rows, moment = ["time,load"], START
    for minutes, load in [*case.steps, (0, 0)]:
        rows.append(f"{moment},{load}")
        moment += minutes * MINUTE
    config = at_real_speed(yaml.safe_load(adapter.config.read_text()))

    flags = ["--targets", case.target, "--startup", f"{STARTUP}s", "--capacity", 100, "-o", "json"]
    for flag, name, content in [
        ("-f", "hpa.yaml", yaml.safe_dump(manifest)),
        ("--load", "load.csv", "\n".join(rows) + "\n"),
        ("--config", "config.yaml", yaml.safe_dump(config)),
    ]:
        (directory / name).write_text(content)
        flags += [flag, directory / name]
    done = adapter.run("simulate", *flags)
    assert done.returncode == 0, done.stderr
    [result] = json.loads(done.stdout)["results"]
    return Outcome([each["replicas"] for each in result["scalings"]], result["replica_hours"])


def both_ways(stage, name, variant, directory):
    case = CASES[name]
    behavior = case.behavior if variant == "behavior" else None
    with TimedApp(stage.cluster, stage.feeds[case.feed], f"{name}-{variant}", case.hpa_type) as app:
        real = under_the_controller(app, case, behavior)
    return real, simulated(stage.adapter, app.hpa, case, behavior, directory)


def print_table(outcomes):
    print("\n\n| Load | HPA | Replicas | Real hours | Simulated | Difference |")
    print("|---|---|---|---|---|---|")
    for (name, variant), outcome in outcomes.items():
        if outcome.done() and not outcome.exception():
            real, model = outcome.result()
            path = "→".join(map(str, real.path))
            hours = f"{real.replica_hours:.2f} | {model.replica_hours:.2f}"
            difference = model.replica_hours / real.replica_hours - 1
            print(f"| {name} | {variant} | {path} | {hours} | {difference:+.1%} |")


@pytest.fixture(scope="module")
def outcomes(request, control_plane_programs, tmp_path_factory):
    """The other tests' controller has a shorter scale-down window than Kubernetes' default."""
    new_folder = tmp_path_factory.mktemp
    chosen = [(each["name"], each["variant"]) for each in selected(request)]
    with (
        Cluster(new_folder("cluster"), DEFAULT_DOWN_WINDOW // SPEED) as cluster,
        new_stage(cluster, new_folder("adapter")) as stage,
    ):
        begun = {run: begin(both_ways, stage, *run, new_folder("simulate")) for run in chosen}
        yield begun
        print_table(begun)


@pytest.mark.parametrize(("name", "variant"), RUNS)
def test_simulation_agrees_with_the_real_controller(outcomes, name, variant):
    real, model = outcomes[name, variant].result()

    assert len(real.path) > 1
    assert model.path == real.path
    assert model.replica_hours == pytest.approx(real.replica_hours, rel=0.05)
