"""Small atomic counters, kept apart from the records and outside transactions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol


class CounterKey(NamedTuple):
    board: str
    name: str  # any text up to limits.SOURCE_CHARS


@dataclass(frozen=True, slots=True)
class Counter:
    """A counter's state, or an increment to it."""

    key: CounterKey
    values: Mapping[str, int]
    stamp: int | None = None  # epoch seconds; replaced, not added
    expires_at: int | None = None  # replaced; an expired counter is absent for reads
    ranked: bool = False  # whether `top` finds it, by its "count" value


class Counters(Protocol):
    def add(self, increments: Sequence[Counter]) -> list[Counter]:
        """Apply each increment atomically, all in the time of one round trip; return the new states in order."""

    def get_many(self, keys: Sequence[CounterKey]) -> dict[CounterKey, Counter]: ...

    def top(self, board: str, limit: int) -> list[Counter]:
        """The board's ranked counters, highest "count" first. May lag."""

    def drop(self, keys: Sequence[CounterKey]) -> None: ...

    def put(self, counters: Sequence[Counter]) -> None:
        """Set counters outright, as a restore does."""

    def scan(self, *, after: str | None = None, limit: int = 100) -> tuple[list[Counter], str | None]:
        """Every counter, in no set order, and where to resume (None at the end)."""
