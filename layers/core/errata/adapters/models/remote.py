"""What every remote model shares: a deadline, and failures in terms that a caller can act on."""

import json
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from errata.errors import UpstreamError
from errata.ports.models import RawReply, Refusal

T = TypeVar("T")
MODEL = "The model"
EMBEDDER = "The embedder"
CONNECT_SECONDS = 3.0
_MESSAGE_CHARS = 500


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
