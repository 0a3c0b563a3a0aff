"""Memory around a function that already answers questions."""

import asyncio
import copy
import inspect
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar, Unpack, cast, overload

from errata import limits
from errata.client.api import Client, Options
from errata.client.connection import ApiError
from errata.client.replies import Reply

F = TypeVar("F", bound=Callable[..., Any])
_PAUSE_SECONDS = 30
log = logging.getLogger("errata.client")


class Remembered(str):
    """An answer's text, with the reply that has its badge and its `answer_id`."""

    reply: Reply


@overload
def remember(function: F, /) -> F: ...
@overload
def remember(
    *,
    client: Client | None = None,
    timeout: float = 5,
    per_call: Callable[..., Options] | None = None,
    **options: Unpack[Options],
) -> Callable[[F], F]: ...
def remember(
    function: F | None = None,
    /,
    *,
    client: Client | None = None,
    timeout: float = 5,
    per_call: Callable[..., Options] | None = None,
    **options: Unpack[Options],
) -> F | Callable[[F], F]:
    """Serve corrections in place of `answer(question)`, and record what it answers, in private unless `shared`.

    When Errata fails, or is silent for `timeout` seconds, the function is called as before. `per_call` takes the
    function's arguments, and returns the options that depend on them.
    """

    def decorate(function: F) -> F:
        impatient = copy.copy(client or Client())
        impatient.timeout, impatient.retries = timeout, 0
        memory = _Memory(function, impatient, options, per_call)

        @wraps(function)
        def answer(*args: Any, **kwargs: Any) -> Any:
            call = memory.look_up(args, kwargs)
            return call.served or memory.record(call, function(*args, **call.kwargs))

        @wraps(function)
        async def answer_async(*args: Any, **kwargs: Any) -> Any:
            call = await asyncio.to_thread(memory.look_up, args, kwargs)
            return call.served or await asyncio.to_thread(memory.record, call, await function(*args, **call.kwargs))

        return cast(F, answer_async if inspect.iscoroutinefunction(function) else answer)

    return decorate(function) if function else decorate


@dataclass
class _Call:
    kwargs: dict[str, Any]
    options: Options
    question: str | None = None  # set once Errata has been asked, and has answered
    served: Remembered | None = None


class _Memory:
    def __init__(
        self, function: Callable[..., Any], client: Client, options: Options, per_call: Callable[..., Options] | None
    ) -> None:
        self._signature = inspect.signature(function)
        names = [name for name in self._signature.parameters if name not in ("self", "cls")]
        if not names or inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("remember needs a function that takes a question and returns the whole answer.")
        self._question_name = "question" if "question" in names else names[0]
        # Two functions answer one text differently, so each has a cache of its own.
        name = f"{function.__module__}.{getattr(function, '__qualname__', type(function).__qualname__)}"
        self._options: Options = {"scope": name[-limits.NAME_CHARS :], **options}
        self._client, self._per_call = client, per_call
        self._paused_until = 0.0

    def look_up(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Call:
        given = self._signature.bind(*args, **kwargs).arguments
        question = given.get(self._question_name)
        call = _Call(kwargs, self._options.copy())
        if given.keys() - {self._question_name, "self", "cls"}:
            call.options.setdefault("cache", False)  # the other arguments may shape the answer
        if self._per_call:
            call.options.update(self._per_call(*args, **kwargs))
        if not isinstance(question, str) or not question.strip() or time.monotonic() < self._paused_until:
            return call
        with self._tolerating_failure():
            reply = self._client.lookup(question, **call.options)
            call.question = question
            if reply.answer:
                call.served = _remembered(reply.answer, reply)
            elif "related" in self._signature.parameters and "related" not in given:
                call.kwargs = kwargs | {"related": reply.related}
        return call

    def record(self, call: _Call, answer: Any) -> Any:
        if call.question and isinstance(answer, str) and answer.strip():
            with self._tolerating_failure():
                return _remembered(answer, self._client.record(call.question, answer, **call.options))
        return answer

    @contextmanager
    def _tolerating_failure(self) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            log.warning("Answering without Errata: %s", error.message)
            if error.code == "timeout":  # or every call would wait as long
                self._paused_until = time.monotonic() + _PAUSE_SECONDS


def _remembered(text: str, reply: Reply) -> Remembered:
    remembered = Remembered(text)
    remembered.reply = reply
    return remembered
