"""A stand-in for Cloud Monitoring's gRPC API, which serves a `Project`."""

import functools
import itertools
import tempfile
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

import grpc
from google.protobuf import descriptor_pb2, message_factory

from rig import REPOSITORY, filters
from rig.aggregation import Aggregation, aggregate
from rig.loopback import HOST
from rig.processes import run
from rig.project import (
    CLUSTER,
    LOCATION,
    PROJECT,
    VALUE_TYPES,
    Distribution,
    Project,
    UnknownMetricError,
)

PACKAGE = "google.monitoring.v3"
QUOTA_ERROR = (grpc.StatusCode.RESOURCE_EXHAUSTED, "Too many queries per minute.")
THREADS = 64  # Each call that is made to hang takes one.


@dataclass
class Call:
    time: float
    name: str  # Such as projects/P, or projects/P/metricDescriptors/TYPE.
    filter: str
    metadata: dict
    aggregation: Aggregation = field(default_factory=Aggregation)
    interval: tuple = ()  # Start and end, in seconds since the epoch.
    page: int = 1
    reply_bytes: int = 0
    series: int = 0  # How many the reply had, which is what Google bills.

    def mentions(self, text):
        return text in self.name or text in self.filter


class Monitoring:
    """Serves for the length of a `with` block.

    With an `identity` it speaks TLS, and with `tokens` it wants one of them as a bearer token.
    """

    def __init__(self, identity=None, tokens=None):
        self.project = Project()
        self.projects = {PROJECT: self.project}  # Any other is denied.
        self.calls = []  # Of ListTimeSeries.
        self.descriptor_calls = []  # Of GetMetricDescriptor.
        self.listing_calls = []  # Of ListMetricDescriptors.
        self.refused = []  # The calls that got `failure`.
        self.failure = None  # A (grpc.StatusCode, message) to give in place of every reply.
        self.fails = lambda _: True  # Which calls get it.
        self.execution_errors = []  # Messages to send beside the series.
        self.series_without_points = []  # To send after the others.
        self.points_per_page = 100_000
        self.descriptors_per_page = 10_000
        self._plaintext = identity is None
        self._tokens = tokens
        self._unread_pages = {}
        self._hang = None

        methods = {
            "ListTimeSeries": self._method(self._list_time_series, self.calls),
            "GetMetricDescriptor": self._method(self._get_descriptor, self.descriptor_calls),
            "ListMetricDescriptors": self._method(self._list_descriptors, self.listing_calls),
        }
        handlers = {
            name: grpc.unary_unary_rpc_method_handler(
                method,
                request_deserializer=_message(f"{name}Request").FromString,
                response_serializer=lambda reply: reply.SerializeToString(),
            )
            for name, method in methods.items()
        }
        service = grpc.method_handlers_generic_handler(f"{PACKAGE}.MetricService", handlers)
        self._server = grpc.server(ThreadPoolExecutor(THREADS), [service])
        if identity:
            pair = (identity.key.read_bytes(), identity.certificate.read_bytes())
            port = self._server.add_secure_port(f"{HOST}:0", grpc.ssl_server_credentials([pair]))
        else:
            port = self._server.add_insecure_port(f"{HOST}:0")
        self.endpoint = f"{HOST}:{port}"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._server.stop(grace=None).wait()

    def config(self, **settings):
        """An adapter's config with this as its source. A setting of None is left out."""
        source = {
            "name": "gke",
            "type": "cloud-monitoring",
            "endpoint": self.endpoint,
            "plaintext": self._plaintext,
            "project": PROJECT,
            "location": LOCATION,
            "cluster": CLUSTER,
            "interval": "500ms",
            "timeout": "30s",
            "maxAge": "30s",
            **settings,
        }
        return {"sources": [{key: value for key, value in source.items() if value is not None}]}

    def calls_for(self, text):
        """The ListTimeSeries calls with `text`, such as a metric type, in their filter."""
        return [call for call in self.calls if call.mentions(text)]

    @contextmanager
    def hanging(self, text=""):
        """Calls that mention `text` are recorded, and get no reply until the block ends."""
        over = threading.Event()
        self._hang = (text, over)
        try:
            yield
        finally:
            self._hang = None
            over.set()

    def _method(self, respond, log):
        def handle(request, context):
            call = _describe_call(request, context)
            log.append(call)
            if (hang := self._hang) and call.mentions(hang[0]):
                hang[1].wait()
            project = self._admit(call, context)
            try:
                reply = respond(project, request, call)
            except UnknownMetricError as error:
                context.abort(grpc.StatusCode.NOT_FOUND, str(error))
            except (KeyError, ValueError) as error:
                context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
            call.reply_bytes = reply.ByteSize()
            return reply

        return handle

    def _admit(self, call, context):
        """Returns the project that the call names, or ends the call."""
        if self._tokens is not None:
            scheme, _, token = call.metadata.get("authorization", "").partition(" ")
            if scheme != "Bearer" or token not in self._tokens:
                context.abort(grpc.StatusCode.UNAUTHENTICATED, "Invalid credentials.")
        if (failure := self.failure) and self.fails(call):
            self.refused.append(call)
            context.abort(*failure)
        parent = call.name.partition("/metricDescriptors/")[0]
        project = self.projects.get(parent.removeprefix("projects/"))
        if not project or not parent.startswith("projects/"):
            context.abort(grpc.StatusCode.PERMISSION_DENIED, f"No access to {parent}.")
        return project

    def _get_descriptor(self, project, request, _):
        descriptor = project.descriptor(request.name.partition("/metricDescriptors/")[2])
        return _message("MetricDescriptor", "google.api")(**_descriptor_fields(descriptor))

    def _list_descriptors(self, project, request, _):
        descriptors, token = self._page(
            request,
            self.descriptors_per_page,
            lambda: project.descriptors(filters.parse(request.filter)),
        )
        return _message("ListMetricDescriptorsResponse")(
            metric_descriptors=map(_descriptor_fields, descriptors), next_page_token=token
        )

    def _list_time_series(self, project, request, call):
        clauses = filters.parse(request.filter)
        descriptor = project.descriptor(filters.metric_type(clauses))

        def every_row():
            start, end = call.interval
            found = aggregate(project.query(clauses, start, end), descriptor, call.aggregation, end)
            return [(series, point) for series, points in found.items() for point in points]

        rows, token = self._page(request, self.points_per_page, every_row)
        errors = [{"code": 14, "message": message} for message in self.execution_errors]
        reply = _message("ListTimeSeriesResponse")(next_page_token=token, execution_errors=errors)
        for series, its_rows in itertools.groupby(rows, key=lambda row: row[0]):
            _encode(series, [point for _, point in its_rows], reply.time_series.add())
        for series in self.series_without_points:
            _encode(series, [], reply.time_series.add())
        call.series = len(reply.time_series)
        return reply

    def _page(self, request, largest, every_row):
        """The rows that the request is due, and the next page's token."""
        rows = self._unread_pages.pop(request.page_token) if request.page_token else every_row()
        size = min(request.page_size or largest, largest)
        if not rows[size:]:
            return rows, ""
        token = f"{_page_number(request) + 1}-{uuid.uuid4().hex}"
        self._unread_pages[token] = rows[size:]
        return rows[:size], token


