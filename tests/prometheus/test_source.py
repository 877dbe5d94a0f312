"""DCGM's series, read from a real Prometheus that scrapes several clusters' exporters."""

import base64
import json
import time
from types import SimpleNamespace

import pytest

from gpus import fleet
from gpus.fleet import ANSWERS, NODES, answers
from rig.asking import items, refusal, source_counter, value, values_by
from rig.certificates import Authority, server_tls
from rig.exporter import ENGINE_ACTIVE, GPU_UTIL, Exporter, dcgm_source, gpu_labels, gpu_rows, row
from rig.google_identity import MetadataServer, TokenServer
from rig.kube_api import parse_time
from rig.loopback import Client, Server
from rig.metrics import NODE_DUTY_CYCLE
from rig.waiting import at_least, equals, wait_for
from scraped import prometheus_scraping, source
from server import Prometheus

PROD = {"cluster": "prod"}


def exporter_pod(name, cluster):
    pod = f"nvidia-dcgm-exporter-{name}"
    return {"cluster": cluster, "namespace": "gpu-operator", "pod": pod, "container": "exporter"}


@pytest.fixture(scope="module")
def old_time():
    """When the last sample of the cluster `silent` was taken."""
    return int(time.time()) - 100


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory, old_time):
    mig = gpu_labels("GPU-m", "small", GPU_I_ID="13", GPU_I_PROFILE="1g.5gb")
    odd = [
        row(ENGINE_ACTIVE, 0.62, mig),
        row(GPU_UTIL, 0, mig),
        row(GPU_UTIL, 9223372036854775794, gpu_labels("GPU-s", "sentinel")),
        row(GPU_UTIL, "NaN", gpu_labels("GPU-n", "nan")),
        gpu_rows("GPU-w", 10, "whole"),
    ]
    silent = row(GPU_UTIL, f"55 {old_time}000", gpu_labels("GPU-o", "old"))
    shares = {None: 90, "first": 60, "second": 30}
    shared = [row(GPU_UTIL, share, gpu_labels("GPU-t", pod)) for pod, share in shares.items()]
    shared += [row(GPU_UTIL, 20, gpu_labels("GPU-r", pod)) for pod in ["third", "fourth"]]
    targets = [(fleet.page(node), exporter_pod(node, "prod")) for node in NODES]
    targets += [("".join(odd), {"cluster": "odd"}), (silent, {"cluster": "silent"})]
    targets.append(("".join(shared), exporter_pod("shared", "shared") | {"pod": "gpu-agent-x"}))
    with prometheus_scraping(tmp_path_factory.mktemp("prometheus"), targets) as running:
        yield running


@pytest.fixture
def reading(new_adapter, prometheus):
    def create(cluster="prod", **settings):
        settings = {"matchLabels": {"cluster": cluster}, **settings}
        return new_adapter({"sources": [source(prometheus, **settings)]})

    return create


def test_the_fleet_gives_the_same_answers(reading):
    adapter = reading(interval="2s").start()

    wait_for(lambda: answers(adapter), equals(ANSWERS))


def test_an_exporter_that_is_also_scraped_directly_counts_once(new_adapter, prometheus):
    with Exporter(fleet.page(NODES[0])) as exporter:
        prom = source(prometheus, matchLabels=PROD, interval="2s")
        adapter = new_adapter({"sources": [prom, dcgm_source(exporter, interval="1s")]}).start()
        wait_for(lambda: source_counter(adapter, "series"), at_least(1))

        wait_for(lambda: answers(adapter), equals(ANSWERS))


def test_exported_pod_wins_and_the_exporter_is_no_workload(reading, prometheus):
    """https://github.com/NVIDIA/dcgm-exporter/issues/340"""
    [(stored, _)] = prometheus.query(f'{GPU_UTIL}{{UUID="GPU-f"}}')
    assert (stored["pod"], stored["exported_pod"]) == ("nvidia-dcgm-exporter-node-3", "busy")

    assert values_by(reading(), "pod", namespace="research") == {"busy": "97"}
    assert refusal(reading(), namespace="gpu-operator")  # The idle GPU has only that pod.


def test_mig_and_sentinels_under_the_exporters_own_labels(reading):
    assert values_by(reading("odd"), "pod") == {"small": "62", "whole": "10"}


