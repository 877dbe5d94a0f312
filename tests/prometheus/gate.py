"""What hosted services put in front of Prometheus."""

from rig.certificates import Authority, server_tls
from rig.loopback import Client, Server

PREFIX = "/v1/prometheus"


class Gate(Server):
    """An HTTPS proxy under a path, for the length of a `with` block.

    It wants one of `tokens` or `passwords`, unless a test replaces `admits`.
    """

    def __init__(self, prometheus, directory):
        authority = Authority(directory / "pki", "gate")
        super().__init__(self._respond, server_tls(authority.issue_server("gate.test")))
        self.url = f"https://{self.address}{PREFIX}"
        self.tls = {"caFile": str(authority.certificate)}
        self.tokens, self.passwords = set(), set()
        self.refused = []
        self._upstream = Client(prometheus.port)

    def admits(self, request):
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        return secret in {"Bearer": self.tokens, "Basic": self.passwords}.get(scheme, ())

    def _respond(self, request):
        if self.admits(request):
            reply = self._upstream.get(request.path.removeprefix(PREFIX))
            request.reply(reply.status, reply.text, {"Content-Type": "application/json"})
        else:
            self.refused.append(request.path)
            request.reply(401, "Unauthorized")
