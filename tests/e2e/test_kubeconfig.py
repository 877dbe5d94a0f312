"""The ways in which the adapter finds kube-apiserver, and proves who it is."""

import json
import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

import pytest
import yaml

from rig import manifests
from rig.adapter import BINARY, DEMO_CONFIG
from rig.control_plane import FRONT_PROXY_NAME
from rig.kube_api import certificate_user, object_path
from rig.loopback import HOST, dead_address
from rig.metrics import DISCOVERY, DUTY_CYCLE
from rig.processes import run
from rig.waiting import contains, equals, wait_for

NO_SOURCES = {"limits": {"authCacheTtl": "1s"}}


def request_needing_a_review(cluster, adapter):
    """Shows that the adapter's own credentials work for requests as well as for watches."""
    return adapter.client().get(DISCOVERY, {"Authorization": f"Bearer {cluster.adapter_token}"})


def test_token(cluster, new_adapter):
    kubeconfig = cluster.kubeconfig("token", {"token": cluster.adapter_token})
    adapter = new_adapter(NO_SOURCES, kubeconfig).start()

    assert request_needing_a_review(cluster, adapter).status == 200


def test_client_certificate(cluster, new_adapter):
    identity = cluster.authority.issue_client("system:serviceaccount:usage-adapter:usage-adapter")
    kubeconfig = cluster.kubeconfig("certificate", certificate_user(identity))
    adapter = new_adapter(NO_SOURCES, kubeconfig).start()

    assert request_needing_a_review(cluster, adapter).status == 200


def test_exec_plugin(cluster, new_adapter, tmp_path):
    """GKE's kubeconfigs get their tokens this way."""
    version = "client.authentication.k8s.io/v1beta1"
    status = {"token": cluster.adapter_token}
    credential = {"apiVersion": version, "kind": "ExecCredential", "status": status}
    (tmp_path / "credential.json").write_text(json.dumps(credential))
    plugin = {
        "apiVersion": version,
        "command": "sh",
        "args": ["-c", 'test -n "$KUBERNETES_EXEC_INFO" && cat "$CACHE/credential.json"'],
        "env": [{"name": "CACHE", "value": str(tmp_path)}],
    }
    adapter = new_adapter(NO_SOURCES, cluster.kubeconfig("exec", {"exec": plugin})).start()

    assert request_needing_a_review(cluster, adapter).status == 200


def test_rewritten_token_file_is_used(cluster, namespace, new_adapter, tmp_path):
    """https://github.com/kubernetes-sigs/metrics-server/issues/232

    A token cannot expire in under ten minutes, so the first one loses its rights instead.
    """
    binding = manifests.adapter_role_binding(namespace.name, namespace.account("first"))
    cluster.api.create(binding)
    token_file = tmp_path / "token"
    token_file.write_text(cluster.token(namespace.name, "first"))
    kubeconfig = cluster.kubeconfig("rotating", {"tokenFile": str(token_file)})
    adapter = new_adapter(NO_SOURCES, kubeconfig).start()
    assert request_needing_a_review(cluster, adapter).status == 200

    cluster.api.delete(object_path(binding))
    wait_for(lambda: request_needing_a_review(cluster, adapter).refusal(503))

    token_file.write_text(cluster.adapter_token)
    wait_for(lambda: request_needing_a_review(cluster, adapter).status, equals(200))


def test_adapter_is_not_ready_and_trusts_nobody_until_it_may_watch(cluster, namespace, new_adapter):
    account = namespace.account("adapter")
    token = cluster.token(namespace.name, "adapter")
    adapter = new_adapter(NO_SOURCES, cluster.kubeconfig("no-rights", {"token": token})).launch()
    front_proxy = adapter.client(cluster.front_proxy_authority.issue_client(FRONT_PROXY_NAME))

    wait_for(lambda: adapter.process.log.lower(), contains("forbidden"))
    assert adapter.ops.get("/livez").status == 200
    assert adapter.ops.get("/readyz").status == 503
    assert front_proxy.get(DISCOVERY, {"X-Remote-User": "alice"}).status in (401, 503)

    cluster.api.create(manifests.adapter_role_binding(namespace.name, account))

    wait_for(lambda: adapter.ops.get("/readyz").status, equals(200))
    assert front_proxy.get(DISCOVERY, {"X-Remote-User": "alice"}).status == 200