def test_shared_gpus_under_an_exporter_of_any_name(reading):
    adapter = reading("shared")

    pods = values_by(adapter, "pod")

    assert pods == {"first": "60", "second": "30", "third": "20", "fourth": "20"}
    assert value(adapter, NODE_DUTY_CYCLE) == "55"
    assert refusal(adapter, namespace="gpu-operator")


def test_the_first_poll_fills_a_window(new_adapter, tmp_path):
    now = int(time.time())
    labels = gpu_labels("GPU-a", "pod")
    samples = [
        row(GPU_UTIL, f"{80 if age < 300 else 20} {now - age}", labels).strip()
        for age in range(660, -1, -60)
    ]
    with Prometheus(tmp_path / "prometheus").load(samples) as loaded:
        assert value(new_adapter({"sources": [source(loaded)]}), selector="window=10m") == "50"


@pytest.mark.parametrize(
    "doubt", [{"warnings": ["store-1 is unreachable"]}, {"isPartial": True}], ids=str
)
def test_a_partial_reply_is_an_error_and_not_a_smaller_fleet(new_adapter, prometheus, doubt):
    """Thanos, Mimir and VictoriaMetrics answer so."""
    upstream = Client(prometheus.port)

    def respond(request):
        request.reply(200, upstream.get(request.path).json | doubt)

    with Server(respond) as proxy:
        settings = source(prometheus, url=f"http://{proxy.address}", matchLabels=PROD)

        assert "incomplete" in refusal(new_adapter({"sources": [settings]}))


def test_a_samples_age_is_its_own_and_not_the_querys(reading, old_time):
    [item] = items(reading("silent", maxAge="1h"))

    assert (item["value"], parse_time(item["timestamp"])) == ("55", old_time)
    assert refusal(reading("silent", maxAge="90s"))


def test_several_clusters_need_match_labels(new_adapter, prometheus):
    message = refusal(new_adapter({"sources": [source(prometheus)]}), NODE_DUTY_CYCLE)

    assert "matchLabels" in message


def test_match_labels_are_literal(reading):
    assert refusal(reading("pro."))
    assert "parse error" not in refusal(reading('prod"} or {job=~"\\'))


class TestCredentials:
    @pytest.fixture
    def gate(self, prometheus, tmp_path):
        """An HTTPS proxy under a path, as hosted services have, that wants one of `accepted`."""
        authority = Authority(tmp_path / "pki", "gate")
        upstream = Client(prometheus.port)
        accepted = {"Basic": set(), "Bearer": set()}

        def respond(request):
            scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
            if secret not in accepted.get(scheme, ()):
                request.reply(401, "Unauthorized")
            else:
                reply = upstream.get(request.path.removeprefix("/v1/prometheus"))
                request.reply(reply.status, reply.text, {"Content-Type": "application/json"})

        with Server(respond, server_tls(authority.issue_server("gate.test"))) as server:
            url = f"https://{server.address}/v1/prometheus"
            yield SimpleNamespace(url=url, tls={"caFile": str(authority.certificate)}, **accepted)

    @pytest.fixture
    def presenting(self, new_adapter, gate):
        def create(environment=None, **auth):
            settings = {"tls": gate.tls, "matchLabels": PROD} | ({"auth": auth} if auth else {})
            return new_adapter({"sources": [source(gate, **settings)]}, environment=environment)

        return create

    def test_none(self, presenting):
        assert "401" in refusal(presenting())

    def test_bearer_token(self, presenting, gate, tmp_path):
        gate.Bearer.add("the-token")
        file = tmp_path / "token"
        file.write_text("an-old-token\n")
        adapter = presenting(bearerTokenFile=str(file))
        assert "an-old-token" not in refusal(adapter)

        file.write_text("the-token\n")

        assert value(adapter) == "47"

    def test_basic(self, presenting, gate, tmp_path):
        gate.Basic.add(base64.b64encode(b"adapter:pass:word").decode())
        file = tmp_path / "password"
        file.write_text("pass:word\n")

        assert value(presenting(username="adapter", passwordFile=str(file))) == "47"

    def test_workload_identity(self, presenting, gate):
        with MetadataServer(gate.Bearer) as metadata:
            assert value(presenting({"GCE_METADATA_HOST": metadata.address}, google=True)) == "47"
        assert metadata.issued == 1

    def test_google_credentials_file(self, presenting, gate, tmp_path):
        file = tmp_path / "key.json"
        with TokenServer(gate.Bearer) as oauth:
            file.write_text(json.dumps(oauth.service_account))

            assert value(presenting(google=True, credentialsFile=str(file))) == "47"
