"""The adapter's own metrics and its log."""

import gzip
import json
import re
import time
from contextlib import closing

import grpc
import pytest

from rig.adapter import DEMO_CONFIG
from rig.kube_api import parse_time
from rig.loopback import Client
from rig.project import container_series
from rig.waiting import at_least, contains, equals, wait_for

GKE = '{source="gke"}'
OUTAGE = (grpc.StatusCode.UNAVAILABLE, 'Backend said "no"\nand hung up.')


def scrape(adapter):
    """Each sample's value, by its name and labels as written, less the common prefix."""
    lines = adapter.ops.get("/metrics").text.splitlines()
    samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return {name.removeprefix("usage_adapter_"): float(value) for name, value in samples}


def wait_for_failed_polls(adapter, count):
    wait_for(lambda: scrape(adapter).get(f"source_errors_total{GKE}", 0), at_least(count))


@pytest.fixture
def adapter(new_adapter, monitoring):
    """Not started yet."""
    monitoring.project.hold(container_series("pod"), 34, age=10)
    return new_adapter(monitoring.config(interval="100ms"))


class TestMetrics:
    def test_requests_are_counted_and_timed_but_probes_are_not(self, adapter):
        adapter.start()
        wait_for(lambda: scrape(adapter).get(f"source_up{GKE}"), equals(1))

        for selector in [None, None, None, "pod=missing"]:
            adapter.read(selector=selector)
        adapter.client().get("/livez")

        samples = wait_for(lambda: scrape(adapter), contains('requests_total{code="404"}'))
        assert samples['requests_total{code="200"}'] == 3
        assert samples['requests_total{code="404"}'] == 1
        assert samples["request_duration_seconds_count"] == 4
        assert samples["request_duration_seconds_sum"] > 0

    def test_source_reports_its_size_age_and_dropped_samples(self, adapter, monitoring):
        monitoring.project.hold(container_series("second"), 50, age=20)
        monitoring.project.hold(container_series("impossible"), -5)
        started = time.time()
        adapter.start()
        wait_for(lambda: scrape(adapter).get(f"source_polls_total{GKE}", 0), at_least(2))

        samples = scrape(adapter)

        assert samples[f"source_series{GKE}"] == 2
        assert 10 <= samples[f"source_age_seconds{GKE}"] <= 11 + time.time() - started
        assert samples[f"source_max_age_seconds{GKE}"] == 30
        assert samples[f"source_dropped_samples_total{GKE}"] >= 1
        assert samples[f"source_errors_total{GKE}"] == 0
        assert samples[f"source_poll_duration_seconds_sum{GKE}"] > 0

    def test_outage_shows_and_clears(self, adapter, monitoring):
        monitoring.failure = OUTAGE
        wait_for_failed_polls(adapter.start(), 1)

        samples = scrape(adapter)
        assert samples[f"source_up{GKE}"] == 0
        assert f"source_age_seconds{GKE}" not in samples  # 0 would read as fresh.

        monitoring.failure = None
        wait_for(lambda: scrape(adapter)[f"source_up{GKE}"], equals(1))

    def test_build_info_has_the_version(self, adapter):
        version = re.search(r"\d+\.\d+\.\d+\S*", adapter.run("--version").stdout)[0]

        assert scrape(adapter.start())[f'build_info{{version="{version}"}}'] == 1

    def test_nothing_names_a_pod_or_namespace(self, new_adapter):
        adapter = new_adapter(DEMO_CONFIG).start()
        wait_for(lambda: adapter.read(namespace="research").values)

        assert not re.search("research|inference", adapter.ops.get("/metrics").text)

    def test_page_is_gzipped_only_when_asked(self, adapter):
        plain = adapter.start().ops.get("/metrics")
        with closing(adapter.ops.connect()) as connection:
            connection.request("GET", "/metrics", headers={"Accept-Encoding": "gzip"})
            packed = connection.getresponse()
            body = packed.read()

        assert "Content-Encoding" not in plain.headers
        assert packed.headers["Content-Encoding"] == "gzip"
        assert packed.headers["Content-Type"] == plain.headers["Content-Type"]
        [build_info] = re.findall(r"^usage_adapter_build_info.*", plain.text, re.MULTILINE)
        assert build_info in gzip.decompress(body).decode().splitlines()


class TestLog:
    def test_text_is_one_line_an_event(self, adapter, monitoring):
        monitoring.failure = OUTAGE
        adapter.start()

        log = wait_for(lambda: adapter.process.log, contains("hung up"))

        assert all(re.match(r"[\d-]+T[\d:.]+Z \w+ ", line) for line in log.splitlines()), log

    def test_json_is_one_object_a_line(self, adapter, monitoring):
        monitoring.failure = OUTAGE
        adapter.serve_flags = ["--log-format", "json"]
        started = time.time()
        adapter.start()

        log = wait_for(lambda: adapter.process.log, contains("hung up"))

        events = [json.loads(line) for line in log.splitlines()]
        assert all(started - 1 <= parse_time(event["time"]) <= time.time() for event in events)
        [failure] = [event for event in events if 'said "no"' in event["message"]]
        assert (events[0]["level"], failure["level"]) == ("info", "warning")

    def test_repeated_failure_is_logged_when_it_starts_and_ends(self, adapter, monitoring):
        monitoring.failure = OUTAGE
        wait_for_failed_polls(adapter.start(), 10)

        monitoring.failure = None

        log = wait_for(lambda: adapter.process.log, contains("works again"))
        assert (log.count("hung up"), log.count("works again")) == (1, 1)

    def test_failure_whose_text_changes_is_logged_once_a_minute(self, adapter, monitoring):
        monitoring.failure = OUTAGE
        started = time.monotonic()
        adapter.start()

        for attempt in range(1, 9):
            monitoring.failure = (grpc.StatusCode.UNAVAILABLE, f"Request {attempt} was lost.")
            wait_for(lambda: adapter.read().refusal(503), contains(f"Request {attempt} was"))

        minutes = (time.monotonic() - started) // 60
        assert 1 <= adapter.process.log.count("polling source gke failed") <= 1 + minutes

    def test_bad_requests_and_handshakes_do_not_flood(self, adapter):
        adapter.start()
        before = len(adapter.process.log.splitlines())

        for _ in range(30):
            assert adapter.read("no_such_metric").refusal(404)
            with pytest.raises(OSError):
                Client(adapter.port).get("/livez")  # Plain HTTP.

        assert len(adapter.process.log.splitlines()) <= before + 3
