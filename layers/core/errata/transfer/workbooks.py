"""Reads xlsx."""

import io
import re
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import repeat
from typing import Any
from xml.parsers import expat

from openpyxl import load_workbook

from errata.errors import ErrataError, Invalid, TooLarge
from errata.transfer.number_formats import as_text
from errata.transfer.options import Allowance, Options, unreadable
from errata.transfer.rows import Row
from errata.transfer.tables import HEADER_SEARCH_ROWS, Line, find_table, no_header
from errata.transfer.texts import shown

_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_LAST_ROW = 1_048_576
_MOST_PARTS = 10_000
_PARTS_THAT_ARE_READ = re.compile(r"worksheets/|sharedStrings|styles|workbook|_rels/|Content_Types|docProps/")
_MOST_HELD = 250_000  # XML elements: more than Excel's widest row, or its 65,000 styles or links
_TEXTS_A_ROW = 5
_LONGEST_FORMAT = 1_000  # Excel takes 255 characters


def read_workbook(data: bytes, options: Options, allowance: Allowance, notes: list[str]) -> Iterator[Row]:
    book = _Book(data, allowance)
    sheets = book.sheets(options.sheet)
    first_failure: Invalid | None = None
    found = False
    for sheet in sheets:
        title = shown(sheet.title)
        if sheet.sheet_state != "visible" and not options.sheet:
            notes.append(f'Sheet "{title}" is hidden, and is ignored unless --sheet names it.')
        elif table := find_table(book.grid(sheet), options):
            found = True
            notes += [f'Sheet "{title}": {note}' if len(sheets) > 1 else note for note in table.notes]
            yield from table.rows(title if len(sheets) > 1 else None)
        elif not all(line.is_empty for line in book.grid(sheet)):
            first_failure = first_failure or no_header(book.grid(sheet), options)
            notes.append(f'Sheet "{title}" has no question and answer columns, and is ignored.')
    if not found:
        raise first_failure or no_header([], options)
    if book.dates:
        notes.append("Cells that the spreadsheet holds as dates were read as year-month-day.")


class _Book:
    def __init__(self, data: bytes, allowance: Allowance) -> None:
        self._allowance, self._began, self._size = allowance, time.monotonic(), 0
        self.dates = False
        with _translated():
            plain, has_formulas = _unpacked(data, allowance)
            self._values = load_workbook(io.BytesIO(plain), read_only=True, data_only=True, keep_links=False)
            # openpyxl gives either a formula or its saved result, and an uncalculated one looks like an empty cell.
            self._formulas = has_formulas and load_workbook(io.BytesIO(plain), read_only=True, keep_links=False)

    def sheets(self, wanted: str | None) -> list[Any]:
        sheets = self._values.worksheets
        chosen = [sheet for sheet in sheets if not wanted or sheet.title.casefold() == wanted.casefold()]
        if wanted and not chosen:
            titles = ", ".join(f'"{shown(sheet.title)}"' for sheet in sheets[:20])
            raise Invalid(f'sheet: the workbook has no sheet "{shown(wanted)}", only {titles}.')
        return chosen

    def grid(self, sheet: Any) -> Iterator[Line]:
        with _translated():
            formula_rows = _rows(self._formulas[sheet.title]) if self._formulas else repeat(())
            for number, (cells, formulas) in enumerate(zip(_rows(sheet), formula_rows, strict=False), 1):
                if number > _LAST_ROW:
                    raise unreadable("The workbook is damaged: it has rows past Excel's last.")
                texts = [self._text(cell) for cell in cells]
                # One shared string can stand in any number of cells.
                self._size += len(texts) + sum(map(len, texts))
                self._allowance.check_unpacked(self._size)
                self._allowance.check_progress(0, self._began)
                while texts and not texts[-1]:
                    texts.pop()
                pairs = enumerate(zip(cells, formulas, strict=False))
                yield Line(number, texts, {at: fault for at, pair in pairs if (fault := _fault(*pair))})

    def _text(self, cell: Any) -> str:
        if cell.value is None:
            return ""
        if isinstance(cell.value, str):
            return _unescaped(cell.value)
        self.dates = self.dates or hasattr(cell.value, "year")
        return as_text(cell.value, cell.number_format or "")


