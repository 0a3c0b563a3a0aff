"""Calls a remote model: one deadline for all attempts, and failures in terms that a caller can act on."""

import math
import random
import threading
from collections.abc import Callable
from concurrent.futures import Future
from time import monotonic, sleep
from typing import TypeVar

from errata.errors import UpstreamError

T = TypeVar("T")
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 4.0
_SHORTEST_ATTEMPT = 0.2
_MESSAGE_CHARS = 500


class RemoteFailure(Exception):
    """One failed attempt. `status` is the remote's HTTP status, or None when it sent none."""

    def __init__(
        self,
        message: str,
        status: int | None = None,
        *,
        code: str | None = None,
        retry_after: float | None = None,
        final: bool = False,
    ) -> None:
        super().__init__(message)
        self.message = " ".join(message[:_MESSAGE_CHARS].encode(errors="replace").decode().split())
        self.status = status
        self.code = code
        self.retry_after = retry_after
        self.may_pass = not final and (status is None or status in (408, 409, 429) or status >= 500)


def call_with_retries(attempt: Callable[[], T], *, deadline: float, retries: int, who: str = "The model") -> T:
    """`deadline` is on monotonic(). Raises UpstreamError."""
    failures = 0
    while True:
        try:
            return _before(deadline, attempt)
        except TimeoutError:
            raise UpstreamError(f"{who} did not answer in time.", status=504, code="upstream_timeout") from None
        except RemoteFailure as failure:
            backoff = min(_FIRST_PAUSE * 2**failures, _LONGEST_PAUSE) * random.uniform(0.5, 1)
            pause = backoff if failure.retry_after is None else failure.retry_after
            failures += 1
            if not failure.may_pass or failures > retries or monotonic() + pause + _SHORTEST_ATTEMPT > deadline:
                raise _for_the_caller(failure, who) from None
            sleep(pause)


def _before(deadline: float, attempt: Callable[[], T]) -> T:
    """Socket timeouts bound neither a name lookup nor a reply that trickles in, so the wait is bounded instead."""
    if deadline <= monotonic():
        raise TimeoutError
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(attempt())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="remote-model", daemon=True).start()
    return outcome.result(deadline - monotonic())


def _for_the_caller(failure: RemoteFailure, who: str) -> UpstreamError:
    status = failure.status
    if status is None:
        return UpstreamError(f"{who} {failure.message}", code=failure.code)
    if status in (401, 403, 407):
        # The remote's own words are left out: they quote part of the key, or name the account.
        message = f"{who} refused Errata's own credentials (HTTP {status}). The operator must check its key or role."
        return UpstreamError(message, code="upstream_credentials")
    is_the_callers = status in (400, 413, 422, 429) or failure.code == "model_not_found"
    return UpstreamError(
        f"{who} answered HTTP {status}: {failure.message}",
        status=status if is_the_callers or status in (503, 504) else 502,
        code=failure.code or ("upstream_rate_limited" if status == 429 else None),
        retry_after=None if failure.retry_after is None else math.ceil(failure.retry_after),
    )
