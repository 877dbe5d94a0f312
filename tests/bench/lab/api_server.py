"""A stand-in for kube-apiserver that holds a `Fleet` and allows every access review."""

import json
import queue
import threading
import time
from urllib.parse import parse_qsl, urlsplit

from rig.certificates import Authority, server_tls
from rig.kube_api import write_kubeconfig
from rig.loopback import Server

PROXY_NAME = "front-proxy-client"
EXPIRED = {"kind": "Status", "status": "Failure", "reason": "Expired", "code": 410}
# It is sent in one piece, as kube-apiserver's is. Two would wake the adapter twice, 40 ms apart.
ALLOWED = b'HTTP/1.1 201 Created\r\nContent-Length: 27\r\n\r\n{"status":{"allowed":true}}'


class ApiServer(Server):
    """Serves for the length of a `with` block, and to one adapter."""

    def __init__(self, directory, fleet):
        authority = Authority(directory, "cluster-ca")
        super().__init__(self._respond, server_tls(authority.issue_server("localhost")))
        url, user = f"https://{self.address}", {"token": "unchecked"}
        self.kubeconfig = write_kubeconfig(directory / "kubeconfig", url, authority, user)
        self.front_proxy = Authority(directory, "front-proxy-ca")
        self.endpoint_slices = []
        self.on_endpoint_list = lambda: None
        self.pod_lists = 0  # Those that were read to the end.
        self.reviews = 0
        self.aggregated = None  # Asks the adapter for a path of a metrics group.
        self._fleet = fleet
        self._pod_events = queue.Queue()
        self._closed = threading.Event()

    def __exit__(self, *_):
        self._closed.set()
        super().__exit__()

    def replace_pod(self, number):
        self._pod_events.put(_event("DELETED", self._fleet.pod_json(number)))
        self._fleet.replaced[number] += 1
        self._pod_events.put(_event("ADDED", self._fleet.pod_json(number)))

    def expire_pod_watch(self):
        self._pod_events.put(None)

    def _respond(self, request):
        url = urlsplit(request.path)
        query, plural = dict(parse_qsl(url.query)), url.path.rpartition("/")[2]
        if plural == "subjectaccessreviews":
            self.reviews += 1
            request.wfile.write(ALLOWED)
        elif ".metrics.k8s.io/" in url.path:
            reply = self.aggregated(request.path)
            request.reply(reply.status, reply.text)
        elif "watch" in query:
            events = self._pod_events if plural == "pods" else queue.Queue()
            self._watch(request, events, time.monotonic() + int(query["timeoutSeconds"]))
        else:
            self._list(request, plural, query)

    def _collections(self):
        """By plural: how many objects there are, and a function from a number to its JSON."""
        fleet, slices = self._fleet, self.endpoint_slices
        return {
            "pods": (fleet.pods, fleet.pod_json),
            "nodes": (fleet.nodes, fleet.node_json),
            "deployments": (fleet.workloads, fleet.deployment_json),
            "services": (fleet.workloads, fleet.service_json),
            "horizontalpodautoscalers": (fleet.hpas, fleet.hpa_json),
            "endpointslices": (len(slices), slices.__getitem__),
            "configmaps": (1, lambda _: self._front_proxy_settings()),
        }

    def _list(self, request, plural, query):
        count, item = self._collections().get(plural, (0, str))
        start = int(query.get("continue", 0))
        end = min(count, start + int(query.get("limit", count)))
        if plural == "endpointslices" and start == 0:
            self.on_endpoint_list()
        metadata = {"resourceVersion": "1", **({"continue": str(end)} if end < count else {})}
        items = ",".join(map(item, range(start, end)))
        request.reply(200, f'{{"metadata":{json.dumps(metadata)},"items":[{items}]}}')
        if plural == "pods" and end == count:
            self.pod_lists += 1

    def _watch(self, request, events, deadline):
        request.send_response(200)
        request.send_header("Transfer-Encoding", "chunked")  # So that the connection is kept.
        request.end_headers()
        while time.monotonic() < deadline and not self._closed.is_set():
            try:
                event = events.get(timeout=1)
            except queue.Empty:
                continue
            chunk = event or _event("ERROR", json.dumps(EXPIRED))
            request.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            if not event:
                break
        request.wfile.write(b"0\r\n\r\n")

    def _front_proxy_settings(self):
        data = {
            "requestheader-client-ca-file": self.front_proxy.certificate.read_text(),
            "requestheader-allowed-names": json.dumps([PROXY_NAME]),
            "requestheader-username-headers": '["X-Remote-User"]',
            "requestheader-uid-headers": '["X-Remote-Uid"]',
            "requestheader-group-headers": '["X-Remote-Group"]',
            "requestheader-extra-headers-prefix": '["X-Remote-Extra-"]',
        }
        metadata = {"namespace": "kube-system", "name": "extension-apiserver-authentication"}
        return json.dumps({"metadata": metadata, "data": data})


def _event(kind, object_json):
    return f'{{"type":"{kind}","object":{object_json}}}\n'.encode()
