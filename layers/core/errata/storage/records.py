"""Typed records, and how they are written into the store's items."""

import json
import secrets
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict

from errata import limits
from errata.errors import TooLarge, Unavailable
from errata.ports.store import Item, Key, Listing, Store

FORMAT = 2


class Model(BaseModel):
    # A cold start builds validators only for the models that its request uses.
    model_config = ConfigDict(defer_build=True)


class Record(Model):
    format: int = FORMAT
    space: str
    expires_at: int | None = None

    def key(self) -> Key:
        raise NotImplementedError

    def listing(self) -> Listing | None:
        return None

    @classmethod
    def upgraded(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """What a record of format 1 gains, where a default would not do."""
        return {}


R = TypeVar("R", bound=Record)


def new_token() -> str:
    return secrets.token_hex(16)


def in_time_order(moment: float, tiebreak: str) -> str:
    return f"{int(moment * 1_000_000):017d}#{tiebreak}"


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

    def get(self, kind: type[R], key: Key) -> R | None:
        self.load([key])
        item = self._items[key]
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
