import functools
from contextlib import ExitStack

import pytest

from on_call.staging import SOURCE_SETTINGS, Workload
from on_call.terminal import Terminal
from rig import manifests
from rig.adapter import SERVICE
from rig.loopback import free_ports
from rig.metrics import CUSTOM_GROUP, CUSTOM_VERSIONS, GROUP, VERSION
from rig.namespace import Namespace

API_SERVICES = "/apis/apiregistration.k8s.io/v1/apiservices"
REGISTERED = {
    "external": [f"{VERSION}.{GROUP}"],
    "custom": [f"{version}.{CUSTOM_GROUP}" for version in CUSTOM_VERSIONS],
}


@pytest.fixture
def config(monitoring):
    return monitoring.config(**SOURCE_SETTINGS)


@pytest.fixture
def new_terminal(cluster, new_adapter):
    return functools.partial(Terminal, cluster, new_adapter)


@pytest.fixture
def terminal(cluster, new_terminal):
    """The administrator's."""
    return new_terminal(cluster.admin_kubeconfig)


@pytest.fixture
def new_workload(cluster, monitoring):
    """Each has a namespace of its own."""
    with ExitStack() as stack:

        def create(prefix="on-call", name="web"):
            namespace = Namespace(cluster, prefix)
            stack.callback(namespace.stop_autoscaling)
            return Workload(namespace, monitoring.project, name)

        yield create


@pytest.fixture
def adapter_rules(cluster):
    return cluster.api.get(f"/apis/{manifests.RBAC}/clusterroles/usage-adapter").json["rules"]


@pytest.fixture
def kubeconfig_with(cluster, namespace):
    """The kubeconfig of a new account that has these rules everywhere."""

    def create(rules):
        name = namespace.name
        cluster.api.create(manifests.manifest(manifests.RBAC, "ClusterRole", name, rules=rules))
        binding = manifests.adapter_role_binding(name, namespace.account("adapter"))
        binding["roleRef"]["name"] = name
        cluster.api.create(binding)
        return cluster.kubeconfig(name, {"token": cluster.token(name, "adapter")})

    return create


@pytest.fixture
def self_registering(cluster, config, new_adapter, adapter_rules, kubeconfig_with):
    """Starts replicas that register one group, as the chart's do. Only the first gets requests."""
    to_register = {"apiGroups": ["apiregistration.k8s.io"], "resources": ["apiservices"]}
    kubeconfig = kubeconfig_with([*adapter_rules, to_register | {"verbs": ["*"]}])

    with ExitStack() as stack:

        def start(group, *flags, replicas=1):
            adapters = [new_adapter(config, kubeconfig) for _ in range(replicas)]
            first = adapters[0]
            [first.port] = free_ports(1)
            cluster.api.apply(manifests.registration(SERVICE, first.port, first.authority)[0])
            for name in REGISTERED[group]:
                cluster.api.delete(f"{API_SERVICES}/{name}")
                stack.callback(cluster.api.delete, f"{API_SERVICES}/{name}")
            service = "{namespace}/{name}:{port}".format(**SERVICE, port=first.port)
            for adapter in adapters:
                adapter.authority, adapter.identity = first.authority, first.identity
                adapter.serve_flags = ["--register", service, "--register-groups", group, *flags]
                adapter.serve_flags += ["--tls-ca-file", first.authority.certificate]
                stack.callback(adapter.stop)  # Or else it might register again.
                adapter.start()
            return adapters

        yield start
