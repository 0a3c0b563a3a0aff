"""A grid of cells, from CSV or a worksheet, as rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any, NamedTuple

from errata.errors import Invalid
from errata.transfer.columns import HOW_TO_NAME, Columns, match_columns
from errata.transfer.options import ROW_CHARS, Allowance, Options, unknown_columns, unreadable
from errata.transfer.rows import Place, Row, row_of
from errata.transfer.texts import LINE_END, line_ends, shown, unguarded

HEADER_SEARCH_ROWS = 50
_OTHER_LINE_END = re.compile(r"\r+\n?")
_DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[ \t,;]*(?=[\r\n])', re.IGNORECASE)
_QUOTED = re.compile(r' *+"([^"]*+(?:""[^"]*+)*+)" *+')
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_WIDEST_ROW = 16_384
_HOW_TO_QUOTE = 'put the whole cell in double quotes, and write each one inside it twice ("")'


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


def read_delimited(text: str, options: Options, allowance: Allowance, notes: list[str]) -> Iterator[Row]:
    hint = _EXCEL_HINT.match(text)
    text = text[hint.end() :] if hint else text
    delimiter = _given(options.delimiter) or (hint[1] if hint else _detect(text[:ROW_CHARS], options))
    if line_ends(text, 0, len(text)) > allowance.rows:
        allowance.count_rows(split(text, delimiter), headers=HEADER_SEARCH_ROWS)
    if not (table := find_table(split(text, delimiter), options)):
        raise no_header(split(text, delimiter), options)
    notes += table.notes
    yield from table.rows(delimited=True)


def split(text: str, delimiter: str) -> Iterator[Line]:
    """Python's csv module either stops at a space after a closing quote, or lets an open one swallow the rows below."""
    plain = re.compile(f"[^{re.escape(delimiter)}\r\n]*")
    # Excel can save a million empty rows, too many to split one by one.
    empty_rows = re.compile(rf"[\s{re.escape(delimiter)}]*[\r\n]")
    at, number = 0, 1
    while at < len(text):
        if skipped := _matched(empty_rows, text, at):
            at, number = at + len(skipped), number + line_ends(skipped, 0, len(skipped))
            continue
        start, cells, faults = at, list[str](), dict[int, str]()
        while True:
            quoted = _QUOTED.match(text, at)
            if quoted and text[quoted.end() : quoted.end() + 1] in (delimiter, "\r", "\n", ""):
                cell, at = quoted[1].replace('""', '"'), quoted.end()
            else:
                cell = _matched(plain, text, at)
                if cell.lstrip(" ").startswith('"') and (cell.count('"') % 2 or cell.rstrip().endswith('"')):
                    # With a quote left open, nobody can tell where the next row starts.
                    if not faults and _matched(_REST_OF_LINE, text, at).count('"') % 2:
                        line = number + line_ends(text, start, at)
                        raise unreadable(f"A quote that opens on line {line} is not closed properly; {_HOW_TO_QUOTE}.")
                    faults[len(cells)] = f"Cell {len(cells) + 1} has a stray quote; {_HOW_TO_QUOTE}."
                at += len(cell)
            cells.append(cell)
            if len(cells) > _WIDEST_ROW:
                raise unreadable(f"Line {number} has more cells than the limit of {_WIDEST_ROW:,}.")
            if not text.startswith(delimiter, at):
                break
            at += 1
        yield Line(number, cells, faults)
        at += len(_matched(LINE_END, text, at))
        number += line_ends(text, start, at)


def _matched(pattern: re.Pattern[str], text: str, at: int) -> str:
    return found[0] if (found := pattern.match(text, at)) else ""


def _given(delimiter: str | None) -> str | None:
    if delimiter and delimiter.lower() in ("tab", "\\t"):
        return "\t"
    if delimiter and (len(delimiter) > 1 or delimiter in '" \r\n'):
        raise Invalid('delimiter: must be "tab" or one character, and not a quote or a space.')
    return delimiter


def _detect(text: str, options: Options) -> str:
    """The one that reveals a header; failing that, the one that splits the first rows most evenly.

    csv.Sniffer gives up on ordinary files with cells of several lines, and takes quadratic time on stray quotes.
    """
    tops = {delimiter: _top(text, delimiter) for delimiter in _DELIMITERS}
    fitting = [delimiter for delimiter, top in tops.items() if find_table(top, options)]
    evenness = {delimiter: _evenness(tops[delimiter]) for delimiter in fitting or _DELIMITERS}
    best = [delimiter for delimiter, score in evenness.items() if score == max(evenness.values())]
    if fitting and len(best) > 1:
        raise unreadable(f"The delimiter could be {' or '.join(map(repr, best))}; name it with --delimiter.")
    return best[0]


def _top(text: str, delimiter: str) -> list[Line]:
    top: list[Line] = []
    with suppress(Invalid):
        for line in islice(split(text, delimiter), 20 * HEADER_SEARCH_ROWS):
            top.append(line)
    return top


def _evenness(top: list[Line]) -> int:
    widths = [len(line.cells) for line in top if len(line.cells) > 1 and not line.faults]
    return max(map(widths.count, set(widths)), default=0)
