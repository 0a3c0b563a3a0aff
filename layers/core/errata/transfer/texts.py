"""A file's texts, and how they and lists are held in cells. Each way of writing has its exact inverse here."""

import json
import re

from errata.errors import Invalid
from errata.language.normalise import normalise

LINE_END = re.compile(r"\r{0,2}\n|\r")
_SHOWN_CHARS = 200
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
# As Excel names them in its languages, and the row of # in a column too narrow for its number.
_ERROR = r"\s*+\#(?:N/[A-Z]|NV|NB|Н/Д|[¡¿]?[A-ZÀ-ÞА-Я][A-ZÀ-ÞА-Я/0_]{1,11}[!?]|GETTING_DATA|\#{4,}+)\s*+\Z"
SPREADSHEET_ERROR = re.compile(_ERROR)
# What a spreadsheet would run as a formula, or turn into a number, a date, a truth value or an error.
_NOT_TEXT = re.compile(
    rf"""'*+(?:
        [\t\r] | \s*+[=+\-@＝＋－＠]
      | \s*+(?:true|false)\s*+\Z | {_ERROR}
      | (?=\D{{0,12}}\d)(?:[\d\s.,:/()%$€£¥+-]|(?<=\d)e(?=[-+\d])|[ap]m|{_MONTH}){{1,40}}+\Z
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_LINE_BREAK = re.compile(r"[\r\n]")
_TAG_BREAK = re.compile(r"[\r\n,;|]")
_PAIR = re.compile(r"([\w.-]++)\s*+=([^=]++)")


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


def as_cell(field: str, value: object) -> str:
    """One item or pair a line, or JSON where that would not read back the same."""
    if isinstance(value, list):
        lines = "\n".join(value)
        return lines if list_items(field, lines) == value else json.dumps(value, ensure_ascii=False)
    if isinstance(value, dict):
        lines = "\n".join(f"{key}={text}" for key, text in value.items())
        return lines if context_pairs(lines) == value else json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)


def list_items(field: str, cell: str) -> list[str]:
    if isinstance(items := _json_in(cell, "["), list) and all(isinstance(item, str) for item in items):
        return items
    pieces = (_TAG_BREAK if field in ("tags", "context") else _LINE_BREAK).split(cell)
    return [piece.strip() for piece in pieces if piece.strip()]


def context_pairs(cell: str) -> dict[str, str] | None:
    """None if the cell holds something else, or gives a key twice."""
    if isinstance(pairs := _json_in(cell, "{"), dict):
        return pairs
    found = [_PAIR.fullmatch(piece) for piece in list_items("context", cell)]
    pairs = {pair[1]: pair[2].strip() for pair in found if pair}
    return pairs if len(pairs) == len(found) else None


def _json_in(cell: str, opening: str) -> object:
    try:
        return json.loads(cell) if cell.lstrip().startswith(opening) else None
    except (ValueError, RecursionError):
        return None
