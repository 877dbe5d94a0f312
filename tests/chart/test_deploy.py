"""scripts/deploy.sh, with real helm and kubectl. Stand-ins play docker, gcloud and `exec`."""

import json
import shlex

import pytest

from rig import REPOSITORY, manifests
from rig.certificates import Authority
from rig.kube_api import object_path
from rig.monitoring import Monitoring
from rig.processes import run
from rig.project import node_series
from stage import IMAGE, NAME
from stage.other_adapter import TAKEN
from stage.render import output
from stage.site import API_SERVICE, DEPLOYMENT, NODE_PERCENT
from stage.stand_ins import StandIns

SCRIPT = REPOSITORY / "scripts/deploy.sh"
CONTEXT = "gke_acme-ml_us-central1_prod"


@pytest.fixture
def tools(site, tmp_path):
    def execute(arguments):
        (container,) = [each for each in site.node.ready() if f"pod/{each.name}" in arguments]
        command = container.command(arguments[arguments.index("--") + 2 :])
        result = run(command, container.environment)
        return result.returncode, result.stdout + result.stderr

    with StandIns(tmp_path / "bin") as running:
        running.add("docker")
        running.add("gcloud", lambda _: (0, "4242"))
        running.add("kubectl", execute, only="exec")
        yield running


@pytest.fixture
def deploy(site, tools):
    site.run("kubectl config view --raw --flatten >kubeconfig")
    environment = {"KUBECONFIG": site.directory / "kubeconfig", "PATH": tools.path}
    rename = f'kubectl config rename-context "$(kubectl config current-context)" {CONTEXT}'
    output(site.shell(rename, environment))
    return lambda arguments: site.shell(f"{shlex.quote(str(SCRIPT))} {arguments}", environment)


def pod_spec(site):
    return site.api.get(DEPLOYMENT).json["spec"]["template"]["spec"]


def test_it_builds_installs_prints_the_grant_checks_and_then_upgrades(
    site, tools, deploy, google_tokens, tmp_path
):
    authority = Authority(tmp_path / "pki", "google")
    site.put_secret("google", {"ca.crt": authority.certificate.read_bytes()})
    with Monitoring(authority.issue_server("localhost"), google_tokens) as google:
        google.project.hold(node_series("gpu-node", "GPU-1"), NODE_PERCENT)
        source = {"name": "gke", "type": "cloud-monitoring", "endpoint": google.endpoint}
        source["tls"] = {"caFile": "secrets/google/ca.crt"}
        config = site.values["config"] | {"sources": [source]}
        values = {"config": config, "secrets": ["google"], "replicaCount": 1}

        printed = output(deploy(site.with_values("$IMAGE --", **values)))

        image = pod_spec(site)["containers"][0]["image"]
        assert tools.called("docker") == [
            f"build --platform linux/amd64 --tag {image} {REPOSITORY}",
            f"push {image}",
        ]
        assert pod_spec(site)["nodeSelector"] == {"kubernetes.io/arch": "amd64"}
        assert "gcloud projects add-iam-policy-binding acme-ml " in printed
        assert "/projects/4242/locations/global/workloadIdentityPools/acme-ml.svc" in printed
        assert "PROJECT_" not in printed
        assert [each.split()[1:3] for each in tools.called("gcloud")] == [["projects", "describe"]]
        assert "No problems found" in printed.partition("== Checking")[2]
        assert site.read().values == [str(NODE_PERCENT)]

    # Google is gone now, so `check` has something to find.
    site.run(f"kubectl scale deployment {NAME} --namespace {NAME} --replicas=2")
    again = deploy("$IMAGE --tag=20270102")

    assert again.returncode == 1 and "installed, but `check` did not pass" in again.stderr
    assert pod_spec(site)["containers"][0]["image"] == f"{IMAGE}:20270102"
    kept = json.loads(site.run(f"helm get values {NAME} --namespace {NAME} -o json"))
    assert kept["config"] == config


def test_a_taken_group_stops_it_before_the_build(site, tools, deploy, other_adapter):
    other_adapter.register(API_SERVICE)

    result = deploy(site.with_values("$IMAGE --"))

    assert result.returncode == 1 and TAKEN in result.stderr
    assert tools.calls == []


def test_it_builds_for_the_nodes_and_installs_nothing_if_the_push_fails(site, tools, deploy):
    tools.add("docker", lambda arguments: (int(arguments[0] == "push"), ""))
    node = manifests.node("arm-node", "2")
    node["metadata"]["labels"] = {"kubernetes.io/arch": "arm64"}
    site.api.create(node)
    try:
        result = deploy(site.with_values("$IMAGE --namespace elsewhere --"))
    finally:
        site.api.delete(object_path(node))

    assert result.returncode == 1 and "Log in to registry.test" in result.stderr
    assert "--platform linux/arm64" in tools.called("docker")[0]
    assert site.api.get("/api/v1/namespaces/elsewhere").status == 404


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([], "as REGISTRY/usage-adapter"),
        ([f"{IMAGE}:1"], "any tag with --tag"),
        ([IMAGE, "--set", "a=b"], "go after --"),
        ([IMAGE, "--arch", "x86"], "amd64 or arm64"),
        ([IMAGE, "--tag"], "needs a value"),
    ],
)
def test_a_mistake_is_refused_with_its_fix(arguments, advice):
    result = run([SCRIPT, *arguments])
    assert result.returncode == 2 and advice in result.stderr
