"""Runs cases at once, since they mostly wait, and keeps their outcomes apart."""

import threading
from contextlib import contextmanager

from closed_loop import feeds, model_servers
from closed_loop.app import SOURCE_SETTINGS, App
from rig.adapter import Adapter
from rig.exporter import Exporter, dcgm_source
from rig.monitoring import Monitoring
from rig.resource_manager import ResourceManager
from rig.scenarios import begin

TARGET_TYPES = ["AverageValue", "Value"]
AT_ONCE = 50  # What two cores can carry. Further cases wait for one of these to end.


class Stage:
    """One registered adapter and its sources, shared by the apps that run on it."""

    def __init__(self, cluster, feeds, adapter):
        self.cluster, self.feeds, self.adapter = cluster, feeds, adapter
        self._places = threading.Semaphore(AT_ONCE)

    def begin(self, case, hpa_type, feed="gke"):
        """Starts `case(app)`, and returns a Future of the app's replica path."""

        def play():
            with (
                self._places,
                App(self.cluster, self.feeds[feed], case.__name__, hpa_type) as app,
            ):
                case(app)
            return app.path

        return begin(play)


@contextmanager
def new_stage(cluster, directory):
    with (
        Monitoring() as monitoring,
        Exporter() as exporter,
        ResourceManager() as resource_manager,
        cluster.node(feeds.CHOSEN_NODE, feeds.CHOSEN_INSTANCE),
    ):
        by_name = feeds.by_name(monitoring.project, exporter, resource_manager)
        by_name["inference"] = model_servers.ModelServers()
        config = monitoring.config(dcgm=False, **SOURCE_SETTINGS)
        config["sources"].append(dcgm_source(exporter, **SOURCE_SETTINGS))
        config["sources"].append(resource_manager.source(**SOURCE_SETTINGS))
        config["sources"].append(model_servers.SOURCE)
        config["metrics"] = [feeds.WAITING]
        with (
            Adapter(directory, config, cluster.adapter_kubeconfig) as adapter,
            cluster.custom_group(adapter),
        ):
            cluster.register(adapter)
            yield Stage(cluster, by_name, adapter)
