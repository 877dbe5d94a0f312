"""What `check` says of the APIService, RBAC and the sources, with each fault made for real."""

import base64
import json
import shlex
import time
from contextlib import contextmanager

import grpc
import pytest

from check.report import Report, wording
from rig import manifests
from rig.adapter import SERVICE, SERVICE_DNS_NAME
from rig.certificates import Authority, server_tls
from rig.kube_api import object_path, write_kubeconfig
from rig.loopback import HOST, Server, dead_address
from rig.metrics import API_SERVICE, DISCOVERY, GROUP, VERSION
from rig.project import container_series, node_series
from rig.waiting import contains, equals, wait_for

CLUSTER_ROLES = f"/apis/{manifests.RBAC}/clusterroles"


@pytest.fixture(autouse=True)
def _deployment(cluster):
    """It runs nothing here, but `check` learns the adapter's service account from it."""
    deployment = manifests.workload(SERVICE["name"], 1) | {"metadata": SERVICE}
    deployment["spec"]["template"]["spec"]["serviceAccountName"] = SERVICE["name"]
    cluster.api.apply(deployment)
    yield
    cluster.api.delete(object_path(deployment))
    cluster.api.delete(API_SERVICE)


@pytest.fixture
def adapter(install, monitoring, namespace, deploy):
    installed = install(monitoring.config())
    deploy("inference", [50])
    wait_for(lambda: namespace.read().values)
    return installed


@pytest.fixture
def finds(check_cluster):
    """Waits until `check` has this finding and no other, and returns all that it says."""
    return lambda finding_id, *flags: wording(
        wait_for(lambda: check_cluster(*flags).only(finding_id))
    )


def available(cluster):
    conditions = cluster.api.get(API_SERVICE).json["status"].get("conditions", [])
    return any(condition["status"] == "True" for condition in conditions)


def point_api_service_at(cluster, service, port, authority):
    """Unlike `Cluster.register`, this does not expect the server to work."""
    cluster.api.delete(API_SERVICE)
    for manifest in manifests.registration(service, port, authority):
        cluster.api.apply(manifest)


@contextmanager
def rules_removed(cluster, role, unwanted):
    path = f"{CLUSTER_ROLES}/{role}"
    rules = cluster.api.get(path).json["rules"]
    kept = [rule for rule in rules if not unwanted(rule)]
    assert kept != rules
    assert cluster.api.patch(path, {"rules": kept}).json
    try:
        yield
    finally:
        assert cluster.api.patch(path, {"rules": rules}).json


def test_healthy_installation_has_no_finding(adapter, cluster, check_cluster):
    wait_for(lambda: available(cluster))

    assert check_cluster().ids == []
    assert check_cluster("--config", adapter.config).ids == []


def test_api_server_that_cannot_be_reached_is_no_clean_bill(cluster, program, tmp_path):
    kubeconfig = tmp_path / "kubeconfig"
    text = cluster.admin_kubeconfig.read_text()
    kubeconfig.write_text(text.replace(cluster.url, f"https://{dead_address()}"))

    result = program.run("check", "--kubeconfig", kubeconfig)

    assert result.returncode != 0
    assert dead_address() in result.stdout + result.stderr


def test_user_with_few_rights_is_told_what_was_not_checked(adapter, cluster, program, namespace):
    namespace.account("intern")
    kubeconfig = cluster.kubeconfig("intern", {"token": cluster.token(namespace.name, "intern")})

    result = program.run("check", "--kubeconfig", kubeconfig, "-n", namespace.name)

    assert "forbidden" in (result.stdout + result.stderr).lower()
    assert "no-api-service" not in result.stdout


def test_an_installation_of_which_nothing_could_be_read_does_not_pass(cluster, program, namespace):
    namespace.account("intern")
    kubeconfig = cluster.kubeconfig("intern", {"token": cluster.token(namespace.name, "intern")})

    result = program.run("check", "--kubeconfig", kubeconfig, "--only", "install")

    said = result.stdout + result.stderr
    assert result.returncode == 1 and "No problems found" not in said
    assert "APIService" in said and "forbidden" in said


