"""The HPAs' series and panels, from live adapters that watch four HPAs of a real cluster."""

import gzip
import re
import time
from contextlib import ExitStack, closing
from typing import NamedTuple

import pytest

from dashboard import HPA_QUERIES, View, legend
from rig import REPOSITORY
from rig.adapter import Adapter
from rig.control_plane import FRONT_PROXY_NAME
from rig.metrics import DISCOVERY, DUTY_CYCLE
from rig.monitoring import Monitoring
from rig.namespace import Namespace
from rig.processes import run
from rig.waiting import contains, equals, wait_for
from server import Prometheus

STEP = 2
STATES = {"steady": "ok", "pinned": "at-max", "silent": "blind", "misspelt": "refused"}


class Fleet(NamedTuple):
    prometheus: Prometheus
    namespace: str
    replicas: list  # They run with exportUsage.
    private: Adapter

    def view(self, cluster, **choices):
        end = int(time.time()) // STEP * STEP
        return View(self.prometheus, end, end, STEP, cluster=cluster, resolution=STEP, **choices)

    def latest(self, label, title, name="A", cluster="two", **choices):
        rows = self.view(cluster, **choices).by(label, title, name)
        return {key: max(values.values()) for key, values in rows.items()}


@pytest.fixture(scope="module")
def fleet(cluster, tmp_path_factory):
    """No adapter is registered, so the controller scales nothing and each state lasts."""
    folder = tmp_path_factory.mktemp("hpas")
    namespace = Namespace(cluster, "tenant")
    with ExitStack() as stack:
        monitoring = stack.enter_context(Monitoring())
        stack.callback(namespace.stop_autoscaling)
        for name, percent in {"steady": 50, "pinned": 100, "silent": None, "misspelt": 50}.items():
            workload = namespace.deploy_gpus(monitoring.project, name, [percent] * 2)
            selector = {"deploymnet" if name == "misspelt" else "deployment": name}
            namespace.autoscale(workload, metric=DUTY_CYCLE, selector=selector, maxReplicas=2)

        def start(name, export):
            config = monitoring.config() | {"exportUsage": export}
            return stack.enter_context(Adapter(folder / name, config, cluster.adapter_kubeconfig))

        first, second, private = start("a", True), start("b", True), start("c", False)
        clusters = {"one": [first], "two": [first, second], "private": [private]}
        prometheus = stack.enter_context(Prometheus(folder / "prometheus", clusters))
        yield Fleet(prometheus, namespace.name, [first, second], private)


@pytest.fixture(autouse=True)
def _probed(cluster, fleet):
    """An adapter judges a group's HPAs only while kube-apiserver probes it for that group."""
    proxy = cluster.front_proxy_authority.issue_client(FRONT_PROXY_NAME)
    for adapter in [*fleet.replicas, fleet.private]:
        reply = adapter.client(proxy).get(DISCOVERY, {"X-Remote-User": "system:kube-aggregator"})
        assert reply.status == 200


@pytest.mark.parametrize("cluster_label", ["one", "two", "private"])
def test_each_hpa_counts_once_under_its_state(fleet, cluster_label):
    expected = dict.fromkeys(STATES.values(), 1) | {"scaling": 0, "starved": 0}

    def counts():
        return fleet.latest("state", "HPAs by state", cluster=cluster_label)

    wait_for(counts, equals(expected))


def test_the_timeline_names_each_hpas_state(fleet):
    title = "State of each HPA"

    def states():
        return {hpa: legend(title)[value] for hpa, value in fleet.latest("hpa", title).items()}

    wait_for(states, equals(STATES))


def test_the_charts_show_the_true_load_and_the_count_that_it_needs(fleet):
    def lines(hpa):
        return {
            name: fleet.latest("hpa", title, name, namespace=fleet.namespace, hpa=hpa).get(hpa)
            for title, name in HPA_QUERIES
            if name != "A"
        }

    pinned = {"Measured": 100, "Target": 50, "Wanted": 4, "Ready": 2}
    wait_for(lambda: lines("pinned"), equals(pinned))
    assert lines("silent")["Measured"] is None, "no data must be a gap, and not 0"


def test_the_menus_list_the_hpas_of_the_chosen_namespace(fleet):
    wait_for(lambda: fleet.view("two").menu("hpa"), equals(sorted(STATES)))
    assert fleet.view("two", namespace="other").menu("hpa") == []
    # No GPU series has this source, so only the HPAs can bring their namespace into the menu.
    assert fleet.view("two", source="other").menu("namespace") == [fleet.namespace]


def test_by_default_no_hpa_or_namespace_is_named(fleet):
    page = wait_for(lambda: fleet.private.ops.get("/metrics").text, contains('"at-max"} 1'))
    assert [name for name in [fleet.namespace, *STATES] if name in page] == []


def test_the_page_is_valid_documented_and_compressed_on_request(fleet):
    ops = fleet.replicas[0].ops
    wait_for(lambda: ops.get("/metrics").text, contains("hpa_measured{"))
    with closing(ops.connect()) as connection:
        connection.request("GET", "/metrics", headers={"Accept-Encoding": "gzip"})
        page = gzip.decompress(connection.getresponse().read()).decode()

    checked = run(["promtool", "check", "metrics"], stdin=page)

    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    docs = (REPOSITORY / "docs/monitoring.md").read_text()
    names = re.findall(r"^# TYPE usage_adapter_((?:hpa|event)\w+)", page, re.M)
    assert len(names) == 8 and [name for name in names if f"`{name}`" not in docs] == []
