"""Whatever series `finance` exports, other namespaces' replies stay as they were.

One Prometheus holds the series from before its misdeeds, and another those from after.
"""

import json
import re
import time
from typing import NamedTuple

import pytest

from rig.asking import source_counter, value, warnings
from rig.exporter import GPU_UTIL, row
from rig.loopback import Client, Server
from rig.metrics import metric_path
from rig.waiting import at_least, contains, wait_for
from scraped import source
from server import Prometheus

NAME, MOST_SERIES = "custom_it", 10
HERE = {"cluster": "prod", "location": "us-central1", "project_id": "example"}
SHOP = [HERE | {"namespace": "shop", "pod": f"web-{n}"} for n in range(3)]
FINANCE = HERE | {"namespace": "finance", "pod": "finance-0"}

# By the name of a metric in Prometheus, what finance's series become.
MISDEEDS = {
    "relabelled": [FINANCE | {"exported_namespace": "shop", "exported_pod": "web-0"}],
    **{f"two_{key}s": [FINANCE, FINANCE | {key: "finance-2"}] for key in HERE},
    "too_many": [FINANCE | {"shard": f"finance-{n}"} for n in range(MOST_SERIES)],
    "no_pod": [HERE | {"namespace": "finance"}],
    "histogram": [FINANCE | {"becomes": "histogram"}],
    "repeated": [FINANCE, FINANCE | {"customer": "finance-secret"}],
    "warned_of": [FINANCE | {"becomes": "warning"}],
    "untouched": [FINANCE],
}
FAILING = "untouched * on (namespace, pod) repeated"  # The error quotes the repeated series.


class Worlds(NamedTuple):
    before: Prometheus
    after: Prometheus


@pytest.fixture(scope="module")
def worlds(tmp_path_factory):
    now = int(time.time())

    def holding(series, *others):
        rows = [
            row(metric, f"{700 if labels['namespace'] == 'finance' else 1} {now}", labels)
            for metric, finance in series.items()
            for labels in [*SHOP, *finance]
        ]
        rows += [row(metric, f"40 {now}", labels) for metric, labels in others]
        return Prometheus(tmp_path_factory.mktemp("prometheus")).load(map(str.strip, rows))

    gpu = (GPU_UTIL, {"namespace": "gpu-operator", "exported_namespace": "shop"})
    federated = ("federated", {"exported_namespace": "shop"})
    with (
        holding(dict.fromkeys(MISDEEDS, [FINANCE])) as before,
        holding(MISDEEDS, gpu, federated) as after,
    ):
        yield Worlds(before, after)


def as_a_newer_server_would(reply):
    """This Prometheus cannot load native histograms, and quotes no series in its warnings."""
    for result in reply.get("data", {}).get("result", []):
        becomes = result["metric"].get("becomes")
        if becomes == "histogram":
            result["histogram"] = [result.pop("value")[0], {"count": "1", "sum": "700"}]
        elif becomes == "warning":
            reply["warnings"] = ['dropped a block of {customer="finance-secret"}']
    return reply


@pytest.fixture
def serve(new_adapter, worlds):
    """Gives an adapter of each world in turn. They share a URL, since replies may name it."""

    def respond(request):
        reply = Client(proxy.world.port).get(request.path)
        request.reply(reply.status, as_a_newer_server_would(json.loads(reply.text)))

    def start(world, **queries):
        proxy.world = world
        metrics = [
            {"name": name, "source": "prom", "query": query, "unit": "count", "perPod": True}
            for name, query in queries.items()
        ]
        prom = source(world, url=f"http://{proxy.address}", dcgm=False, interval="2m")
        config = {"sources": [prom], "metrics": metrics, "limits": {"series": MOST_SERIES}}
        adapter = new_adapter(config).start()
        wait_for(lambda: source_counter(adapter, "polls_total", "prom"), at_least(1))
        return adapter

    with Server(respond) as proxy:
        yield start


def seen_by(adapter, namespace, metric=NAME):
    """The reply and the explanation, but for the ages, which follow the clock."""
    replies = [
        adapter.client().get(metric_path(metric, namespace=namespace, explain=explain))
        for explain in [False, True]
    ]
    text = "\n".join(f"{reply.status}\n{warnings(reply)}\n{reply.text}" for reply in replies)
    return re.sub(r'"ageSeconds": ?[\d.e+-]+', "", text)


def seen_by_others(adapter):
    """An error can tell as much as an answer, so one of them has no series."""
    return [seen_by(adapter, namespace) for namespace in ["shop", "empty"]]


@pytest.fixture
def after_unnoticed(serve, worlds):
    """Gives the adapter of the later world, having checked that only finance can tell."""

    def compare(**queries):
        before = seen_by_others(serve(worlds.before, **queries))
        adapter = serve(worlds.after, **queries)
        after = seen_by_others(adapter)

        assert adapter.read(NAME, namespace="shop").values == ["3"]
        assert after == before
        assert "finance" not in "".join(after)
        return adapter

    return compare


def test_a_series_cannot_claim_another_namespace(after_unnoticed):
    adapter = after_unnoticed(custom_it="relabelled")

    assert adapter.read(NAME, namespace="finance").values == ["700"]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        *((f"two_{key}s", "matchLabels") for key in HERE),
        ("too_many", "limits.series"),
        ("no_pod", "pod label"),
        ("histogram", "histogram"),
    ],
)
def test_bad_series_fail_only_their_own_namespace(after_unnoticed, query, cause):
    adapter = after_unnoticed(custom_it=query)

    reply = adapter.read(NAME, namespace="finance")
    assert cause in reply.refusal(503)


@pytest.mark.parametrize("query", [FAILING, "warned_of"], ids=["error", "warning"])
def test_what_prometheus_says_goes_only_to_the_log(after_unnoticed, query):
    adapter = after_unnoticed(custom_it="untouched", custom_failing=query)

    assert adapter.read("custom_failing", namespace="shop").refusal(503)
    assert "finance" not in seen_by(adapter, "shop", "custom_failing")
    wait_for(lambda: adapter.process.log, contains("finance"))
    assert "finance" in adapter.get("custom_failing", "-n", "shop").stderr


def test_check_shows_an_operator_what_prometheus_says(serve, worlds, cluster):
    adapter = serve(worlds.after, custom_failing=FAILING)

    flags = ["--config", adapter.config, "--kubeconfig", cluster.adapter_kubeconfig]
    result = adapter.run("check", *flags)

    assert "found duplicate series" in result.stdout + result.stderr


@pytest.mark.parametrize("query", [GPU_UTIL, "federated"], ids=["DCGM's", "no namespace label"])
def test_where_exported_namespace_needs_no_trust(new_adapter, worlds, query):
    metric = {"name": NAME, "source": "prom", "query": query, "unit": "percent"}
    adapter = new_adapter({"sources": [source(worlds.after, dcgm=False)], "metrics": [metric]})

    assert value(adapter, NAME, namespace="shop") == "40"
    assert adapter.get(NAME, "-n", "gpu-operator").returncode == 1
