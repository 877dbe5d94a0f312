"""Real etcd, kube-apiserver and kube-controller-manager, with no nodes.

The programs are those on PATH. With `RIG_KUBERNETES=1.32.3`, Kubernetes' own are instead that
version's in the cache folder, where `scripts/test.sh --all` installs it.
"""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from rig.certificates import Authority, client_tls, new_key, private_pem, public_pem
from rig.kube_api import KubeApi, certificate_user, write_kubeconfig
from rig.loopback import HOST, Client, free_ports
from rig.processes import Process, run

PROGRAMS = ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"]
FRONT_PROXY_NAME = "front-proxy-client"
FEATURE_GATES = "HPAScaleToZero=true"

# Seconds. Kubernetes' defaults are 15 and 300.
HPA_SYNC_PERIOD = 1
DOWNSCALE_STABILIZATION = 3

CONTROLLERS = [
    "clusterrole-aggregation",
    "deployment",
    "garbagecollector",
    "horizontalpodautoscaling",
    "namespace",
    "replicaset",
    "serviceaccount",
    "statefulset",
]


def missing_programs():
    return [program for program in PROGRAMS if not _find(program)]


def _find(program):
    version = os.environ.get("RIG_KUBERNETES")
    if not version or program == "etcd":
        return shutil.which(program)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return shutil.which(program, path=cache / f"usage-adapter/kubernetes-{version}/bin")


class ControlPlane:
    def __init__(self, directory, downscale_stabilization=DOWNSCALE_STABILIZATION, admission=()):
        """`admission` names the admission plugins to turn on beside the default ones."""
        self._directory = directory
        self._admission = admission
        self._downscale_stabilization = downscale_stabilization
        self._processes = {}
        self._port, self._etcd_port, self._peer_port = free_ports(3)
        self.url = f"https://{HOST}:{self._port}"

        self.authority = Authority(directory / "pki", "cluster-ca")
        self.front_proxy_authority = Authority(directory / "pki", "front-proxy-ca")
        admin = self.authority.issue_client("admin", group="system:masters")
        self.api = KubeApi(self._port, client_tls(self.authority, admin))
        self.admin_kubeconfig = self.kubeconfig("admin", certificate_user(admin))

        token_key = new_key()
        self._token_key, self._token_public_key = directory / "sa.key", directory / "sa.pub"
        self._token_key.write_text(private_pem(token_key))
        self._token_public_key.write_text(public_pem(token_key))

    def start(self):
        self._start_etcd()
        self._start_api_server()
        self._start_controller_manager()

    def stop(self):
        for process in reversed(self._processes.values()):
            process.kill()  # The data is throwaway, and large.
        shutil.rmtree(self._directory / "etcd", ignore_errors=True)

    def kubeconfig(self, name, user):
        file = self._directory / f"{name}.kubeconfig"
        return write_kubeconfig(file, self.url, self.authority, user)

    def kubectl(self, *arguments, stdin=""):
        """Runs kubectl as the administrator, and returns its `CompletedProcess`."""
        environment = {"KUBECONFIG": self.admin_kubeconfig, "HOME": self._directory}
        return run([_find("kubectl"), *arguments], environment, stdin=stdin)

    def controllers_paused(self):
        """Nothing scales for the length of a `with` block."""
        return self._processes["kube-controller-manager"].paused()

    @contextmanager
    def api_server_down(self):
        self._processes["kube-apiserver"].kill()
        try:
            yield
        finally:
            self._start_api_server()

    def _start_api_server(self):
        serving = self.authority.issue_server("localhost")
        front_proxy = self.front_proxy_authority.issue_client(FRONT_PROXY_NAME)
        flags = {
            "etcd-servers": f"http://{HOST}:{self._etcd_port}",
            "bind-address": HOST,
            "secure-port": self._port,
            "advertise-address": HOST,
            "endpoint-reconciler-type": "none",  # Any other refuses a loopback address.
            "service-cluster-ip-range": "10.96.0.0/24",
            "tls-cert-file": serving.certificate,
            "tls-private-key-file": serving.key,
            "client-ca-file": self.authority.certificate,
            "authorization-mode": "RBAC",
            "enable-admission-plugins": ",".join(self._admission),
            "profiling": "false",
            "feature-gates": FEATURE_GATES,
            "service-account-issuer": self.url,
            "service-account-key-file": self._token_public_key,
            "service-account-signing-key-file": self._token_key,
            "requestheader-client-ca-file": self.front_proxy_authority.certificate,
            "requestheader-allowed-names": FRONT_PROXY_NAME,
            "requestheader-username-headers": "X-Remote-User",
            "requestheader-group-headers": "X-Remote-Group",
            "requestheader-extra-headers-prefix": "X-Remote-Extra-",
            "proxy-client-cert-file": front_proxy.certificate,
            "proxy-client-key-file": front_proxy.key,
        }
        self._launch("kube-apiserver", flags, self.api, "/readyz")

    def _start_etcd(self):
        clients, peers = f"http://{HOST}:{self._etcd_port}", f"http://{HOST}:{self._peer_port}"
        flags = {
            "data-dir": self._directory / "etcd",
            "listen-client-urls": clients,
            "advertise-client-urls": clients,
            "listen-peer-urls": peers,
            "initial-advertise-peer-urls": peers,
            "initial-cluster": f"default={peers}",
            "heartbeat-interval": 10,
            "election-timeout": 100,
            "unsafe-no-fsync": "true",
        }
        self._launch("etcd", flags, Client(self._etcd_port), "/health")

    def _start_controller_manager(self):
        identity = self.authority.issue_client("system:kube-controller-manager")
        flags = {
            "kubeconfig": self.kubeconfig("controller-manager", certificate_user(identity)),
            "secure-port": 0,
            "leader-elect": "false",
            "feature-gates": FEATURE_GATES,
            "kube-api-qps": 200,
            "kube-api-burst": 400,
            # Each controller gets its own account, as on a real cluster, so RBAC mistakes show.
            "use-service-account-credentials": "true",
            "service-account-private-key-file": self._token_key,
            "root-ca-file": self.authority.certificate,
            "controllers": ",".join(CONTROLLERS),
            "horizontal-pod-autoscaler-sync-period": f"{HPA_SYNC_PERIOD}s",
            "horizontal-pod-autoscaler-downscale-stabilization": (
                f"{self._downscale_stabilization}s"
            ),
        }
        first_product = "/api/v1/namespaces/default/serviceaccounts/default"
        self._launch("kube-controller-manager", flags, self.api, first_product)

    def _launch(self, program, flags, client, ready_path):
        command = [_find(program), *(f"--{name}={value}" for name, value in flags.items())]
        process = self._processes[program] = Process(command, self._directory / f"{program}.log")
        process.wait_for(lambda: client.get(ready_path).status == 200)
