"""Writes corrections as an xlsx workbook in which every text stays text."""

import io
import re
from collections.abc import Sequence
from typing import Any

from errata.transfer.cells import guarded
from errata.transfer.columns import continuation
from errata.transfer.writing import COLUMNS, Exported, cell_text

_CELL_UNITS = 32_767  # of UTF-16
# What XML cannot hold or would alter, and an underscore that would itself be read as an escape.
_NEEDS_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_WIDTHS = {"original_question": 50, "correct_answer": 70, "question_variants": 50, "wrong_answer": 50}


def write_workbook(rows: Sequence[Exported]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    split = [{column: _pieces(cell_text(row, column)) for column in COLUMNS} for row in rows]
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
