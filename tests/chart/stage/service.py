"""A Service's address: it hands each connection to the next Ready pod."""

from contextlib import suppress

from rig.relay import Relay


class Service(Relay):
    """Serves for the length of a `with` block."""

    def __init__(self, node):
        super().__init__()
        self._node = node

    def _ports(self):
        with suppress(KeyError):
            return [pod.port("https") for pod in self._node.ready()]
        return []
