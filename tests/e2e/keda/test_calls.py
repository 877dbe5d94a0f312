"""What each call answers, with no cluster."""

import re

import pytest

from keda.backlog import PENDING, Backlog
from keda.scaler import PROTO, Scaler, failure_of, logged_port
from rig.adapter import YARN_SOURCE, Adapter
from rig.metrics import DUTY_CYCLE, GOOGLE_DUTY_CYCLE, NODE_DUTY_CYCLE
from rig.monitoring import Monitoring
from rig.processes import run
from rig.project import node_series
from rig.waiting import equals, stays, wait_for

QUEUE = {"metric": PENDING, "selector": "source=grid", "target": "8"}
MOST_STREAMS = 512
STREAM_CHECK = 1  # Seconds between a stream's looks at its trigger.


@pytest.fixture(scope="module")
def adapter(tmp_path_factory):
    directory = tmp_path_factory.mktemp("calls")
    with Monitoring() as monitoring:
        for gpu, percent in [("GPU-1", 33), ("GPU-2", 34)]:
            monitoring.project.hold(node_series("node-1", gpu), percent)
        config = monitoring.config(maxAge="10m")
        config["sources"] += [Backlog(directory / "dumps").source, YARN_SOURCE]
        adapter = Adapter(directory, config)
        adapter.serve_flags = ["--keda-port", 0]
        with adapter:
            wait_for(lambda: adapter.read(NODE_DUTY_CYCLE).values)
            wait_for(lambda: adapter.read(PENDING, "source=grid").values)
            wait_for(lambda: adapter.read("queue_usage", "source=saved").values)
            yield adapter


@pytest.fixture(scope="module")
def scaler(adapter):
    return Scaler(logged_port(adapter.process))


@pytest.mark.parametrize(
    ("message", "fields"),
    [
        (
            "ScaledObjectRef",
            "string name = 1; string namespace = 2; map<string, string> scalerMetadata = 3;",
        ),
        ("IsActiveResponse", "bool result = 1;"),
        ("GetMetricSpecResponse", "repeated MetricSpec metricSpecs = 1;"),
        ("MetricSpec", "string metricName = 1; int64 targetSize = 2; double targetSizeFloat = 3;"),
        ("GetMetricsRequest", "ScaledObjectRef scaledObjectRef = 1; string metricName = 2;"),
        ("GetMetricsResponse", "repeated MetricValue metricValues = 1;"),
        (
            "MetricValue",
            "string metricName = 1; int64 metricValue = 2; double metricValueFloat = 3;",
        ),
    ],
)
def test_the_messages_are_numbered_as_kedas(message, fields):
    """Every other test shares the adapter's .proto file, and so could not notice."""
    described = run(["grpcurl", *PROTO, "describe", f"externalscaler.{message}"]).stdout
    body = re.sub(r"//.*|\.externalscaler\.", "", described).partition("{")[2].rpartition("}")[0]

    assert " ".join(body.split()) == fields


@pytest.mark.parametrize(
    ("metric", "target", "expected"),
    [
        (PENDING, "8", ["queue-pending-slots", "8", 8]),
        (PENDING, "2.5", ["queue-pending-slots", "3", 2.5]),
        (PENDING, "100m", ["queue-pending-slots", "1", 0.1]),  # An older KEDA would divide by 0.
        ("Queue_Pending_MB", "32Ki", ["queue-pending-mb", "32768", 32768]),
        (GOOGLE_DUTY_CYCLE, "50", ["kubernetes-io-container-accelerator-duty-cycle", "50", 50]),
    ],
)
def test_the_spec_has_a_name_fit_for_a_url_and_both_targets(scaler, metric, target, expected):
    spec = scaler.trigger({"metric": metric, "target": target}).spec()
    assert [spec["metricName"], spec["targetSize"], spec["targetSizeFloat"]] == expected


@pytest.mark.parametrize(
    ("metric", "selector"),
    [
        (NODE_DUTY_CYCLE, ""),
        (NODE_DUTY_CYCLE, "reduce=min"),
        (PENDING, "source=grid"),
        ("queue_usage", "source=saved"),
        ("queue_allocated_mb", "source=saved,by=queue"),
    ],
)
def test_the_one_value_is_what_an_hpa_would_add_up(adapter, scaler, metric, selector):
    values = adapter.read(metric, selector).values
    total = sum(map(int, values))
    assert total > 0 and (len(values) > 1) == ("by=" in selector)

    answer = scaler.trigger({"metric": metric, "selector": selector, "target": "1"}).metric()

    assert (answer["metricValue"], answer["metricValueFloat"]) == (str(total), total)


@pytest.mark.parametrize(("threshold", "active"), [("1", True), ("1999m", True), ("2", False)])
def test_active_means_above_the_threshold(scaler, threshold, active):
    assert scaler.trigger(QUEUE | {"activationThreshold": threshold}).is_active() is active


def test_a_per_pod_metric_is_active_with_no_pod_at_all(scaler):
    metadata = {"metric": DUTY_CYCLE, "target": "50", "activationThreshold": "99"}
    assert scaler.trigger(metadata).is_active() is True


@pytest.mark.parametrize(
    ("metadata", "status", "hint"),
    [
        ({"target": "1"}, "INVALID_ARGUMENT", "metric"),
        ({"metric": "queue_pendng_slots"}, "NOT_FOUND", PENDING),
        (QUEUE | {"selector": "queue in ("}, "INVALID_ARGUMENT", "selector"),
        (QUEUE | {"selector": "colour=red"}, "INVALID_ARGUMENT", "colour"),
        (QUEUE | {"activationThreshold": "some"}, "INVALID_ARGUMENT", "activationThreshold"),
        ({"metric": NODE_DUTY_CYCLE, "selector": "by=gpu"}, "INVALID_ARGUMENT", "percentage"),
        ({"metric": "pubsub.googleapis.com|a|b"}, "PERMISSION_DENIED", "passthrough.prefixes"),
    ],
)
def test_an_error_is_a_status_and_never_zero_or_inactive(scaler, metadata, status, hint):
    trigger = scaler.trigger({"target": "1"} | metadata)

    for call in [trigger.metric, trigger.is_active, trigger.failing_stream]:
        failure = failure_of(call)
        assert failure.status == status and hint in failure.message, failure


