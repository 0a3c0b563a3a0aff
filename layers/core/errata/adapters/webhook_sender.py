"""Posts to a webhook's receiver, and keeps a webhook from reaching into the network that Errata runs in."""

import socket
import threading
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from http.client import HTTPException
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError, NewConnectionError, TimeoutError
from urllib3.util import Url, parse_url

from errata.errors import Invalid, Unavailable

SECONDS = 5.0
_GLOBAL_UNICAST, _NAT64 = IPv6Network("2000::/3"), IPv6Network("64:ff9b::/96")
# Azure's platform address and IETF's assignments, which pass for public ones.
_OF_THE_PLATFORM = (IPv4Network("168.63.129.16/32"), IPv4Network("192.0.0.0/24"))


class HttpWebhookSender:
    def __init__(self, allowed: Sequence[IPv4Network | IPv6Network]) -> None:
        self._allowed = allowed

    def check(self, url: str) -> None:
        with suppress(Unavailable):  # a name may come to exist, and is checked at every delivery
            self._addresses(_parsed(url))

    def post(self, url: str, headers: Mapping[str, str], body: bytes) -> None:
        target = _parsed(url)
        try:
            with closing(self._connected(target)) as connection:
                # A time-out counts each read alone, and a receiver could trickle its reply.
                cut_off = threading.Timer(SECONDS, _hang_up, [connection.sock])
                cut_off.start()
                try:
                    all_headers = {**headers, "Host": str(target.netloc)}
                    connection.request("POST", target.request_uri, body, all_headers, preload_content=False)
                    with connection.getresponse() as response:
                        status = response.status
                finally:
                    cut_off.cancel()
        except (OSError, HTTPError, HTTPException, ValueError) as error:
            raise Unavailable(f"The receiver did not answer ({type(error).__name__}).") from error
        if not 200 <= status < 300:
            raise Unavailable(f"The receiver answered {status}.")

    def _connected(self, target: Url) -> HTTPConnection:
        """To an address that was checked: looking the name up again could give another."""
        for address in self._addresses(target)[:2]:
            connection = HTTPConnection(address, target.port, timeout=SECONDS)
            if target.scheme == "https":
                connection = HTTPSConnection(address, target.port, timeout=SECONDS, server_hostname=_host(target))
            with suppress(NewConnectionError, TimeoutError):
                connection.connect()
                return connection
        raise Unavailable("The receiver cannot be reached.")

    def _addresses(self, target: Url) -> list[str]:
        try:
            found = socket.getaddrinfo(_host(target), None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise Unavailable(f"The name {_host(target)} is not known.") from None
        addresses = sorted({ip_address(place[0]) for *_, place in found}, key=lambda address: address.version)
        for address in map(_unwrapped, addresses):
            if not (_is_public(address) or any(address in network for network in self._allowed)):
                message = "url: it leads to a private address, and Errata's operator has not allowed that one."
                raise Invalid(message, code="private_address")
        return list(map(str, addresses))


def _parsed(url: str) -> Url:
    with suppress(HTTPError):
        if (target := parse_url(url)).scheme in ("http", "https") and target.host and not target.auth:
            return target
    raise Invalid("url: must be an https:// or http:// address, without a name and password.")


def _host(target: Url) -> str:
    return str(target.host).strip("[]")


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        return address.is_global and address in _GLOBAL_UNICAST
    return address.is_global and not address.is_multicast and not any(address in each for each in _OF_THE_PLATFORM)


def _hang_up(connected: socket.socket) -> None:
    with suppress(OSError):
        connected.shutdown(socket.SHUT_RDWR)
