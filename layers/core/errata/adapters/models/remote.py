"""What every remote model and embedder shares: a deadline, and failures in terms that a caller can act on."""

import json
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import lru_cache
from typing import Any, Protocol, TypeVar

import numpy as np

from errata.errors import Unavailable, UpstreamError
from errata.ports.models import RawReply, Refusal, Vector

T = TypeVar("T")
MODEL = "The model"
EMBEDDER = "The embedder"
CONNECT_SECONDS = 3.0
_MESSAGE_CHARS = 500
TIMEOUT = 3.0
# Several steps embed one question. After a timeout they must not each wait for another.
_REST_AFTER_TIMEOUT = 5.0


def within(deadline: float, call: Callable[[], T], who: str = MODEL) -> T:
    """Socket timeouts bound neither a name lookup nor a reply that trickles in, so the wait is bounded instead."""
    if deadline <= time.monotonic():
        raise too_late(who)
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="remote-model", daemon=True).start()
    try:
        return outcome.result(deadline - time.monotonic())
    except TimeoutError:
        raise too_late(who) from None


def too_late(who: str) -> UpstreamError:
    return UpstreamError(f"{who} did not answer in time.", status=504, code="upstream_timeout")


def unreachable(who: str, cause: str) -> UpstreamError:
    return UpstreamError(f"{who} could not be reached ({cause}).", code="upstream_unreachable")


def bad_reply(who: str, what: str) -> UpstreamError:
    return UpstreamError(f"{who} sent {what}.", code="upstream_bad_reply")


def cut_off() -> UpstreamError:
    return UpstreamError("The model's answer broke off before its end.", code="upstream_cut_off")


def unsupported(message: str) -> UpstreamError:
    return UpstreamError(message, status=400, code="unsupported_parameter")


def refusal(who: str, original: RawReply, words: str, code: str | None, retry_after: float | None) -> UpstreamError:
    """`words` are the remote's."""
    status = original.status
    if status in (401, 403, 407):
        return UpstreamError(_not_let_in(who, status), code="upstream_credentials")
    words = " ".join(words[:_MESSAGE_CHARS].encode(errors="replace").decode().split())
    is_the_callers = status in (400, 413, 422, 429) or code == "model_not_found"
    error = Refusal(
        f"{who} answered HTTP {status}: {words}",
        status=status if is_the_callers or status in (503, 504) else 502,
        code=code or ("upstream_rate_limited" if status == 429 else None),
        retry_after=None if retry_after is None else math.ceil(retry_after),
    )
    # A redirect, or a failure under HTTP 200, must not look like one of Errata's.
    error.original = original if status >= 400 else openai_error(502, words, error.code)
    return error


def forbidden(who: str, original: RawReply) -> Refusal:
    error = Refusal(_not_let_in(who, original.status), code="upstream_credentials")
    error.original = original
    return error


def _not_let_in(who: str, status: int) -> str:
    """The remote's own words are left out: they quote part of the key, or name the account."""
    return f"{who} refused Errata's own credentials (HTTP {status}). The operator must check its key or role."


def openai_error(status: int, message: str, code: str | None) -> RawReply:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    body = {"error": {"message": message, "type": kind, "param": None, "code": code}}
    return RawReply(status, {"content-type": "application/json"}, json.dumps(body).encode())


class Embeddings(Protocol):
    max_bytes: int  # of UTF-8 text that the model is sure to read; a token is at least one byte

    def fetch(self, text: str, deadline: float) -> Any:
        """The vector as the remote sent it. Raises UpstreamError."""


class RemoteEmbedder:
    def __init__(self, name: str, dimension: int, embeddings: Embeddings, timeout: float = TIMEOUT) -> None:
        self.name = name
        self.dimension = dimension
        self._embeddings = embeddings
        self._timeout = timeout
        self._resting_until = 0.0
        self._remembered = lru_cache(maxsize=512)(self._embed)

    def embed(self, text: str) -> Vector:
        return self._remembered(text.encode()[: self._embeddings.max_bytes].decode(errors="ignore"))

    def reads_whole(self, text: str) -> bool:
        return len(text.encode()) <= self._embeddings.max_bytes

    def _embed(self, text: str) -> Vector:
        if time.monotonic() < self._resting_until:
            raise Unavailable("The embedder did not answer in time.")
        deadline = time.monotonic() + self._timeout
        try:
            numbers = within(deadline, lambda: self._embeddings.fetch(text, deadline), EMBEDDER)
        except UpstreamError as error:
            if time.monotonic() >= deadline:
                self._resting_until = time.monotonic() + _REST_AFTER_TIMEOUT
            raise Unavailable(error.message) from error
        return self._unit_vector(numbers)

    def _unit_vector(self, numbers: Any) -> Vector:
        if not (isinstance(numbers, list) and all(isinstance(number, int | float) for number in numbers)):
            raise Unavailable("The embedder's reply holds no vector.")
        if len(numbers) != self.dimension:
            raise Unavailable(
                f"The embedder gives {len(numbers)} dimensions, but ERRATA_EMBEDDER_DIMENSION is {self.dimension}."
            )
        vector = np.array(numbers, dtype=np.float64)
        length = float(np.linalg.norm(vector))
        if not 0 < length < np.inf:
            raise Unavailable("The embedder gave a vector with no direction.")
        return (vector / length).astype(np.float32)
