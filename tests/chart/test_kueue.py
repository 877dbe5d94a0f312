"""What a kueue source changes in the chart."""

import json

import pytest

from rig.kueue import GROUP, PLURALS, SOURCE
from rig.waiting import equals, wait_for
from stage.render import render
from test_access import ADAPTER, allowed

REPLAY = {"name": "saved", "type": "kueue", "replay": "/saved"}
GKE = {"name": "gke", "type": "cloud-monitoring"}


def kueue_rules(objects):
    rules = [rule for role in objects.all("ClusterRole") for rule in role.get("rules", [])]
    return [rule for rule in rules if GROUP in rule["apiGroups"]]


@pytest.mark.parametrize("config", [None, {"sources": [GKE]}, {"sources": [REPLAY]}])
def test_with_no_live_source_it_has_no_rights_and_two_replicas(config):
    objects = render({"config": config})

    assert kueue_rules(objects) == []
    assert objects.one("Deployment")["spec"]["replicas"] == 2


@pytest.mark.parametrize("form", [dict, json.dumps])
def test_with_one_it_has_one_rule_and_one_replica(form):
    objects = render({"config": form({"sources": [GKE, SOURCE, REPLAY]})})

    rule = {"apiGroups": [GROUP], "resources": PLURALS, "verbs": ["list", "watch"]}
    assert kueue_rules(objects) == [rule]
    assert objects.one("Deployment")["spec"]["replicas"] == 1
    assert not objects.all("PodDisruptionBudget")


def test_the_test_pod_asks_for_a_count():
    pod = render({"config": {"sources": [SOURCE]}, "apiService": {"create": False}}).one("Pod")

    asked = ["get", "queue_pending_workloads", "--selector=source=batch"]
    assert pod["spec"]["containers"][0]["args"] == asked


def test_the_rights_come_and_go_with_the_source(site):
    def rights():
        return {
            (verb, plural)
            for verb in ["get", "list", "watch", "create", "patch", "update", "delete"]
            for plural in [*PLURALS, "resourceflavors"]
            if allowed(site, ADAPTER, verb, GROUP, plural)
        }

    site.install(replicaCount=0, config=json.dumps({"sources": [SOURCE]}))
    wait_for(rights, equals({(verb, each) for verb in ["list", "watch"] for each in PLURALS}))

    site.install(replicaCount=0)
    wait_for(rights, equals(set()))
