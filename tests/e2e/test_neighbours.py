"""One namespace's labels do not reach another's answers, and nodes' labels are not for all."""

import pytest

from faults.support import AS_ADMINISTRATOR
from rig.asking import value
from rig.control_plane import FRONT_PROXY_NAME
from rig.metrics import NODE_DUTY_CYCLE, metric_path
from rig.project import THIS_CLUSTER, labelled_series, node_series
from rig.waiting import equals, wait_for

TYPE, NAME = "custom.googleapis.com/waiting", "custom_waiting"
POOL = "cloud.google.com/gke-nodepool"


class TestSeriesThatNamesAnotherNamespace:
    @pytest.fixture
    def answers(self, new_adapter, monitoring):
        """Of shop and of lab, when one of lab's series has a metric label that says shop."""

        def hold(namespace, pod, count, /, **labels):
            resource = THIS_CLUSTER | {"namespace_name": namespace, "pod_name": pod}
            monitoring.project.hold(labelled_series(TYPE, "k8s_pod", resource, labels), count)

        def ask(label, **settings):
            hold("shop", "web", 3)
            hold("lab", "plain", 20)
            hold("lab", "labelled", 700, **{label: "shop"})
            metric = {"name": NAME, "source": "gke", "unit": "count", **settings}
            metric["filter"] = f'metric.type = "{TYPE}"'
            adapter = new_adapter(monitoring.config(maxAge="5m") | {"metrics": [metric]})
            return [value(adapter, NAME, namespace=name) for name in ["shop", "lab"]]

        return ask

    @pytest.mark.parametrize("label", ["namespace", "namespace_name", "exported_namespace"])
    def test_belongs_to_its_resources(self, answers, label):
        assert answers(label) == ["3", "720"]

    def test_unless_the_config_trusts_that_one(self, answers):
        assert answers("exported_namespace", trustedNamespaces=["lab"]) == ["703", "20"]


class TestNodeLabels:
    @pytest.fixture
    def serve(self, cluster, new_adapter, monitoring):
        """Takes top-level settings, and gives a function from a selector to the reply."""

        def start(**settings):
            adapter = new_adapter(
                monitoring.config() | settings, cluster.adapter_kubeconfig
            ).start()
            client = adapter.client(cluster.front_proxy_authority.issue_client(FRONT_PROXY_NAME))

            def read(selector):
                return client.get(metric_path(NODE_DUTY_CYCLE, selector), AS_ADMINISTRATOR)

            wait_for(lambda: read("").values, equals(["50"]))
            return read

        labels = {POOL: "training", "dedicated": "finance", "example.com/rack": "r7"}
        with cluster.node("labelled", "1", labels), cluster.node("plain", "2"):
            monitoring.project.hold(node_series("labelled", "GPU-a"), 90)
            monitoring.project.hold(node_series("plain", "GPU-b"), 10)
            yield start

    def test_by_default_only_well_known_ones_can_be_selected(self, serve):
        read = serve()

        assert read(f"label.{POOL}=training").values == ["90"]
        key = "metadata.user_labels.dedicated"
        for selector in [f"{key}=x", key, f"!{key}", f"by={key}", "label.dedicated=x"]:
            message = read(selector).refusal(403)
            assert "nodeLabels" in message
            assert "finance" not in message

    def test_the_config_lists_names_and_prefixes_and_no_error_lists_values(self, serve):
        read = serve(nodeLabels=["dedicated", "example.com/"])

        assert read("metadata.user_labels.dedicated=finance").values == ["90"]
        assert read("metadata.user_labels.example.com/rack=r7").values == ["90"]
        assert "finance" not in read("metadata.user_labels.dedicated=x").refusal(404)
        assert read(f"metadata.user_labels.{POOL}=training").refusal(403)
