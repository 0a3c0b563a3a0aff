"""Reads CSV and TSV.

Python's csv module either stops at a space after a closing quote, or lets an unclosed quote swallow the rows below.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from errata.errors import Invalid
from errata.transfer.options import ROW_CHARS, Allowance, Options, unreadable
from errata.transfer.rows import LINE_END, Row, line_ends
from errata.transfer.tables import HEADER_SEARCH_ROWS, Line, find_table, no_header

_DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[ \t,;]*(?=[\r\n])', re.IGNORECASE)
_QUOTED = re.compile(r' *+"([^"]*+(?:""[^"]*+)*+)" *+')
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_WIDEST_ROW = 16_384
_HOW_TO_QUOTE = 'put the whole cell in double quotes, and write each one inside it twice ("")'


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
    """The one that reveals a header; failing that, the one that splits the first rows most evenly."""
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
