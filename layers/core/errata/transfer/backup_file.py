"""The lines of a backup: a header, the store's items, the counters, and a trailer that vouches for all before it."""

import base64
import hashlib
import re
import zlib
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from errata.ports.counters import Counter, CounterKey
from errata.ports.store import Item, Key, Listing
from errata.storage.records import Model, new_token

VERSION = 1
# Compressed, any item fits a line that fits a request.
_PLAIN_BODY_BYTES = 100_000
_LARGEST_BODY_BYTES = 32_000_000
_Name = Annotated[str, StringConstraints(min_length=1, max_length=1_024)]
_Epoch = Annotated[int, Field(ge=0, lt=2**53)]


class Header(Model):
    errata_backup: int = Field(description="The version of this format.")
    release: str
    created_at: float = Field(ge=0, lt=10**11)


class ItemLine(Model):
    type: Literal["item"] = "item"
    key: tuple[_Name, _Name]
    listing: tuple[_Name, _Name] | None = None
    expires_at: _Epoch | None = None
    packed: Literal[True] | None = None  # the body is in zlib and base64
    body: str

    @classmethod
    def of(cls, item: Item) -> "ItemLine":
        line = cls(key=item.key, listing=item.listing, expires_at=item.expires_at, body=item.body)
        if len(raw := item.body.encode()) > _PLAIN_BODY_BYTES:
            line.body, line.packed = base64.b64encode(zlib.compress(raw)).decode(), True
        return line

    def item(self) -> Item:
        body = self.body
        if self.packed:
            body = zlib.decompressobj().decompress(base64.b64decode(body), _LARGEST_BODY_BYTES).decode()
        return Item(Key(*self.key), body, new_token(), self.expires_at, self.listing and Listing(*self.listing))


class CounterLine(Model):
    type: Literal["counter"] = "counter"
    key: tuple[_Name, str]
    values: dict[str, int]
    stamp: _Epoch | None = None
    expires_at: _Epoch | None = None
    ranked: bool = False

    @classmethod
    def of(cls, counter: Counter) -> "CounterLine":
        return cls.model_validate(counter, from_attributes=True)

    def counter(self) -> Counter:
        return Counter(CounterKey(*self.key), self.values, self.stamp, self.expires_at, self.ranked)


class Trailer(Model):
    type: Literal["end"] = "end"
    lines: int
    sha256: str


class Tally(Model):
    """The lines so far. Each hash covers the one before, so that it can be carried from one call to the next."""

    lines: int = 0
    sha256: str = ""

    def add(self, line: bytes) -> None:
        self.lines += 1
        self.sha256 = hashlib.sha256(self.sha256.encode() + line).hexdigest()

    def trailer(self) -> Trailer:
        return Trailer(lines=self.lines, sha256=self.sha256)


def as_line(model: Model) -> bytes:
    return model.model_dump_json(exclude_none=True).encode()


def looks_like_backup(data: bytes) -> bool:
    return bool(re.match(rb'(?:\xef\xbb\xbf)?\s*\{\s*"errata_backup"', data))
