"""Replicas are replaced one at a time while kube-apiserver sends them requests."""

from types import SimpleNamespace

from faults.support import NEVER, Traffic, requests_with
from rig.relay import Relay
from rig.waiting import equals, wait_for


def test_rolling_restart_of_two_replicas_fails_no_request(cluster, new_adapter, config_with, queue):
    # A second signal ends the delay, so a slow machine cannot make it too short.
    config = config_with(shutdownDelay=NEVER, shutdownTimeout="1h")
    first, second = replicas = [new_adapter(config, cluster.adapter_kubeconfig) for _ in range(2)]
    second.authority, second.identity = first.authority, first.identity

    def start(replica):
        replica.start()
        as_adapter = {"Authorization": f"Bearer {cluster.adapter_token}"}
        wait_for(lambda: replica.client().get(queue.path, as_adapter).values)
        return replica.port

    def read():
        return cluster.api.get(queue.path)

    with Relay(start(first)) as service:
        cluster.register(SimpleNamespace(port=service.port, authority=first.authority))
        wait_for(lambda: read().values)
        service.backends = [first.port, start(second)]
        with Traffic(read, read, read, read) as traffic:
            for leaving, staying in [replicas, reversed(replicas)]:
                before = requests_with(leaving, 200)
                traffic.flows()
                assert requests_with(leaving, 200) > before

                leaving.process.terminate()
                wait_for(lambda it=leaving: it.ops.get("/readyz").status, equals(503))
                traffic.flows()  # A Service takes a while to hear of it.
                service.backends = [staying.port]
                traffic.flows()
                leaving.process.terminate()
                assert leaving.process.exit_code() == 0
                traffic.flows()

                service.backends = [staying.port, start(leaving)]