class TestApiService:
    def test_missing(self, adapter, cluster, finds):
        cluster.api.delete(API_SERVICE)

        assert f"{VERSION}.{GROUP}" in finds("no-api-service")

    def test_owned_by_another_adapter(self, cluster, namespace, finds, tmp_path):
        service = {"namespace": namespace.name, "name": "other-metrics"}
        authority = Authority(tmp_path, "other-ca")
        identity = authority.issue_server("{name}.{namespace}.svc".format(**service))
        resource = {"name": "externalmetrics", "kind": "ExternalMetricValueList", "verbs": ["get"]}
        discovery = {
            "kind": "APIResourceList",
            "apiVersion": "v1",
            "groupVersion": f"{GROUP}/{VERSION}",
            "resources": [resource | {"namespaced": True}],
        }

        def respond(request):
            found = request.path.partition("?")[0] == DISCOVERY
            request.reply(*(200, discovery) if found else (404, "404 page not found"))

        with Server(respond, server_tls(identity)) as other:
            point_api_service_at(cluster, service, other.server_port, authority)

            assert f"{namespace.name}/other-metrics" in finds("api-service-taken")

    def test_adapter_is_down(self, new_adapter, cluster, finds):
        stopped = new_adapter({}).start()
        stopped.stop()
        point_api_service_at(cluster, SERVICE, stopped.port, stopped.authority)

        assert "connection refused" in finds("api-service-unavailable")

    def test_certificate_is_not_verified(self, adapter, cluster, finds):
        unverified = {"insecureSkipTLSVerify": True, "caBundle": None}
        assert cluster.api.patch(API_SERVICE, {"spec": unverified}).json

        assert "insecureSkipTLSVerify" in finds("unverified-tls")

    def test_certificate_has_the_wrong_name(self, new_adapter, monitoring, cluster, finds):
        misnamed = new_adapter(monitoring.config(), cluster.adapter_kubeconfig)
        misnamed.identity = misnamed.authority.issue_server("usage-adapter.default.svc")
        point_api_service_at(cluster, SERVICE, misnamed.start().port, misnamed.authority)
        wait_for(lambda: available(cluster))

        assert SERVICE_DNS_NAME in finds("read-fails")

    def test_keda_has_replaced_the_ca(self, adapter, cluster, finds, tmp_path):
        kedas = Authority(tmp_path, "keda").certificate.read_bytes()
        patch = {
            "metadata": {"labels": {"app.kubernetes.io/managed-by": "usage-adapter"}},
            "spec": {"caBundle": base64.b64encode(kedas).decode()},
        }
        assert cluster.api.patch(f"{API_SERVICE}?fieldManager=keda", patch).json

        said = finds("read-fails")

        assert "last written by keda" in said
        assert "--enable-apiservice-patching=false" in said

    def test_probe_refuses_the_certificate(self, adapter, cluster, program, tmp_path):
        """Only Kubernetes 1.36 writes this condition, so a proxy puts it in."""
        message = "tls: failed to verify certificate: x509: certificate signed by unknown authority"
        condition = {"type": "Available", "status": "False", "reason": "Probe", "message": message}

        def respond(request):
            is_post = request.command == "POST"
            api, path = cluster.api, request.path
            reply = api.post(path, json.loads(request.body)) if is_post else api.get(path)
            body = reply.text
            if request.path == API_SERVICE:
                body = reply.json | {"status": {"conditions": [condition]}}
            request.reply(reply.status, body)

        with Server(respond, server_tls(cluster.authority.issue_server(HOST))) as newer:
            url = f"https://{newer.address}"
            kubeconfig = write_kubeconfig(
                tmp_path / "newer", url, cluster.authority, {"token": "x"}
            )
            report = Report(program, "--kubeconfig", kubeconfig, "--only", "install")

        said = wording(report.only("api-service-unavailable"))
        assert SERVICE_DNS_NAME in said
        assert "firewall" not in said


class TestRbac:
    def test_hpa_controller_may_not_read_metrics(self, adapter, cluster, check_cluster):
        role = "system:controller:horizontal-pod-autoscaler"
        with rules_removed(cluster, role, lambda rule: GROUP in rule["apiGroups"]):
            fix = wait_for(lambda: check_cluster().only("hpa-rbac"))["fix"]

            for command in fix.split("&&"):
                assert cluster.kubectl(*shlex.split(command)[1:]).returncode == 0
            wait_for(lambda: check_cluster().ids, equals([]))
        cluster.kubectl("delete", "clusterrole,clusterrolebinding", "read-external-metrics")

    def test_adapter_may_not_watch_pods(self, adapter, cluster, finds):
        with rules_removed(cluster, "usage-adapter", lambda rule: "pods" in rule["resources"]):
            assert "pods" in finds("adapter-rbac")


@pytest.mark.parametrize("polls_itself", [False, True], ids=["asking-the-adapter", "with-config"])
class TestSources:
    @pytest.fixture
    def source_finding(self, finds, polls_itself):
        def find(finding_id, adapter):
            return finds(finding_id, *["--config", adapter.config] * polls_itself)

        return find

    def test_unreachable(self, install, monitoring, source_finding):
        adapter = install(monitoring.config(endpoint=dead_address()))

        wait_for(lambda: source_finding("source-fails", adapter), contains(dead_address()))

    def test_unreachable_resource_manager(self, install, source_finding):
        source = {"name": "hadoop", "type": "yarn", "urls": [f"http://{dead_address()}"]}
        adapter = install({"sources": [source]})

        wait_for(lambda: source_finding("source-fails", adapter), contains(dead_address()))

    def test_permission_denied(self, install, monitoring, source_finding):
        monitoring.failure = (grpc.StatusCode.PERMISSION_DENIED, "timeSeries.list denied")
        adapter = install(monitoring.config())

        wait_for(lambda: source_finding("source-fails", adapter), contains("monitoring.viewer"))

    def test_stale(self, install, monitoring, node, source_finding):
        series = [node_series(node, "GPU-a"), container_series("pod")]
        monitoring.project.record(dict.fromkeys(series, 50), at=time.time() - 40)
        adapter = install(monitoring.config(maxAge="30s"))

        assert "maxAge" in source_finding("source-stale", adapter)
