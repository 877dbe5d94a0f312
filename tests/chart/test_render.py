"""What the chart renders, and what it refuses."""

import json
import re

import pytest
import yaml

from rig.adapter import BINARY
from rig.processes import run
from stage import CHART, IMAGE, NAME, docs
from stage.render import helm, output, refusal, render, template

GKE = {"name": "gke", "type": "cloud-monitoring"}
DEFAULT_SOURCES = [GKE, {"name": "models", "type": "inference"}]
YARN = {"name": "hadoop", "type": "yarn", "urls": ["http://rm:8088"]}
ON = {"enabled": True}
AMD64_IMAGE = {"repository": IMAGE, "architecture": "amd64"}
DEFAULTS = yaml.safe_load((CHART / "values.yaml").read_text())
EVERYTHING = {
    "apiService": {"custom": True},
    "keda": ON,
    "secrets": ["a.b"],
    "tls": {"certManager": ON},
    "persistence": ON,
    "networkPolicy": ON,
    "serviceMonitor": ON,
    "prometheusRule": ON,
    "podMonitoring": ON | {"rules": True},
}
CUSTOM_ALONE = {"apiService": {"create": False, "custom": True}}
VARIANTS = [{}, EVERYTHING, {"apiService": {"create": False}}, {"tls": {"existingSecret": "own"}}]
VARIANTS += [CUSTOM_ALONE]


@pytest.mark.parametrize("values", VARIANTS)
def test_lint_passes(values):
    assert "0 chart(s) failed" in output(helm("lint", "--strict", CHART, values=values))


def test_lint_passes_with_no_values_at_all(tmp_path):
    output(run(["helm", "lint", "--strict", CHART], {"HOME": tmp_path}))


@pytest.mark.parametrize("values", VARIANTS)
def test_renders_are_identical_and_hold_nothing_that_the_adapter_makes(values):
    text = output(template(values))

    assert output(template(values)) == text
    assert not re.search("kind: (Secret|APIService)|PRIVATE KEY|insecureSkipTLSVerify", text)
    assert {each["metadata"].get("namespace") for each in render(values)} == {NAME, None}


@pytest.mark.parametrize(
    "setting", ["replicas=3", "image.repo=a", "apiService.crate=false", "tls.certManager.enable=1"]
)
def test_a_misspelt_value_is_refused_by_name(setting):
    key = setting.split("=")[0].split(".")[-1]
    assert re.search(rf"\b{key}\b.* not allowed", refusal({}, "--set", setting))


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        ({"image": {}}, "image.repository is required"),
        ({"image": {"repository": f"{IMAGE}:1.0"}}, "Move that to image.tag"),
        ({"tls": {"existingSecret": "own", "certManager": ON}}, "Set only one"),
        ({"prometheusRule": ON}, "needs serviceMonitor.enabled"),
        ({"podMonitoring": {"rules": True}}, "needs podMonitoring.enabled"),
        ({"config": "config.yaml"}, "--set-file config=FILE"),
        ({"config": {"history": {}}}, "--set persistence.enabled=true"),
        ({"config": "history: {}"}, "--set persistence.enabled=true"),
        ({"config": {"sources": [GKE]}, "persistence": ON}, "Add `history: {}`"),
        ({"config": {"history": {"path": "h.db"}}, "persistence": ON}, "not on the volume"),
        ({"keda": ON | {"port": 8080}}, "keda.port must differ"),
        ({"keda": ON | {"port": 443}}, "keda.port must differ"),
        ({"keda": ON | {"port": 443}, **CUSTOM_ALONE}, "keda.port must differ"),
        ({"config": {"sources": [{"type": "dcgm", "service": "exporter"}]}}, "NAMESPACE/NAME"),
        ({"logFormat": "xml"}, "logFormat"),
        ({"hostNetwork": True, "containerPorts": {"https": 10250}}, "is the kubelet's"),
        ({"hostNetwork": True, "keda": ON | {"port": 10451}}, "keda.port must differ"),
        (
            {"image": AMD64_IMAGE, "nodeSelector": {"kubernetes.io/arch": "arm64"}},
            "an image for amd64 cannot run",
        ),
        # As a number, 1.10 would name the image 1.1.
        ({"image": {"repository": IMAGE, "tag": 1.10}}, "tag"),
    ],
)
def test_a_mistake_is_refused_with_its_fix(values, advice):
    assert advice in refusal(values)


