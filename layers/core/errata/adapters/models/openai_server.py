"""HTTP to an OpenAI-compatible server."""

import json
import re
import socket
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import Future
from contextlib import closing, suppress
from contextvars import ContextVar
from itertools import islice
from typing import Any, Self

import urllib3
from urllib3 import BaseHTTPResponse, exceptions
from urllib3.connection import HTTPConnection, HTTPSConnection

from errata.adapters.models import remote
from errata.errors import StartupError, UpstreamError
from errata.ports.models import Json, ModelRequest, RawReply

_REPLY_MB = 5  # Lambda could not pass on more
_RELAYED_MB = 200  # a stream, or a batch of embeddings
_PASSING_FAILURES = frozenset({408, 409, 429, *range(500, 600)})
_SHORTEST_ATTEMPT = 0.2
_LONGEST_PAUSE = 10  # the caller is told of a longer one, and can decide
_LAST_BYTES_SECONDS = 0.1
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)  # NaN could not be sent on
# These speak of the connection to the provider, or of its site, and would be taken to speak of Errata's.
_NOT_PASSED_BACK = re.compile(
    r"connection|keep-alive|transfer-encoding|trailer|upgrade|date|server|via|vary|age|etag|expires|pragma|location"
    r"|last-modified|cache-control|set-cookie|alt-svc|nel|report-to|strict-transport-security|clear-site-data|refresh"
    r"|x-content-type-options|x-frame-options|x-accel-.*|content-.*|access-control-.*|cross-origin-.*|.*-authenticate"
    r"|x-errata-.*"
)

# urllib3 makes the retries and the connections, and has no way to hand them anything.
_in_hand: ContextVar[ModelRequest] = ContextVar("errata_model_request")


class OpenAIServer:
    def __init__(
        self, url: str, api_key: Callable[[], str | None], *, retries: int = 1, who: str = remote.MODEL
    ) -> None:
        """`api_key` is asked for each request, so a rotated one is picked up."""
        parts = urllib3.util.parse_url(url)
        path = (parts.path or "").rstrip("/").removesuffix("/chat/completions").removesuffix("/embeddings")
        self._path = path or ("/openai/v1" if (parts.host or "").endswith(".azure.com") else "/v1")
        self._query = f"?{parts.query}" if parts.query else ""
        self._key = api_key
        self._who = who
        self._pool = urllib3.connection_from_url(url, maxsize=256)
        self._pool.ConnectionCls = _SecureConnection if parts.scheme == "https" else _Connection
        self._pool.retries = _Retry(
            retries,
            allowed_methods=["POST"],
            status_forcelist=_PASSING_FAILURES,
            raise_on_status=False,
            backoff_factor=0.25,
            backoff_jitter=0.25,
            backoff_max=4,
        )
        self._headers()  # a key that cannot be sent stops the start

    def post(
        self, path: str, body: Mapping[str, Any], request: ModelRequest, *, callers_model: bool = False
    ) -> "Accepted":
        """Returns at the reply's headers. `callers_model` makes a 404 the caller's mistake. Raises UpstreamError."""
        left = max(request.deadline - time.monotonic(), 0.001)
        token = _in_hand.set(request)
        try:
            response = self._pool.urlopen(
                "POST",
                f"{self._path}/{path}{self._query}",
                body=json.dumps(body).encode(),
                headers=dict(request.headers) | self._headers(),
                timeout=urllib3.Timeout(connect=min(left, remote.CONNECT_SECONDS), read=left),
                retries=self._pool.retries,
                redirect=False,
                preload_content=False,
            )
            accepted = Accepted(response, request.deadline, self._who, self._key())
            if response.status != 200:
                raise accepted.refusal(response.data, callers_model=callers_model)
        except exceptions.HTTPError as error:
            raise _breakdown(self._who, getattr(error, "reason", error)) from None
        finally:
            _in_hand.reset(token)
        return accepted

    def _headers(self) -> dict[str, str]:
        headers = {"content-type": "application/json", "accept": "application/json", "user-agent": "errata"}
        if not (key := self._key()):
            return headers
        if not (key.isascii() and key.isprintable()):
            raise StartupError("The API key for a model holds a character that cannot be sent in a header.")
        # Azure's paths start so, and it reads `api-key`; Groq's do too, and it does not.
        azure = {"api-key": key} if self._path.startswith("/openai/") else {}
        return headers | {"authorization": f"Bearer {key}"} | azure


