"""What docs/security.md says of the ports, where no other test shows it."""

import ipaddress
import re
import sys
from pathlib import Path

import pytest

from faults.stand_ins import Dcgm, GridEngine, Prometheus, Yarn
from keda.scaler import Scaler, logged_port, require_grpcurl
from rig import REPOSITORY, manifests
from rig.adapter import BINARY, DEMO_CONFIG
from rig.certificates import Authority
from rig.control_plane import FRONT_PROXY_NAME
from rig.kube_api import write_kubeconfig
from rig.loopback import HOST, Server
from rig.metrics import DUTY_CYCLE, NODE_DUTY_CYCLE, metric_path
from rig.processes import Process, run
from rig.project import node_series
from rig.waiting import contains, equals, wait_for

LISTENING = "0A"

# Brings up the loopback interface, checks that it has IPv6, and becomes the command.
LOOPBACK_UP = """
import fcntl, os, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
socket.socket(socket.AF_INET6).bind(("::1", 0))
os.execvp(sys.argv[1], sys.argv[1:])
"""
# A new network namespace has no other interface, so a wildcard address exposes nothing.
ISOLATED = ["unshare", "--map-root-user", "--net", sys.executable, "-c", LOOPBACK_UP]
CONNECT = "import socket, sys; socket.create_connection(sys.argv[1:], timeout=10)"


def listeners(process):
    """The address of each TCP socket that it listens on, as the kernel tells."""
    folder = Path(f"/proc/{process.pid}")
    own = {str(descriptor.readlink()) for descriptor in (folder / "fd").iterdir()}
    tables = [table.read_text().splitlines()[1:] for table in (folder / "net").glob("tcp*")]
    rows = [line.split() for table in tables for line in table]
    return [
        _address(row[1].partition(":")[0])
        for row in rows
        if row[3] == LISTENING and f"socket:[{row[9]}]" in own
    ]


def _address(digits):
    words = re.findall(".{8}", digits)
    address = ipaddress.ip_address(b"".join(bytes.fromhex(word)[::-1] for word in words))
    return str(getattr(address, "ipv4_mapped", None) or address)


@pytest.mark.parametrize(
    ("flags", "count"),
    [
        ("--secure-port 0 --ops-port 0", 2),
        ("--secure-port 0 --ops-port off", 1),
        ("--secure-port off --ops-port 0", 1),
        ("--secure-port 0 --ops-port 0 --keda-port 0", 3),
    ],
    ids=["usual", "no-ops", "no-api", "keda"],
)
def test_standalone_opens_only_the_ports_asked_for_and_on_loopback(tmp_path, flags, count):
    command = [BINARY.absolute(), "serve", "--standalone", "--config", DEMO_CONFIG, *flags.split()]
    process = Process(command, tmp_path / "adapter.log")
    try:
        process.wait_for(lambda: process.log.count(" listening on ") == count)

        assert wait_for(lambda: listeners(process)) == [HOST] * count
    finally:
        process.kill()


def test_in_a_cluster_every_port_listens_on_both_ip_families(tmp_path):
    trial = run([*ISOLATED, "true"])
    if trial.returncode:
        pytest.skip(f"no private network namespace with IPv6: {trial.stderr.strip()}")
    authority, nobody = Authority(tmp_path / "pki", "cluster-ca"), f"https://{HOST}:1"
    kubeconfig = write_kubeconfig(tmp_path / "kubeconfig", nobody, authority, {"token": "unused"})
    command = [BINARY.absolute(), "serve", "--config", DEMO_CONFIG, "--kubeconfig", kubeconfig]
    process = Process([*ISOLATED, *command, "--keda-port", 9090], tmp_path / "adapter.log")
    inside = ["nsenter", "--target", process.pid, "--user", "--net", "--preserve-credentials"]
    try:
        process.wait_for(lambda: process.log.count(" listening on ") == 3)

        refused = [
            (host, port)
            for host in [HOST, "::1"]
            for port in [10250, 8080, 9090]
            if run([*inside, sys.executable, "-c", CONNECT, host, port]).returncode
        ]
    finally:
        process.kill()

    assert refused == []


def test_standalone_gives_every_namespace_to_a_caller_with_no_credentials(new_adapter):
    adapter = new_adapter(DEMO_CONFIG).start()

    everything = wait_for(lambda: adapter.read(namespace=None).values_by("namespace"))

    assert everything == {"default": "34", "research": "97"}


