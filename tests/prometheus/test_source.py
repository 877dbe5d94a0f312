"""DCGM's series, read from a real Prometheus that scrapes several clusters' exporters."""

import base64
import json
import time

import pytest

from gate import Gate
from gpus import fleet
from gpus.fleet import ANSWERS, NODES, VERSIONS, answers
from rig.asking import items, refusal, source_counter, value, values_by, wait_for_polls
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
    targets += [
        (fleet.page(node, version), exporter_pod(node, version))
        for version in VERSIONS
        for node in NODES
    ]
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


@pytest.mark.parametrize("version", VERSIONS)
def test_the_fleet_gives_the_same_answers(reading, version):
    adapter = reading(version, interval="2s").start()

    wait_for(lambda: answers(adapter), equals(ANSWERS))


def test_an_exporter_that_is_also_scraped_directly_counts_once(new_adapter, prometheus):
    with Exporter(fleet.page(NODES[0])) as exporter:
        prom = source(prometheus, matchLabels=PROD, interval="2s")
        adapter = new_adapter({"sources": [prom, dcgm_source(exporter, interval="1s")]}).start()
        wait_for(lambda: source_counter(adapter, "series"), at_least(1))

        wait_for(lambda: answers(adapter), equals(ANSWERS))


def test_exported_pod_wins_and_the_exporter_is_no_workload(reading, prometheus):
    """https://github.com/NVIDIA/dcgm-exporter/issues/340"""
    [(stored, _)] = prometheus.query(f'{GPU_UTIL}{{cluster="prod",UUID="GPU-f"}}')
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


def test_by_default_a_series_stays_fresh_for_as_long_as_its_own_spacing_suggests(
    new_adapter, tmp_path
):
    now = int(time.time())
    spacing_and_age = {"each-minute": (60, 70), "ended": (60, 140), "frequent-ended": (15, 70)}
    samples = [
        row(GPU_UTIL, f"40 {now - age - n * spacing}", gpu_labels(f"GPU-{pod}", pod)).strip()
        for pod, (spacing, age) in spacing_and_age.items()
        for n in [3, 2, 1, 0]
    ]
    # An instant query gives one point, so the spacing of these is unknown at first.
    samples += [f'waiting{{age="{age}"}} 3 {now - age}' for age in [61, 140]]
    metric = {"name": "custom_it", "source": "prom", "query": "waiting", "unit": "count"}
    with Prometheus(tmp_path / "prometheus").load(samples) as loaded:
        defaults = {"name": "prom", "type": "prometheus", "url": loaded.url}
        adapter = new_adapter({"sources": [defaults], "metrics": [metric]})

        assert values_by(adapter, "age", "custom_it") == {"61": "3"}
        assert values_by(adapter, "pod") == {"each-minute": "40"}
        assert refusal(new_adapter({"sources": [defaults | {"maxAge": "60s"}]}))

        # Later polls look back too little to see two points, so the spacing must be remembered.
        served = new_adapter({"sources": [defaults | {"interval": "1s", "timeout": "1s"}]}).start()
        wait_for_polls(served)
        assert served.read(selector="by=pod").values_by("pod") == {"each-minute": "40"}


def test_several_clusters_need_match_labels(new_adapter, prometheus):
    message = refusal(new_adapter({"sources": [source(prometheus)]}), NODE_DUTY_CYCLE)

    assert "matchLabels" in message


def test_match_labels_are_literal(reading):
    assert refusal(reading("pro."))
    assert "parse error" not in refusal(reading('prod"} or {job=~"\\'))


class TestCredentials:
    @pytest.fixture
    def gate(self, prometheus, tmp_path):
        with Gate(prometheus, tmp_path) as running:
            yield running

    @pytest.fixture
    def presenting(self, new_adapter, gate):
        def create(environment=None, **auth):
            settings = {"tls": gate.tls, "matchLabels": PROD} | ({"auth": auth} if auth else {})
            return new_adapter({"sources": [source(gate, **settings)]}, environment=environment)

        return create

    def test_none(self, presenting):
        assert "401" in refusal(presenting())

    def test_bearer_token(self, presenting, gate, tmp_path):
        gate.tokens.add("the-token")
        file = tmp_path / "token"
        file.write_text("an-old-token\n")
        adapter = presenting(bearerTokenFile=str(file))
        assert "an-old-token" not in refusal(adapter)

        file.write_text("the-token\n")

        assert value(adapter) == "47"

    def test_basic(self, presenting, gate, tmp_path):
        gate.passwords.add(base64.b64encode(b"adapter:pass:word").decode())
        file = tmp_path / "password"
        file.write_text("pass:word\n")

        assert value(presenting(username="adapter", passwordFile=str(file))) == "47"

    def test_workload_identity(self, presenting, gate):
        with MetadataServer(gate.tokens) as metadata:
            assert value(presenting({"GCE_METADATA_HOST": metadata.address}, google=True)) == "47"
        assert metadata.issued == 1

    def test_google_credentials_file(self, presenting, gate, tmp_path):
        file = tmp_path / "key.json"
        with TokenServer(gate.tokens) as oauth:
            file.write_text(json.dumps(oauth.service_account))

            assert value(presenting(google=True, credentialsFile=str(file))) == "47"
