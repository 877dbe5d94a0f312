"""Ports, an HTTP client and an HTTP server, none of which can leave loopback."""

import functools
import http.client
import http.server
import json
import socket
import socketserver
import ssl
import sys
import threading
from contextlib import ExitStack, closing
from dataclasses import dataclass

HOST = "127.0.0.1"


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def dead_address():
    """A HOST:PORT that refuses connections, and that no other program can take meanwhile."""
    return f"{HOST}:{_bound_socket().getsockname()[1]}"


@functools.cache
def _bound_socket():
    bound = socket.socket()
    bound.bind((HOST, 0))
    return bound


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    def __repr__(self):
        return f"{self.status} {self.text[:1000]}"

    @property
    def json(self):
        """The body of a success."""
        assert self.status < 300, self
        return json.loads(self.text)

    @property
    def items(self):
        return self.json["items"]

    @property
    def values(self):
        return [item["value"] for item in self.items]

    @property
    def explanation(self):
        """Of a success or of an error."""
        return json.loads(self.text)["explanation"]

    def values_by(self, label):
        return {item["metricLabels"][label]: item["value"] for item in self.items}

    @property
    def values_by_object(self):
        """Of an answer of the custom group, which may list each object only once."""
        values = {item["describedObject"]["name"]: item["value"] for item in self.items}
        assert len(values) == len(self.items), self
        return values

    def refusal(self, status):
        """The message of a Kubernetes `Status` error, which must have this code."""
        assert self.status == status, self
        body = json.loads(self.text)
        assert (body["kind"], body["status"], body["code"]) == ("Status", "Failure", status)
        return body["message"]


@dataclass
class Client:
    """Opens a connection for each request, so threads may share it."""

    port: int
    tls: ssl.SSLContext | None = None

    def connect(self, timeout=30):
        if self.tls:
            return http.client.HTTPSConnection(HOST, self.port, timeout=timeout, context=self.tls)
        return http.client.HTTPConnection(HOST, self.port, timeout=timeout)

    def get(self, path, headers=None):
        return self.request("GET", path, headers=headers)

    def request(self, method, path, body=None, headers=None):
        with closing(self.connect()) as connection:
            return exchange(connection, method, path, body, headers)


def exchange(connection, method, path, body=None, headers=None):
    connection.request(method, path, body, headers or {})
    response = connection.getresponse()
    return Reply(response.status, response.headers, response.read().decode())


class Server(http.server.ThreadingHTTPServer):
    """Calls `respond(request)` for each GET and POST, for the length of a `with` block."""

    def __init__(self, respond, tls=None, host=HOST, port=0):
        super().__init__((host, port), Request)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.respond = respond
        self.address = f"{host}:{self.server_port}"

    def server_bind(self):
        """HTTPServer's own asks DNS for the name of any address but 127.0.0.1."""
        socketserver.TCPServer.server_bind(self)
        self.server_name, self.server_port = self.server_address

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], OSError):  # A client may hang up when it likes.
            super().handle_error(request, client_address)


class Request(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.respond(self)

    def do_POST(self):
        self.do_GET()

    def reply(self, status, body, headers=None):
        """Sends a string as it is, and anything else as JSON."""
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
