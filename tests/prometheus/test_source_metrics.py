"""User-defined PromQL metrics, those of examples/custom-metrics among them."""

import time

import pytest
import yaml

from rig import REPOSITORY
from rig.asking import items, refusal, value, values_by
from rig.exporter import row
from rig.kube_api import parse_time
from scraped import prometheus_scraping, source

EXAMPLE = yaml.safe_load((REPOSITORY / "examples/custom-metrics/config.yaml").read_text())
VLLM = "custom_vllm_waiting"


def vllm(pod, *waiting, namespace="default", cluster="prod", **target):
    """A server with one engine for each count."""
    rows = [
        row("vllm:num_requests_waiting", count, {"engine": str(n), "model_name": "org/llama"})
        for n, count in enumerate(waiting)
    ]
    return "".join(rows), {"cluster": cluster, "namespace": namespace, "pod": pod, **target}


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    levels = {"low": 0.25, "high": 0.5, "over": 1.5, "negative": -1, "nan": "NaN", "inf": "+Inf"}
    gauges = "".join(row("level", level, {"kind": kind}) for kind, level in levels.items())
    job = row("job_backlog", 4, {"namespace": "ml", "pod": "trainer"})
    targets = [
        vllm("vllm-0", 1, 2),
        vllm("vllm-1", 6),
        vllm("vllm-0", 40, namespace="research"),
        vllm("vllm-0", 500, cluster="staging"),
        vllm("vllm-0", 2, 4, namespace="twice", instance="vllm-0", job="pods"),
        vllm("vllm-0", 2, 4, namespace="twice", instance="vllm-0", job="vllm", service="vllm"),
        # Prometheus looks back 5 minutes, so `late` must keep being renewed.
        (lambda: f"{gauges}late 3 {int(time.time()) - 100}000\n", {}),
        (job, {"namespace": "monitoring", "pod": "pushgateway"}),
    ]
    with prometheus_scraping(tmp_path_factory.mktemp("prometheus"), targets) as running:
        yield running


@pytest.fixture
def defining(new_adapter, prometheus):
    def create(*metrics, **settings):
        settings = {"dcgm": False, "matchLabels": {"cluster": "prod"}, **settings}
        defaults = {"name": "custom_it", "source": "prom", "unit": "count"}
        listed = [defaults | metric for metric in metrics]
        return new_adapter({"sources": [source(prometheus, **settings)], "metrics": listed})

    return create


@pytest.fixture
def example(defining):
    return defining(*(metric for metric in EXAMPLE["metrics"] if metric["source"] == "prom"))


def test_vllm_example(example):
    assert value(example, VLLM) == "9"
    assert values_by(example, "pod", VLLM) == {"vllm-0": "3", "vllm-1": "6"}
    assert value(example, VLLM, "reduce=mean") == "4500m"
    assert value(example, VLLM, "model_name=org-llama,engine=1") == "2"


def test_a_pod_that_two_jobs_scrape_counts_once_and_its_engines_add(example, prometheus):
    assert len(prometheus.query('vllm:num_requests_waiting{namespace="twice"}')) == 4

    assert value(example, VLLM, namespace="twice") == "6"


def test_a_series_with_a_namespace_is_served_only_there(example):
    assert value(example, VLLM, namespace="research") == "40"
    assert "research" not in refusal(example, VLLM, namespace="other")
    assert "crossNamespaceReaders" in refusal(example, VLLM, "namespace=research")


def test_exported_labels_name_the_workload_if_their_namespace_is_trusted(defining):
    metric = {"query": "job_backlog", "perPod": True}
    assert refusal(defining(metric), "custom_it", namespace="ml")

    adapter = defining(metric | {"trustedNamespaces": ["monitoring"]})

    assert values_by(adapter, "pod", "custom_it", namespace="ml") == {"trainer": "4"}
    assert refusal(adapter, "custom_it", namespace="monitoring")


@pytest.mark.parametrize(
    ("unit", "kinds", "together"),
    [
        ("ratio", {"low": "25", "high": "50"}, "38"),
        ("percent", {"low": "0", "high": "1", "over": "2"}, "1"),
        ("count", {"low": "250m", "high": "500m", "over": "1500m"}, "2250m"),
    ],
)
def test_the_unit_sets_the_scale_the_range_and_how_series_combine(defining, unit, kinds, together):
    adapter = defining({"query": "level", "unit": unit})

    assert values_by(adapter, "kind", "custom_it") == kinds
    assert value(adapter, "custom_it") == together


def test_a_samples_age_is_its_own(defining):
    [item] = items(defining({"query": "late"}), "custom_it")

    assert item["value"] == "3"
    assert parse_time(item["timestamp"]) <= time.time() - 100
    assert refusal(defining({"query": "late"}, maxAge="90s"), "custom_it")


def test_a_query_may_end_in_a_comment(defining):
    assert value(defining({"query": 'level{kind="high"} # Why.'}), "custom_it") == "500m"


def test_a_scalar_is_refused_with_a_fix_that_works(defining):
    assert "vector()" in refusal(defining({"query": "scalar(late) * 2"}), "custom_it")
    assert value(defining({"query": "vector(scalar(late) * 2)"}), "custom_it") == "6"


def test_a_bad_or_empty_query_costs_only_its_own_metric(defining):
    queries = {"bad": "sum(", "range": "late[5m]", "empty": "absent_metric", "good": "late"}
    adapter = defining(*({"name": f"custom_{n}", "query": query} for n, query in queries.items()))

    assert "parse error" in refusal(adapter, "custom_bad")
    assert refusal(adapter, "custom_range")
    assert refusal(adapter, "custom_empty")
    assert value(adapter, "custom_good") == "3"
