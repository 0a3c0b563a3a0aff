"""HTTP to one Errata: credentials, time-outs, retries and errors."""

import io
import json
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from typing import Any, Self
from urllib.parse import quote, urlencode

import urllib3
from urllib3 import BaseHTTPResponse, exceptions

from errata import VERSION
from errata.errors import ErrataError, StartupError
from errata.settings import connection_settings

_CONNECT_SECONDS = 5
_LONGEST_PAUSE = 5
_LARGEST_PAGE = 200
# Like a GET, these do no harm when they arrive twice.
_REPEATABLE_POSTS = ("/lookup", "/api/feedback", "/api/memos/recall", "/api/explain", "/api/import", "/api/restore")


class ApiError(ErrataError):
    """A call failed. `code` is for programs, and `message` for people."""

    def __init__(self, status: int, code: str, message: str, retry_after: int | None = None) -> None:
        super().__init__(message, code=code, retry_after=retry_after)
        self.status = status

    def __reduce__(self) -> tuple[type[Self], tuple[int, str, str, int | None]]:
        return type(self), (self.status, self.code, self.message, self.retry_after)  # to cross a process pool


class Unreachable(ApiError):
    """No whole reply came. The code is `unreachable`, `timeout` or `interrupted`."""


class Connection:
    """Any route, as plain JSON. One instance may be used from many threads."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        space: str | None = None,
        timeout: float = 120,
        retries: int = 2,
    ) -> None:
        """By default, `url` is ERRATA_URL, and `token` is ERRATA_API_KEY or else ERRATA_ADMIN_TOKEN."""
        settings = connection_settings(url=url)
        self.url, self.space, self.timeout, self.retries = settings.url, space, timeout, retries
        self._headers = {"Content-Type": "application/json", "User-Agent": f"errata/{VERSION}"}
        if token := (settings.api_key or settings.admin_token or "" if token is None else token).strip():
            if not token.isprintable():
                raise StartupError("The token holds a line break or another control character.")
            self._headers["Authorization"] = f"Bearer {token}".encode().decode("latin-1")
        self._pool = urllib3.PoolManager(maxsize=32)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._pool.clear()

    def get(self, path: str, **query: Any) -> Any:
        return self.request("GET", path, None, **query)

    def post(self, path: str, body: Any = None, **query: Any) -> Any:
        return self.request("POST", path, body, **query)

    def request(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        with self._plain_errors():
            return self._json(self._send(method, path, body, query))

    def items(self, path: str, most: int | None = None, **query: Any) -> Iterator[dict[str, Any]]:
        """A list's items. Each page is fetched when it is reached."""
        cursor, given = None, 0
        while given != most:
            page = self.get(path, limit=min(most or _LARGEST_PAGE, _LARGEST_PAGE), cursor=cursor, **query)
            wanted = page["items"] if most is None else page["items"][: most - given]
            yield from wanted
            given += len(wanted)
            if not (cursor := page.get("next_cursor")):
                return

    def events(self, path: str, body: Any) -> Generator[dict[str, Any], None, None]:
        """The data of each server-sent event, as it comes. Closing the generator hangs up."""
        with self._plain_errors(), self._send("POST", path, body, {}) as response:
            if not response.headers.get("Content-Type", "").startswith("text/event-stream"):
                self._json(response)
                raise self._unexpected(response.status)
            response.auto_close = False  # type: ignore[attr-defined]
            data: list[str] = []
            for line in io.TextIOWrapper(response, encoding="utf-8"):  # type: ignore[type-var]
                if line.startswith("data:"):
                    data.append(line.removeprefix("data:"))
                elif line == "\n" and data:
                    yield self._parsed("".join(data), response.status)
                    data = []

    def _send(self, method: str, path: str, body: Any, query: dict[str, Any]) -> BaseHTTPResponse:
        parameters = {name: value for name, value in {"space": self.space, **query}.items() if value is not None}
        url = f"{self.url}{quote(path, errors='replace')}?{urlencode(parameters, errors='replace')}".rstrip("?")
        return self._pool.request(
            method,
            url,
            body=None if body is None else _encoded(body),
            headers=self._headers,
            timeout=urllib3.Timeout(connect=min(self.timeout, _CONNECT_SECONDS), read=self.timeout),
            retries=self._retry(repeatable=method == "GET" or path in _REPEATABLE_POSTS),
            redirect=False,
            preload_content=False,
        )

    def _retry(self, *, repeatable: bool) -> urllib3.Retry:
        """A write that may have been carried out is never sent again. After a 429 or a failed connect, it was not."""
        return _Retry(
            self.retries,
            read=None if repeatable else 0,
            other=0,
            allowed_methods=None,
            status_forcelist=(429, 502, 503, 504) if repeatable else (429,),
            raise_on_status=False,
            backoff_factor=0.25,
            backoff_jitter=0.25,
        )

    def _json(self, response: BaseHTTPResponse) -> Any:
        reply = self._parsed(response.data, response.status)
        if response.status < 300:
            return reply
        match reply:
            case {"error": {"code": str(code), "message": str(message)}}:
                raise ApiError(response.status, code, message, _retry_after(response))
        raise self._unexpected(response.status)

    def _parsed(self, text: str | bytes, status: int) -> Any:
        try:
            return json.loads(text)
        except ValueError:
            raise self._unexpected(status) from None

    def _unexpected(self, status: int) -> ApiError:
        message = f"{self.url} answered {status}, and not as Errata does; check ERRATA_URL."
        return ApiError(status, "unexpected_reply", message)

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.HTTPError, UnicodeDecodeError) as error:
            cause = error.reason if isinstance(error, exceptions.MaxRetryError) else error
            raise self._unreachable(cause) from error

    def _unreachable(self, cause: Exception | None) -> Unreachable:
        match cause:
            case exceptions.NewConnectionError() | exceptions.LocationValueError():
                message = f"Cannot reach Errata at {self.url}; start it with `errata serve`, or set ERRATA_URL."
                return Unreachable(503, "unreachable", message)
            case exceptions.SSLError():
                return Unreachable(503, "unreachable", f"Cannot reach Errata at {self.url} securely: {cause}.")
            case exceptions.TimeoutError():
                return Unreachable(504, "timeout", f"Errata at {self.url} did not answer in time.")
        return Unreachable(503, "interrupted", f"The connection to Errata at {self.url} broke off.")


class _Retry(urllib3.Retry):
    """Leaves long waits to the caller: a time-out, or a limit that lifts in an hour."""

    RETRY_AFTER_STATUS_CODES = frozenset()  # the header says when, and `status_forcelist` says whether

    def increment(self, *arguments: Any, **named: Any) -> Self:
        error, response = named.get("error"), named.get("response")
        timed_out = isinstance(error, exceptions.TimeoutError) and not isinstance(error, exceptions.NewConnectionError)
        if timed_out or (response is not None and (_retry_after(response) or 0) > _LONGEST_PAUSE):
            raise exceptions.MaxRetryError(named["_pool"], "", error)
        return super().increment(*arguments, **named)

    def get_retry_after(self, response: BaseHTTPResponse) -> int | None:
        return _retry_after(response)


def _encoded(body: Any) -> bytes:
    """A lone surrogate, from text in another encoding, is sent escaped: the server names the field."""
    return json.dumps(body, ensure_ascii=False, default=_as_json).encode(errors="backslashreplace")


def _as_json(value: object) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")


def _retry_after(response: BaseHTTPResponse) -> int | None:
    seconds = response.headers.get("Retry-After", "")
    return int(seconds[:9]) if seconds.isdecimal() else None
