"""A space's corrections, in pieces that fit a reply."""

import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from errata.errors import Invalid
from errata.ports import Space
from errata.records.corrections import KIND, Correction
from errata.storage.counts import uses
from errata.storage.reader import decode
from errata.transfer.workbook_writing import write_workbook
from errata.transfer.writing import COLUMNS, Exported, Format, write_text

# A reply takes 6 MB, and base64 adds a third. One step can pass the first of these by the second.
_PIECE_BYTES = 1_500_000
_STEP_BYTES = 2_000_000
_STEP_ROWS = 500
_WORKBOOK_ROWS = 20_000
_WORKBOOK_TEXT_BYTES = 20_000_000
_SECONDS = 10


@dataclass(frozen=True)
class Selection:
    format: Format
    status: str | None = None
    tag: str | None = None

    def keeps(self, correction: Correction) -> bool:
        status = "live" if self.for_training else self.status
        return status in (None, correction.status) and (not self.tag or self.tag in correction.tags)

    @property
    def for_training(self) -> bool:
        return self.format in ("finetune", "pairs")


@dataclass(frozen=True)
class Piece:
    data: bytes
    rows: int
    after: str | None


def export_piece(space: Space, selection: Selection, after: str | None) -> Piece:
    """Most recently changed first. A piece of xlsx is a workbook of its own."""
    if selection.for_training and selection.status not in (None, "live"):
        raise Invalid("status: fine-tuning data holds live corrections only.")
    give_up = time.monotonic() + _SECONDS
    in_workbook = selection.format == "xlsx"
    rows: list[Exported] = []
    texts = [write_text(selection.format, [], first=after is None)]
    size = 0
    for step in _steps(space, selection, after):
        found, text, after = step
        rows += found
        texts.append(text)
        size += len(zlib.compress(text, 1) if in_workbook else text)
        full = len(rows) >= _WORKBOOK_ROWS or sum(map(len, texts)) > _WORKBOOK_TEXT_BYTES
        if size > _PIECE_BYTES or full or time.monotonic() > give_up:
            break
    if in_workbook:
        return Piece(write_workbook(rows), len(rows), after)
    data = b"".join(texts)
    return Piece(data, data.count(b"\n") if selection.for_training else len(rows), after)


def _steps(space: Space, selection: Selection, after: str | None) -> Iterator[tuple[list[Exported], bytes, str | None]]:
    limit = _STEP_ROWS
    while True:
        page = space.store.listed(f"{space.name}#corrections", after=after, limit=limit)
        corrections = [one for item in page.items if selection.keeps(one := decode(Correction, item))]
        used = uses(space, KIND, [correction.id for correction in corrections])
        rows = [_exported(one, used[one.id].values["count"] if one.id in used else 0) for one in corrections]
        text = write_text(selection.format, rows, first=False)
        if len(text) > _STEP_BYTES and limit > 1:
            limit = max(1, len(page.items) * _STEP_BYTES // len(text) // 2)
            continue
        yield rows, text, page.after
        if (after := page.after) is None:
            return
        limit = min(2 * limit, _STEP_ROWS) if len(text) < _STEP_BYTES / 2 else limit


def _exported(correction: Correction, times_reused: int) -> Exported:
    moment = datetime.fromtimestamp(correction.corrected_at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    values = dict(correction) | {"corrected_at": moment, "times_reused": times_reused}
    return {column: values[column] for column in COLUMNS}
