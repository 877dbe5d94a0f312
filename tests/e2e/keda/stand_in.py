"""KEDA's part between an external scaler and the HPA controller, as its source describes it."""

import re
import time
from contextlib import ExitStack
from urllib.parse import parse_qs, urlsplit

from keda import objects
from keda.scaler import Failure
from rig import manifests
from rig.certificates import Authority, server_tls
from rig.kube_api import format_time, object_path
from rig.loopback import Server
from rig.metrics import API_SERVICE, DISCOVERY, GROUP, VERSION
from rig.waiting import wait_for

SERVICE = {"name": "keda-operator-metrics-apiserver", "namespace": "keda"}
JSON = {"Content-Type": "application/json"}
NO_VALUES = "no matching metrics found"


class Keda:
    """Holds the external-metrics APIService for the length of a `with` block."""

    def __init__(self, cluster, scaler, directory):
        self._api, self._scaler = cluster.api, scaler
        self._authority = Authority(directory, "keda-ca")
        self._triggers = {}  # By namespace and ScaledObject.

    def __enter__(self):
        identity = self._authority.issue_server("{name}.{namespace}.svc".format(**SERVICE))
        with ExitStack() as stack:
            server = stack.enter_context(Server(self._respond, server_tls(identity)))
            objects.define(self._api, "ScaledObject")
            self._api.apply(manifests.manifest("v1", "Namespace", SERVICE["namespace"]))
            stack.callback(self._api.delete, API_SERVICE)
            stack.callback(self._delete_scaled_objects)
            for manifest in manifests.registration(SERVICE, server.server_port, self._authority):
                self._api.apply(manifest)
            wait_for(lambda: self._api.get(DISCOVERY).json["resources"] == [])
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def create(self, namespace, scaled_object):
        """Asks the scaler for each trigger's target, and only then makes and returns the HPA."""
        created = namespace.create(scaled_object)
        name = created["metadata"]["name"]
        triggers = self._triggers[namespace.name, name] = [
            CountedTrigger(self._scaler, namespace, created, each)
            for each in created["spec"]["triggers"]
        ]
        targets = [(each.metric_name, _quantity(each.target)) for each in triggers]
        return namespace.create(objects.owned_hpa(created, targets))

    def failures(self, namespace, name):
        """The message of every failure that was ever counted against a ScaledObject."""
        return [each for trigger in self._triggers[namespace.name, name] for each in trigger.log]

    def poll(self, namespace, workload):
        """One turn of the loop that scales to and from zero. Returns the replica count."""
        triggers = self._triggers[namespace.name, workload["metadata"]["name"]]
        active = [each.read()[1] for each in triggers]
        replicas = namespace.fetch(workload)["spec"]["replicas"]
        if any(active) != bool(replicas):
            replicas = namespace.update(workload, replicas=int(any(active)))["spec"]["replicas"]
        return replicas

    def _delete_scaled_objects(self):
        for each in self._api.get(f"/apis/{objects.API_VERSION}/scaledobjects").items:
            self._api.delete(object_path(each))

    def _respond(self, request):
        url = urlsplit(request.path)
        answer = {"apiVersion": f"{GROUP}/{VERSION}"}
        if url.path == DISCOVERY:
            listing = {"kind": "APIResourceList", "groupVersion": answer["apiVersion"]}
            return request.reply(200, listing | {"apiVersion": "v1", "resources": []}, JSON)
        asked = re.fullmatch(rf"{DISCOVERY}/namespaces/([^/]+)/(s(\d+)-.+)", url.path)
        if not asked:
            return request.reply(404, _status(404, "not one of KEDA's metrics"), JSON)
        namespace, name, index = asked.groups()
        owner = parse_qs(url.query)["labelSelector"][0].removeprefix(f"{objects.NAME_LABEL}=")
        try:
            values = self._triggers[namespace, owner][int(index)].values_for_hpa()
        except Failure as failure:
            return request.reply(500, _status(500, failure.message), JSON)
        if not values:
            return request.reply(500, _status(500, f"{NO_VALUES} for {name}"), JSON)
        item = {"metricName": name, "timestamp": format_time(time.time())}
        items = [item | {"value": _quantity(value)} for value in values]
        return request.reply(
            200, answer | {"kind": "ExternalMetricValueList", "items": items}, JSON
        )


class CountedTrigger:
    """A trigger, with the count of failures in a row that its ScaledObject's `fallback` goes by."""

    def __init__(self, scaler, namespace, owner, manifest):
        self._namespace, self._owner = namespace, owner["spec"]
        self._calls = scaler.trigger(
            manifest["metadata"], owner["metadata"]["name"], namespace.name
        )
        self._type = manifest.get("metricType", "AverageValue")
        spec = self._calls.spec()
        self.metric_name, self.target = spec["metricName"], _number(spec, "targetSize")
        self.log = []
        self._in_a_row = 0

    def read(self):
        """The values, and whether it is active. An error in either call is a failure.

        Any success resets the count, even one with no values.
        """
        try:
            metrics, active = self._calls.metrics(self.metric_name), self._calls.is_active()
        except Failure as failure:
            self.log.append(failure.message)
            self._in_a_row += 1
            raise
        self._in_a_row = 0
        return [_number(each, "metricValue") for each in metrics], active

    def values_for_hpa(self):
        """Past the threshold, the value that takes the HPA to the fallback's replicas."""
        try:
            return self.read()[0]
        except Failure:
            fallback = self._owner.get("fallback")
            shares = self._ready_pods() if self._type == "Value" else 1
            if not fallback or self._in_a_row <= fallback["failureThreshold"] or not shares:
                raise
            return [self.target * fallback["replicas"] / shares]

    def _ready_pods(self):
        return sum(pod.ready for pod in self._namespace.pods(self._owner["scaleTargetRef"]["name"]))


def _number(message, field):
    """The float wins only when it is above 0."""
    return message[f"{field}Float"] if message[f"{field}Float"] > 0 else int(message[field])


def _quantity(number):
    """Three decimals are kept."""
    return f"{int(number * 1000)}m"


def _status(code, message):
    failure = {"kind": "Status", "apiVersion": "v1", "status": "Failure"}
    return failure | {"code": code, "message": message}
