"""Spares a round trip for records that every request reads and that seldom change."""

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

    def last(self, name: Hashable) -> Any:
        """What was last read, however long ago, or None."""
        return self._values.get(name, (0.0, None))[1]

    def forget(self, name: Hashable) -> None:
        self._values.pop(name, None)
