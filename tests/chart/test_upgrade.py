"""An upgrade under live HPAs, with a history.

It starts from this checkout's own chart and program. To start from an earlier release, name its
chart's folder in EARLIER_CHART and its program in EARLIER_USAGE_ADAPTER.
"""

import csv
import os
import shlex
import shutil
import time
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import yaml

from rig.adapter import BINARY
from rig.metrics import NODE_DUTY_CYCLE, metric_path
from rig.project import container_series, node_series
from rig.waiting import at_least, contains, stays, wait_for
from stage import CHART, IMAGE, NAME, docs, sandbox
from stage.render import helm, output, render
from stage.site import API_SERVICE

EARLIER_CHART = os.environ.get("EARLIER_CHART", str(CHART))
EARLIER_PROGRAM = Path(os.environ.get("EARLIER_USAGE_ADAPTER", BINARY))
EXPORT = f"kubectl exec --namespace {NAME} deploy/{NAME} -- usage-adapter history export -"
COUNTER = node_series("gpu-node", "GPU-counter")


def recorded(site):
    """Each of the counter's values in the history, with the times that it stands from and to."""
    spans = {}
    for row in csv.DictReader(output(site.exec(EXPORT)).splitlines()):
        if row["metric"] == NODE_DUTY_CYCLE and COUNTER.gpu in row.values():
            start = datetime.fromisoformat(row["time"]).timestamp()
            spans[float(row["value"])] = start, start + float(row["seconds"])
    return spans


def served(site):
    answer = site.api.get(metric_path(NODE_DUTY_CYCLE, "by=gpu"))
    return float(answer.values_by("gpu")[COUNTER.gpu])


def test_it_changes_no_replica_count_and_loses_no_sample(site, namespace, monitoring, monkeypatch):
    # One GPU counts the seconds, so that each of its samples can be told from the others.
    start = int(time.time())
    for second in range(100):
        monitoring.project.record({COUNTER: second}, at=start + second)
    workloads, hpas = [], []
    for name, target_type in [("average", "AverageValue"), ("value", "Value")]:
        workloads.append(namespace.deploy_gpus(monitoring.project, name, [50, 50, 50]))
        options = {"target_type": target_type, "selector": {"deployment": name}}
        hpas.append(namespace.autoscale(workloads[-1], **options))

    def sizes():
        """A generation would also show a change that was undone."""
        now = map(namespace.fetch, workloads)
        return [(each["spec"]["replicas"], each["metadata"]["generation"]) for each in now]

    def wait_until_the_hpas_read(percent):
        for hpa in hpas:
            for pod in namespace.pods(hpa["metadata"]["name"]):
                monitoring.project.hold(container_series(pod.name, namespace.name), percent)
        for hpa in hpas:
            wait_for(lambda: namespace.describe(hpa), contains(f" {percent} / 50\n"))  # noqa: B023

    monkeypatch.setattr(sandbox, "BINARY", EARLIER_PROGRAM)
    install = f"helm install {NAME} {shlex.quote(EARLIER_CHART)} --namespace {NAME}"
    values = {"config": site.values["config"] | {"history": {}}, "persistence": {"enabled": True}}
    site.run(site.with_values(f"{install} --set image.repository=$IMAGE", **values))
    (old,) = site.wait_for_rollout()
    wait_until_the_hpas_read(50)
    wait_for(lambda: len(recorded(site)), at_least(2))
    before, registration = recorded(site), site.api.get(API_SERVICE).json

    monkeypatch.setattr(sandbox, "BINARY", BINARY)
    site.node.paused = True
    upgrade = docs.block("Upgrade", "helm upgrade").strip().replace(" --wait", "")
    last_served = served(site)
    site.run(f"{upgrade} --set image.tag=next")
    wait_for(lambda: not old.process.running)
    # That is longer than these HPAs wait before they scale down.
    stays(sizes, [(3, 1)] * 2, seconds=4)
    site.node.paused = False

    (new,) = site.wait_for_rollout()
    assert new.spec["image"] == f"{IMAGE}:next"
    wait_until_the_hpas_read(52)
    assert sizes() == [(3, 1)] * 2
    assert site.api.get(API_SERVICE).json["spec"] == registration["spec"]
    first_served = served(site)
    after = wait_for(lambda: recorded(site), contains(first_served))
    assert {*before, last_served} <= set(after)
    # The old pod's last sample stands for the time when no pod ran, which is within maxAge.
    spans = sorted(after.values())
    assert [(a, b) for a, b in pairwise(spans) if a[1] < b[0]] == []


def test_the_names_that_an_upgrade_cannot_change_are_those_of_the_first_release():
    objects = render({"persistence": {"enabled": True}})

    labels = {"app.kubernetes.io/name": NAME, "app.kubernetes.io/instance": NAME}
    assert objects.one("Deployment")["spec"]["selector"] == {"matchLabels": labels}
    assert objects.one("PersistentVolumeClaim")["metadata"]["name"] == NAME
    assert {"name": "history", "mountPath": f"/var/lib/{NAME}"} in objects.container["volumeMounts"]
    kept = {f"--tls-secret={NAME}-tls", f"--owner-role={NAME}-api-service"}
    assert kept <= set(objects.container["args"])


def test_it_renders_with_the_first_releases_defaults_as_reuse_values_gives_them(tmp_path):
    chart = shutil.copytree(CHART, tmp_path / "chart")
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    del values["hostNetwork"], values["dnsPolicy"]
    del values["image"]["architecture"], values["apiService"]["custom"]
    values["containerPorts"] = {"https": 10250, "ops": 8080}
    (chart / "values.yaml").write_text(yaml.safe_dump(values))

    assert output(helm("template", NAME, chart)) == output(helm("template", NAME, CHART))
