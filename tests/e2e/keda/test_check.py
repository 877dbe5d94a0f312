"""What only a live `check` can see of a ScaledObject: the HPA that KEDA made of it."""

from check.report import Report, wording
from keda import objects
from keda.stand_in import Keda
from rig.metrics import DUTY_CYCLE

CRON = {"type": "cron", "metadata": {"timezone": "UTC", "start": "0 6 * * *", "end": "0 20 * * *"}}


def test_a_trigger_that_its_hpa_lacks_is_reported(cluster, namespace, new_adapter, tmp_path):
    """KEDA leaves out a trigger whose scaler is down when its operator starts."""
    with Keda(cluster, None, tmp_path / "keda"):
        namespace.deploy("app", 0)
        owner = namespace.create(objects.scaled_object("app", CRON, objects.trigger(DUTY_CYCLE)))
        namespace.create(objects.owned_hpa(owner, [("cron-UTC-06xxx-020xxx", 1)]))

        where = ["--kubeconfig", cluster.adapter_kubeconfig, "-n", namespace.name]
        finding = Report(new_adapter({}), *where).only("unlisted-trigger")

    assert f"ScaledObject {namespace.name}/app" in finding["subject"]
    assert DUTY_CYCLE in wording(finding) and "operator" in finding["fix"]
