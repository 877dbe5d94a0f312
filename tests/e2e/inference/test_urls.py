"""Fixed servers, which need no cluster: each kind's page, and each way of having no figure."""

import re
from contextlib import ExitStack

import pytest

from inference.tenant import QUICK
from rig import REPOSITORY
from rig.asking import refusal, source_counter, value, values_by, warnings
from rig.exporter import row
from rig.model_server import (
    KV_CACHE,
    REQUESTS,
    WAITING,
    ModelServer,
    gauges,
    inference_source,
    vllm_page,
)
from rig.waiting import at_least, equals, wait_for

SAMPLES = REPOSITORY.parent / "shared/samples/inference"
METRICS = [REQUESTS, WAITING, KV_CACHE]

# In flight, waiting and KV. None is an error.
SAMPLE_FIGURES = {
    "llamacpp_busy": (5, 3, None),
    "nim_1x": (1, 0, 0),
    "sglang_busy": (2988, 2826, 28),
    "tgi_idle": (0, 0, None),
    "triton_pending": (None, 88, None),
    "triton_trtllm": (1, 1, 49),
    "vllm_old_idle": (0, 0, 0),
    "vllm_pid_rows": (None, None, 65),
}


def page_of(running, waiting, kv_cache=None, **labels):
    return gauges({running: 4, waiting: 3} | ({kv_cache: 0.5} if kv_cache else {}), labels)


def tensorrt_page():
    model = {"model": "tensorrt_llm", "version": "1"}
    requests = [
        row("nv_trt_llm_request_metrics", count, model | {"request_type": kind})
        for kind, count in {"active": 4, "waiting": 3, "max": 64}.items()
    ]
    blocks = model | {"kv_cache_block_type": "fraction"}
    return "".join(requests) + row("nv_trt_llm_kv_cache_block_metrics", 0.5, blocks)


ALL, NO_KV = (7, 3, 50), (7, 3, None)
OWN_PAGES = {
    "vllm": (vllm_page(4, 3, 0.5), ALL),
    "sglang": (
        page_of("sglang:num_running_reqs", "sglang:num_queue_reqs", "sglang:token_usage"),
        ALL,
    ),
    "tgi": (page_of("tgi_batch_current_size", "tgi_queue_size"), NO_KV),
    "triton": (
        gauges({"nv_inference_pending_request_count": 3}, {"model": "bert", "version": "1"}),
        (None, 3, None),
    ),
    "triton-tensorrt": (tensorrt_page(), ALL),
    "trtllm-serve": (
        page_of(
            "trtllm_num_requests_running",
            "trtllm_num_requests_waiting",
            "trtllm_kv_cache_utilization",
        ),
        ALL,
    ),
    "nim": (page_of("num_requests_running", "num_requests_waiting", "gpu_cache_usage_perc"), ALL),
    "llama-server": (page_of("llamacpp:requests_processing", "llamacpp:requests_deferred"), NO_KV),
}


@pytest.fixture
def scraping(new_adapter):
    """Returns an adapter that is not running, and a server for each page."""
    with ExitStack() as stack:

        def create(*pages, **settings):
            servers = [stack.enter_context(ModelServer(page)) for page in pages]
            return new_adapter({"sources": [inference_source(*servers, **settings)]}), *servers

        yield create


def assert_figures(adapter, server, figures):
    for metric, figure in zip(METRICS, figures, strict=True):
        if figure is None:
            assert server.address in refusal(adapter, metric), metric
        else:
            assert value(adapter, metric) == str(figure), metric


@pytest.mark.parametrize("name", SAMPLE_FIGURES)
def test_published_page(scraping, name):
    if not SAMPLES.is_dir():
        pytest.skip(f"{SAMPLES} is absent")
    assert_figures(*scraping((SAMPLES / f"{name}.prom").read_text()), SAMPLE_FIGURES[name])


@pytest.mark.parametrize("kind", OWN_PAGES)
def test_each_kind_of_server(scraping, kind):
    page, figures = OWN_PAGES[kind]
    assert_figures(*scraping(page), figures)


def test_plain_triton_points_to_the_metric_that_it_has(scraping):
    adapter, _ = scraping(OWN_PAGES["triton"][0])

    assert WAITING in refusal(adapter, REQUESTS)


@pytest.mark.parametrize(
    ("status", "page", "fix"),
    [
        (501, "", "--metrics"),
        (401, "", "auth"),
        (200, "", "--enable-metrics"),
        (200, "process_open_fds 12\n", "--disable-log-stats"),
    ],
    ids=["501", "401", "empty", "other-names"],
)
def test_no_figure_is_an_error_that_names_what_to_set(scraping, status, page, fix):
    adapter, server = scraping(page)
    server.status = status

    assert fix in refusal(adapter, REQUESTS)


def test_each_server_is_a_pod_of_every_namespace(scraping):
    adapter, first, second = scraping(vllm_page(2, 3, 0.2, "gemma"), vllm_page(10, 0, 0.6, "qwen"))

    for namespace in ["default", "another"]:
        assert [value(adapter, metric, "", namespace) for metric in METRICS] == ["15", "3", "40"]
    assert values_by(adapter, "pod", REQUESTS) == {first.address: "5", second.address: "10"}
    assert values_by(adapter, "model_name", REQUESTS) == {"gemma": "5", "qwen": "10"}
    assert value(adapter, REQUESTS, "model_name=qwen") == "10"


def test_failing_server_is_a_warning_and_a_failure_of_the_source(scraping):
    adapter, _, failing = scraping(vllm_page(2), vllm_page(5), **QUICK)
    adapter.start()
    wait_for(lambda: adapter.read(REQUESTS).values, equals(["7"]))

    failing.status = 501

    reply = wait_for(lambda: adapter.read(REQUESTS), lambda reply: reply.values == ["2"])
    assert re.search(f"{failing.address}.*--metrics", warnings(reply))
    wait_for(lambda: source_counter(adapter, "errors_total", "models"), at_least(1))


def test_it_asks_for_plain_text(scraping):
    """Asked for OpenMetrics, Python's client library rewrites vLLM's names."""
    adapter, server = scraping(vllm_page(2))

    assert value(adapter, REQUESTS) == "2"

    [request] = server.requests
    assert request.headers["Accept"].startswith("text/plain")
    assert "openmetrics" not in request.headers["Accept"]
