"""A file of UDP datagrams, which carries collectd's network output out of the lab."""

import socket

from support import guest
from support.lab import IN_GUEST

MAGIC = b"datagrams\n"
_SO_RCVBUFFORCE = 33


class Recorder:
    """Listens on a loopback `port` of its own and saves each datagram after its length."""

    def __init__(self, path):
        if IN_GUEST:
            # collectd resolves with AI_ADDRCONFIG, which needs an address besides 127.0.0.1.
            guest.sh("ip", "address", "replace", "127.0.0.2/8", "dev", "lo")
        self._file = open(path, "wb")
        self._file.write(MAGIC)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, 1 << 24)
        except PermissionError:
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 24)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.setblocking(False)
        self.port = self._socket.getsockname()[1]

    def drain(self):
        try:
            while datagram := self._socket.recv(65535):
                self._file.write(len(datagram).to_bytes(2, "big") + datagram)
        except BlockingIOError:
            pass

    def close(self):
        self.drain()
        self._socket.close()
        self._file.close()


def split(recording):
    """The datagrams in the bytes of a Recorder's file."""
    offset = len(MAGIC)
    while offset < len(recording):
        end = offset + 2 + int.from_bytes(recording[offset:offset + 2], "big")
        yield recording[offset + 2:end]
        offset = end
