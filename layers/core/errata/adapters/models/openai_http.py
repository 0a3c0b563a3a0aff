"""One JSON request to an OpenAI-compatible server."""

import json
import re
import time
from collections.abc import Callable, Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import urllib3

from errata.adapters.models.retrying import RemoteFailure
from errata.errors import StartupError

_CONNECT_TIMEOUT = 3.0
_REPLY_BYTES = 5_000_000  # Lambda could not pass on more
_LONGEST_WAIT = 86_400


class OpenAIServer:
    def __init__(self, url: str, api_key: Callable[[], str | None]) -> None:
        """`api_key` is asked for each request, so a rotated one is picked up."""
        base, _, self._query = url.partition("?")
        base = base.rstrip("/").removesuffix("/chat/completions").removesuffix("/embeddings")
        self._base = base if base.count("/") > 2 else f"{base}/v1"
        self._key = api_key
        self._pool = urllib3.PoolManager(maxsize=32, retries=False)
        self._headers()  # a key that cannot be sent stops the start

    def post(self, path: str, body: Mapping[str, Any], deadline: float) -> dict[str, Any]:
        """Raises RemoteFailure, or TimeoutError."""
        url = f"{self._base}/{path}?{self._query}".rstrip("?")
        left = max(deadline - time.monotonic(), 0.001)
        try:
            response = self._pool.request(
                "POST",
                url,
                body=json.dumps(body).encode(),
                headers=self._headers(),
                timeout=urllib3.Timeout(connect=min(left, _CONNECT_TIMEOUT), read=left),
                redirect=False,
                preload_content=False,
            )
            data = _read(response, deadline)
        except urllib3.exceptions.ReadTimeoutError:
            raise TimeoutError from None
        except urllib3.exceptions.HTTPError as error:
            raise RemoteFailure(f"could not be reached ({_cause(error)}).", code="upstream_unreachable") from None
        reply = _parse(data)
        if response.status != 200:
            raise self._failure(response.status, reply, data, response.headers)
        if reply is None:
            raise RemoteFailure("sent a reply that is not a JSON object.", code="upstream_bad_reply", final=True)
        if reply.get("error") and not reply.get("choices"):  # some gateways report failures under HTTP 200
            raise self._failure(200, reply, data, response.headers)
        return reply

    def _headers(self) -> dict[str, str]:
        headers = {"Content-Type": "application/json", "Accept": "application/json", "User-Agent": "errata"}
        if not (key := self._key()):
            return headers
        if not (key.isascii() and key.isprintable()):
            raise StartupError("The API key for a model holds a character that cannot be sent in a header.")
        return headers | {"Authorization": f"Bearer {key}"}

    def _failure(
        self, status: int, reply: dict[str, Any] | None, data: bytes, headers: Mapping[str, str]
    ) -> RemoteFailure:
        error = (reply.get("error") or reply) if reply else {}
        details = error if isinstance(error, dict) else {"message": error}
        plain = "" if data.lstrip().startswith(b"<") else data[:2_000].decode(errors="replace")
        message = str(details.get("message") or details.get("detail") or plain or "no details")
        code, key = details.get("code"), self._key()
        return RemoteFailure(
            message.replace(key, "[key]") if key and len(key) >= 8 else message,
            status,
            code=code if isinstance(code, str) and re.fullmatch(r"[A-Za-z_.]{1,64}", code) else None,
            retry_after=_retry_after(headers),
            final=code == "insufficient_quota",
        )


def _read(response: urllib3.BaseHTTPResponse, deadline: float) -> bytes:
    data = bytearray()
    try:
        while chunk := response.read1(65_536, decode_content=True):
            data += chunk
            if time.monotonic() > deadline:
                raise TimeoutError
            if len(data) > _REPLY_BYTES:
                raise RemoteFailure("sent a reply of more than 5 MB.", code="upstream_bad_reply", final=True)
    except BaseException:
        response.close()
        raise
    finally:
        response.release_conn()
    return bytes(data)


def _parse(data: bytes) -> dict[str, Any] | None:
    try:
        reply = json.loads(data.decode("utf-8-sig", errors="replace"), parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return None
    return reply if isinstance(reply, dict) else None


def _cause(error: Exception) -> str:
    """In words that do not give the server's address away to a visitor."""
    if isinstance(error, urllib3.exceptions.NameResolutionError):
        return "its name does not resolve"
    if isinstance(error, urllib3.exceptions.SSLError):
        return "TLS failed"
    if isinstance(error, urllib3.exceptions.ConnectTimeoutError):
        return "no connection"
    return "the connection broke"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value := headers.get(name, "").strip()):
            return min(float(value) * unit, _LONGEST_WAIT)
    try:
        return min(max(parsedate_to_datetime(value).timestamp() - time.time(), 0), _LONGEST_WAIT)
    except (ValueError, OverflowError):
        return None
