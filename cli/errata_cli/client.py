"""The commands' way to a running Errata, on a laptop or on AWS."""

import json
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import click
import urllib3

from errata.settings import Settings, is_loopback
from errata.wiring.folders import admin_token_file

_BUSY = (429, 503)
_ATTEMPTS = 3
_LONGEST_WAIT = 5


class ApiError(click.ClickException):
    """The server refused. The command exits with 1."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code


class Client:
    def __init__(self, settings: Settings, space: str | None = None) -> None:
        self.url = settings.url
        self._space = space
        self._token = settings.admin_token or _laptop_token(settings)
        self._http = urllib3.PoolManager(timeout=urllib3.Timeout(connect=5, read=120), retries=False)

    def get(self, path: str, **query: Any) -> Any:
        return self.request("GET", path, None, **query)

    def post(self, path: str, body: Any = None, **query: Any) -> Any:
        return self.request("POST", path, body, **query)

    def items(self, path: str, most: int | None = None, **query: Any) -> Iterator[dict[str, Any]]:
        """A list's items, across its pages."""
        cursor, given = None, 0
        while True:
            page = self.get(path, limit=min(most or 200, 200), cursor=cursor, **query)
            for item in page["items"]:
                yield item
                given += 1
                if given == most:
                    return
            if not (cursor := page["next_cursor"]):
                return

    def request(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        parameters = {name: value for name, value in {"space": self._space, **query}.items() if value is not None}
        url = f"{self.url}{quote(path, errors='replace')}?{urlencode(parameters, errors='replace')}".rstrip("?")
        response = self._send(method, url, body)
        try:
            reply = json.loads(response.data)
            if response.status < 300:
                return reply
            raise ApiError(response.status, reply["error"]["code"], reply["error"]["message"])
        except (ValueError, KeyError, TypeError):
            message = f"{self.url} answered {response.status}, and not as Errata does; check ERRATA_URL."
            raise ApiError(response.status, "unexpected_reply", message) from None

    def _send(self, method: str, url: str, body: Any) -> urllib3.BaseHTTPResponse:
        headers = {"Content-Type": "application/json"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        # A lone surrogate, from an argument in another encoding, is sent escaped: the server names the field.
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="backslashreplace")
        attempt = 1
        while True:
            try:
                response = self._http.request(method, url, body=data, headers=headers)
            except (urllib3.exceptions.HTTPError, ValueError) as error:
                message = f"Cannot reach Errata at {self.url}; start it with `errata serve`, or set ERRATA_URL."
                raise click.ClickException(message) from error
            wait = response.headers.get("Retry-After", "1")
            if response.status not in _BUSY or attempt == _ATTEMPTS or not wait.isdigit() or int(wait) > _LONGEST_WAIT:
                return response
            time.sleep(int(wait))
            attempt += 1


def _laptop_token(settings: Settings) -> str | None:
    """The token that `errata serve` generated here. It is never sent to another machine."""
    path = admin_token_file(settings)
    if is_loopback(urlsplit(settings.url).hostname or "") and path.is_file():
        return path.read_text().strip()
    return None
