"""The value `config`, with every kind of section, as the adapter and the test pod get it."""

import pytest
import yaml

from rig import REPOSITORY
from rig.adapter import BINARY
from rig.loopback import dead_address
from rig.processes import run
from stage.render import output, render

NOWHERE = dead_address()
DCGM = {"name": "gpus", "type": "dcgm", "service": "gpu-operator/exporter", "port": 9400}
PROMETHEUS = {"name": "prom", "type": "prometheus", "url": f"http://{NOWHERE}", "dcgm": False}
GKE = {"name": "gke", "type": "cloud-monitoring", "endpoint": NOWHERE, "plaintext": True}
MODELS = {"name": "models", "type": "inference"}
FIXED = {"name": "fixed", "type": "inference", "urls": [f"http://{NOWHERE}/metrics"]}
WAITING = {"name": "custom_waiting", "source": "prom", "unit": "count", "perPod": True}
WAITING["query"] = 'sum by (namespace, pod) (vllm:num_requests_waiting{model_name=~"{{a}}|b"})'
BACKLOG = {"name": "custom_backlog", "source": "gke", "unit": "count", "capacity": 2_000_000}
BACKLOG["filter"] = 'metric.type = "pubsub.googleapis.com/subscription/num_undelivered_messages"'


def test_the_adapter_accepts_what_the_chart_makes_of_it(tmp_path):
    config = {
        "sources": [DCGM, PROMETHEUS, GKE, MODELS, FIXED],
        "metrics": [WAITING, BACKLOG],
        "passthrough": {"prefixes": ["pubsub.googleapis.com/", ""]},
        "limits": {"passthroughQueries": 2048, "passthroughBytes": "64Mi", "passthroughWait": "3s"},
    }
    file = tmp_path / "config.yaml"

    file.write_text(render({"config": config}).config)

    assert yaml.safe_load(file.read_text()) == config
    check = [
        BINARY,
        "check",
        "--config",
        file,
        "-f",
        REPOSITORY / "examples/hpa/gpu-duty-cycle.yaml",
    ]
    output(run(check, {"GCE_METADATA_HOST": NOWHERE}))


@pytest.mark.parametrize(
    ("sources", "asked"),
    [
        ([PROMETHEUS, DCGM], ["node_gpu_duty_cycle", "--selector=source=gpus"]),
        ([PROMETHEUS], ["custom_waiting", "--selector=source=prom"]),
        ([MODELS, GKE], ["node_gpu_duty_cycle", "--selector=source=gke"]),
        ([MODELS, PROMETHEUS], ["custom_waiting", "--selector=source=prom"]),
        ([MODELS, FIXED], ["inference_requests_waiting", "--selector=source=fixed"]),
    ],
)
def test_the_test_pod_asks_for_a_metric_that_a_source_has(sources, asked):
    config = {"sources": sources, "metrics": [WAITING]}

    pod = render({"config": config, "apiService": {"create": False}}).one("Pod")

    assert pod["spec"]["containers"][0]["args"] == ["get", *asked]
