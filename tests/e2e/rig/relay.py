"""A TCP relay on loopback: a Service in front of replicas, or a bad network before a source."""

import itertools
import select
import socket
import threading
import time
from contextlib import suppress

from rig.loopback import HOST

# Damage begins this far into what a server sends: past the headers, and inside the body.
INTACT_BYTES = 250


def hang(_position, _byte):
    return b""


def drip(position, byte):
    if position >= INTACT_BYTES:
        time.sleep(0.2)
    return byte


def cut_off(position, byte):
    if position >= INTACT_BYTES:
        raise ConnectionAbortedError
    return byte


def garble(position, byte):
    return byte if position < INTACT_BYTES else bytes([position * 151 % 256])


class Relay:
    """Gives each new connection to the next port in `backends`, for the length of a `with` block.

    `damage`, if set, is one of the functions above, and is applied to new connections' replies.
    """

    def __init__(self, *backends):
        self.backends = list(backends)
        self.damage = None
        self.connections = 0
        self._listener = None
        # Keeps the port ours while nothing listens on it.
        self._holder = socket.socket()
        self._holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self._holder.bind((HOST, 0))
        self.port = self._holder.getsockname()[1]
        self.address = f"{HOST}:{self.port}"

    def __enter__(self):
        self.listen()
        return self

    def __exit__(self, *_):
        self.refuse()
        self._holder.close()

    def listen(self):
        if not self._listener:
            self._listener = socket.create_server((HOST, self.port), reuse_port=True)
            threading.Thread(target=self._accept, args=[self._listener], daemon=True).start()

    def refuse(self):
        if listener := self._listener:
            self._listener = None
            listener.shutdown(socket.SHUT_RDWR)

    def _accept(self, listener):
        with listener, suppress(OSError):
            while True:
                client, _ = listener.accept()
                ports = self._ports()
                if not ports:
                    client.close()
                    continue
                route = [client, ports[self.connections % len(ports)], self.damage]
                self.connections += 1
                threading.Thread(target=self._carry, args=route, daemon=True).start()

    def _ports(self):
        return self.backends

    def _carry(self, client, port, damage):
        positions = itertools.count()
        with client, suppress(OSError), socket.create_connection((HOST, port)) as server:
            readable = select.poll()
            for end in [client, server]:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                readable.register(end, select.POLLIN)
            while True:
                from_client = readable.poll()[0][0] == client.fileno()
                data = (client if from_client else server).recv(65536)
                if not data and damage is hang and not from_client:
                    readable.unregister(server)
                elif not data:
                    return
                elif from_client:
                    server.sendall(data)
                elif damage:
                    for byte in data:
                        client.sendall(damage(next(positions), bytes([byte])))
                else:
                    client.sendall(data)
