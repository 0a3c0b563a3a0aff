"""Reads xlsx."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import repeat
from typing import Any, Generic, TypeVar
from xml.parsers import expat

from openpyxl import load_workbook
from openpyxl.packaging.relationship import get_rels_path
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils import range_boundaries
from xlfmt import format_value

from errata.errors import ErrataError, Invalid, TooLarge
from errata.transfer.items import Item
from errata.transfer.options import Allowance, Findings, Options, unreadable
from errata.transfer.tables import HEADER_SEARCH_ROWS, Line, find_table, no_header
from errata.transfer.texts import SPREADSHEET_ERROR, shown

T = TypeVar("T")
_LINK_FORMULA = re.compile(r'=\s*+HYPERLINK\(\s*+(?:"((?:[^"]|"")*+)"\s*+[,;)])?', re.IGNORECASE)
_WEB_ADDRESS = re.compile(r"https?://|mailto:|tel:", re.IGNORECASE)
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_LAST_ROW = 1_048_576
_MOST_PARTS = 10_000
_PARTS_THAT_ARE_READ = re.compile(r"worksheets/|sharedStrings|styles|workbook|_rels/|Content_Types|docProps/")
_MOST_HELD = 250_000  # XML elements: more than Excel's widest row, or its 65,000 styles or links
_TEXTS_A_ROW = 5
_LONGEST_FORMAT = 1_000  # Excel takes 255 characters
# A spreadsheet shows these in its user's own order of day and month, which the file does not record.
_LOCAL_DATES = (BUILTIN_FORMATS[14], BUILTIN_FORMATS[22])
# Nor are the names of months and days known in any language but English, whose codes end in 09.
_OTHER_LANGUAGE = re.compile(r"\[\$-(?!en-|[0-9a-f]{1,6}09\])", re.IGNORECASE)


def read_workbook(data: bytes, options: Options, allowance: Allowance, findings: Findings) -> Iterator[Item]:
    book = _Book(data, allowance, findings)
    sheets = book.sheets(options.sheet)
    unread, found = [], False
    for sheet in sheets:
        title = shown(sheet.title)
        if sheet.sheet_state != "visible" and not options.sheet:
            findings.note(f'Sheet "{title}" is hidden, and is ignored unless you name it with --sheet.')
        elif table := find_table(book.grid(sheet), options):
            found = True
            used = sorted(at for columns in table.columns.fields.values() for at, *_ in columns)
            for at in book.hidden_columns(sheet, used):
                findings.note(f'The column "{shown(table.columns.names[at], 40)}" is hidden, but is read all the same.')
            yield from table.items(findings, sheet=title if len(sheets) > 1 else None)
        elif not all(line.is_empty for line in book.grid(sheet)):
            unread.append(sheet)
            findings.note(f'Sheet "{title}" has no question and answer columns, and is ignored.')
    if not found:
        raise no_header(book.grid(unread[0]) if unread else [], options, findings)


class _Book:
    def __init__(self, data: bytes, allowance: Allowance, findings: Findings) -> None:
        self._allowance, self._findings, self._size = allowance, findings, 0
        with _translated():
            unpacked, self._surveys = _unpacked(data, allowance)
            self._values = load_workbook(io.BytesIO(unpacked), read_only=True, data_only=True, keep_links=False)
            # openpyxl gives either a formula or its saved result, and an uncalculated one looks like an empty cell.
            self._formulas = any(survey.has_formulas for survey in self._surveys.values()) and load_workbook(
                io.BytesIO(unpacked), read_only=True, keep_links=False
            )

    def sheets(self, wanted: str | None) -> list[Any]:
        sheets = self._values.worksheets
        chosen = [sheet for sheet in sheets if not wanted or sheet.title.casefold() == wanted.casefold()]
        if wanted and not chosen:
            titles = ", ".join(f'"{shown(sheet.title)}"' for sheet in sheets[:20])
            raise Invalid(f'sheet: the workbook has no sheet "{shown(wanted)}", only {titles}.')
        return chosen

    def hidden_columns(self, sheet: Any, places: list[int]) -> list[int]:
        spans = self._survey(sheet._worksheet_path).hidden_columns
        return [at for at in places[:100] if any(first <= at + 1 <= last for first, last in spans)]

    def grid(self, sheet: Any) -> Iterator[Line]:
        with _translated():
            survey = self._survey(sheet._worksheet_path)
            targets = self._survey(get_rels_path(sheet._worksheet_path)).targets
            links = _Spans([(cells, targets.get(id, "") + part) for cells, id, part in survey.links])
            merged: _Spans[list[Any]] = _Spans([(cells, []) for cells in survey.merged])
            formula_rows = _rows(self._formulas[sheet.title]) if self._formulas else repeat(())
            for number, (cells, formulas) in enumerate(zip(_rows(sheet), formula_rows, strict=False), 1):
                if number > _LAST_ROW:
                    raise unreadable("The workbook is damaged: it has rows past Excel's last.")
                own = dict(enumerate(zip(cells, formulas or repeat(None), strict=False)))
                addresses = links.at(number)
                has_content = any(cell.value is not None for cell in cells)
                for at, first in merged.at(number).items():
                    first += [] if first else [own.get(at), addresses.get(at, "")]
                    if first[0] and has_content:
                        own[at], addresses[at] = first
                line = self._line(number, own, addresses)
                line.hidden = number in survey.hidden_rows
                yield line

    def _survey(self, part: str) -> "_Survey":
        return self._surveys.get(part) or _Survey(part, self._allowance)

    def _line(self, number: int, cells: dict[int, tuple[Any, Any]], addresses: dict[int, str]) -> Line:
        texts, faults, dates = [""] * (max(cells, default=-1) + 1), {}, {}
        for at, (cell, formula) in cells.items():
            texts[at] = self._text(cell)
            if isinstance(cell.value, date):
                dates[at] = plain(cell.value)
            if formula is not None and formula.data_type == "f":
                link = _LINK_FORMULA.match(str(formula.value))
                if link and link[1]:
                    addresses[at] = link[1].replace('""', '"')
                if cell.value is None and cell.data_type != "str":
                    problem = "was never calculated; if it is meant as text, put ' before it"
                    faults[at] = f"Cell {formula.coordinate} is a formula that {problem}."
                elif link and link[1] is None and not _WEB_ADDRESS.match(texts[at]):
                    faults[at] = f"Cell {formula.coordinate} computes its link, which the file does not hold; type it."
            if cell.data_type == "e" and not SPREADSHEET_ERROR.fullmatch(texts[at]):
                faults[at] = f"Cell {cell.coordinate} shows the error {shown(texts[at], 20)}."
        # One shared string can stand in any number of cells.
        self._size += len(texts) + len(addresses) + sum(map(len, texts))
        self._allowance.check_unpacked(self._size)
        self._allowance.check_time()
        while texts and not texts[-1]:
            texts.pop()
        return Line(number, texts, faults, {at: to for at, to in addresses.items() if _WEB_ADDRESS.match(to)}, dates)

    def _text(self, cell: Any) -> str:
        if cell.value is None:
            return ""
        if isinstance(cell.value, str):
            text = _unescaped(cell.value)
            # A sheet keeps the apostrophe that was typed before a text in the cell's style.
            return f"'{text}" if SPREADSHEET_ERROR.fullmatch(text) and cell.style_array.quotePrefix else text
        text = as_text(cell.value, cell.number_format or "")
        if isinstance(cell.value, date) and text == plain(cell.value):
            self._findings.note("Dates that the spreadsheet shows in its user's own way are read as year-month-day.")
        return text


class _Spans(Generic[T]):
    """What ranges of cells hold, for rows that are asked for in order. A range counts in its first column only."""

    def __init__(self, ranges: list[tuple[str, T]]) -> None:
        bounded = [(range_boundaries(cells), value) for cells, value in ranges]
        self._waiting = sorted(bounded, key=lambda pair: pair[0][1], reverse=True)
        self._open: dict[int, tuple[int, T]] = {}

    def at(self, row: int) -> dict[int, T]:
        while self._waiting and self._waiting[-1][0][1] <= row:
            (column, _, _, last_row), value = self._waiting.pop()
            self._open[column - 1] = (last_row, value)
        self._open = {at: span for at, span in self._open.items() if span[0] >= row}
        return {at: value for at, (_, value) in self._open.items()}


def _rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs state too small a size, and the rows beyond it would be lost
    yield from sheet.iter_rows()


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")  # joins escaped pairs


def _unpacked(data: bytes, allowance: Allowance) -> tuple[bytes, dict[str, "_Survey"]]:
    """The same archive without compression, so that no part can be larger than it claims; and its parts' surveys."""
    if data.count(b"PK\1\2") > _MOST_PARTS:
        raise TooLarge(f"The workbook has more parts than the limit of {_MOST_PARTS:,}.")
    unpacked, surveys = io.BytesIO(), {}
    with zipfile.ZipFile(io.BytesIO(data)) as packed, zipfile.ZipFile(unpacked, "w") as copy:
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
                surveys[name] = _Survey(name, allowance)
                surveys[name].walk(content)
            copy.writestr(name, content)
    return unpacked.getvalue(), surveys


