"""From an address as the user gave it to the servers that it stands for now.

gRPC resolves one name or takes a list of IP addresses, but not a list of names, and it looks a
name up again only when a connection ends. So the names are resolved here.
"""

import contextlib
import ipaddress
import re
import socket
import threading
import time
from concurrent.futures import Future
from typing import NamedTuple
from urllib.parse import quote

from ._errors import InvalidArgument, Unavailable

_LOOK_UP_EVERY_SECONDS = 10
_HOST_AND_PORT = re.compile(r"(?:\[([^\]\s]+)\]|([^:/\[\]\s]+)):([0-9]{1,5})")

_Socket = tuple[ipaddress.IPv4Address | ipaddress.IPv6Address, int]


class Listing(NamedTuple):
    target: str
    """gRPC's name for all the servers."""
    is_local: bool
    """Whether they are all loopback addresses, or a Unix socket."""
    targets: dict[str, str]
    """gRPC's name for the servers of each host, in the address's order."""


class Directory:
    """Thread-safe. Look-ups run on a thread of their own, since they take no deadline."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._lock = threading.Lock()
        self._look_up: Future[None] | None = None
        self._looked_up_at = 0.0
        self._listing: Listing | None = None
        self._problem = "no answer in time"
        self._sockets: dict[tuple[str, int], list[_Socket]] = {}
        if address.startswith("unix:") and (path := address.removeprefix("unix:")):
            target = "unix:" + quote(re.sub("^//(?=/)", "", path))
            self._listing = Listing(target, is_local=True, targets={"localhost": target})
        else:
            self._sockets = {_parse(entry.strip()): [] for entry in address.split(",")}
            with contextlib.suppress(ValueError):  # Some host is a name.
                numeric = {
                    (h, port): [(ipaddress.ip_address(h), port)] for h, port in self._sockets
                }
                self._listing, self._sockets = _listing_of(numeric), {}

    def refresh(self, *, urgent: bool) -> Future[None] | None:
        """Starts a look-up if one is due. Returns it if the caller should wait for it."""
        if not self._sockets:
            return None
        urgent = urgent or self._listing is None
        with self._lock:
            is_due = urgent or time.monotonic() - self._looked_up_at >= _LOOK_UP_EVERY_SECONDS
            if is_due and (self._look_up is None or self._look_up.done()):
                self._looked_up_at = time.monotonic()
                self._look_up = Future()
                self._look_up.set_running_or_notify_cancel()  # No waiter can cancel it now.
                threading.Thread(target=self._resolve, args=[self._look_up], daemon=True).start()
            return self._look_up if urgent else None

    def current(self) -> Listing:
        if self._listing is None:
            raise Unavailable(f"cannot find {self._address} ({self._problem}); check the name")
        return self._listing

    def _resolve(self, done: Future[None]) -> None:
        try:
            for host, port in self._sockets:
                try:
                    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
                except (OSError, UnicodeError) as error:  # The name keeps the addresses it had.
                    self._problem = str(error)
                else:
                    self._sockets[host, port] = [
                        (ipaddress.ip_address(entry[4][0]), port) for entry in found
                    ]
            if any(self._sockets.values()):
                self._listing = _listing_of(self._sockets)
        finally:
            done.set_result(None)


def _parse(entry: str) -> tuple[str, int]:
    match = _HOST_AND_PORT.fullmatch(entry)
    if not match or not 0 < int(match[3]) < 65536:
        raise InvalidArgument(
            f'"{entry}" is no address; give HOST:PORT, several with commas between, or unix:PATH'
        )
    return match[1] or match[2], int(match[3])


def _listing_of(entries: dict[tuple[str, int], list[_Socket]]) -> Listing:
    by_host: dict[str, set[_Socket]] = {}
    for (host, _), found in entries.items():
        if found:
            by_host.setdefault(host, set()).update(found)
    sockets = {each for some in by_host.values() for each in some}
    targets = {host: _target_of(some) for host, some in by_host.items()}
    return Listing(_target_of(sockets), all(ip.is_loopback for ip, _ in sockets), targets)


def _target_of(sockets: set[_Socket]) -> str:
    if all(ip.version == 4 for ip, _ in sockets):
        scheme, texts = "ipv4", [f"{ip}:{port}" for ip, port in sockets]
    else:  # A target has one family, so IPv4 addresses are mapped into the other.
        scheme = "ipv6"
        texts = [f"[{'::ffff:' if ip.version == 4 else ''}{ip}]:{port}" for ip, port in sockets]
    return f"{scheme}:{','.join(sorted(texts))}"
