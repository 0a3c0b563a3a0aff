"""Does what API Gateway does: makes an event of a request, and a reply of what the function returns."""

import base64
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self
from urllib.parse import parse_qsl

from errata.ports import Ports
from errata_functions.app import body_of
from errata_functions.handlers import everything


@dataclass(frozen=True)
class HttpReply:
    status: int
    headers: list[tuple[str, str]]
    body: bytes | None  # None: a stream follows

    @classmethod
    def head_of(cls, reply: dict[str, Any]) -> Self:
        cookies = [("Set-Cookie", cookie) for cookie in reply["cookies"]]
        return cls(reply["statusCode"], [*reply["headers"].items(), *cookies], None)

    @classmethod
    def of(cls, reply: dict[str, Any]) -> Self:
        return replace(cls.head_of(reply), body=body_of(reply))


class Gateway:
    def __init__(self, ports: Ports) -> None:
        self._function = everything.using(ports)

    def handle(
        self, method: str, path: str, query: str, headers: Iterable[tuple[str, str]], body: bytes, address: str
    ) -> HttpReply:
        """The whole reply, as an HTTP API gives it."""
        return HttpReply.of(self._function(http_event(method, path, query, headers, body, address), None))


def http_event(
    method: str, path: str, query: str, headers: Iterable[tuple[str, str]], body: bytes, address: str
) -> dict[str, Any]:
    """Payload format 2.0: lower-case header names, repeats joined by commas, cookies in a list of their own."""
    pairs = [(name.lower(), value) for name, value in headers]
    return {
        "version": "2.0",
        "routeKey": "$default",
        "rawPath": path,
        "rawQueryString": query,
        "queryStringParameters": _joined(parse_qsl(query, keep_blank_values=True)),
        "headers": _joined(pair for pair in pairs if pair[0] != "cookie"),
        "cookies": [cookie.strip() for name, value in pairs if name == "cookie" for cookie in value.split(";")],
        "requestContext": {
            "stage": "$default",
            "requestId": secrets.token_hex(8),
            "http": {"method": method, "path": path, "sourceIp": address},
        },
        "body": base64.b64encode(body).decode(),
        "isBase64Encoded": True,
    }


def _joined(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    joined: dict[str, str] = {}
    for name, value in pairs:
        joined[name] = f"{joined[name]},{value}" if name in joined else value
    return joined