@pytest.mark.parametrize(
    ("lifetime", "valid"),
    [(each, True) for each in ["10s", "5s5s", "0h1m", "1w2d3h", "36500d"]]
    + [(each, False) for each in ["", "9s", "0d", "0m09s", "1h1d", "36501d"]],
)
def test_the_chart_accepts_the_lifetimes_that_the_adapter_does(lifetime, valid):
    rendered = template({"tls": {"lifetime": lifetime}})
    # With no cluster to find, `serve` stops in either case, but for different reasons.
    flags = ["--register=a/b", "--tls-secret=c", "--tls-lifetime", lifetime]
    started = run([BINARY, "serve", *flags, "--kubeconfig=/nonexistent"])

    assert (rendered.returncode == 0) == valid == ("lifetime" not in rendered.stderr)
    assert started.returncode == 2 and ("--tls-lifetime" not in started.stderr) == valid


def test_the_defaults_need_only_the_image():
    objects = render({}, "--kube-version", "v1.34.3-gke.100")

    assert yaml.safe_load(objects.config) == {"sources": DEFAULT_SOURCES}
    assert objects.one("Deployment")["spec"]["replicas"] == 2
    assert objects.one("PodDisruptionBudget")["spec"]["maxUnavailable"] == 1
    assert {"name": "https", "containerPort": 10250} in objects.container["ports"]
    assert objects.container["securityContext"]["readOnlyRootFilesystem"]
    version = output(run([BINARY, "--version"])).split()[-1]
    assert objects.container["image"] == f"{IMAGE}:{version}"
    assert f'"$IMAGE:{version}"' in docs.block("Install", "IMAGE=")


def test_a_config_map_comes_out_with_nothing_added_and_its_numbers_whole():
    limits = {"series": 1_000_000, "replyBytes": 2**32}
    config = {"sources": [GKE], "limits": limits, "hpaBinding": False}

    text = render({"config": config}).config

    assert yaml.safe_load(text) == config
    assert "series: 1000000\n" in text


@pytest.mark.parametrize(
    "config",
    [
        {"exportUsage": True, "limits": {"series": 1_000_000}},
        "  exportUsage: true\n  limits: {series: 1000000}",
        '{"sources": null, "exportUsage": true, "limits": {"series": 1000000}}',
    ],
)
def test_a_config_with_no_sources_gets_the_default_ones(config):
    text = render({"config": config}).config

    rest = {"exportUsage": True, "limits": {"series": 1_000_000}}
    assert yaml.safe_load(text) == {"sources": DEFAULT_SOURCES, **rest}
    assert "series: 1000000\n" in text


@pytest.mark.parametrize(
    "text", ["# {{ .Mine }}\nsources: []\n", "  sources: []", "\nsources: []\r\n# é \r\n"]
)
def test_a_config_file_comes_out_byte_for_byte(text, tmp_path):
    (tmp_path / "config.yaml").write_bytes(text.encode())
    assert render({}, "--set-file", f"config={tmp_path}/config.yaml").config == text


@pytest.mark.parametrize(
    "values",
    [
        yaml.safe_load(docs.block("Configuration", "config:")),
        {"config": json.dumps({"sources": [YARN]}), "replicaCount": 3},
        {"persistence": ON},
    ],
)
def test_state_in_the_process_means_one_replica_and_no_budget(values):
    objects = render(values)

    assert objects.one("Deployment")["spec"]["replicas"] == 1
    assert not objects.all("PodDisruptionBudget")


def test_persistence_adds_a_history_to_the_default_config_and_can_use_an_existing_claim():
    objects = render({"persistence": ON | {"existingClaim": "mine"}})

    assert yaml.safe_load(objects.config) == {"sources": DEFAULT_SOURCES, "history": {}}
    assert not objects.all("PersistentVolumeClaim")
    volume = {"name": "history", "persistentVolumeClaim": {"claimName": "mine"}}
    assert volume in objects.pod["spec"]["volumes"]
    assert objects.pod["spec"]["securityContext"]["fsGroup"] == 65532


def test_without_rbac_no_owner_is_named_that_would_never_exist():
    values = {"rbac": {"create": False}, "serviceAccount": {"create": False, "name": "a"}}
    values |= {"keda": ON, "config": {"sources": [{"type": "dcgm", "service": "gpus/exporter"}]}}
    objects = render(values)

    assert not [each for each in objects if re.search("Role|ServiceAccount", each["kind"])]
    assert not [each for each in objects.container["args"] if each.startswith("--owner-role")]
    assert objects.pod["spec"]["serviceAccountName"] == "a"


