"""As much of an OCI registry as `helm push` and `helm pull` use."""

import base64
import hashlib
import socket
from urllib.parse import parse_qs, urlsplit

from rig.certificates import Authority, server_tls
from rig.loopback import Request, Server

USER, TOKEN = "publisher", "the-token"
TLS_HANDSHAKE = b"\x16"


class Registry(Server):
    """Serves for the length of a `with` block. Anyone may read, and only USER may write."""

    def __init__(self, directory):
        self.authority = Authority(directory, "registry")
        self._tls = server_tls(self.authority.issue_server("localhost"))
        super().__init__(None)
        self.RequestHandlerClass = _Request
        self.host = f"localhost:{self.server_port}"
        self.held = {}  # The media type and content at each path.

    def finish_request(self, request, client_address):
        """Some versions of helm speak plain HTTP to localhost, and the rest TLS."""
        if request.recv(1, socket.MSG_PEEK) == TLS_HANDSHAKE:
            request = self._tls.wrap_socket(request, server_side=True)
        super().finish_request(request, client_address)


class _Request(Request):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url, held = urlsplit(self.path), self.server.held
        login = "Basic " + base64.b64encode(f"{USER}:{TOKEN}".encode()).decode()
        reads = self.command in ["GET", "HEAD"] and url.path != "/v2/"
        if not reads and self.headers["Authorization"] != login:
            self.reply(401, "", {"WWW-Authenticate": 'Basic realm="registry"'})
        elif self.command == "POST":
            self.reply(202, "", {"Location": url.path})
        elif self.command == "PUT":
            self._store(url)
        elif url.path in held:
            self._send(*held[url.path])
        else:
            self.reply(200 if url.path == "/v2/" else 404, "")

    do_HEAD = do_POST = do_PUT = do_GET

    def _store(self, url):
        digest, folder = _digest(self.body), url.path.rpartition("/")[0]
        if "digest" in parse_qs(url.query):
            folder = folder.removesuffix("/uploads")
        for path in [url.path, f"{folder}/{digest}"]:
            self.server.held[path] = self.headers["Content-Type"], self.body
        self.reply(201, "", {"Docker-Content-Digest": digest})

    def _send(self, media_type, content):
        headers = {"Content-Type": media_type, "Docker-Content-Digest": _digest(content)}
        self.reply(200, "", headers | {"Content-Length": len(content)})
        if self.command == "GET":
            self.wfile.write(content)


def _digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"