def test_own_metrics_are_on_the_ops_port_only_and_nothing_there_can_be_written(new_adapter):
    adapter = new_adapter({}).start()

    assert "usage_adapter_build_info" in adapter.ops.get("/metrics").text
    assert adapter.client().get("/metrics").refusal(404)
    for method in ["POST", "PUT", "DELETE"]:
        assert adapter.ops.request(method, "/metrics").status == 405


def test_readiness_tells_a_stranger_nothing_of_the_cause(cluster, namespace, new_adapter):
    namespace.account("powerless")
    token = cluster.token(namespace.name, "powerless")
    adapter = new_adapter({}, cluster.kubeconfig("powerless", {"token": token})).launch()
    wait_for(lambda: adapter.process.log, contains("powerless"))

    for client in [adapter.ops, adapter.client()]:
        assert client.get("/readyz").text == "the watches have not synced yet\n"


def test_right_in_one_namespace_reads_all_nodes_queues_and_shares(
    cluster, namespace, new_adapter, monitoring, node, queue
):
    monitoring.project.hold(node_series(node, "GPU-of-another-team"), 90)
    dumps = {"directory": str(REPOSITORY / "examples/gridengine/dumps"), "maxAge": "3650d"}
    grid = {"name": "grid", "type": "gridengine", **dumps}
    config = {"sources": [*monitoring.config()["sources"], queue.source(), grid]}
    adapter = new_adapter(config, cluster.adapter_kubeconfig).start()
    for manifest in manifests.metrics_reader("reader", {"kind": "User", "name": "alice"}):
        namespace.create(manifest)
    client = adapter.client(cluster.front_proxy_authority.issue_client(FRONT_PROXY_NAME))

    def read(metric, selector):
        return client.get(metric_path(metric, selector, namespace.name), {"X-Remote-User": "alice"})

    wait_for(lambda: read(NODE_DUTY_CYCLE, "by=node").values_by("node"), equals({node: "90"}))
    wait_for(lambda: read("queue_usage", "source=hadoop").values, equals(["34"]))
    assert len(wait_for(lambda: read("share_usage", "by=user").values_by("user"))) == 3


def test_exported_usage_shows_every_namespace_to_anyone(cluster, new_adapter, monitoring, deploy):
    name = deploy("model", [90])["metadata"]["namespace"]
    config = monitoring.config() | {"exportUsage": True}
    adapter = new_adapter(config, cluster.adapter_kubeconfig).start()

    wait_for(lambda: re.search(rf'namespace="{name}".* 90\n', adapter.ops.get("/metrics").text))


def test_keda_port_believes_the_namespace_that_a_caller_names(
    cluster, new_adapter, monitoring, deploy
):
    require_grpcurl()
    name = deploy("model", [90])["metadata"]["namespace"]
    adapter = new_adapter(monitoring.config(), cluster.adapter_kubeconfig)
    adapter.serve_flags = ["--keda-port", 0]
    anyone = Scaler(logged_port(adapter.start().process))

    trigger = anyone.trigger({"metric": DUTY_CYCLE, "selector": "reduce=max"}, namespace=name)

    wait_for(trigger.value, equals(90))


@pytest.mark.parametrize("kind", [Dcgm, Prometheus, Yarn, GridEngine], ids=lambda kind: kind.type)
def test_error_shows_a_sources_address_but_not_its_token(new_adapter, tmp_path, kind):
    received = []

    def refuse(request):
        received.append(request.headers["Authorization"])
        request.reply(401, "Who are you?")

    def says_401(text):
        return re.search("(HTTP|answered) 401", text)

    (tmp_path / "token").write_text("open-sesame")
    source, auth = kind("source"), {"bearerTokenFile": str(tmp_path / "token")}
    with Server(refuse) as server:
        adapter = new_adapter({"sources": [source.source(server.server_port, auth=auth)]}).start()
        message = wait_for(lambda: adapter.client().get(source.path).text, says_401)
    log = wait_for(lambda: adapter.process.log, says_401)

    assert "Bearer open-sesame" in received
    assert server.address in message
    assert "sesame" not in message + log + adapter.ops.get("/metrics").text
