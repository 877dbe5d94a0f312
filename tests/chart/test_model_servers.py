"""The inference source as the chart installs it: idle, alone, and under the example's HPA."""

import json
import re
import threading
from contextlib import contextmanager
from socketserver import ThreadingTCPServer

import pytest
import yaml

from rig import REPOSITORY
from rig.loopback import Client, Request
from rig.waiting import at_least, equals, wait_for
from stage import docs
from stage.render import output, render
from test_examples import findings

EXAMPLE = REPOSITORY / "examples/model-servers/vllm.yaml"
MODELS = {"name": "models", "type": "inference"}
# The adapter tries the usual ports of a pod that does not answer, so the pod has its own address.
POD_IP = "127.78.0.1"


class Vllm(ThreadingTCPServer):
    """Has 40 requests in flight, until `page` is replaced."""

    daemon_threads = True  # The adapter keeps its connection open.
    page = (
        'vllm:num_requests_running{engine="0",model_name="chat"} 32.0\n'
        'vllm:num_requests_waiting{engine="0",model_name="chat"} 8.0\n'
    )

    def respond(self, request):
        request.reply(200, self.page)


@contextmanager
def example_running(namespace):
    """Applies the example with one pod that serves. Gives its Deployment, and the pod's server."""
    with Vllm((POD_IP, 0), Request) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            text = EXAMPLE.read_text().replace("8000", str(server.server_address[1]))
            deployment, _, hpa = yaml.safe_load_all(text)
            deployment = namespace.create(deployment)
            (pod,) = wait_for(lambda: [each for each in namespace.pods("vllm") if each.serving])
            status = {"podIP": POD_IP, "podIPs": [{"ip": POD_IP}]}
            assert namespace.cluster.api.patch(f"{pod.path}/status", {"status": status}).json
            namespace.create(hpa)
            yield deployment, server
        finally:
            server.shutdown()


def own_metrics(container):
    """The adapter's `usage_adapter_source_` series of the inference source, by their last words."""
    page = Client(container.port("ops")).get("/metrics").text
    rows = re.findall(r'^usage_adapter_source_(\w+)\{source="models"\} (\S+)', page, re.M)
    return {name: float(value) for name, value in rows}


def assert_no_alert(container, after_polls=0):
    """What UsageAdapterSourceFailing and UsageAdapterSourceStale test."""
    polls = own_metrics(container)["polls_total"] + after_polls
    wait_for(lambda: own_metrics(container)["polls_total"], at_least(polls))
    series = own_metrics(container)
    assert series["up"] == 1
    assert series.get("age_seconds", 0) <= series["max_age_seconds"]


def test_the_example_has_no_finding_and_the_api_server_accepts_it(cluster):
    assert findings(EXAMPLE) == []
    output(cluster.kubectl("create", "--dry-run=server", "--validate=strict", "-f", EXAMPLE))
    assert f"(../{EXAMPLE.relative_to(REPOSITORY)})" in docs.HPA_GUIDE


def test_a_default_install_is_quiet_and_then_scales_the_example(site, namespace):
    config = yaml.safe_load(render().config)
    config["sources"][0] |= site.values["config"]["sources"][0]  # Only where Google is.
    notes = site.install(config=site.values["config"] | config, replicaCount=1)
    (container,) = site.wait_until_serving()

    assert "inference_requests" in notes
    assert_no_alert(container)
    report = json.loads(output(site.exec(docs.commands_in(notes)[-2].strip() + " -o json")))
    assert report["findings"] == []
    assert all("has no samples" in note for note in report["notes"])
    assert "HPA" in namespace.read("inference_requests").refusal(404)

    with example_running(namespace) as (deployment, _):
        wait_for(lambda: namespace.fetch(deployment)["spec"]["replicas"], equals(3), timeout=90)
    assert "forbidden" not in container.process.log


def test_a_tenants_broken_server_raises_no_alert_about_the_source(site, namespace):
    site.install(config={"sources": [MODELS | {"interval": "500ms"}]}, replicaCount=1)
    (container,) = site.wait_for_rollout()

    with example_running(namespace) as (_, server):
        wait_for(lambda: namespace.read("inference_requests", "by=pod").values, equals(["40"]))
        server.page = "process_open_fds 7\n"
        wait_for(lambda: namespace.read("inference_requests", "by=pod").status, equals(503))
        assert_no_alert(container, after_polls=2)

        # Nor do the samples of a workload whose HPA is gone.
        server.page = Vllm.page
        wait_for(lambda: namespace.read("inference_requests", "by=pod").values, equals(["40"]))
        namespace.stop_autoscaling()
        assert_no_alert(container, after_polls=8)


@pytest.mark.parametrize("registered", [True, False], ids=["registered", "unregistered"])
def test_alone_and_idle_it_passes_helm_test_and_the_notes_commands(site, registered):
    values = {"config": {"sources": [MODELS]}, "apiService": {"create": registered}}
    notes = site.install(replicaCount=1, **values)
    site.wait_for_rollout()
    if registered:
        wait_for(lambda: site.run("kubectl get hpa_status -A") is not None, timeout=90)

    code, log = site.helm_test()

    assert code == 0, log
    output(site.exec(docs.commands_in(notes)[0]))
    assert "gcloud" not in notes and "duty_cycle" not in notes
