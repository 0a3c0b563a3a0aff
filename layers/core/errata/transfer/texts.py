"""A file's texts, and how they and lists are held in cells. Each way of writing has its exact inverse here."""

import json
import re
from collections.abc import Sequence

from errata.errors import Invalid
from errata.language.normalise import normalise

LINE_END = re.compile(r"\r{0,2}\n|\r")
_SHOWN_CHARS = 200
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
# What a spreadsheet would run as a formula, or turn into a number, a date, a truth value or an error.
_NOT_TEXT = re.compile(
    rf"""'*+(?:
        [\t\r] | \s*+[=+\-@＝＋－＠]
      | \s*+(?:true|false|\#n/a|\#[a-z/0]+[!?])\s*+\Z
      | (?=\D{{0,12}}\d)(?:[\d\s.,:/()%$€£¥+-]|(?<=\d)e(?=[-+\d])|[ap]m|{_MONTH}){{1,40}}+\Z
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_LINE_BREAK = re.compile(r"[\r\n]")
_TAG_BREAK = re.compile(r"[\r\n,;|]")


def shown(text: str, most: int = _SHOWN_CHARS) -> str:
    return _UNSTORABLE.sub("\ufffd", text[:most])


def line_ends(text: str, start: int, end: int) -> int:
    """How many there are of LINE_END."""
    feeds, returns, pairs, triples = (text.count(ending, start, end) for ending in ("\n", "\r", "\r\n", "\r\r\n"))
    return feeds + returns - pairs - triples


def is_blank(text: str) -> bool:
    return not text.strip() or (not text.isascii() and not normalise(text))


def check_characters(name: str, text: str) -> None:
    if found := _UNSTORABLE.search(text):
        raise Invalid(f"{name}: must not contain {'a NUL character' if found[0] == chr(0) else 'a lone surrogate'}.")


def guarded(text: str) -> str:
    """With the leading apostrophe that keeps a spreadsheet from interpreting it."""
    return f"'{text}" if _NOT_TEXT.match(text) else text


def unguarded(cell: str) -> str:
    """An apostrophe that guards nothing, as in 'tis, is part of the text."""
    return cell[1:] if cell.startswith("'") and _NOT_TEXT.match(cell, 1) else cell


def list_cell(field: str, items: Sequence[str]) -> str:
    """One item a line, or a JSON array where that would not read back the same."""
    lines = "\n".join(items)
    return lines if list_items(field, lines) == list(items) else json.dumps(items, ensure_ascii=False)


def list_items(field: str, cell: str) -> list[str]:
    if cell.lstrip().startswith("["):
        try:
            items = json.loads(cell)
        except (ValueError, RecursionError):
            items = None
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            return items
    pieces = (_TAG_BREAK if field == "tags" else _LINE_BREAK).split(cell)
    return [piece.strip() for piece in pieces if piece.strip()]