def test_the_service_selects_the_adapter_and_not_the_test_pod():
    objects = render({"podLabels": {"app.kubernetes.io/name": "mine", "team": "a"}})
    selector = objects.one("Service")["spec"]["selector"].items()

    assert selector <= objects.pod["metadata"]["labels"].items()
    assert not selector <= objects.one("Pod")["metadata"]["labels"].items()
    assert objects.pod["metadata"]["labels"]["team"] == "a"


@pytest.mark.parametrize(
    ("values", "said", "unsaid"),
    [
        ({}, "--role=roles/monitoring.viewer", "WARNING"),
        (
            {"serviceAccount": {"annotations": {"iam.gke.io/gcp-service-account": "a@b.test"}}},
            "add-iam-policy-binding a@b.test",
            "principal://",
        ),
        ({"config": {"sources": [YARN]}}, "It runs one replica", "gcloud"),
        ({"config": {"sources": []}}, "WARNING: config lists no sources", "gcloud"),
        ({"hostNetwork": True}, "must reach the nodes' port 10450", "principal://"),
        ({"keda": ON}, "WARNING: KEDA's metrics server needs the APIService", "no sources"),
        ({"keda": ON, "apiService": {"create": False}}, "--set apiService.custom=true", "WARNING"),
        (
            {
                "config": {
                    "sources": [{"name": "a", "type": "prometheus", "auth": {"google": True}}]
                }
            },
            "--role=roles/monitoring.viewer",
            "KEDA",
        ),
        ({"rbac": {"create": False}}, "kubectl delete apiservice", "WARNING"),
        (
            {"rbac": {"create": False}, "keda": ON, **CUSTOM_ALONE},
            "delete apiservice v1beta1.custom.metrics.k8s.io v1beta2.custom.metrics.k8s.io\n",
            "WARNING",
        ),
    ],
)
def test_the_notes_suit_the_values(site, values, said, unsaid):
    site.values = values

    notes = site.install("--dry-run=client").partition("\nNOTES:\n")[2]

    assert said in notes and unsaid not in notes


def test_a_digest_wins_over_the_tag():
    image = {"repository": "registry.test:5000/a", "tag": "1", "digest": f"sha256:{'0' * 64}"}
    assert render({"image": image}).container["image"] == f"registry.test:5000/a@{image['digest']}"


@pytest.mark.parametrize("tag", [20270102, 20270102120000, 0])
def test_a_tag_may_be_a_number(tag):
    # Helm makes an integer of a flag, and a float of what is in a file.
    by_flag = render({}, "--set", f"image.tag={tag}")
    by_file = render({"image": {"repository": IMAGE, "tag": tag}})

    assert by_flag.container["image"] == by_file.container["image"] == f"{IMAGE}:{tag}"


def test_an_image_of_one_architecture_keeps_both_pods_to_such_nodes():
    objects = render({"image": AMD64_IMAGE, "nodeSelector": {"pool": "a"}})

    for pod in [objects.pod, objects.one("Pod")]:
        assert pod["spec"]["nodeSelector"] == {"kubernetes.io/arch": "amd64", "pool": "a"}
    assert "nodeSelector" not in render().pod["spec"]


ISTIO_EXCLUDES = "traffic.sidecar.istio.io/excludeInboundPorts"


@pytest.mark.parametrize(
    ("values", "ports"),
    [
        ({}, "10250"),
        ({"containerPorts": {"https": 6443}, "keda": ON}, "6443,9090"),
        ({"podAnnotations": {ISTIO_EXCLUDES: "8080, 10250"}, "keda": ON}, "8080,10250,9090"),
        ({"apiService": {"create": False}}, None),
    ],
)
def test_ports_with_their_own_mutual_tls_bypass_istios_sidecar(values, ports):
    assert render(values).pod["metadata"]["annotations"].get(ISTIO_EXCLUDES) == ports


def test_the_readme_and_the_schema_have_every_value():
    readme = (CHART / "README.md").read_text()
    named = set(re.findall(r"`([\w.]+)`", "".join(re.findall(r"^\| `.*? \|", readme, re.M))))

    def check(path, default, schema):
        if path not in named:
            assert isinstance(default, dict) and default, f"README.md lacks {path}"
            assert schema["additionalProperties"] is False
            assert set(schema["properties"]) - set(default) <= {"global", "enabled"}
            for key, value in default.items():
                check(f"{path}.{key}".lstrip("."), value, schema["properties"][key])

    check("", DEFAULTS, json.loads((CHART / "values.schema.json").read_text()))
