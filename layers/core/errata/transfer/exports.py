"""The files that Errata writes: a space's corrections, in pieces that fit a reply, and an import's refused rows."""

import csv
import io
import json
import re
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter

from errata.errors import Invalid
from errata.language.normalise import same_answer
from errata.ports import Space
from errata.records.corrections import KIND, Correction, distinct_questions
from errata.storage.counts import uses
from errata.storage.reader import decode
from errata.transfer.columns import REASON, continuation
from errata.transfer.rows import FIELDS, Result, fields_of, iso_8601
from errata.transfer.texts import SPREADSHEET_ERROR, as_cell, guarded

# A reply takes 6 MB, and base64 adds a third. One step can pass the first of these by the second.
_PIECE_BYTES = 1_500_000
_STEP_BYTES = 2_000_000
_STEP_ROWS = 500
_WORKBOOK_ROWS = 20_000
_WORKBOOK_TEXT_BYTES = 20_000_000
_SECONDS = 10
Format = Literal["jsonl", "csv", "xlsx", "finetune", "pairs"]
Exported = Mapping[str, Any]  # a value for each of COLUMNS
COLUMNS = (*FIELDS, "corrected_by", "corrected_at", "times_reused", "id")
_EXAMPLES_BYTES = 2_000_000
_CELL_UNITS = 32_767  # of UTF-16
# What XML cannot hold or would alter, and an underscore that would itself be read as an escape.
_NEEDS_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_WIDTHS = {"original_question": 50, "correct_answer": 70, "question_variants": 50, "wrong_answer": 50}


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
    made = {"corrected_by": correction.corrected_by, "corrected_at": iso_8601(int(correction.corrected_at))}
    return fields_of(correction) | made | {"times_reused": times_reused, "id": correction.id}


def write_text(format: Format, rows: Sequence[Exported], *, first: bool) -> bytes:
    if format == "csv":
        return _csv(rows, first)
    if shape := {"finetune": _chats, "pairs": _pairs}.get(format):
        return b"".join(_examples(shape(row)) for row in rows)
    return b"".join(map(_json_line, rows))


def _examples(values: Iterable[Any]) -> bytes:
    """Each wording repeats the answer, so fifty variants of a very long one would not fit a reply."""
    lines = b""
    for line in map(_json_line, values):
        if lines and len(lines) + len(line) > _EXAMPLES_BYTES:
            break
        lines += line
    return lines


def _json_line(value: Any) -> bytes:
    line = json.dumps(value, ensure_ascii=False) + "\n"
    # Legal in JSON, but many tools take them for the end of a line.
    return line.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085").encode()


def write_refused(results: Iterable[Result], *, first: bool) -> bytes:
    """CSV that imports as it is, once its rows are mended."""
    rows = []
    for result in (result for result in results if result.outcome == "refused"):
        cells = [(result.cells or {}).get(name, "") for name in FIELDS]
        # With a guard, an error that was not mended would come back as text.
        cells = [cell if SPREADSHEET_ERROR.fullmatch(cell) else guarded(cell) for cell in cells]
        rows.append([*cells[:2], f"On {result.where}: {result.reason}", *cells[2:]])
    return _csv_of((*FIELDS[:2], REASON, *FIELDS[2:]) if first else (), rows)


def _csv(rows: Sequence[Exported], first: bool) -> bytes:
    def cell(row: Exported, name: str) -> Any:
        return row[name] if name == "times_reused" else guarded(as_cell(name, row[name]))

    return _csv_of(COLUMNS if first else (), ([cell(row, name) for name in COLUMNS] for row in rows))


def _csv_of(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    if header:
        text.write(f"\ufeff{','.join(header)}\r\n")  # Excel reads UTF-8 only after a byte order mark
    # Unquoted, a semicolon would start a new cell, perhaps a formula, for a spreadsheet in another locale.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue().encode()


def _wordings(row: Exported) -> list[str]:
    """A model would repeat what it was trained on, so askers' own words stay out."""
    return distinct_questions([row["original_question"], *row["question_variants"]], without=row["private_wordings"])


def _chats(row: Exported) -> Iterable[Any]:
    for wording in _wordings(row):
        answer = {"role": "assistant", "content": row["correct_answer"]}
        yield {"messages": [{"role": "user", "content": wording}, answer]}


def _pairs(row: Exported) -> Iterable[Any]:
    if row["wrong_answer"] and not same_answer(row["wrong_answer"], row["correct_answer"]):
        for wording in _wordings(row):
            yield {"prompt": wording, "chosen": row["correct_answer"], "rejected": row["wrong_answer"]}


def write_workbook(rows: Sequence[Exported]) -> bytes:
    split = [{column: _pieces(as_cell(column, row[column])) for column in COLUMNS} for row in rows]
    layout = [(column, 0) for column in COLUMNS]
    for column in COLUMNS:
        layout += [(column, number) for number in range(1, max((len(row[column]) for row in split), default=0))]

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Corrections")
    sheet.freeze_panes = "A2"
    for place, (column, _) in enumerate(layout, 1):
        sheet.column_dimensions[get_column_letter(place)].width = _WIDTHS.get(column, 22)
        sheet.column_dimensions[get_column_letter(place)].number_format = "@"
    model = WriteOnlyCell(sheet)
    model.number_format, model.alignment, model.quotePrefix = "@", Alignment(vertical="top", wrap_text=True), True

    def text_cell(text: str) -> Any:
        cell = WriteOnlyCell(sheet, text)
        # Sharing the style spares a look-up of it for every cell.
        cell.data_type, cell._style = "s", model._style
        return cell

    header = [WriteOnlyCell(sheet, continuation(column, number) if number else column) for column, number in layout]
    for cell in header:
        cell.font = Font(bold=True)
    sheet.append(header)
    for row, pieces in zip(rows, split, strict=True):
        cells = [text_cell(pieces[name][number]) if number < len(pieces[name]) else None for name, number in layout]
        cells[COLUMNS.index("times_reused")] = row["times_reused"]
        sheet.append(cells)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def _pieces(text: str) -> list[str]:
    # A cell of type text needs no guard, unless an import would take the text's own apostrophe for one.
    text = guarded(text) if text.startswith("'") else text
    pieces = []
    while text:
        length = _CELL_UNITS
        while (units := len((piece := _escaped(text[:length])).encode("utf-16-le")) // 2) > _CELL_UNITS:
            length = min(length, len(text)) * _CELL_UNITS // units
        pieces.append(piece)
        text = text[length:]
    return pieces


def _escaped(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
