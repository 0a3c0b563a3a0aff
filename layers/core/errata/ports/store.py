"""The truth: items under a partition and a sort key. An expired item is absent for every purpose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

MAX_WRITES = 100
ABSENT = ""


class Key(NamedTuple):
    partition: str
    sort: str = "-"


class Listing(NamedTuple):
    """An item's place in a named list that spans partitions. `order` is unique within the list."""

    name: str
    order: str


@dataclass(frozen=True, slots=True)
class Item:
    key: Key
    body: str  # JSON; at most limits.RECORD_BYTES once compressed by zlib
    revision: str  # chosen by the writer, and new on every write
    expires_at: int | None = None  # expired once now >= expires_at
    listing: Listing | None = None


@dataclass(frozen=True, slots=True)
class Put:
    item: Item
    expect: str | None = None  # a revision, ABSENT, or None for no condition

    @property
    def key(self) -> Key:
        return self.item.key


@dataclass(frozen=True, slots=True)
class Delete:
    key: Key
    expect: str | None = None


@dataclass(frozen=True, slots=True)
class Check:
    key: Key
    expect: str


Write = Put | Delete | Check


class Page(NamedTuple):
    """`after` resumes the walk and is None at its end. A page may be short, even empty, before the end."""

    items: list[Item]
    after: str | None


class Stale(Exception):
    """A condition failed or another transaction got in the way. Nothing was written."""


class Store(Protocol):
    def get_many(self, keys: Sequence[Key]) -> dict[Key, Item]:
        """Strongly consistent. Takes any number of keys, repeats included."""

    def commit(self, writes: Sequence[Write], *, durable: bool = True) -> None:
        """All or nothing: at most MAX_WRITES, one a key. Raises Stale.

        A write that is not `durable` survives a crash of the process, but perhaps not a power cut.
        """

    def query(
        self, partition: str, *, prefix: str = "", after: str | None = None, limit: int = 100, reverse: bool = False
    ) -> Page:
        """One partition's items whose sort key starts with `prefix`, past the sort key `after`. Strongly consistent."""

    def count(self, partition: str) -> int: ...

    def listed(self, name: str, *, after: str | None = None, limit: int = 100) -> Page:
        """A list's items, highest `order` first, below the order `after`. Membership may lag; the items are current."""

    def scan(self, *, after: str | None = None, limit: int = 100) -> Page:
        """Every item, in no set order."""

    def has_room(self) -> bool:
        """False while writes fail, or are about to, for lack of space."""

    def purge_expired(self) -> None:
        """Free the room of expired items, where the service does not do so itself."""


class Queue(Protocol):
    """Wakes the indexer. Messages carry ids only, and may arrive twice, late or out of order."""

    def send(self, bodies: Sequence[str]) -> None:
        """Takes any number of messages. Raises Unavailable if any was not accepted."""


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
