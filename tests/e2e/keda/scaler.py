"""The scaler's four calls, made with grpcurl."""

import json
import re
import shutil
from contextlib import contextmanager

import grpc
import pytest

from rig import REPOSITORY
from rig.loopback import HOST
from rig.processes import Process, run

SERVICE = "externalscaler.ExternalScaler"
PROTO = ["-import-path", REPOSITORY / "proto", "-proto", "externalscaler/externalscaler.proto"]
CHANNEL_OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
# After an error, grpcurl exits with 64 plus the status.
STATUS_OF_EXIT = {64 + code.value[0]: code.name for code in grpc.StatusCode} | {0: "OK"}


def require_grpcurl():
    if not shutil.which("grpcurl"):
        pytest.skip("grpcurl is not on PATH: run scripts/test.sh, which installs it")


def logged_port(process):
    pattern = re.compile(rf"keda\b.* listening on \S*{re.escape(HOST)}:(\d+)\D", re.I)
    return int(process.wait_for(lambda: pattern.search(process.log))[1])


def tls_flags(ca_file, identity=None, server_name=None):
    flags = ["-cacert", ca_file]
    if identity:
        flags += ["-cert", identity.certificate, "-key", identity.key]
    return flags + (["-authority", server_name] if server_name else [])


def admits(port, ca_file=None, identity=None, server_name=None):
    """Whether a call gets past the handshake. Refused, grpcurl would retry until its timeout."""
    address, options = f"{HOST}:{port}", CHANNEL_OPTIONS
    if server_name:
        options = [*options, ("grpc.ssl_target_name_override", server_name)]
    if ca_file:
        files = [ca_file, *([identity.key, identity.certificate] if identity else [])]
        credentials = grpc.ssl_channel_credentials(*(file.read_bytes() for file in files))
        channel = grpc.secure_channel(address, credentials, options)
    else:
        channel = grpc.insecure_channel(address, options)
    with channel, pytest.raises(grpc.RpcError) as raised:
        channel.unary_unary(f"/{SERVICE}/GetMetricSpec")(b"", timeout=60)
    # The scaler itself refuses an empty request.
    return {"INVALID_ARGUMENT": True, "UNAVAILABLE": False}[raised.value.code().name]


class Failure(AssertionError):
    """A call that got no reply. Its `status` is None if it could not even connect."""

    def __init__(self, result):
        super().__init__(result.stderr)
        self.status, self.message = STATUS_OF_EXIT.get(result.returncode), result.stderr


def failure_of(call):
    with pytest.raises(Failure) as raised:
        print("got", call())
    return raised.value


class Scaler:
    def __init__(self, port, flags=("-plaintext",)):
        self.port, self._flags = port, flags

    def trigger(self, metadata, name="app", namespace="default"):
        return Trigger(self, {"name": name, "namespace": namespace, "scalerMetadata": metadata})

    def command(self, method, request):
        options = [*self._flags, *PROTO, "-emit-defaults", "-connect-timeout", "60"]
        options += ["-d", json.dumps(request)]
        return ["grpcurl", *options, f"{HOST}:{self.port}", f"{SERVICE}/{method}"]

    def call(self, method, request):
        result = run(self.command(method, request))
        if result.returncode != 0:
            raise Failure(result)
        return json.loads(result.stdout)


class Trigger:
    """The calls that KEDA makes for one trigger of one ScaledObject."""

    def __init__(self, scaler, reference):
        self._scaler, self._reference = scaler, reference

    def spec(self):
        (spec,) = self._scaler.call("GetMetricSpec", self._reference)["metricSpecs"]
        return spec

    def metrics(self, name="any"):
        request = {"scaledObjectRef": self._reference, "metricName": name}
        return self._scaler.call("GetMetrics", request)["metricValues"]

    def metric(self):
        metrics = self.metrics()
        assert len(metrics) == 1, metrics
        return metrics[0]

    def value(self):
        return self.metric()["metricValueFloat"]

    def is_active(self):
        return self._scaler.call("IsActive", self._reference)["result"]

    def failing_stream(self):
        """Returns only if the stream ends."""
        return self._scaler.call("StreamIsActive", self._reference)

    @contextmanager
    def stream(self, log_file):
        process = Process(self._scaler.command("StreamIsActive", self._reference), log_file)
        try:
            yield Stream(process)
        finally:
            process.kill()

    @contextmanager
    def many_streams(self, count):
        """Plaintext streams on one connection, as KEDA pools them. Each has had its first reply."""
        request = _encode_reference(self._reference)
        with grpc.insecure_channel(f"{HOST}:{self._scaler.port}", CHANNEL_OPTIONS) as channel:
            open_stream = channel.unary_stream(f"/{SERVICE}/StreamIsActive")
            streams = []
            for _ in range(count):
                streams.append(open_stream(request))
                try:
                    next(streams[-1])
                except grpc.RpcError as error:
                    raise AssertionError(f"stream {len(streams)}: {error}") from error
            yield streams


def _encode_reference(reference):
    """A ScaledObjectRef on the wire, if each of its parts is under 128 bytes."""

    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    entries = [
        field(3, field(1, key.encode()) + field(2, value.encode()))
        for key, value in reference["scalerMetadata"].items()
    ]
    return field(2, reference["namespace"].encode()) + b"".join(entries)


class Stream:
    def __init__(self, process):
        self._process = process

    def states(self):
        return [each == "true" for each in re.findall(r'"result": (true|false)', self._process.log)]

    def is_open(self):
        return self._process.running

    def final_status(self):
        return STATUS_OF_EXIT.get(self._process.exit_code())