def _rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs state too small a size, and the rows beyond it would be lost
    yield from sheet.iter_rows()


def _fault(cell: Any, formula: Any) -> str | None:
    if formula.data_type != "f":
        return None
    if cell.data_type == "e":
        problem = f"gives {cell.value}"
    elif cell.value is None and cell.data_type != "str":
        problem = "was never calculated"
    else:
        return None
    return f"Cell {formula.coordinate} is a formula that {problem}; if it is meant as text, put ' before it."


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")  # joins escaped pairs


def _unpacked(data: bytes, allowance: Allowance) -> tuple[bytes, bool]:
    """The same archive without compression, so that no part can be larger than it claims; and if it has formulas."""
    if data.count(b"PK\1\2") > _MOST_PARTS:
        raise TooLarge(f"The workbook has more parts than the limit of {_MOST_PARTS:,}.")
    plain, has_formulas = io.BytesIO(), False
    with zipfile.ZipFile(io.BytesIO(data)) as packed, zipfile.ZipFile(plain, "w") as copy:
        parts = {part.filename: part for part in packed.infolist()}
        allowance.check_unpacked(sum(part.file_size for part in parts.values()))
        if "[Content_Types].xml" not in parts or not any(name.endswith("workbook.xml") for name in parts):
            raise unreadable("The file is a zip archive, but no xlsx workbook; unpack it, or save it as xlsx or CSV.")
        methods = {part.compress_type for part in parts.values()}
        if not methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise unreadable("The workbook is not packed as spreadsheet programs do it; save it again as xlsx or CSV.")
        for name, part in parts.items():
            with packed.open(part) as source:
                content = source.read(part.file_size)
            if name.endswith((".xml", ".rels")) and _PARTS_THAT_ARE_READ.search(name):
                _Survey(name, allowance).walk(content)
            has_formulas = has_formulas or ("worksheets/" in name and bool(_FORMULA.search(content)))
            copy.writestr(name, content)
    return plain.getvalue(), has_formulas


class _Survey:
    """Walks a part of the workbook, keeping nothing, and refuses what openpyxl would run out of memory on."""

    def __init__(self, name: str, allowance: Allowance) -> None:
        self._allowance = allowance
        # openpyxl takes rows and shared strings one at a time, and all else whole.
        self._unit = "row" if "worksheets/" in name else "si" if "sharedStrings" in name else None
        self._units = self._held = 0

    def walk(self, content: bytes) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.StartDoctypeDeclHandler = self._element, self._doctype
        parser.Parse(content, True)

    def _element(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        self._held += 1
        if tag == self._unit:
            self._units, self._held = self._units + 1, 0
            if tag == "si":
                self._allowance.check_rows(self._units // _TEXTS_A_ROW)
            elif self._units > _LAST_ROW:  # up to there, Excel saves rows that are empty but for a colour
                self._allowance.check_rows(self._units)
        elif tag in ("v", "is"):
            self._allowance.check_rows(self._units - HEADER_SEARCH_ROWS)
        if self._held > _MOST_HELD or len(attributes.get("formatCode", "")) > _LONGEST_FORMAT:
            raise TooLarge("The workbook has a row or a part that is larger than any spreadsheet program writes.")

    def _doctype(self, *_: object) -> None:
        raise ValueError("a part has a document type")


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except ErrataError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part happens to raise
        cause = shown(str(error).partition("\n")[0] or type(error).__name__, 100).rstrip(".")
        raise unreadable(f"The workbook is damaged or cut off ({cause}); save it again as xlsx or CSV.") from error
