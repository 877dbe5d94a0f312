"""An HPA in trouble, seen with the commands of the notes and only the rights of the chart."""

import re

import pytest

from rig.waiting import contains, wait_for
from stage import docs
from stage.render import output
from stage.site import API_SERVICE
from test_custom_group import ALONE, BOTH, pods_hpa


@pytest.mark.parametrize("groups", [BOTH, ALONE], ids=["both", "custom-alone"])
def test_the_table_explain_and_an_event_show_an_hpa_at_its_maximum(
    site, other_adapter, namespace, monitoring, groups
):
    if not groups["create"]:
        other_adapter.register(API_SERVICE)
    hpa = pods_hpa(namespace, monitoring, percent=100, maxReplicas=2)
    notes = site.install(apiService=groups, replicaCount=1)
    (container,) = site.wait_until_serving_custom()
    table, explain = docs.commands_in(notes)[-1].splitlines()
    explain = explain.replace("HPA", "inference").replace("NAMESPACE", namespace.name)

    row = re.compile(rf"^{namespace.name} +inference .* at-max ", re.M)
    wait_for(lambda: site.run(table), row.search, timeout=90)
    assert "at-max" in output(site.exec(explain))
    wait_for(lambda: namespace.describe(hpa), contains(" usage-adapter "))
    events = site.api.get(f"/api/v1/namespaces/{namespace.name}/events").items
    ours = [each for each in events if each["source"].get("component") == "usage-adapter"]
    assert {(each["type"], each["involvedObject"]["name"]) for each in ours} == {
        ("Warning", "inference")
    }
    assert "forbidden" not in container.process.log
