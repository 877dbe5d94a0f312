"""What `check` says of KEDA's ScaledObjects, in the examples and in a cluster."""

import json
import re

from check.report import Report
from keda import objects
from keda.objects import scaled_object, trigger
from keda.stand_in import Keda
from rig import REPOSITORY, manifests
from rig.kube_api import object_path
from rig.metrics import DUTY_CYCLE

OTHER_SCALER = {"type": "external", "metadata": {"scalerAddress": "other:9090", "metric": "lag"}}


def test_the_examples_have_no_finding(program):
    files = sorted((REPOSITORY / "examples/keda").iterdir())
    report = Report(program, *(part for file in files for part in ["-f", file]))
    assert report.ids == [] and json.loads(report.text)["scaledObjectsChecked"] == 2


def test_a_cluster_in_which_keda_holds_the_api_service(cluster, program, namespace, tmp_path):
    """It runs with the adapter's own rights, as in the pod."""

    def check():
        return Report(program, "--kubeconfig", cluster.adapter_kubeconfig, "-n", namespace.name)

    def create(name, its_trigger):
        namespace.deploy(name, 0)
        owner = namespace.create(scaled_object(name, its_trigger))
        namespace.create(objects.owned_hpa(owner, [("gpu-duty-cycle", 50)]))

    with Keda(cluster, None, tmp_path):
        create("sound", trigger(DUTY_CYCLE))
        create("foreign", OTHER_SCALER)
        sound = check()
        assert sound.ids == [] and "KEDA has the external APIService" in " ".join(sound.notes)

        plain = namespace.autoscale(namespace.deploy("plain", 0), metric=DUTY_CYCLE)
        unheard = check().only("api-service-taken")
        assert f"{namespace.name}/plain" in unheard["subject"] and "ScaledObject" in unheard["fix"]
        cluster.api.delete(object_path(plain))

        create("faulty", trigger(DUTY_CYCLE, target="500m"))
        report = check()

    assert f"ScaledObject {namespace.name}/faulty" in report.only("bad-target")["subject"]
    listed = json.loads(report.text)["metrics"]
    served = {each["hpa"]: each["served"] for each in listed}
    assert served == {f"keda-hpa-{name}": False for name in ["sound", "foreign", "faulty"]}


def test_scaled_jobs_are_read_from_files_and_from_a_cluster(cluster, program, namespace):
    triggers = [trigger("queue_pending_slot", target=4)]
    job = manifests.manifest(objects.API_VERSION, "ScaledJob", "batch", spec={"triggers": triggers})
    objects.define(cluster.api, "ScaledJob")
    created = namespace.create(job)
    where = ["--kubeconfig", cluster.adapter_kubeconfig, "-n", namespace.name, "--only", "hpas"]
    try:
        reports = [Report(program, "-f", "-", stdin=json.dumps(job)), Report(program, *where)]
    finally:
        cluster.api.delete(object_path(created))

    for report in reports:
        assert re.match(r"ScaledJob \S*batch", report.only("misspelt-metric")["subject"])
        assert json.loads(report.text)["scaledJobsChecked"] == 1
