"""A grid of cells, from CSV or a worksheet, as items."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from errata.errors import Invalid
from errata.transfer.columns import HOW_TO_NAME, Columns, match_columns
from errata.transfer.items import ANSWER, Item, Unreadable
from errata.transfer.options import ROW_CHARS, Findings, Options, unknown_columns, unreadable
from errata.transfer.texts import SPREADSHEET_ERROR, shown, unguarded

HEADER_SEARCH_ROWS = 50
_OTHER_LINE_END = re.compile(r"\r+\n?")
_RULE = re.compile(r"\s*+:?-{3,}+:?\s*+")  # under the header of a table in Markdown


@dataclass
class Line:
    """What is known of a cell besides its text is kept by its position."""

    number: int
    cells: Sequence[str]
    faults: Mapping[int, str] = field(default_factory=dict)  # why it cannot be read
    links: Mapping[int, str] = field(default_factory=dict)
    dates: Mapping[int, str] = field(default_factory=dict)  # in ISO 8601, however it is shown
    hidden: bool = False

    @property
    def is_empty(self) -> bool:
        return not (self.faults or any(map(str.strip, self.cells)))


@dataclass
class Table:
    header: Line | None
    columns: Columns
    lines: Iterator[Line]
    has_title: bool = False

    def items(self, findings: Findings, *, sheet: str | None = None, delimiter: str | None = None) -> Iterator[Item]:
        top = list(islice(self.lines, 1))
        self.columns.report(findings, top[0].cells if top else [])
        self.columns.check_unambiguous()
        if self.header and self.has_title:
            where = f'line {self.header.number} of sheet "{sheet}"' if sheet else f"line {self.header.number}"
            findings.note(f"The header is on {where}; the lines above it are ignored.")
        names, product = [name.strip() for name in self.columns.names], self.columns.product
        last = max(place for columns in self.columns.fields.values() for places in columns for place in places)
        last = max(last, *(place for place, name in enumerate(names) if name)) if self.header else last
        for line in chain(top, self.lines):
            if delimiter == "|" and all(map(_RULE.fullmatch, filter(str.strip, line.cells))):
                continue
            item = Item(line.number, sheet, product=product.read if product else None, exported=self.columns.exported)
            if line.hidden:
                item.skipped = "The row is hidden or filtered out; show it to import it."
            elif self.header and list(map(str.strip, line.cells)) == names:
                item.skipped = "It repeats the header."
            elif delimiter and len(line.cells) > len(names) and any(map(str.strip, line.cells[last + 1 :])):
                item.fault = (
                    f"It has {len(line.cells)} cells, not {len(names)}; "
                    "put a cell that contains the delimiter in double quotes."
                )
                line.cells = [*line.cells[:last], delimiter.join(line.cells[last:])]
            for name, columns in self.columns.fields.items():
                item.values[name] = [self._value(line, name, places) for places in columns]
            yield item

    def _value(self, line: Line, name: str, places: Sequence[int]) -> str | Unreadable:
        at, text = places[0], "".join(line.cells[place] for place in places if place < len(line.cells))
        if len(text) > ROW_CHARS:
            return Unreadable(f"Cell {at + 1} has {len(text):,} characters, far more than any field may hold.")
        if fault := next(filter(None, map(line.faults.get, places)), None):
            return Unreadable(fault, text)
        if SPREADSHEET_ERROR.fullmatch(text):
            column = shown(self.columns.names[at].strip(), 40)
            problem = f'The cell under "{column}" shows the error {shown(text.strip(), 20)}'
            return Unreadable(f"{problem}; mend it or, if it is meant as text, put ' before it.", text)
        text = unguarded(text if self.columns.exported else _OTHER_LINE_END.sub("\n", text).strip())
        if name in ("valid_from", "valid_until"):
            return line.dates.get(at, text)
        return _linked(name, text, line.links[at]) if at in line.links and text else text


def _linked(name: str, text: str, address: str) -> str:
    if name in ("correct_answer_source", "wrong_answer_sources"):
        return address
    if name not in (ANSWER, "markdown") or address.rstrip("/") in text:
        return text
    target = address.translate({ord(" "): "%20", ord("("): "%28", ord(")"): "%29"})
    # A link's text cannot span paragraphs.
    if "\n" in text:
        return f"{text}\n\n<{target}>"
    label = text.replace("[", r"\[").replace("]", r"\]")
    return f"[{label}]({target})"


def find_table(grid: Iterable[Line], options: Options) -> Table | None:
    """The first row that names a question and an answer is the header. Whatever stands above it is a title."""
    lines = (line for line in grid if not line.is_empty)
    top = list(islice(lines, HEADER_SEARCH_ROWS))
    if not options.header:
        return _without_header(top, lines, options)
    for above, line in enumerate(top):
        if (columns := match_columns(line.cells, options)).complete:
            return Table(line, columns, chain(top[above + 1 :], lines), has_title=above > 0)
    return None


def no_header(grid: Iterable[Line], options: Options, findings: Findings) -> Invalid:
    """Reports the likeliest header's columns, so that a person can say what they hold."""
    top = list(islice((line for line in grid if not line.is_empty), HEADER_SEARCH_ROWS))
    if not top:
        return unreadable("The file is empty.")
    widest = max(top[:5], key=lambda line: min(2, sum(bool(cell.strip()) for cell in line.cells)))
    below = top[top.index(widest) + 1 :]
    match_columns(widest.cells, options).report(findings, below[0].cells if below else [])
    cells = ", ".join(f'"{shown(cell, 40)}"' for cell in widest.cells[:10])
    question, answer = (
        f'the column "{shown(name, 40)}"' if name else default
        for name, default in (
            (options.question_column, "a question column"),
            (options.answer_column, "an answer column"),
        )
    )
    return unknown_columns(
        f"No header row has {question} and {answer}: line {widest.number} has {cells}. "
        f"{HOW_TO_NAME}, or give --no-header if there is no header row."
    )


def _without_header(top: list[Line], rest: Iterator[Line], options: Options) -> Table | None:
    if not top:
        return None
    widths = [len(line.cells) for line in top]
    width = max(sorted(set(widths)), key=widths.count)
    names = [f"column {number}" for number in range(1, width + 1)]
    columns = match_columns(names, options)
    if not columns.complete:
        question, answer = options.question_column or "1", options.answer_column or "2"
        columns = match_columns(names, replace(options, question_column=question, answer_column=answer))
    return Table(None, columns, chain(top, rest)) if columns.complete else None
