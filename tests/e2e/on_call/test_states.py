"""Each state is staged under the real controller and cured, and every view of it must agree."""

import json
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import grpc

from check.report import wording
from on_call.staging import MOST, REPLICAS, SOURCE_SETTINGS, TARGET, Workload, gauge
from on_call.terminal import COLUMNS, output
from rig.kube_api import object_path, parse_time
from rig.metrics import DUTY_CYCLE
from rig.waiting import equals, wait_for

STATES = ["ok", "scaling", "starved", "at-max", "blind", "refused"]
EVENT_REASONS = {"starved": "Starved", "at-max": "AtMax", "blind": "Blind", "refused": "Refused"}
FINDINGS = {
    "starved": "starved",
    "at-max": "at-max",
    "blind": "request-fails",
    "refused": "request-fails",
}


def slow_to_load(workload):
    workload.namespace.lifecycle.is_stuck = lambda pod: True
    workload.report(100)


def out_of_gpus(workload):
    workload.namespace.lifecycle.is_full = True
    workload.report(100)


def crashing(workload):
    workload.namespace.pods(workload.name)[0].crashed = True
    workload.report(100)


def capped(workload):
    workload.namespace.update(workload.hpa, maxReplicas=REPLICAS)
    workload.report(100)


def copied(workload):
    """A second HPA makes the same request, so the adapter cannot tell which is asking."""
    workload.namespace.autoscale(workload.namespace.deploy("copy", 1), metric=DUTY_CYCLE)


def cure(workload):
    """Undoes any of the above."""
    workload.report(TARGET)
    hpas = object_path(workload.hpa).rpartition("/")[0]
    workload.namespace.cluster.api.delete(f"{hpas}/copy")
    workload.namespace.update(workload.hpa, maxReplicas=MOST)
    lifecycle = workload.namespace.lifecycle
    lifecycle.is_full, lifecycle.is_stuck = False, lambda pod: False
    for pod in workload.namespace.pods(workload.name):
        pod.crashed = False


class Scene(NamedTuple):
    stage: Callable[[Workload], None]
    state: str
    why: str  # A pattern.
    labels: dict


OVERLOADED = {"measured": "100", "ready": "2", "wanted": "4"}
HEALTHY = Scene(cure, "ok", "", {"measured": "50", "sent": "50", "target": "50", "max": str(MOST)})
SCENES = [
    Scene(slow_to_load, "scaling", "", OVERLOADED | {"replicas": "4"}),
    Scene(out_of_gpus, "starved", "(?i)unschedulable", OVERLOADED | {"replicas": "4"}),
    Scene(crashing, "starved", "(?i)crash", {"measured": "100", "ready": "1"}),
    Scene(capped, "at-max", "", OVERLOADED | {"replicas": "2", "max": "2"}),
    Scene(copied, "refused", "copy", {}),
    Scene(Workload.fall_silent, "blind", "sample", {}),
]


def views_agree(adapter, terminal, workload, scene):
    """Returns the item of `explain`, and all that the views said in words."""
    namespace, state = workload.namespace, scene.state
    assert workload.state() == state, namespace.name

    item = terminal.explained(workload.name, namespace)
    labels = item["metricLabels"]
    identity = {"namespace": namespace.name, "hpa": workload.name, "metric": DUTY_CYCLE}
    assert (identity | {"state": state} | scene.labels).items() <= labels.items(), labels
    assert re.search(scene.why, labels["why"]), labels
    assert item["value"] == labels.get("wanted", labels["replicas"])

    [row] = terminal.table(workload.name, "-n", namespace.name)
    assert list(row) == COLUMNS
    assert (row["NAME"], row["METRIC"], row["STATE"]) == (workload.name, DUTY_CYCLE, state)
    assert re.search(scene.why, row["WHY"]), row
    for name in ["measured", "target", "ready", "wanted", "max"]:
        assert name not in labels or re.match(rf"{labels[name]}\b", row[name.upper()]), row

    exported = gauge(adapter, "hpa_state", **identity)
    assert [each["state"] for each, value in exported if value] == [state]
    for name in ["measured", "target", "wanted_replicas", "ready_replicas"]:
        label = labels.get(name.removesuffix("_replicas"))
        values = [value for _, value in gauge(adapter, f"hpa_{name}", **identity)]
        assert values == ([float(label)] if label else []), (name, labels)

    findings = [
        each
        for each in terminal.check(namespace).findings
        if each["subject"].endswith(f"/{workload.name}")
    ]
    assert [each["id"] for each in findings] == ([FINDINGS[state]] if state in FINDINGS else [])
    return item, [labels["why"], *map(wording, findings)]


def totals_agree(adapter, terminal):
    """Returns how many HPAs of the whole cluster are in each state."""
    counted = Counter(row["STATE"] for row in terminal.table("-A"))
    totals = {labels["state"]: value for labels, value in gauge(adapter, "hpas")}
    assert totals == {state: counted[state] for state in STATES}
    return counted


