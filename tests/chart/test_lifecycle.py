"""From install to uninstall, with the guide's own commands and a real HPA."""

import json

import grpc
import pytest
import yaml

from rig import REPOSITORY
from rig.certificates import Authority
from rig.metrics import NODE_DUTY_CYCLE
from rig.monitoring import Monitoring
from rig.processes import run
from rig.project import container_series, node_series
from rig.waiting import contains, wait_for
from stage import NAME, docs
from stage.render import output, render
from stage.site import API_SERVICE, DEPLOYMENT, NODE_PERCENT, SECRETS


@pytest.fixture
def hpa_reads(namespace, monitoring):
    """Takes a percentage, which the GPUs then have, and waits until the example HPA shows it."""
    namespace.deploy("inference", 2, kind="StatefulSet", podManagementPolicy="Parallel")
    example = yaml.safe_load((REPOSITORY / "examples/hpa/gpu-duty-cycle.yaml").read_text())
    example["spec"] |= {"minReplicas": 2, "maxReplicas": 2}
    hpa = namespace.create(example)

    def wait(percent):
        for pod in namespace.pods("inference"):
            monitoring.project.hold(container_series(pod.name, namespace.name), percent)
        wait_for(lambda: namespace.describe(hpa), contains(f" {percent} / 50\n"), timeout=90)

    return wait


def test_helm_installs_upgrades_rolls_back_and_uninstalls(site, hpa_reads):
    site.run(site.with_values(docs.block("Install", "helm install")))
    first = site.wait_until_serving()
    hpa_reads(34)
    (certificate,) = {site.verified_certificate(each) for each in first}
    assert all(each.passes("livenessProbe") for each in first)
    assert not site.api.get(API_SERVICE).json["spec"].get("insecureSkipTLSVerify")
    # Logs come from a kubelet's own server, which this cluster lacks.
    tried = site.run(docs.block("Install", "helm test").replace(" --logs", ""))
    assert "Succeeded" in tried and f'"value":"{NODE_PERCENT}"' in tried
    check = docs.block("Install", "kubectl exec").strip()
    report = json.loads(output(site.exec(f"{check} -o json")))
    assert (report["findings"], report["notes"]) == ([], [])  # A note is a check that it skipped.

    config = site.values["config"] | {"crossNamespaceReaders": ["ops"]}
    site.run(site.with_values(docs.block("Upgrade", "helm upgrade"), config=config))
    second = site.wait_until_serving()
    assert not set(first) & set(second)
    hpa_reads(41)
    assert {site.verified_certificate(each) for each in second} == {certificate}

    site.run(docs.block("Upgrade", "helm rollback"))
    third = site.wait_until_serving()
    assert not set(second) & set(third)
    hpa_reads(27)
    assert {site.verified_certificate(each) for each in third} == {certificate}
    assert not [each.name for each in site.node.started if "forbidden" in each.process.log]

    site.run(docs.block("Uninstall", "helm uninstall"))
    site.wait_until_gone(API_SERVICE)
    site.wait_until_gone(f"{SECRETS}/{NAME}-tls")
    site.run(f"kubectl delete namespace {NAME} --timeout=90s")


def test_manifests_install_upgrade_roll_back_and_uninstall(site, hpa_reads):
    kustomization, apply = docs.blocks("Without Helm")
    original = site.values["config"]
    seen, certificates = set(), set()

    for config, percent in [
        (original, 34),
        (original | {"crossNamespaceReaders": ["ops"]}, 41),
        (original, 27),
    ]:
        site.values["config"] = config
        site.overlay(kustomization)
        site.run(apply)
        containers = site.wait_until_serving()
        assert not seen & set(containers)
        hpa_reads(percent)
        seen |= set(containers)
        certificates |= {site.verified_certificate(each) for each in containers}

    assert len(certificates) == 1
    site.run("kubectl delete -k my-adapter --timeout=90s")
    site.wait_until_gone(API_SERVICE)
    assert site.api.get(f"/api/v1/namespaces/{NAME}").status == 404


