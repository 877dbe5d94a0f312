"""What the chart's roles allow, and what admission makes of its objects."""

import functools
import json

import pytest

from rig import manifests
from rig.metrics import DUTY_CYCLE, GROUP, VERSION
from rig.waiting import equals, wait_for
from stage import NAME
from stage.render import render
from stage.site import CUSTOM_GROUP

ADAPTER = f"system:serviceaccount:{NAME}:{NAME}"
HPA = "system:serviceaccount:kube-system:horizontal-pod-autoscaler"
REGISTRATION = "apiregistration.k8s.io"


def allowed(site, user, verb, group, resource, **where):
    attributes = {"verb": verb, "group": group, "resource": resource, **where}
    review = {"spec": {"user": user, "resourceAttributes": attributes}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    return site.api.post(path, review).json["status"]["allowed"]


def test_the_adapter_may_write_only_events_and_its_own_objects(site):
    site.install(replicaCount=0)

    def may(*request, **where):
        return allowed(site, ADAPTER, *request, **where)

    wait_for(lambda: may("patch", REGISTRATION, "apiservices", name=f"{VERSION}.{GROUP}"))
    wait_for(lambda: may("patch", "", "secrets", name=f"{NAME}-tls", namespace=NAME))
    for verb in ["get", "list", "create", "patch", "update", "delete"]:
        assert may(verb, "", "events", namespace="default") == (verb in ["get", "create", "patch"])
        assert not may(verb, REGISTRATION, "apiservices", name="v1beta1.metrics.k8s.io")
        assert not may(verb, REGISTRATION, "apiservices")
        if verb != "get":
            assert not may(verb, REGISTRATION, "apiservices", name=f"v1beta1.{CUSTOM_GROUP}")
        assert not may(verb, "", "secrets", namespace=NAME)
        assert not may(verb, "", "secrets", name=f"{NAME}-tls", namespace="default")
        assert not may(verb, "", "configmaps", namespace="kube-system")
    assert not may("patch", "apps", "deployments", subresource="scale", namespace="default")


def test_it_may_delete_only_what_it_sets_the_owner_of():
    objects = render({"keda": {"enabled": True}})

    rules = [rule for each in objects for rule in each.get("rules", [])]
    deletable = [rule["resourceNames"] for rule in rules if "delete" in rule["verbs"]]
    assert sorted(deletable) == [[f"{NAME}-tls"], [f"{VERSION}.{GROUP}"]]


@pytest.mark.parametrize("custom", [False, True])
def test_rights_cover_only_the_group_that_is_registered(site, custom):
    def rights():
        names = [f"{VERSION}.{GROUP}", f"v1beta1.{CUSTOM_GROUP}", f"v1beta2.{CUSTOM_GROUP}"]
        writes = [
            allowed(site, ADAPTER, "patch", REGISTRATION, "apiservices", name=n) for n in names
        ]
        # Kubernetes' own role lets the HPA read both groups, but not under this name.
        reader = functools.partial(allowed, site, "system:vpa-recommender", namespace="default")
        return writes, [
            reader("list", GROUP, DUTY_CYCLE),
            reader("get", CUSTOM_GROUP, "pods", subresource=DUTY_CYCLE),
            reader("list", CUSTOM_GROUP, "hpa_status"),
        ]

    site.install(replicaCount=0, apiService={"create": not custom, "custom": custom})

    expected = [not custom, custom, custom]
    wait_for(rights, equals((expected, expected)))


def test_a_dcgm_service_lets_it_list_endpoints_in_that_namespace_alone(site, namespace):
    sources = [
        {"name": each, "type": "dcgm", "service": f"{namespace.name}/{each}"} for each in "ab"
    ]

    def may(verb, where):
        return allowed(site, ADAPTER, verb, "discovery.k8s.io", "endpointslices", namespace=where)

    site.install(replicaCount=0, config=json.dumps({"sources": sources}))

    wait_for(lambda: may("list", namespace.name))
    assert not may("list", NAME) and not may("create", namespace.name)
    site.install(replicaCount=0)
    wait_for(lambda: not may("list", namespace.name))


def test_both_names_of_the_hpa_and_a_namespaces_editors_may_read(site, namespace):
    for role in ["edit", "admin", "view"]:
        fields = {
            "roleRef": {"kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "User", "name": f"team-{role}"}],
        }
        namespace.create(manifests.manifest(manifests.RBAC, "RoleBinding", role, **fields))

    def reads(user, where=namespace.name):
        return allowed(site, user, "list", GROUP, DUTY_CYCLE, namespace=where)

    readers = ["system:vpa-recommender", "team-edit", "team-admin"]
    wait_for(lambda: not any(map(reads, readers)))

    site.install(replicaCount=0)

    wait_for(lambda: all(map(reads, readers)))
    assert not reads("team-view")
    assert not reads("team-edit", "default")
    # This version's own role lets the HPA read, so only the binding can show that ours does too.
    path = f"/apis/{manifests.RBAC}/clusterrolebindings/{NAME}-metrics-reader"
    subject = site.api.get(path).json["subjects"][0]
    assert "system:serviceaccount:{namespace}:{name}".format(**subject) == HPA


def create_dry(site, objects):
    (site.directory / "objects.json").write_text("\n".join(map(json.dumps, objects)))
    return site.shell("kubectl create --dry-run=server --validate=strict -f objects.json")


def test_the_restricted_standard_admits_the_pod_and_is_really_enforced(site):
    site.install(replicaCount=0)  # For the service account.

    def as_pod(values):
        pod = manifests.manifest("v1", "Pod", "a", spec=render(values).pod["spec"])
        pod["metadata"]["namespace"] = NAME
        return create_dry(site, [pod])

    assert as_pod({"persistence": {"enabled": True}, "secrets": ["a"]}).returncode == 0
    escalating = as_pod({"securityContext": {"allowPrivilegeEscalation": True}})
    assert 'violates PodSecurity "restricted' in escalating.stderr


def test_the_api_server_accepts_the_usual_options_under_the_longest_name(site):
    term = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"a": "b"}}}
    values = {
        "imagePullSecrets": [{"name": "pull"}],
        "commonLabels": {"team": "1"},
        "podAnnotations": {"a": "true"},
        "service": {"annotations": {"a": "1"}},
        "serviceAccount": {"annotations": {"iam.gke.io/gcp-service-account": "a@b.test"}},
        "nodeSelector": {"iam.gke.io/gke-metadata-server-enabled": "true"},
        "tolerations": [{"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 10**6}],
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}},
        "priorityClassName": "high",
        "podSecurityContext": {"runAsUser": 1_000_660_000},
        "podDisruptionBudget": {"minAvailable": "50%"},
        "networkPolicy": {"enabled": True},
        "keda": {"enabled": True},
        "secrets": ["with.dots"],
        "extraArgs": ["--ops-bind-address=::"],
        "extraEnv": [{"name": "KRB5_CONFIG", "value": "/krb5/krb5.conf"}],
        "extraVolumes": [{"name": "krb5", "configMap": {"name": "krb5"}}],
        "extraVolumeMounts": [{"name": "krb5", "mountPath": "/krb5"}],
    }
    objects = render(values, "--skip-tests", release="r" * 53)

    created = create_dry(site, objects)

    assert (created.returncode, created.stderr) == (0, "")
    pod = objects.pod["spec"]
    for key in ["imagePullSecrets", "nodeSelector", "tolerations", "affinity", "priorityClassName"]:
        assert pod[key] == values[key]
    assert objects.container["env"] == values["extraEnv"]
    assert objects.container["args"][-1:] == values["extraArgs"]
    assert objects.one("PodDisruptionBudget")["spec"]["minAvailable"] == "50%"
    assert all(each["metadata"]["labels"]["team"] == "1" for each in objects)
