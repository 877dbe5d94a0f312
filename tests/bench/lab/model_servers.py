"""A vLLM server for each pod of a fleet, each on its own loopback address.

The pages are made up. They have the families, labels and number of buckets of a vLLM with one
engine and a context of 128Ki tokens, which is about 400 series.
"""

import random
from itertools import accumulate

from lab.fleet import REPLICAS, Fleet
from lab.nginx import nginx
from rig.exporter import TEXT
from rig.loopback import free_ports

LABELS = 'engine="0",model_name="example-org/Chat-8B-Instruct"'
STARTED = 1.7684784001234567e9

TOKENS = [float(digit * 10**power) for power in range(6) for digit in (1, 2, 5)][:16]
SECONDS = [round(0.001 * 2**step, 3) for step in range(22)]
HISTOGRAMS = {
    "request_prompt_tokens": TOKENS,
    "request_generation_tokens": TOKENS,
    "request_max_num_generation_tokens": TOKENS,
    "request_params_max_tokens": TOKENS,
    "request_params_n": TOKENS[:5],
    "iteration_tokens_total": TOKENS[:13],
    "time_to_first_token_seconds": SECONDS,
    "time_per_output_token_seconds": SECONDS[:19],
    "inter_token_latency_seconds": SECONDS[:19],
    "request_time_per_output_token_seconds": SECONDS[:19],
    "e2e_request_latency_seconds": SECONDS[1:],
    "request_queue_time_seconds": SECONDS[1:],
    "request_inference_time_seconds": SECONDS[1:],
    "request_prefill_time_seconds": SECONDS[1:],
    "request_decode_time_seconds": SECONDS[1:],
}
COUNTERS = """num_preemptions prompt_tokens generation_tokens prefix_cache_queries
    prefix_cache_hits"""
PROCESS = """virtual_memory_bytes resident_memory_bytes start_time_seconds cpu_seconds_total
    open_fds max_fds"""


class ModelFleet(Fleet):
    """Every pod is a model server, and every Deployment's HPA names `inference_requests`."""

    metric = "inference_requests"

    def __init__(self, gpus, pods=None):
        super().__init__(gpus, pods)
        [self.port] = free_ports(1)

    def host(self, pod):
        return f"127.2.{pod // 250}.{pod % 250 + 1}"

    def running(self, pod):
        return 10 + pod // REPLICAS % 23

    def waiting(self, pod):
        return pod % REPLICAS

    def in_flight(self):
        """By pod name."""
        return {self.gpu(n).pod: self.running(n) + self.waiting(n) for n in range(self.pods)}

    def pod_json(self, number):
        text = super().pod_json(number).replace("10.8.1.23", self.host(number))
        for key in ['"prometheus.io/port":"', '"containerPort":']:
            text = text.replace(f"{key}8000", f"{key}{self.port}")
        return text


def model_servers(directory, fleet, count=None):
    """A context manager that serves the pages, with no compression whatever a client accepts.

    With a `count`, only so many of the first pods have one.
    """
    pods = range(count or fleet.pods)
    for pod in pods:
        (directory / fleet.host(pod)).write_text(page(fleet, pod))
    addresses = [(fleet.host(pod), fleet.port) for pod in pods]
    settings = f'root {directory}; default_type "{TEXT}"; try_files /$server_addr =404;'
    return nginx(directory, addresses, settings)


def page(fleet, pod):
    chance = random.Random(pod)
    families = [_family(f"process_{name}", "gauge", [("", "", 4096)]) for name in PROCESS.split()]
    for name in ["objects_collected", "objects_uncollectable", "collections"]:
        rows = [("", f'generation="{each}"', chance.randrange(10**4)) for each in range(3)]
        families.append(_family(f"python_gc_{name}_total", "counter", rows))
    gauges = {"num_requests_running": fleet.running(pod), "kv_cache_usage_perc": chance.random()}
    gauges["num_requests_waiting"] = fleet.waiting(pod)
    for name, value in gauges.items():
        families.append(_family(f"vllm:{name}", "gauge", [("", LABELS, value)]))
    for name in COUNTERS.split():
        families += _counter(f"vllm:{name}", [LABELS], chance)
    reasons = [f'{LABELS},finished_reason="{each}"' for each in ["stop", "length", "abort"]]
    families += _counter("vllm:request_success", reasons, chance)
    for name, bounds in HISTOGRAMS.items():
        families += _histogram(f"vllm:{name}", LABELS, bounds, chance)
    route = 'handler="/v1/chat/completions",method="POST"'
    families += _counter("http_requests", [f'{route},status="2xx"'], chance)
    families += _histogram("http_request_duration_highr_seconds", "", SECONDS[1:], chance)
    families += _histogram("http_request_duration_seconds", route, SECONDS[7:10], chance)
    return "".join(families)


def _counter(name, label_sets, chance):
    rows = [("", labels, chance.randrange(10**7)) for labels in label_sets]
    return [_family(f"{name}_total", "counter", rows), _created(name, label_sets)]


def _histogram(name, labels, bounds, chance):
    counts = list(accumulate(chance.randrange(3000) for _ in range(len(bounds) + 1)))
    rows = [
        ("_bucket", f'{labels},le="{bound}"'.lstrip(","), count)
        for bound, count in zip([*bounds, "+Inf"], counts, strict=True)
    ]
    rows += [("_count", labels, counts[-1]), ("_sum", labels, counts[-1] * chance.random())]
    return [_family(name, "histogram", rows), _created(name, [labels])]


def _created(name, label_sets):
    """Python's client adds this family to each counter and histogram."""
    return _family(f"{name}_created", "gauge", [("", labels, STARTED) for labels in label_sets])


def _family(name, kind, rows):
    lines = [f"# HELP {name} What this family measures, in a sentence.\n# TYPE {name} {kind}\n"]
    for suffix, labels, value in rows:
        lines.append(f"{name}{suffix}{labels and f'{{{labels}}}'} {float(value)}\n")
    return "".join(lines)
