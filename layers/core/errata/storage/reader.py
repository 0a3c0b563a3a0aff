"""Reads records out of the store's items, by key or a page at a time, and turns them back into items."""

import json
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic

from errata import limits
from errata.errors import TooLarge, Unavailable
from errata.ports.store import Item, Key, Page, Store
from errata.records.base import FORMAT, R, Record, new_token

_SEARCH_SECONDS = 10
_SEARCH_STEP = 500


def encode(record: Record) -> Item:
    body = record.model_dump_json()
    check_size(body)
    return Item(record.key(), body, new_token(), record.expires_at, record.listing())


def check_size(body: str) -> None:
    raw = body.encode()
    if len(raw) > limits.RECORD_BYTES and len(zlib.compress(raw)) > limits.RECORD_BYTES:
        raise TooLarge(
            f"The texts together exceed the limit of {limits.RECORD_BYTES} bytes, compressed, for one entry."
        )


def decode(kind: type[R], item: Item) -> R:
    record = kind.model_validate_json(item.body)
    if record.format > FORMAT:
        raise Unavailable(f"A record has format {record.format}, from a later release of Errata; upgrade this one.")
    if record.format < FORMAT:
        fields = json.loads(item.body)
        return kind.model_validate(fields | kind.upgraded(fields) | {"format": FORMAT})
    return record


class Reader:
    """Reads records, each key at most once. `load` fetches several in one round trip."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._items: dict[Key, Item | None] = {}

    def load(self, keys: Sequence[Key]) -> None:
        if wanted := [key for key in keys if key not in self._items]:
            found = self._store.get_many(wanted)
            self.take_as_read({key: found.get(key) for key in wanted})

    def take_as_read(self, items: Mapping[Key, Item | None]) -> None:
        """None stands for an item that was found absent."""
        self._items.update(items)

    def item(self, key: Key) -> Item | None:
        self.load([key])
        return self._items[key]

    def get(self, kind: type[R], key: Key) -> R | None:
        item = self.item(key)
        return decode(kind, item) if item else None

    def get_all(self, kind: type[R], keys: Sequence[Key]) -> list[R]:
        """Those that exist, in the order of their keys."""
        self.load(keys)
        return [record for key in keys if (record := self.get(kind, key))]

    def unwatched(self) -> "Reader":
        """For reads that a transaction does not depend on; each key that it watches takes one of its 100 actions."""
        return Reader(self._store)


def walk_partition(store: Store, partition: str, prefix: str = "", after: str | None = None) -> Iterator[Item]:
    while True:
        items, after = store.query(partition, prefix=prefix, after=after, limit=500)
        yield from items
        if after is None:
            return


@dataclass(frozen=True)
class Records(Generic[R]):
    items: list[R]
    after: str | None

    @classmethod
    def of(cls, kind: type[R], page: Page) -> "Records[R]":
        return cls([decode(kind, item) for item in page.items], page.after)


def listed(
    store: Store, kind: type[R], name: str, after: str | None, limit: int, keep: Callable[[R], bool] | None = None
) -> Records[R]:
    """Up to `limit` records that `keep` accepts. A search that runs out of time returns a place to go on from."""
    give_up = time.monotonic() + _SEARCH_SECONDS
    found: list[R] = []
    while True:
        page = store.listed(name, after=after, limit=_SEARCH_STEP if keep else limit + 1)
        for item in page.items:
            record = decode(kind, item)
            if keep is None or keep(record):
                if len(found) == limit:
                    return Records(found, after)
                found.append(record)
            after = item.listing.order if item.listing else after
        after = page.after
        if after is None or time.monotonic() > give_up:
            return Records(found, after)
