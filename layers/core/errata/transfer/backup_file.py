"""The lines of a backup: a header, the store's items, the counters, and a trailer that vouches for all before it.

It is read piece by piece, and refused if it is damaged, cut off or from a later release.
"""

import base64
import codecs
import hashlib
import re
import zlib
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field, RootModel, StringConstraints

from errata.errors import Invalid, TooLarge
from errata.ports.store import Counter, CounterKey, Item, Key, Listing
from errata.records.base import FORMAT, Model, Record, new_token
from errata.storage.kinds import record_of
from errata.storage.reader import check_size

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


class _Line(RootModel[Annotated[ItemLine | CounterLine | Trailer, Field(discriminator="type")]]):
    pass


class Position(Model):
    offset: int = 0
    tally: Tally = Tally()
    created_at: float | None = None
    ended: bool = False


def read_entries(position: Position, data: bytes, file_size: int) -> Iterator[Item | Counter]:
    """`data` starts at the position, which moves past each line as it is read. A last, partial line is left."""
    if not position.offset and not looks_like_backup(data):
        hint = "unpack it first" if data.startswith((b"\x1f\x8b", b"PK")) else "an export is read by `errata import`"
        raise damaged(f"The file is not an Errata backup; {hint}")
    reaches_end = position.offset + len(data) >= file_size
    lines = data.splitlines(keepends=True)
    if lines and not reaches_end and not lines[-1].endswith(b"\n"):
        lines.pop()
    if not (lines or reaches_end):
        raise damaged(f"Line {position.tally.lines + 1} of the backup is longer than the piece that was sent")
    for raw in lines:
        position.offset += len(raw)
        if line := raw.removeprefix(codecs.BOM_UTF8).strip():
            try:
                entry = _read_line(position, line)
            except (ValueError, zlib.error, TooLarge):
                cut = position.offset >= file_size and not raw.endswith(b"\n")
                raise damaged(
                    f"The backup is {'cut off' if cut else 'damaged'} on line {position.tally.lines + 1}"
                ) from None
            if entry:
                yield entry
    if reaches_end and not position.ended:
        raise damaged(f"The backup is cut off after line {position.tally.lines}: its trailer is missing")


def damaged(problem: str) -> Invalid:
    return Invalid(f"{problem}.", code="invalid_backup")


def _read_line(position: Position, line: bytes) -> Item | Counter | None:
    if position.ended:
        raise damaged("The backup goes on after its trailer")
    entry: Item | Counter | None = None
    if not position.tally.lines:
        header = Header.model_validate_json(line)
        _check_version(header.errata_backup, VERSION)
        position.created_at = header.created_at
    elif isinstance(parsed := _Line.model_validate_json(line).root, Trailer):
        if parsed != position.tally.trailer():
            raise damaged("The backup is damaged: lines were changed or lost, so its checksum does not match")
        position.ended = True
        return None
    elif isinstance(parsed, CounterLine):
        entry = parsed.counter()
    else:
        entry = parsed.item()
        _check_version(Record.model_validate_json(entry.body).format, FORMAT)
        check_size(entry.body)
        record_of(entry)
    position.tally.add(line)
    return entry


def _check_version(found: int, known: int) -> None:
    if found > known:
        raise damaged(f"The backup is from a later release of Errata (format {found}); upgrade this one")