class _Survey:
    """Walks a part of the workbook, and refuses what openpyxl would run out of memory on.

    It keeps only what openpyxl leaves out when it reads a row at a time.
    """

    def __init__(self, name: str, allowance: Allowance) -> None:
        self._allowance = allowance
        # openpyxl takes rows and shared strings one at a time, and all else whole.
        self._unit = "row" if "worksheets/" in name else "si" if "sharedStrings" in name else None
        self._units = self._held = self._row = 0
        self.has_formulas = False
        self.hidden_rows: set[int] = set()
        self.hidden_columns: list[tuple[int, int]] = []
        self.merged: list[str] = []
        self.links: list[tuple[str, str, str]] = []  # the cells, the id of a target, and a place in it
        self.targets: dict[str, str] = {}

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
        if tag not in ("c", "v", "is", "t"):
            self._keep(tag, attributes)
        if (
            max(self._held, len(self.merged), len(self.links)) > _MOST_HELD
            or len(attributes.get("formatCode", "")) > _LONGEST_FORMAT
        ):
            raise TooLarge("The workbook has a row or a part that is larger than any spreadsheet program writes.")

    def _keep(self, tag: str, attributes: dict[str, str]) -> None:
        hidden = attributes.get("hidden") in ("1", "true")
        if tag == "row":
            self._row = int(float(attributes.get("r", self._row + 1)))
            if hidden:
                self.hidden_rows.add(self._row)
        elif tag == "col" and hidden:
            self.hidden_columns.append((int(attributes["min"]), int(attributes["max"])))
        elif tag == "f":
            self.has_formulas = True
        elif tag == "mergeCell":
            self.merged.append(attributes["ref"])
        elif tag == "hyperlink":
            target = next((value for name, value in attributes.items() if name.endswith(":id")), "")
            place = f"#{attributes['location']}" if attributes.get("location") else ""
            self.links.append((attributes["ref"], target, place))
        elif tag == "Relationship":
            self.targets[attributes["Id"]] = attributes["Target"]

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


def as_text(value: object, number_format: str) -> str:
    """The plain value, where the file does not tell how it is shown."""
    if isinstance(value, date) and (number_format in _LOCAL_DATES or _OTHER_LANGUAGE.search(number_format)):
        return plain(value)
    # How many digits General shows depends on the column's width.
    if number_format.lower() in ("", "general", "@"):
        return plain(value)
    try:
        number = value / timedelta(days=1) if isinstance(value, timedelta) else value
        return " ".join(format_value(number, number_format).split())
    except (ArithmeticError, LookupError, ValueError):
        return plain(value)


def plain(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{Decimal(f'{value:.15g}'):f}"  # a spreadsheet keeps 15 digits
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ", "seconds")
    return str(value)
