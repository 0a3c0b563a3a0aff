"""Reads CSV and TSV.

Python's csv module either stops at a space after a closing quote, or lets an open one swallow the rows below. Its
Sniffer gives up on ordinary files with cells of several lines, and takes quadratic time on stray quotes.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from errata.errors import Invalid
from errata.transfer.items import Item
from errata.transfer.options import ROW_CHARS, Allowance, Findings, Options, unreadable
from errata.transfer.tables import HEADER_SEARCH_ROWS, Line, find_table, no_header
from errata.transfer.texts import LINE_END, line_ends

_DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[ \t,;]*+(?=[\r\n])', re.IGNORECASE)
_QUOTED = re.compile(r' *+"([^"]*+(?:""[^"]*+)*+)" *+')
_REST_OF_LINE = re.compile(r"[^\r\n]*+")
_LINE = re.compile(r"[^\r\n]++")
_ROW_OF_TABS_FOLLOWS = re.compile(r"[^\r\n]*+[\r\n]*+(?:[^\r\n\t]*+\t|\Z)")
_WIDEST_ROW = 16_384
_HOW_TO_QUOTE = 'put the whole cell in double quotes, and write each one inside it twice ("")'


def has_header(text: str, options: Options) -> bool:
    return any(find_table(_top(text, delimiter, options), options) for delimiter in _DELIMITERS)


def read_delimited(text: str, options: Options, allowance: Allowance, findings: Findings) -> Iterator[Item]:
    hint = _EXCEL_HINT.match(text)
    text = text[hint.end() :] if hint else text
    delimiter = _given(options.delimiter) or (hint[1] if hint else _detect(text, options))
    splitter = _Splitter(text, delimiter, options.quotes)
    if line_ends(text, 0, len(text)) > allowance.rows:
        allowance.count_rows(splitter.lines(), headers=HEADER_SEARCH_ROWS)
    if not (table := find_table(splitter.lines(), options)):
        raise no_header(splitter.lines(), options, findings)
    yield from table.items(findings, delimiter=delimiter)


class _Splitter:
    def __init__(self, text: str, delimiter: str, quotes: bool | None) -> None:
        self._text, self._delimiter, self._quotes = text, delimiter, quotes
        self._plain = re.compile(f"[^{re.escape(delimiter)}\r\n]*+")
        # Excel can save a million empty rows, too many to split one by one.
        self._empty_rows = re.compile(rf"[\s{re.escape(delimiter)}]*[\r\n]")

    def lines(self) -> Iterator[Line]:
        start, number = 0, 1
        while start < len(self._text):
            end = self._past(self._empty_rows, start)
            if end == start:
                line, end = self._row(start, number, quotes=self._quotes is not False)
                if self._quotes is None and self._has_swallowed_rows(line, start, end):
                    line, end = self._row(start, number, quotes=False)
                yield line
                end = self._past(LINE_END, end)
            start, number = end, number + line_ends(self._text, start, end)

    def _row(self, start: int, number: int, *, quotes: bool) -> tuple[Line, int]:
        text, at, cells, faults = self._text, start, list[str](), dict[int, str]()
        while True:
            quoted = _QUOTED.match(text, at) if quotes else None
            if quoted and text[quoted.end() : quoted.end() + 1] in (self._delimiter, "\r", "\n", ""):
                cell, at = quoted[1].replace('""', '"'), quoted.end()
            else:
                cell = text[at : self._past(self._plain, at)]
                if quotes and cell.lstrip(" ").startswith('"') and (cell.count('"') % 2 or cell.rstrip().endswith('"')):
                    if self._delimiter == "\t" and _ROW_OF_TABS_FOLLOWS.match(text, at):
                        return self._row(start, number, quotes=False)  # many programs write TSV without quoting
                    if not faults:
                        self._check_closed(at, number + line_ends(text, start, at))
                    faults[len(cells)] = f"Cell {len(cells) + 1} has a stray quote; {_HOW_TO_QUOTE}."
                at += len(cell)
            cells.append(cell)
            if len(cells) > _WIDEST_ROW:
                raise unreadable(f"Line {number} has more cells than the limit of {_WIDEST_ROW:,}.")
            if not text.startswith(self._delimiter, at):
                return Line(number, cells, faults), at
            at += 1

    def _check_closed(self, at: int, number: int) -> None:
        """With a quote left open, nobody can tell where the next row starts."""
        if self._text.count('"', at, self._past(_REST_OF_LINE, at)) % 2:
            raise unreadable(
                f"A quote that opens on line {number} is not closed properly; {_HOW_TO_QUOTE}, "
                "or give --no-quotes if quotes are plain text in this file."
            )

    def _has_swallowed_rows(self, row: Line, start: int, end: int) -> bool:
        """A quote that was meant as text can be closed by an inch mark some rows on."""
        sign = "\t" if self._delimiter == "\t" else f"?{self._delimiter}"
        if not any(sign in cell and LINE_END.search(cell) for cell in row.cells):
            return False
        counts = {line[0].lstrip().count(sign) for line in _LINE.finditer(self._text, start, end) if line[0].strip()}
        if 0 in counts or (sign != "\t" and self._text.startswith('"', start)):
            return False
        if sign == "\t" and len(counts) == 1 and min(counts) >= 3:
            return True
        last = row.number + line_ends(self._text, start, end)
        raise unreadable(
            f"A quote joins line {row.number} to line {last} as one row, but each looks like a row of its own. "
            "Give --no-quotes if they are, or --quotes if they are one."
        )

    def _past(self, pattern: re.Pattern[str], at: int) -> int:
        return found.end() if (found := pattern.match(self._text, at)) else at


def _given(delimiter: str | None) -> str | None:
    if delimiter and delimiter.lower() in ("tab", "\\t"):
        return "\t"
    if delimiter and (len(delimiter) > 1 or delimiter in '" \r\n'):
        raise Invalid('delimiter: must be "tab" or one character, and not a quote or a space.')
    return delimiter


def _detect(text: str, options: Options) -> str:
    """The one that reveals a header; failing that, the one that splits the first rows most evenly."""
    tops = {delimiter: _top(text, delimiter, options) for delimiter in _DELIMITERS}
    fitting = [delimiter for delimiter, top in tops.items() if find_table(top, options)]
    evenness = {delimiter: _evenness(tops[delimiter]) for delimiter in fitting or _DELIMITERS}
    best = [delimiter for delimiter, score in evenness.items() if score == max(evenness.values())]
    if fitting and len(best) > 1:
        raise unreadable(f"The delimiter could be {' or '.join(map(repr, best))}; name it with --delimiter.")
    return best[0]


def _top(text: str, delimiter: str, options: Options) -> list[Line]:
    top: list[Line] = []
    with suppress(Invalid):
        for line in islice(_Splitter(text[:ROW_CHARS], delimiter, options.quotes).lines(), 20 * HEADER_SEARCH_ROWS):
            top.append(line)
    return top


def _evenness(top: list[Line]) -> int:
    widths = [len(line.cells) for line in top if len(line.cells) > 1 and not line.faults]
    return max(map(widths.count, set(widths)), default=0)
