"""HTTP to an OpenAI-compatible server."""

import json
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Self

import urllib3
from urllib3 import BaseHTTPResponse, exceptions

from errata.adapters.models import remote
from errata.errors import StartupError, UpstreamError

_REPLY_BYTES = 5_000_000  # Lambda could not pass on more
_PASSING_FAILURES = frozenset({408, 409, 429, *range(500, 600)})
_SHORTEST_ATTEMPT = 0.2


class OpenAIServer:
    def __init__(
        self, url: str, api_key: Callable[[], str | None], *, retries: int = 1, who: str = remote.MODEL
    ) -> None:
        """`api_key` is asked for each request, so a rotated one is picked up."""
        base, _, self._query = url.partition("?")
        base = base.rstrip("/").removesuffix("/chat/completions").removesuffix("/embeddings")
        self._base = base if base.count("/") > 2 else f"{base}/v1"
        self._key = api_key
        self._who = who
        self._retry = _Retry(
            retries,
            allowed_methods=["POST"],
            status_forcelist=_PASSING_FAILURES,
            raise_on_status=False,
            backoff_factor=0.25,
            backoff_jitter=0.25,
            backoff_max=4,
        )
        self._pool = urllib3.PoolManager(maxsize=32)
        self._headers()  # a key that cannot be sent stops the start

    def post(self, path: str, body: Mapping[str, Any], deadline: float, *, callers_model: bool = False) -> Any:
        """A JSON object. `callers_model` makes a 404 the caller's mistake. Raises UpstreamError."""
        left = max(deadline - time.monotonic(), 0.001)
        try:
            response = self._pool.request(
                "POST",
                f"{self._base}/{path}?{self._query}".rstrip("?"),
                body=json.dumps(body).encode(),
                headers=self._headers(),
                timeout=urllib3.Timeout(connect=min(left, remote.CONNECT_SECONDS), read=left),
                retries=self._retry.until(deadline),
                redirect=False,
            )
        except exceptions.HTTPError as error:
            raise self._breakdown(getattr(error, "reason", error)) from None
        if len(response.data) > _REPLY_BYTES:
            raise remote.bad_reply(self._who, "a reply of more than 5 MB")
        reply = _parse(response.data)
        # Some gateways report failures under HTTP 200.
        if response.status != 200 or (reply and reply.get("error") and not reply.get("choices")):
            raise self._refusal(response, reply, callers_model)
        if reply is None:
            raise remote.bad_reply(self._who, "a reply that is not a JSON object")
        return reply

    def _headers(self) -> dict[str, str]:
        headers = {"Content-Type": "application/json", "Accept": "application/json", "User-Agent": "errata"}
        if not (key := self._key()):
            return headers
        if not (key.isascii() and key.isprintable()):
            raise StartupError("The API key for a model holds a character that cannot be sent in a header.")
        return headers | {"Authorization": f"Bearer {key}"}

    def _refusal(self, response: BaseHTTPResponse, reply: dict[str, Any] | None, callers_model: bool) -> UpstreamError:
        error = (reply.get("error") or reply) if reply else {}
        details = error if isinstance(error, dict) else {"message": error}
        plain = "" if response.data.lstrip().startswith(b"<") else response.data[:2_000].decode(errors="replace")
        words = str(details.get("message") or details.get("detail") or plain or "no details")
        code, key = details.get("code"), self._key()
        if response.status == 404:
            code = "model_not_found" if callers_model else None
        return remote.refusal(
            self._who,
            response.status,
            words.replace(key, "[key]") if key and len(key) >= 8 else words,
            code if isinstance(code, str) and re.fullmatch(r"[A-Za-z_.]{1,64}", code) else None,
            self._retry.get_retry_after(response),
        )

    def _breakdown(self, error: object) -> UpstreamError:
        """In words that do not give the server's address away to a visitor."""
        match error:
            case exceptions.ReadTimeoutError():
                return remote.too_late(self._who)
            case exceptions.NameResolutionError():
                return remote.unreachable(self._who, "its name does not resolve")
            case exceptions.SSLError():
                return remote.unreachable(self._who, "TLS failed")
            case exceptions.ConnectTimeoutError():
                return remote.unreachable(self._who, "no connection")
        return remote.unreachable(self._who, "the connection broke")


class _Retry(urllib3.Retry):
    """Gives up where another attempt is pointless: past the deadline, or with the account's credit spent."""

    _deadline = 0.0

    def until(self, deadline: float) -> Self:
        retry = self.new()
        retry._deadline = deadline
        return retry

    def increment(self, *arguments: Any, **named: Any) -> Self:
        retry = super().increment(*arguments, **named).until(self._deadline)
        response = named.get("response")
        pause = (response and self.get_retry_after(response)) or retry.get_backoff_time()
        out_of_credit = response and b"insufficient_quota" in response.data
        if out_of_credit or time.monotonic() + pause + _SHORTEST_ATTEMPT > self._deadline:
            raise exceptions.MaxRetryError(named["_pool"], None, named.get("error"))
        return retry

    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        if re.fullmatch(r"[0-9]{1,8}", milliseconds := response.headers.get("retry-after-ms", "")):
            return int(milliseconds) / 1_000
        with suppress(exceptions.InvalidHeader, ValueError, OverflowError):
            return super().get_retry_after(response)
        return None


def _parse(data: bytes) -> dict[str, Any] | None:
    try:
        reply = json.loads(data.decode("utf-8-sig", errors="replace"), parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return None
    return reply if isinstance(reply, dict) else None