def _page_number(request):
    return int(request.page_token.partition("-")[0] or 1)


def _describe_call(request, context):
    filter_text = getattr(request, "filter", "")
    call = Call(time.monotonic(), request.name, filter_text, dict(context.invocation_metadata()))
    if hasattr(request, "interval"):
        call.page = _page_number(request)
        call.interval = (_seconds(request.interval.start_time), _seconds(request.interval.end_time))
        asked = request.aggregation
        call.aggregation = Aggregation(
            asked.Aligner.Name(asked.per_series_aligner),
            asked.alignment_period.seconds,
            asked.Reducer.Name(asked.cross_series_reducer),
            tuple(asked.group_by_fields),
        )
    return call


def _descriptor_fields(descriptor):
    metric_type, kind, value_type = descriptor
    return {"type": metric_type, "metric_kind": kind, "value_type": value_type}


def _encode(series, points, encoded):
    encoded.metric.type, encoded.resource.type = series.metric_type, series.resource_type
    encoded.metric.labels.update(series.metric_labels)
    encoded.resource.labels.update(series.resource_labels)
    for at, value, _ in points:
        member = f"{VALUE_TYPES[type(value)].lower()}_value"
        added = encoded.points.add(value={member: {} if isinstance(value, Distribution) else value})
        added.interval.end_time.FromMicroseconds(int(at * 1e6))


def _seconds(timestamp):
    return timestamp.seconds + timestamp.nanos / 1e9


def _message(name, package=PACKAGE):
    return _message_classes()[f"{package}.{name}"]


@functools.cache
def _message_classes():
    """Built from descriptors: generated modules would clash with any installed `google.api`."""
    with tempfile.NamedTemporaryFile() as output:
        command = ["protoc", f"--proto_path={REPOSITORY / 'proto'}", "--include_imports"]
        command += [f"--descriptor_set_out={output.name}"]
        protoc = run([*command, "google/monitoring/v3/metric_service.proto"])
        assert protoc.returncode == 0, protoc.stderr
        files = descriptor_pb2.FileDescriptorSet.FromString(output.read()).file
    return message_factory.GetMessages(files)
