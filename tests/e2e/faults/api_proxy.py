"""Stands between one adapter and the real kube-apiserver, and spoils chosen calls."""

import http.client
import json
import socket
import threading
from contextlib import closing, suppress
from http import HTTPStatus

from rig.certificates import client_tls, server_tls
from rig.kube_api import write_kubeconfig
from rig.loopback import Client, Server

POD_WATCH, POD_LIST = "pods?watch", "pods?limit"
ACCESS_REVIEWS, TOKEN_REVIEWS = "subjectaccessreviews", "tokenreviews"


class ApiProxy(Server):
    """`faults` maps one of the names above to the method that handles such calls."""

    def __init__(self, cluster, directory):
        super().__init__(self._respond, server_tls(cluster.authority.issue_server("localhost")))
        self.faults = {}
        self.calls = []  # The path and body of each.
        self._upstream = Client(cluster.api.port, client_tls(cluster.authority))
        self._closed = threading.Event()
        self._muted = set()
        self._pod_watch = None
        url, user = f"https://{self.address}", {"token": cluster.adapter_token}
        self.kubeconfig = write_kubeconfig(directory / "kubeconfig", url, cluster.authority, user)

    def __exit__(self, *details):
        self._closed.set()
        super().__exit__(*details)

    def count(self, name, body=""):
        return sum(name in path and body in sent for path, sent in self.calls)

    def mute_pod_watch(self):
        """The open one delivers nothing more, and never ends."""
        self._muted.add(self._pod_watch)

    def break_pod_watch(self):
        with suppress(OSError):
            self._pod_watch.connection.shutdown(socket.SHUT_RDWR)

    def fail(self, request):
        request.reply(500, {"kind": "Status", "message": "etcdserver: request timed out"})

    def throttle(self, request):
        request.reply(429, {"kind": "Status", "message": "Too many requests"}, {"Retry-After": 1})

    def garble(self, request):
        request.reply(201, '{"status": {"allowed": true, "authenticated": true, "us')

    def hang(self, request):
        self._closed.wait()
        request.close_connection = True

    def expire(self, request):
        """In one write, since a watch that stays open for a while is taken to be sound."""
        gone = {"kind": "Status", "code": 410, "message": "too old resource version: 7 (9)"}
        request.close_connection = True
        event = json.dumps({"type": "ERROR", "object": gone})
        request.wfile.write(_head(200) + f"{event}\n".encode())

    def _respond(self, request):
        if POD_WATCH in request.path:
            self._pod_watch = request
        faults = [fault for name, fault in self.faults.copy().items() if name in request.path]
        self.calls.append((request.path, request.body))
        (faults[0] if faults else self.forward)(request)

    def forward(self, request):
        request.close_connection = True
        names = ["Authorization", "Accept", "Content-Type"]
        headers = {name: request.headers[name] for name in names if name in request.headers}
        with closing(self._upstream.connect(timeout=90)) as connection:
            connection.request(request.command, request.path, request.body or None, headers)
            response = connection.getresponse()
            request.wfile.write(_head(response.status))
            with suppress(http.client.HTTPException):
                while (data := response.read1()) and request not in self._muted:
                    request.wfile.write(data)
        if request in self._muted:
            self._closed.wait()


def _head(status):
    return f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nConnection: close\r\n\r\n".encode()
