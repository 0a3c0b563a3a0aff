"""Reads a backup piece by piece, and refuses one that is damaged, cut off or from a later release."""

import codecs
import zlib
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field, RootModel

from errata.errors import Invalid, TooLarge
from errata.ports.counters import Counter
from errata.ports.store import Item
from errata.storage.records import FORMAT, Model, Record, check_size
from errata.transfer.backup_file import VERSION, CounterLine, Header, ItemLine, Tally, Trailer, looks_like_backup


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
    position.tally.add(line)
    return entry


def _check_version(found: int, known: int) -> None:
    if found > known:
        raise damaged(f"The backup is from a later release of Errata (format {found}); upgrade this one")
