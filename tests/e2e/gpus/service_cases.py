"""Real EndpointSlices. `test_service.py` runs this file in a new network namespace."""

import fcntl
import socket
import struct
from contextlib import ExitStack

import pytest

from rig import manifests
from rig.adapter import SERVICE
from rig.asking import warnings
from rig.certificates import Authority, server_tls
from rig.exporter import Exporter, dcgm_source, gpu_rows
from rig.kube_api import object_path
from rig.metrics import NODE_DUTY_CYCLE
from rig.waiting import contains, equals, wait_for

NETWORK = "192.0.2"  # Reserved for documentation.
METRICS_PORT = {"name": "gpu-metrics", "port": 9411}
DECOY_PORT = {"name": "debug", "port": 9412}
TLS_PORT = {"name": "https", "port": 9413}

SIOCGIFFLAGS, SIOCSIFFLAGS, SIOCSIFADDR, IFF_UP = 0x8913, 0x8914, 0x8916, 1


@pytest.fixture(scope="session", autouse=True)
def _network():
    """Brings loopback up and gives it all of NETWORK, without needing `ip`."""
    with socket.socket() as any_socket:
        state = fcntl.ioctl(any_socket, SIOCGIFFLAGS, struct.pack("16s24x", b"lo"))
        assert not struct.unpack("16xH22x", state)[0] & IFF_UP, "not in a new network namespace"
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        address = socket.inet_aton(f"{NETWORK}.254")
        request = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, address)
        fcntl.ioctl(any_socket, SIOCSIFADDR, request)


class NodeExporter(Exporter):
    """That of node-N, whose GPU is at 10 x N. Its Hostname is its pod's, as without NODE_NAME."""

    def __init__(self, number, port=METRICS_PORT, tls=None):
        self._address = (f"{NETWORK}.{number}", port["port"])
        page = gpu_rows(f"GPU-{number}", 10 * number, node=f"dcgm-exporter-{number}")
        super().__init__(page, tls)

    def server_bind(self):
        self.server_address = self._address
        super().server_bind()


@pytest.fixture(scope="module")
def exporters(cluster):
    """By node number."""
    with ExitStack() as stack:
        for number in range(1, 5):
            stack.enter_context(cluster.node(f"node-{number}", str(number)))
        yield {number: stack.enter_context(NodeExporter(number)) for number in range(1, 5)}


@pytest.fixture
def publish(namespace, exporters):
    """Creates or replaces an EndpointSlice."""

    def apply(name, nodes, not_ready=(), ports=(METRICS_PORT,), service="exporter"):
        endpoints = [
            {
                "addresses": [f"{NETWORK}.{number}"],
                "nodeName": f"node-{number}",
                "conditions": {"ready": number not in not_ready},
            }
            for number in nodes
        ]
        fields = {"addressType": "IPv4", "endpoints": endpoints, "ports": ports}
        manifest = manifests.manifest("discovery.k8s.io/v1", "EndpointSlice", name, **fields)
        labels = {"kubernetes.io/service-name": service}
        manifest["metadata"] |= {"namespace": namespace.name, "labels": labels}
        return namespace.cluster.api.apply(manifest)

    return apply


@pytest.fixture
def start(install, namespace):
    def with_settings(**settings):
        source = dcgm_source(service=f"{namespace.name}/exporter", interval="1s", **settings)
        return install({"sources": [source]})

    return with_settings


def allow_listing(namespace):
    rule = {"apiGroups": ["discovery.k8s.io"], "resources": ["endpointslices"], "verbs": ["list"]}
    binding = {
        "roleRef": {"kind": "Role", "name": "slices"},
        "subjects": [{"kind": "ServiceAccount", **SERVICE}],
    }
    namespace.create(manifests.manifest(manifests.RBAC, "Role", "slices", rules=[rule]))
    namespace.create(manifests.manifest(manifests.RBAC, "RoleBinding", "slices", **binding))


def wait_for_nodes(namespace, *numbers):
    expected = {f"node-{number}": str(10 * number) for number in numbers}
    wait_for(lambda: namespace.read(NODE_DUTY_CYCLE, "by=node").values_by("node"), equals(expected))


def test_nodes_come_and_go(namespace, publish, start, exporters):
    publish("unrelated", [4], service="another")
    publish("first", [1, 2], not_ready=[2])
    start(maxAge="3s")
    wait_for(lambda: namespace.read(NODE_DUTY_CYCLE).refusal(503), contains("endpointslices"))

    allow_listing(namespace)
    wait_for_nodes(namespace, 1)
    assert exporters[2].requests == []

    publish("first", [1, 2])
    second = publish("second", [2, 3])  # For a moment, an endpoint can be in two slices.
    wait_for_nodes(namespace, 1, 2, 3)

    namespace.cluster.api.delete(object_path(second))
    publish("first", [2, 9])  # Nothing listens on node 9.
    wait_for_nodes(namespace, 2)
    wait_for(lambda: warnings(namespace.read(NODE_DUTY_CYCLE)), contains("node-9"))
    assert exporters[4].requests == []


@pytest.mark.parametrize("port", [None, "gpu-metrics", 9411])
def test_port_is_chosen_among_several(namespace, publish, start, port):
    allow_listing(namespace)
    publish("only", [3], ports=[DECOY_PORT, METRICS_PORT])

    start(port=port)

    wait_for_nodes(namespace, 3)


def test_https_checks_the_services_name(namespace, publish, start, tmp_path):
    authority = Authority(tmp_path / "pki", "exporters")
    names = {1: f"exporter.{namespace.name}.svc", 2: "another.test"}
    allow_listing(namespace)
    publish("only", names, ports=[TLS_PORT])
    with ExitStack() as stack:
        right, _ = (
            stack.enter_context(NodeExporter(n, TLS_PORT, server_tls(authority.issue_server(name))))
            for n, name in names.items()
        )

        start(scheme="https", path="/gpu", tls={"caFile": str(authority.certificate)})

        wait_for_nodes(namespace, 1)
        wait_for(lambda: warnings(namespace.read(NODE_DUTY_CYCLE)), contains("certificate"))
        assert right.requests[0].path == "/gpu"


def test_service_with_no_endpoints_is_named(namespace, start):
    allow_listing(namespace)

    start()

    service = f"{namespace.name}/exporter"
    wait_for(lambda: namespace.read(NODE_DUTY_CYCLE).refusal(503), contains(service))