def test_a_selector_that_matches_nothing_yet_fails_polls_but_not_the_stream(scaler, tmp_path):
    metadata = {"metric": "queue_usage", "selector": "source=saved,queue=no", "target": "1"}
    trigger = scaler.trigger(metadata)

    with trigger.stream(tmp_path / "stream") as stream:
        for call in [trigger.metric, trigger.is_active]:
            failure = failure_of(call)
            assert failure.status == "NOT_FOUND" and "queue" in failure.message, failure
        stays(lambda: (stream.is_open(), stream.states()), (True, []), STREAM_CHECK)


@pytest.mark.parametrize("target", [None, "", "fifty", "0", "-1", "NaN"])
def test_the_spec_needs_a_target_above_zero(scaler, target):
    metadata = {"metric": PENDING} | ({} if target is None else {"target": target})

    failure = failure_of(scaler.trigger(metadata).spec)

    assert failure.status == "INVALID_ARGUMENT" and "target" in failure.message


@pytest.mark.parametrize("namespace", ["", "Not/One"])
def test_a_call_must_name_one_namespace(scaler, namespace):
    failure = failure_of(scaler.trigger(QUEUE, namespace=namespace).metric)
    assert failure.status == "INVALID_ARGUMENT" and "namespace" in failure.message


def test_a_queue_is_followed_to_zero_and_back_and_stale_data_is_not_zero(serve, backlog, tmp_path):
    adapter, scaler = serve({"sources": [backlog.source]})
    trigger = scaler.trigger(QUEUE)
    wait_for(trigger.value, equals(2))

    with trigger.stream(tmp_path / "stream") as stream:
        wait_for(stream.states, equals([True]))
        for slots, states in [
            (0, [True, False]),
            (3, [True, False, True]),
            (5, [True, False, True]),
        ]:
            backlog.set(slots)
            wait_for(trigger.value, equals(slots))
            assert trigger.is_active() is bool(slots)
            wait_for(stream.states, equals(states))

        backlog.go_stale(adapter)

        for call in [trigger.metric, trigger.is_active]:
            assert failure_of(call).status == "UNAVAILABLE"
        # KEDA would wait ever longer before it opened another stream.
        stays(stream.is_open, True, 2 * STREAM_CHECK)
        assert stream.states() == [True, False, True]

        backlog.set(0)
        wait_for(stream.states, equals([True, False, True, False]))


def test_shutdown_ends_an_open_stream_at_once_and_with_ok(serve, backlog, tmp_path):
    """Only OK makes KEDA forget its earlier failures to connect."""
    adapter, scaler = serve({"sources": [backlog.source], "limits": {"shutdownTimeout": "10m"}})
    trigger = scaler.trigger(QUEUE)
    wait_for(trigger.is_active)

    with trigger.stream(tmp_path / "stream") as stream:
        wait_for(stream.states)
        adapter.process.terminate()

        assert adapter.process.exit_code() == 0
        assert stream.final_status() == "OK"


def test_metadata_is_never_logged_or_exported(serve, backlog):
    """KEDA forwards the values of keys that end in FromEnv, which may be passwords."""
    adapter, scaler = serve({"sources": [backlog.source]})
    secret = "hunter2"
    extras = {"passwordFromEnv": secret, secret: "1"}
    wait_for(scaler.trigger(QUEUE | extras).value, equals(2))

    for key in ["metric", "selector", "target", "activationThreshold"]:
        trigger = scaler.trigger(QUEUE | extras | {key: secret})
        failure_of(trigger.spec if key == "target" else trigger.is_active)
    failure_of(scaler.trigger(QUEUE | {"selector": f"queue={secret}"}).metric)
    failure_of(scaler.trigger(QUEUE | {"selector": f"{secret}=1"}).failing_stream)
    assert secret not in failure_of(scaler.trigger(extras).metric).message

    assert secret not in adapter.ops.get("/metrics").text
    adapter.process.terminate()
    assert adapter.process.exit_code() == 0
    assert secret not in adapter.process.log


def test_streams_past_the_limit_are_refused_and_other_calls_go_on(serve, backlog):
    _, scaler = serve({"sources": [backlog.source]})
    trigger = scaler.trigger(QUEUE)
    wait_for(trigger.is_active)

    with trigger.many_streams(MOST_STREAMS) as streams:
        refusal = failure_of(trigger.failing_stream)
        assert refusal.status == "RESOURCE_EXHAUSTED" and str(MOST_STREAMS) in refusal.message
        assert trigger.value() == 2
        assert not any(stream.done() for stream in streams)

    def opens_a_stream():
        with trigger.many_streams(1):
            return True

    wait_for(opens_a_stream)


def test_a_port_in_use_stops_the_start(scaler, new_adapter):
    adapter = new_adapter({})
    serve = ["serve", "--standalone", "--config", adapter.config, "--keda-port", scaler.port]

    result = adapter.run(*serve, "--secure-port=0", "--ops-port=0")

    assert result.returncode != 0 and f"port {scaler.port} for KEDA" in result.stderr


def test_the_port_is_off_by_default(new_adapter):
    assert "keda listening" not in new_adapter({}).start().process.log
