"""The list in which `check` says what would become of each HPA's external metrics."""

import json
import re

import pytest
import yaml

from check.report import Report
from passthrough.names import passthrough_config, piped
from rig import REPOSITORY, manifests
from rig.certificates import Authority, server_tls
from rig.loopback import Server
from rig.metrics import API_SERVICE, DISCOVERY, GOOGLE_DUTY_CYCLE, GROUP, VERSION
from rig.project import BACKLOG, backlog_series
from rig.waiting import wait_for

PUBSUB = piped(BACKLOG)
CPU = "compute.googleapis.com|instance|cpu|utilization"
DCGM = "prometheus.googleapis.com|dcgm_fi_dev_gpu_util|unknown"


def hpa(metric, name="worker", **options):
    return manifests.hpa(manifests.workload(name, 0), metric=metric, **options)


def listed(report):
    return json.loads(report.text)["metrics"]


def verdicts(report):
    return {row["hpa"]: (row["served"], row["prefix"], row["changes"]) for row in listed(report)}


@pytest.fixture
def check_with(new_adapter, monitoring):
    """Checks manifests by a config that has these prefixes and the metric custom_backlog."""

    def check(prefixes, *documents):
        own = {"name": "custom_backlog", "source": "gke", "unit": "count"}
        own["filter"] = f'metric.type = "{BACKLOG}"'
        adapter = new_adapter(passthrough_config(monitoring, prefixes) | {"metrics": [own]})
        text = yaml.safe_dump_all(documents)
        return Report(adapter, "-f", "-", "--config", adapter.config, stdin=text)

    return check


@pytest.mark.parametrize(
    ("metric", "prefixes", "served", "prefix", "changes"),
    [
        (PUBSUB, [], False, "pubsub.googleapis.com/", False),
        (PUBSUB, ["pubsub.googleapis.com/subscription/"], True, "", False),
        ("custom_backlog", [], True, "", False),
    ],
)
def test_verdict_follows_the_config(
    check_with, monitoring, metric, prefixes, served, prefix, changes
):
    report = check_with(prefixes, hpa(metric, target_type="Value"))

    [row] = listed(report)
    assert row.pop("note")
    assert row == {
        "namespace": "default",
        "hpa": "worker",
        "metric": metric,
        "served": served,
        "prefix": prefix,
        "changes": changes,
    }
    assert report.ids == ([] if served else ["unserved-metric"])
    assert monitoring.calls + monitoring.descriptor_calls == []


def test_table_is_the_one_in_the_guide_and_leaves_the_output_valid_yaml(program):
    guide = (REPOSITORY / "docs/migrating.md").read_text()
    shown = re.search(r"^\$ usage-adapter check .*\n((?:#.*\n)+)", guide, re.M)[1]
    hpas = [hpa(PUBSUB), hpa(GOOGLE_DUTY_CYCLE, "inference"), hpa(DCGM, "gemma")]

    result = program.run("check", "-f", "-", stdin=yaml.safe_dump_all(hpas))

    assert result.stdout.startswith(shown)
    assert yaml.safe_load(result.stdout) is None


class TestInACluster:
    @pytest.fixture(autouse=True)
    def _hpas(self, cluster, namespace):
        for name, metric in {"queue": PUBSUB, "cpus": CPU, "gpus": GOOGLE_DUTY_CYCLE}.items():
            namespace.autoscale(namespace.deploy(name, 0), metric=metric)
        yield
        cluster.api.delete(API_SERVICE)

    def test_beside_googles_adapter_the_listed_prefixes_are_enough(
        self, cluster, namespace, check_cluster, new_adapter, monitoring, tmp_path
    ):
        service = {"namespace": namespace.name, "name": "stackdriver-adapter"}
        authority = Authority(tmp_path, "google-ca")
        identity = authority.issue_server("{name}.{namespace}.svc".format(**service))
        discovery = {"kind": "APIResourceList", "apiVersion": "v1", "resources": []}
        discovery["groupVersion"] = f"{GROUP}/{VERSION}"

        def answer_everything(request):
            is_discovery = request.path.partition("?")[0] == DISCOVERY
            request.reply(200, discovery if is_discovery else {"items": []})

        with Server(answer_everything, server_tls(identity)) as googles:
            for manifest in manifests.registration(service, googles.server_port, authority):
                cluster.api.apply(manifest)
            wait_for(lambda: cluster.api.get(DISCOVERY).json["resources"] == [])

            before = check_cluster("--only", "hpas")
            prefixes = [row["prefix"] for row in listed(before) if row["prefix"]]
            config = new_adapter(passthrough_config(monitoring, prefixes)).config
            after = check_cluster("--only", "hpas", "--config", config)

        assert {row["namespace"] for row in listed(before)} == {namespace.name}
        assert verdicts(before) == {
            "queue": (False, "pubsub.googleapis.com/", False),
            "cpus": (False, "compute.googleapis.com/", False),
            "gpus": (True, "", True),
        }
        assert [finding["severity"] for finding in before.findings] == ["warning"] * 2
        assert [row["served"] for row in listed(after)] == [True] * 3
        assert after.ids == []

    def test_with_no_config_the_running_adapter_is_asked(self, install, monitoring, check_cluster):
        monitoring.project.hold(backlog_series("jobs"), 7)
        install(passthrough_config(monitoring, ["pubsub.googleapis.com/"]))

        report = wait_for(lambda: check_cluster("--only", "hpas"), lambda found: not found.notes)

        assert verdicts(report) == {
            "queue": (True, "", False),
            "cpus": (False, "compute.googleapis.com/", False),
            "gpus": (True, "", True),
        }
        finding = report.only("unserved-metric")
        assert finding["severity"] == "error" and "compute.googleapis.com/" in finding["fix"]
