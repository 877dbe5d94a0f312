"""A stand-in for Cloud Monitoring that reports a `Fleet` once a minute, as GKE does.

It joins ready-made pieces of Protobuf's wire format. Building messages, as the tests' stand-in
does, would take Python far longer than it takes the adapter to read them.
"""

import functools
import re
from concurrent.futures import ThreadPoolExecutor

import grpc

from lab.fleet import DUTY_CYCLE
from rig.loopback import HOST
from rig.project import THIS_CLUSTER

PERIOD, POINTS_PER_PAGE = 60, 10_000
FIRST_OF_A_POLL = "kubernetes.io/container/accelerator/duty_cycle"
VALUES = {
    FIRST_OF_A_POLL: DUTY_CYCLE,
    "kubernetes.io/node/accelerator/duty_cycle": DUTY_CYCLE,
    "kubernetes.io/container/accelerator/memory_used": 4 << 30,
    "kubernetes.io/container/accelerator/memory_total": 16 << 30,
}


class Monitoring:
    """Serves for the length of a `with` block."""

    def __init__(self, fleet):
        self.on_poll = lambda: None
        self._fleet = fleet
        self._heads = {}
        methods = {"ListTimeSeries": grpc.unary_unary_rpc_method_handler(self._list_time_series)}
        service = grpc.method_handlers_generic_handler(
            "google.monitoring.v3.MetricService", methods
        )
        self._server = grpc.server(ThreadPoolExecutor(2), [service])
        self.endpoint = f"{HOST}:{self._server.add_insecure_port(f'{HOST}:0')}"

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(grace=None).wait()

    def _list_time_series(self, message, context):
        request = _fields(message)
        metric = re.search(r'metric\.type = "(.*?)"', request[2].decode())[1]
        if metric not in VALUES:
            context.abort(grpc.StatusCode.NOT_FOUND, f"Cannot find metric {metric}.")
        first = int(request.get(9, 0))
        if metric == FIRST_OF_A_POLL and first == 0:
            self.on_poll()
        start, end = (_fields(_fields(request[4])[number])[1] for number in [1, 2])
        moments = range(end - 1, start, -PERIOD)
        value = field(2, field(2, VALUES[metric]))
        points = b"".join(field(5, field(1, field(2, field(1, at))) + value) for at in moments)

        last = min(self._fleet.gpus, first + POINTS_PER_PAGE // len(moments))
        series = (field(1, self._head(metric, gpu) + points) for gpu in range(first, last))
        return b"".join(series) + (field(2, str(last)) if last < self._fleet.gpus else b"")

    def _head(self, metric, number):
        """A series' metric and resource."""
        key = (metric, number, self._fleet.replaced[number])
        if key not in self._heads:
            gpu = self._fleet.gpu(number)
            kind, place = "k8s_node", {"node_name": gpu.node}
            if "/container/" in metric:
                kind, place = "k8s_container", {"namespace_name": gpu.namespace}
                place |= {"pod_name": gpu.pod, "container_name": "server"}
            device = {"make": "nvidia", "model": "Tesla T4", "accelerator_id": gpu.uuid}
            resource = field(1, kind) + _labels(THIS_CLUSTER | place)
            self._heads[key] = field(1, _labels(device) + field(3, metric)) + field(2, resource)
        return self._heads[key]


def _labels(labels):
    return b"".join(field(2, field(1, key) + field(2, value)) for key, value in labels.items())


def field(number, value):
    """One field of a message, in Protobuf's wire format."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    content = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(content)) + content


@functools.lru_cache(4096)
def _varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _fields(message):
    """By number. A request holds only varints and fields with a length."""
    stream = iter(message)

    def varint():
        byte = next(stream, 0)
        return byte if byte < 128 else byte & 127 | varint() << 7

    fields = {}
    while tag := varint():
        value = varint()
        fields[tag >> 3] = bytes(next(stream) for _ in range(value)) if tag & 7 else value
    return fields
