"""Work that several requests of one process wait for, and that is done once."""

import threading
from collections.abc import Callable, Generator, Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from errata.errors import CallerLeft

Passenger = TypeVar("Passenger")
Step = TypeVar("Step")
Work = Callable[[Future[None]], Generator[Step, None, None]]  # it is given the future that cancels it


class Flight(Generic[Passenger, Step]):
    """The work of the first to board. Whoever needs its next step takes it, so it goes on until the last has left."""

    def __init__(self) -> None:
        self.is_over = False
        self._first: Passenger | None = None
        self._waiting: set[Future[None]] = set()
        self._steps: list[Step] = []
        self._failure: Exception | None = None
        self._is_working = False
        self._cancelled: Future[None] = Future()
        self._changed = threading.Condition()

    @contextmanager
    def board(self, passenger: Passenger, work: Work[Step], left: Future[None]) -> Iterator[Passenger | None]:
        """Gives the first passenger, or None if the work was abandoned."""
        with self._changed:
            if self._first is None:
                self._first, self._work, self._context = passenger, work(self._cancelled), copy_context()
            first = None if self._cancelled.done() else self._first
            self._waiting.add(left)
        left.add_done_callback(self._leave)
        try:
            yield first
        finally:
            self._leave(left)
            with self._changed:
                if self._cancelled.done() and not self._is_working:
                    self._context.run(self._work.close)

    def steps(self, left: Future[None]) -> Generator[Step, None, None]:
        """All of them, from the first, and then what the work raised."""
        seen = 0
        while not left.done():
            if seen < len(self._steps):
                yield self._steps[seen]
                seen += 1
            elif not self.is_over:
                self._go_beyond(seen, left)
            elif seen == len(self._steps):
                if self._failure:
                    raise self._failure
                return
        raise CallerLeft

    def _go_beyond(self, seen: int, left: Future[None]) -> None:
        with self._changed:
            if seen < len(self._steps) or self.is_over or left.done():
                return
            if self._is_working:
                self._changed.wait()
                return
            self._is_working = True
        try:
            self._steps.append(self._context.run(next, self._work))
        except StopIteration:
            self.is_over = True
        except Exception as error:
            self._failure, self.is_over = error, True
        with self._changed:
            self._is_working = False
            self._changed.notify_all()

    def _leave(self, left: Future[None]) -> None:
        with self._changed:
            self._waiting.discard(left)
            self._changed.notify_all()
            if not (self._waiting or self.is_over):
                self.is_over = True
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
