"""A piece of network between one client and a server on loopback, which can be cut."""

import select
import socket
import struct
import threading
from contextlib import suppress


def dial(address):
    host, port = address.rsplit(":", 1)
    return socket.create_connection((host, int(port)))


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


class Relay:
    def __init__(self, server_address):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._server = dial(server_address)
        self._cut, self._knife = socket.socketpair()
        self._thread = threading.Thread(target=self._carry, daemon=True)
        self._thread.start()

    def _carry(self):
        with self._listener.accept()[0] as client, suppress(ConnectionError):
            self._listener.close()
            other_end = {client: self._server, self._server: client}
            for end in other_end:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self._cut not in (ready := select.select([self._cut, *other_end], [], [])[0]):
                for end in ready:
                    if not (data := end.recv(4096)):
                        return
                    other_end[end].sendall(data)

    def cut(self):
        """Stops wherever it is. Returns the connection to the server, which has noticed nothing."""
        self._knife.close()
        self._thread.join()
        self._cut.close()
        return self._server
