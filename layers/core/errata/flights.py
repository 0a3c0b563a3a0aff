"""Work that several requests of one process wait for, and that is done once."""

import contextvars
import threading
from collections.abc import Callable, Generator, Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from errata.errors import CallerLeft

Passenger = TypeVar("Passenger")
Step = TypeVar("Step")


class Flight(Generic[Passenger, Step]):
    """Runs the work of the first to board, on a thread of its own, until it ends or the last has left."""

    def __init__(self) -> None:
        self.is_over = False
        self._first: Passenger | None = None
        self._aboard = 0
        self._steps: list[Step] = []
        self._failure: Exception | None = None
        self._abandoned = False
        self._cancelled: Future[None] = Future()
        self._changed = threading.Condition()

    @contextmanager
    def board(self, passenger: Passenger, work: Callable[[Future[None]], Iterator[Step]]) -> Iterator[Passenger | None]:
        """Gives the first passenger, or None if the work was abandoned. `work` gets the future that cancels it."""
        with self._changed:
            self._aboard += 1
            if self._first is None:
                self._first = passenger
                arguments = (self._run, work(self._cancelled))
                threading.Thread(target=contextvars.copy_context().run, args=arguments, daemon=True).start()
            first = None if self._abandoned else self._first
        try:
            yield first
        finally:
            self._leave()

    def steps(self, left: Future[None]) -> Generator[Step, None, None]:
        """All of them, from the first, and then what the work raised."""
        left.add_done_callback(lambda _: self._wake())
        seen, is_over = 0, False
        while not is_over:
            with self._changed:
                while not (seen < len(self._steps) or self.is_over or left.done()):
                    self._changed.wait()
                new, is_over = self._steps[seen:], self.is_over
            if left.done():
                raise CallerLeft
            seen += len(new)
            yield from new
        if self._failure:
            raise self._failure

    def _run(self, steps: Iterator[Step]) -> None:
        try:
            for step in steps:
                with self._changed:
                    self._steps.append(step)
                    self._changed.notify_all()
        except Exception as error:
            self._failure = error
        self.is_over = True
        self._wake()

    def _wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def _leave(self) -> None:
        with self._changed:
            self._aboard -= 1
            if self._aboard or self.is_over:
                return
            self._abandoned = self.is_over = True
        self._cancelled.set_result(None)


class Flights:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_key: WeakValueDictionary[Hashable, Flight[Any, Any]] = WeakValueDictionary()

    def book(self, key: Hashable) -> Flight[Any, Any]:
        """One that is not over yet. Whoever holds it may still board after its end."""
        with self._lock:
            flight = self._by_key.get(key)
            if flight is None or flight.is_over:
                flight = self._by_key[key] = Flight()
            return flight