class Accepted:
    """A reply whose body is still to be read, in one of three ways. Each raises UpstreamError."""

    def __init__(self, response: BaseHTTPResponse, deadline: float, who: str, key: str | None) -> None:
        self._response = response
        self._deadline = deadline
        self._who = who
        self._key = key if key and len(key) >= 8 else None  # a shorter one is a placeholder, and may be any word
        self._type = response.headers.get("content-type", "application/json")
        self.is_stream = "json" not in self._type
        self.headers = {
            name.lower(): value
            for name, value in response.headers.itermerged()
            if not _NOT_PASSED_BACK.fullmatch(name.lower()) and value.isascii() and value.isprintable()
            if not (self._key and self._key in value)
        }

    def raw(self) -> RawReply:
        body = b"".join(self._pieces(_RELAYED_MB, self._deadline))
        return RawReply(200, self.headers | {"content-type": self._type}, body)

    def json(self) -> Json:
        return self._object(b"".join(self._pieces(_REPLY_MB, self._deadline)))

    def events(self) -> Generator[Json | None, None, None]:
        """The data of server-sent events. A comment gives an empty object, and the closing `[DONE]` gives None."""
        data: list[bytes] = []
        with closing(self._lines()) as lines:
            for line in lines:
                if line.startswith(b"data:") and line[5:].strip() == b"[DONE]":
                    self._drain(lines)
                    yield None
                    return
                if line.startswith(b"data:"):
                    data.append(line[5:].strip())
                elif line.startswith(b":"):
                    yield {}
                elif not line:
                    if event := b"\n".join(data):
                        yield self._object(event)
                    data = []

    def refusal(self, data: bytes, *, callers_model: bool = False) -> UpstreamError:
        status, data = self._response.status, data.replace(self._key.encode(), b"[key]") if self._key else data
        reply = _parse(data)
        error = (reply.get("error") or reply) if reply else {}
        details = error if isinstance(error, dict) else {"message": error}
        plain = "" if data.lstrip().startswith(b"<") else data[:2_000].decode(errors="replace")
        code = ("model_not_found" if callers_model else None) if status == 404 else details.get("code")
        # A failure that is reported under HTTP 200 keeps its body too.
        headers = self.headers | {"content-type": "application/json" if reply else self._type}
        original = RawReply(502 if status == 200 else status, headers, data)
        if status == 403:  # it may be about this call, such as a model or a text that is not allowed
            return remote.forbidden(self._who, original)
        return remote.refusal(
            self._who,
            original,
            str(details.get("message") or details.get("detail") or plain or "no details"),
            code if isinstance(code, str) and re.fullmatch(r"[A-Za-z_.]{1,64}", code) else None,
            _Retry().get_retry_after(self._response),
        )

    def _object(self, data: bytes) -> Json:
        if (parsed := _parse(data)) is None:
            raise remote.bad_reply(self._who, "a reply that is not a JSON object")
        if parsed.get("error") and (self.is_stream or not parsed.get("choices")):
            raise self.refusal(data)
        return parsed

    def _drain(self, lines: Iterator[bytes]) -> None:
        """A connection is used again only once it was read to its end, which is not worth a wait."""
        if isinstance(connection := self._response.connection, HTTPConnection) and connection.sock:
            connection.sock.settimeout(_LAST_BYTES_SECONDS)
            with suppress(UpstreamError):
                list(islice(lines, 3))

    def _lines(self) -> Generator[bytes, None, None]:
        begun: list[bytes] = []
        with closing(self._pieces(_RELAYED_MB)) as pieces:
            for piece in pieces:
                *ends, rest = piece.split(b"\n")
                for end in ends:
                    yield b"".join([*begun, end]).removesuffix(b"\r").removeprefix(b"\xef\xbb\xbf")
                    begun = []
                begun.append(rest)
        if last := b"".join(begun):
            yield last

    def _pieces(self, megabytes: int, deadline: float | None = None) -> Generator[bytes, None, None]:
        size = 0
        try:
            while piece := self._response.read1(65_536, decode_content=True):
                size += len(piece)
                if size > megabytes * 1_000_000:
                    raise remote.bad_reply(self._who, f"a reply of more than {megabytes} MB")
                if deadline and time.monotonic() > deadline:
                    raise remote.too_late(self._who)
                yield piece
        except exceptions.ReadTimeoutError:
            raise remote.too_late(self._who) from None
        except exceptions.HTTPError:
            raise remote.cut_off() from None
        finally:
            self._response.close()  # one that was read to its end has given its connection back
            self._response.release_conn()


class _Retry(urllib3.Retry):
    """Gives up where another attempt is pointless: too late, unwanted, or with the account's credit spent."""

    def increment(self, *arguments: Any, **named: Any) -> Self:
        retry, request, response = super().increment(*arguments, **named), _in_hand.get(), named.get("response")
        pause = (response and self.get_retry_after(response)) or retry.get_backoff_time()
        too_late = pause > _LONGEST_PAUSE or time.monotonic() + pause + _SHORTEST_ATTEMPT > request.deadline
        if too_late or request.cancelled.done() or (response and b"insufficient_quota" in response.data):
            raise exceptions.MaxRetryError(named["_pool"], None, named.get("error"))
        return retry

    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        if re.fullmatch(r"[0-9]{1,8}", milliseconds := response.headers.get("retry-after-ms", "")):
            return int(milliseconds) / 1_000
        with suppress(exceptions.InvalidHeader, ValueError, OverflowError):
            return super().get_retry_after(response)
        return None


class _Connection(HTTPConnection):
    """Hangs up when its request is cancelled, even before the reply's headers: that is what stops a model."""

    def request(self, *arguments: Any, **named: Any) -> None:
        self._cancelled = _in_hand.get().cancelled
        super().request(*arguments, **named)
        self._socket = self.sock
        self._cancelled.add_done_callback(self._hang_up)

    def _hang_up(self, cancelled: Future[None]) -> None:
        if cancelled is self._cancelled:  # else it has gone on to another request
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)


class _SecureConnection(_Connection, HTTPSConnection):
    pass


def _breakdown(who: str, error: object) -> UpstreamError:
    """In words that do not give the server's address away to a visitor."""
    match error:
        case exceptions.ReadTimeoutError():
            return remote.too_late(who)
        case exceptions.NameResolutionError():
            return remote.unreachable(who, "its name does not resolve")
        case exceptions.SSLError():
            return remote.unreachable(who, "TLS failed")
        case exceptions.ConnectTimeoutError():
            return remote.unreachable(who, "no connection")
    return remote.unreachable(who, "the connection broke")


def _parse(data: bytes) -> Json | None:
    try:
        reply = _DECODER.decode(data.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return None
    return reply if isinstance(reply, dict) else None