def longest_trouble(adapter):
    [(_, seconds)] = gauge(adapter, "hpa_longest_trouble_seconds")
    return seconds


def assert_announced(adapter, workload, scene):
    """Returns the Event's message."""
    [event] = wait_for(workload.events)
    assert (event["type"], event["reason"]) == ("Warning", EVENT_REASONS[scene.state])
    assert re.search(scene.why, event["message"]), event
    described = workload.namespace.describe(workload.hpa)
    assert re.search(rf"Warning +{event['reason']} .* usage-adapter ", described), described
    level, message = workload.logged(adapter)[-1]
    assert level.lower().startswith("warn") and scene.state in message, message
    return event["message"]


def test_each_state_is_staged_and_then_cured(install, config, terminal, new_workload):
    """The scenes share each step, since most of a step is waiting."""
    adapter = install(config | {"exportUsage": True})
    staged = [(new_workload(scene.stage.__name__).autoscale(), scene) for scene in SCENES]
    troubled = [(workload, scene) for workload, scene in staged if scene.state in FINDINGS]

    def agreed(workload, scene):
        return wait_for(lambda: views_agree(adapter, terminal, workload, scene))

    for workload, _ in staged:
        agreed(workload, HEALTHY)
        assert workload.events() == []

    for workload, scene in staged:
        scene.stage(workload)
    for workload, scene in staged:
        _, said = agreed(workload, scene)
        explain = f"usage-adapter explain {workload.name} -n {workload.namespace.name}"
        if scene.state in FINDINGS:
            said.append(assert_announced(adapter, workload, scene))
            assert scene.state in terminal.paste("\n".join(said))[explain]
    wait_for(lambda: totals_agree(adapter, terminal))
    assert longest_trouble(adapter) >= 2
    starved = {row["NAMESPACE"] for row in terminal.table("-A", "-l", "state=starved")}
    for workload, scene in staged:
        assert (workload.namespace.name in starved) == (scene.state == "starved")

    for workload, _ in staged:
        cure(workload)
    for workload, scene in staged:
        changes = agreed(workload, HEALTHY)[0]["changes"]
        assert scene.state in [change["state"] for change in changes]
        assert max(reversed(changes), key=lambda each: parse_time(each["time"]))["state"] == "ok"
    for workload, scene in troubled:
        wait_for(lambda workload=workload: workload.levels(adapter)[-1], equals("info"))
        assert [event["reason"] for event in workload.events()] == [EVENT_REASONS[scene.state]]
    for workload, scene in staged:
        assert bool(workload.events()) == (scene.state in FINDINGS)
    counted = wait_for(lambda: totals_agree(adapter, terminal))
    assert bool(longest_trouble(adapter)) == any(counted[state] for state in FINDINGS)


def test_an_outage_of_the_source_is_blind(monitoring, install, terminal, new_workload):
    install(monitoring.config(**SOURCE_SETTINGS | {"maxAge": "2s"}))
    workload = new_workload().autoscale()
    wait_for(workload.state, equals("ok"))

    monitoring.failure = (grpc.StatusCode.UNAVAILABLE, "Backend is restarting.")

    finding = wait_for(lambda: terminal.check(workload.namespace).only("blind"))
    assert finding["severity"] == "error" and workload.state() == "blind"
    [explained] = terminal.paste(finding["fix"]).values()
    assert "Backend is restarting" in " ".join(explained.split())


def test_one_hpa_is_found_by_name_by_explain_and_with_no_server(
    cluster, install, config, terminal, new_workload
):
    adapter = install(config)
    workload = new_workload().autoscale(maxReplicas=REPLICAS)
    where = ["-n", workload.namespace.name]
    workload.namespace.autoscale(workload.namespace.deploy("other", 0), metric="gpu_memory_usage")
    workload.report(90)
    wait_for(workload.state, equals("at-max"))

    assert [row["NAME"] for row in terminal.table(*where)] == ["other", "web"]
    assert [row["NAME"] for row in terminal.table("web", *where)] == ["web"]

    text = " ".join(output(terminal.usage_adapter("explain", "web", *where)).split())
    item = terminal.explained("web", workload.namespace)
    assert item["explanation"]["hpa"]["wantedReplicas"] == 4
    for part in ["at-max", item["metricLabels"]["why"], *item["explanation"]["steps"]]:
        assert part in text
    misspelt = terminal.usage_adapter("explain", "wbe", *where)
    assert misspelt.returncode == 1 and "wbe" in misspelt.stderr

    in_cluster = [*where, "--kubeconfig", cluster.admin_kubeconfig]
    polled = output(adapter.get("hpa_status", "-l", "hpa=web", *in_cluster, "-o", "json"))
    assert [each["metricLabels"]["state"] for each in json.loads(polled)["items"]] == ["at-max"]

    adapter.stop()
    unanswered = terminal.usage_adapter("explain", "web", *where)
    assert (unanswered.returncode, unanswered.stdout) == (1, "") and unanswered.stderr