@pytest.fixture
def two_contexts(cluster, namespace, tmp_path):
    """The current one leads nowhere. The one named `local` has the test's namespace."""
    kubeconfig = yaml.safe_load(cluster.admin_kubeconfig.read_text())
    kubeconfig["contexts"][0]["context"]["namespace"] = namespace.name
    nowhere = {"server": f"https://{dead_address()}"}
    kubeconfig["clusters"].append({"name": "gone", "cluster": nowhere})
    kubeconfig["contexts"].append({"name": "gone", "context": {"cluster": "gone", "user": "local"}})
    file = tmp_path / "two-contexts"
    file.write_text(yaml.safe_dump(kubeconfig | {"current-context": "gone"}))
    return file


def test_context_picks_the_cluster_for_every_command(cluster, namespace, new_adapter, two_contexts):
    adapter = new_adapter(DEMO_CONFIG, two_contexts)
    adapter.serve_flags = ["--context", "local"]
    cluster.register(adapter.start())
    namespace.autoscale(namespace.deploy("web", 0), metric=DUTY_CYCLE)

    for command in [
        ["check", "--only", "hpas", "-n", namespace.name],
        ["explain", "web"],
        ["get", "hpa_status", "--config", DEMO_CONFIG],
    ]:

        def attempt(*flags, command=command):
            return adapter.run(*command, "--kubeconfig", two_contexts, *flags)

        chosen = wait_for(lambda: attempt("--context", "local"), lambda got: "web" in got.stdout)
        current, unknown = attempt(), attempt("--context", "staging")

        assert chosen.returncode == 0, chosen
        assert current.returncode == 1 and dead_address() in current.stderr, current
        assert unknown.returncode != 0 and "staging" in unknown.stderr, unknown


def test_kubeconfig_variable_wins_over_a_pods_service_account(cluster, namespace):
    """A job in one cluster's pod may check another cluster."""
    private_mounts = ["unshare", "--map-root-user", "--mount"]
    if run([*private_mounts, "mount", "-t", "tmpfs", "none", "/var/run"]).returncode != 0:
        pytest.skip("needs a mount namespace, to stage a pod's files")
    folder = "/var/run/secrets/kubernetes.io/serviceaccount"
    script = f"mount -t tmpfs none /var/run && mkdir -p {folder} && echo made-up > {folder}/token"
    script += f' && cp "$CA" {folder}/ca.crt && exec "$@"'
    check = [BINARY.absolute(), "check", "--only", "hpas", "-n", namespace.name]
    host, port = dead_address().split(":")
    pod = {"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": port}
    pod |= {"CA": cluster.authority.certificate, "GCE_METADATA_HOST": dead_address()}
    in_pod = [*private_mounts, "sh", "-c", script, "sh", *check]

    own, other = run(in_pod, pod), run(in_pod, pod | {"KUBECONFIG": cluster.admin_kubeconfig})

    assert own.returncode == 1 and dead_address() in own.stderr, own
    assert other.returncode == 0 and namespace.name in other.stdout, other


@contextmanager
def socks_proxy(port):
    """Joins every caller to that local port. Yields its URL, and the hosts that were asked for."""
    asked = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            caller = self.request

            def read(size):
                return caller.recv(size, socket.MSG_WAITALL)

            read(read(2)[1])  # These are the ways in which it could authenticate.
            caller.sendall(bytes([5, 0]))
            address_type = read(4)[3]
            asked.append(read({1: 4, 4: 16}.get(address_type) or read(1)[0]))
            read(2)
            caller.sendall(bytes([5, 0, 0, 1]) + bytes(6))
            with socket.create_connection((HOST, port)) as server, suppress(OSError):
                peers = {caller: server, server: caller}
                while ready := select.select(list(peers), [], [], 30)[0]:
                    if not (data := ready[0].recv(65536)):
                        return
                    peers[ready[0]].sendall(data)

    with socketserver.ThreadingTCPServer((HOST, 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"socks5://{HOST}:{proxy.server_address[1]}", asked
        finally:
            proxy.shutdown()


def test_a_socks_proxy_resolves_the_servers_name(cluster, namespace, new_adapter, tmp_path):
    """A private cluster's name often resolves only on the proxy's side."""
    kubeconfig, file = yaml.safe_load(cluster.admin_kubeconfig.read_text()), tmp_path / "proxied"
    with socks_proxy(cluster.api.port) as (url, asked):
        by_name = {"server": cluster.url.replace(HOST, "localhost"), "proxy-url": url}
        kubeconfig["clusters"][0]["cluster"] |= by_name
        file.write_text(yaml.safe_dump(kubeconfig))

        flags = ["--kubeconfig", file, "--only", "hpas", "-n", namespace.name]
        result = new_adapter({}).run("check", *flags)

    assert result.returncode == 0, result.stderr
    assert set(asked) == {b"localhost"}
