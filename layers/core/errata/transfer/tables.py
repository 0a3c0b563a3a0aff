"""Turns a grid of cells, from CSV or a worksheet, into rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any, NamedTuple

from errata.errors import Invalid
from errata.transfer.cells import unguarded
from errata.transfer.columns import HOW_TO_NAME, Columns, match_columns
from errata.transfer.fields import row_of
from errata.transfer.options import ROW_CHARS, Options, unknown_columns, unreadable
from errata.transfer.rows import Place, Row, shown

HEADER_SEARCH_ROWS = 50
_OTHER_LINE_END = re.compile(r"\r+\n?")


class Line(NamedTuple):
    number: int
    cells: Sequence[str]
    faults: dict[int, str] | None = None  # why a cell cannot be read, by its position

    @property
    def is_empty(self) -> bool:
        return not (self.faults or any(map(str.strip, self.cells)))


@dataclass
class Table:
    header: Line | None
    columns: Columns
    lines: Iterator[Line]
    width: int
    notes: list[str] = field(default_factory=list)

    def rows(self, sheet: str | None = None, *, delimited: bool = False) -> Iterator[Row]:
        last_used = max(place for columns in self.columns.fields.values() for places in columns for place in places)
        if self.header:
            last_used = max(last_used, *(place for place, name in enumerate(self.header.cells) if name.strip()))
        for line in self.lines:
            place = Place(line=line.number, sheet=sheet)
            if self.header and list(map(str.strip, line.cells)) == list(map(str.strip, self.header.cells)):
                yield place.ended("skipped", "It repeats the header.", None)
            elif delimited and len(line.cells) > self.width and any(map(str.strip, line.cells[last_used + 1 :])):
                reason = (
                    f"It has {len(line.cells)} cells, not {self.width}; "
                    "put a cell that contains the delimiter in double quotes."
                )
                yield place.ended("refused", reason, line.cells[0])
            else:
                fields = self.columns.fields.items()
                yield row_of(place, {name: [self._value(line, at) for at in columns] for name, columns in fields})

    def _value(self, line: Line, places: Sequence[int]) -> Any:
        if line.faults and (fault := next(filter(None, map(line.faults.get, places)), None)):
            return Invalid(fault)
        text = "".join(line.cells[place] for place in places if place < len(line.cells))
        if len(text) > ROW_CHARS:
            return Invalid(f"Cell {places[0] + 1} has {len(text):,} characters, far more than any field may hold.")
        return unguarded(text if self.columns.exported else _OTHER_LINE_END.sub("\n", text).strip())


def find_table(grid: Iterable[Line], options: Options) -> Table | None:
    """The first row that names a question and an answer is the header. Whatever stands above it is a title."""
    lines = (line for line in grid if not line.is_empty)
    top = list(islice(lines, HEADER_SEARCH_ROWS))
    if not options.header:
        return _without_header(top, lines, options)
    for above, line in enumerate(top):
        columns = match_columns(line.cells, options)
        if columns.complete:
            columns.check_unambiguous(line.cells)
            notes = [f"The header is on line {line.number}; the lines above it are ignored."] if above else []
            notes += column_notes(columns)
            return Table(line, columns, chain(top[above + 1 :], lines), len(line.cells), notes)
    return None


def column_notes(columns: Columns) -> list[str]:
    notes = [f"Ignored columns: {', '.join(columns.ignored[:20])}."] if columns.ignored else []
    if "markdown" in columns.fields:
        notes.append("Where there is a Markdown answer, it is taken instead of the plain one.")
    return notes


def no_header(grid: Iterable[Line], options: Options) -> Invalid:
    top = list(islice((line for line in grid if not line.is_empty), HEADER_SEARCH_ROWS))
    if not top:
        return unreadable("The file is empty.")
    widest = max(top[:5], key=lambda line: min(2, sum(bool(cell.strip()) for cell in line.cells)))
    cells = ", ".join(f'"{shown(cell, 40)}"' for cell in widest.cells[:10])
    wanted = [
        f'the column "{shown(name, 40)}"' if name else default
        for name, default in (
            (options.question_column, "a question column"),
            (options.answer_column, "an answer column"),
        )
    ]
    return unknown_columns(f"No header row has {' and '.join(wanted)}: line {widest.number} has {cells}. {HOW_TO_NAME}")


def _without_header(top: list[Line], rest: Iterator[Line], options: Options) -> Table | None:
    if not top:
        return None
    widths = [len(line.cells) for line in top]
    width = max(sorted(set(widths)), key=widths.count)
    question, answer = options.question_column or "1", options.answer_column or "2"
    names = [f"column {number}" for number in range(1, width + 1)]
    columns = match_columns(names, replace(options, question_column=question, answer_column=answer))
    return Table(None, columns, chain(top, rest), width, column_notes(columns)) if columns.complete else None
