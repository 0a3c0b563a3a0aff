"""What a process remembers, to spare the store: records that every request reads, and counts against a limit."""

import threading
from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

from errata.errors import Unavailable

T = TypeVar("T")
FRESH_SECONDS = 5
_OUTAGE_SECONDS = 300


class RecentReads:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._values: dict[Hashable, tuple[float, Any]] = {}

    def get(self, name: Hashable, read: Callable[[], T]) -> T:
        """None is never remembered, so guessed names take no room. An older value stands in while the store is down."""
        read_at, value = self._values.get(name, (float("-inf"), None))
        age = self._clock() - read_at
        if 0 <= age < FRESH_SECONDS:
            return cast(T, value)
        try:
            fresh = read()
        except Unavailable:
            if age < _OUTAGE_SECONDS:
                return cast(T, value)
            raise
        if fresh is None:
            self.forget(name)
        else:
            self._values[name] = (self._clock(), fresh)
        return fresh

    def forget(self, name: Hashable) -> None:
        self._values.pop(name, None)


class RecentCounts:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._by_expiry: dict[int, Counter[Hashable]] = {}

    def add(self, expires_at: int, name: Hashable) -> int:
        with self._lock:
            counts = self._until(expires_at)
            counts[name] += 1
            return counts[name]

    def raise_to(self, expires_at: int, name: Hashable, count: int) -> None:
        with self._lock:
            counts = self._until(expires_at)
            counts[name] = max(counts[name], count)

    def _until(self, expires_at: int) -> Counter[Hashable]:
        self._by_expiry = {moment: counts for moment, counts in self._by_expiry.items() if moment > self._clock()}
        return self._by_expiry.setdefault(expires_at, Counter())
