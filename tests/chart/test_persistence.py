"""The history on a volume, read through `kubectl exec`."""

from rig import REPOSITORY
from rig.waiting import contains, wait_for
from stage import NAME, docs
from stage.render import output
from stage.site import DEPLOYMENT

SAVED_REPLIES = REPOSITORY / "examples/yarn/saved"


def test_reports_come_from_the_pod_and_the_history_outlives_the_release(site):
    site.put_secret("saved", {file.name: file.read_bytes() for file in SAVED_REPLIES.iterdir()})
    source = {"name": "hadoop", "type": "yarn", "replay": "secrets/saved", "interval": "1s"}
    config = site.values["config"] | {"sources": [source]}
    site.values |= {"config": config, "secrets": ["saved"]}
    site.install(replicaCount=0)  # So that turning persistence on is an upgrade.
    site.values |= {"config": config | {"history": {}}, "persistence": {"enabled": True}}

    notes = site.install()

    site.wait_for_rollout()
    assert site.api.get(DEPLOYMENT).json["spec"]["strategy"] == {"type": "Recreate"}
    read, _, _, report = docs.commands_in(notes)
    wait_for(lambda: site.run(read), contains('"value":"100"'))
    wait_for(lambda: output(site.exec(report)), contains("root.a"))
    assert site.helm_test()[0] == 0
    (commands,) = docs.blocks("History and reports")
    for line in commands.splitlines():
        output(site.exec(line))
    assert "root.a" in (site.directory / "queues.html").read_text()
    exported = site.directory / "history.csv"
    oldest = exported.read_text().splitlines()[1].split(",")[0]

    site.run(docs.block("Uninstall", "helm uninstall"))
    wait_for(lambda: not any(each.process.running for each in site.node.started))
    claim = site.api.get(f"/api/v1/namespaces/{NAME}/persistentvolumeclaims/{NAME}").json
    assert "deletionTimestamp" not in claim["metadata"]

    site.install()
    site.wait_for_rollout()
    output(site.exec(commands.splitlines()[2]))
    assert oldest in exported.read_text()