def test_manifests_are_what_the_chart_renders(tmp_path):
    output(run([REPOSITORY / "scripts/render-manifests.sh", tmp_path / "new"], {"HOME": tmp_path}))

    difference = run(
        ["diff", "--unified", "--recursive", REPOSITORY / "manifests", tmp_path / "new"]
    )

    assert difference.returncode == 0, f"Run scripts/render-manifests.sh.\n{difference.stdout}"
    kinds = sorted(each["kind"] for each in render({}, "--skip-tests"))
    files = (tmp_path / "new").iterdir()
    objects = [each for file in files for each in yaml.safe_load_all(file.read_text())]
    made = {"Kustomization": "ConfigMap"}  # By its generator.
    rendered = sorted(made.get(each["kind"], each["kind"]) for each in objects if "kind" in each)
    assert rendered == sorted([*kinds, "Namespace"]), "the script leaves a template out"


def test_the_default_config_finds_its_cluster_and_its_token_by_workload_identity(
    site, google_tokens, tmp_path
):
    authority = Authority(tmp_path / "pki", "google")
    site.put_secret("google", {"ca.crt": authority.certificate.read_bytes()})
    with Monitoring(authority.issue_server("localhost"), google_tokens) as google:
        google.project.hold(node_series("gpu-node", "GPU-1"), NODE_PERCENT)
        google.project.hold(node_series("gpu-node", "GPU-2", cluster_name="other"), 0)
        config = yaml.safe_load(render().config)
        # Only where Google is, and who vouches for it.
        stand_in = {"endpoint": google.endpoint, "tls": {"caFile": "secrets/google/ca.crt"}}
        config["sources"][0] |= stand_in

        notes = site.install(config=config, secrets=["google"], replicaCount=1, logFormat="json")
        (container,) = site.wait_until_serving()

        iam, read, check, _ = docs.commands_in(notes)
        assert f"/subject/ns/{NAME}/sa/{NAME}\n" in iam
        assert json.loads(site.run(read))["items"][0]["metricName"] == NODE_DUTY_CYCLE
        output(site.exec(check))
        assert all(json.loads(line)["message"] for line in container.process.log.splitlines())

        google.failure = (grpc.StatusCode.PERMISSION_DENIED, "Permission denied.")
        code, log = site.helm_test()
        assert code == 1 and "roles/monitoring.viewer" in log


def test_switching_the_api_service_off_removes_it_and_leaves_the_commands(site):
    site.install(replicaCount=1)
    site.wait_until_serving()

    notes = site.install(replicaCount=1, apiService={"create": False})

    site.wait_until_gone(API_SERVICE)
    site.wait_for_rollout()
    (get,) = docs.commands_in(notes)
    assert str(NODE_PERCENT) in output(site.exec(get)).split()
    code, log = site.helm_test()
    assert code == 0 and str(NODE_PERCENT) in log.split()
    assert site.api.get(API_SERVICE).status == 404


def test_on_the_hosts_network_it_avoids_the_kubelets_port_and_resolves_services(site):
    site.run(
        f"kubectl label --overwrite namespace {NAME} pod-security.kubernetes.io/enforce=privileged"
    )

    site.install("--set", "hostNetwork=true", replicaCount=1)

    (container,) = site.wait_until_serving()
    pod = container.pod["spec"]
    assert (pod["hostNetwork"], pod["dnsPolicy"]) == (True, "ClusterFirstWithHostNet")
    assert [each["hostPort"] for each in container.spec["ports"]] == [10450, 10451]
    # With as many replicas as nodes, a pod that surged would wait for its ports for ever.
    assert site.api.get(DEPLOYMENT).json["spec"]["strategy"]["rollingUpdate"]["maxSurge"] == 0


def test_the_upgrade_keeps_the_users_values_and_it_and_the_rollback_undo_a_kubectl_scale(site):
    def state():
        deployment = site.api.get(DEPLOYMENT).json["spec"]
        config = site.api.get(f"/api/v1/namespaces/{NAME}/configmaps/{NAME}").json["data"]
        return deployment["replicas"], deployment["template"], config

    site.node.paused = True
    (site.directory / "config.yaml").write_text(yaml.safe_dump(site.values["config"]))
    site.install("--set-file", "config=config.yaml", "--set", "image.tag=20270102")
    before = state()

    for start in ["helm upgrade", "helm rollback"]:
        site.run(f"kubectl scale deployment {NAME} --namespace {NAME} --replicas=3")
        site.run(docs.block("Upgrade", start).replace(" --wait", ""))
        assert state() == before
