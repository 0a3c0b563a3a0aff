"""Commits many small, independent changes together: a flush to disk, or a round trip, for each would take minutes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from errata.ports import Space
from errata.ports.counters import Counter, CounterKey
from errata.ports.store import MAX_WRITES, Item, Key
from errata.storage.transactions import Transaction

_COMMIT_BYTES = 3_000_000  # DynamoDB takes 4 MB, keys included


class Draft(Transaction):
    """A transaction that reads from items fetched beforehand, and can take in others that touch different keys."""

    def __init__(self, space: Space, fetched: Mapping[Key, Item | None]) -> None:
        super().__init__(space)
        self._fetched = fetched
        self._bytes = 0

    def load(self, keys: Sequence[Key]) -> None:
        self.take_as_read({key: self._fetched[key] for key in keys if key in self._fetched})
        super().load(keys)

    @property
    def changes_something(self) -> bool:
        return bool(self.changes)

    def absorb(self, other: "Draft") -> bool:
        """False if the two do not fit in one commit."""
        mine, theirs = self.keys, other.keys
        size = self._bytes + sum(len(item.body.encode()) for item in other.changes.values() if item)
        if mine and (mine & theirs or len(mine) + len(theirs) > MAX_WRITES or size > _COMMIT_BYTES):
            return False
        self._bytes = size
        self.merge(other)
        return True

    def commit(self, *, durable: bool = True) -> None:
        self.count(*summed(self.take_counts()))
        super().commit(durable=durable)


def summed(increments: Sequence[Counter]) -> list[Counter]:
    """One increment a counter."""
    totals: dict[CounterKey, Counter] = {}
    for increment in increments:
        if earlier := totals.get(increment.key):
            values = {name: earlier.values.get(name, 0) + amount for name, amount in increment.values.items()}
            totals[increment.key] = replace(increment, values={**earlier.values, **values})
        else:
            totals[increment.key] = increment
    return list(totals.values())
