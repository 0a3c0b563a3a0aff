"""Reads JSON and JSONL: plain objects, QnABot's items, and chat transcripts as Dify exports them."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from errata.errors import Invalid
from errata.transfer.columns import HOW_TO_NAME, Columns, folded, match_columns
from errata.transfer.fields import row_of
from errata.transfer.options import Options, unknown_columns, unreadable
from errata.transfer.rows import Place, Row, shown
from errata.transfer.tables import column_notes

# A number stays as it was typed: 1.50 is not 1.5.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_BETWEEN_ITEMS = re.compile(r"[\s,\ufeff]*")
_COMMENT_LINE = re.compile(r"^[ \t]*+(?://|#)[^\r\n]*", re.MULTILINE)
_LINE = re.compile(r"([^\r\n]*)(?:\r*\n|\r|\Z)")
_LINE_END = re.compile(r"\r*\n|\r")
_OBJECT_ON_A_LINE = re.compile(r"(?:\A|[\r\n]) ?\{[^\r\n]*\}[ \t,]*(?![^\r\n])")
Item = tuple[int, Any]  # a line, and the value that starts there or the Invalid that it gave


def looks_like_json(text: str) -> bool:
    return bool(re.match(r'\s*(?:(?://|#)[^\r\n]*+\s*+)*+(?:\{\s*["}\']|\[\s*(?:[{\]"\[]|\Z))', text))


def read_json(text: str, options: Options, notes: list[str]) -> Iterator[Row]:
    # JSON strings hold no line breaks, so a line that starts this way is no part of one.
    return read_objects(_items(_COMMENT_LINE.sub("", text)), options, notes)


def read_objects(items: Iterable[Item], options: Options, notes: list[str]) -> Iterator[Row]:
    layouts: dict[tuple[str, ...], Columns] = {}
    understood = False
    for line, item in items:
        place = Place(line=line)
        try:
            flat = _flattened(item)
            names, values = tuple(flat), list(flat.values())
            if names not in layouts:
                layouts[names] = match_columns(names, options)
            columns = layouts[names]
            understood = understood or columns.complete or "qid" in columns.fields
            columns.check_unambiguous(names)
        except Invalid as error:
            yield place.ended("refused", error.message, None)
        else:
            yield row_of(place, {name: [values[at] for at, *_ in found] for name, found in columns.fields.items()})
    if layouts and not understood:
        keys = ", ".join(f'"{shown(name, 40)}"' for name in next(iter(layouts))[:10]) or "no keys"
        advice = HOW_TO_NAME.partition(", or")[0]
        raise unknown_columns(f"No object has a question and an answer: the first has {keys}. {advice}.")
    used = [columns for columns in layouts.values() if columns.complete]
    ignored = dict.fromkeys(name for columns in used for name in columns.ignored)
    notes += column_notes(Columns({name: [] for columns in used for name in columns.fields}, list(ignored)))


def _items(text: str) -> Iterator[Item]:
    try:
        starts = list(_values(text, 0))
    except ValueError as error:
        if text.lstrip().startswith("{") and _is_one_a_line(text):
            return _lines(text)
        raise unreadable(f"The file is not valid JSON: {error}.") from None
    if len(starts) == 1:
        starts = _unwrapped(text, *starts[0])
    return _numbered(text, starts)


def _values(text: str, at: int, end: str = "") -> Iterator[tuple[int, Any]]:
    """Values that follow one another, each with the offset at which it starts."""
    while (gap := _BETWEEN_ITEMS.match(text, at)) and text[gap.end() : gap.end() + 1] != end:
        try:
            value, at = _DECODER.raw_decode(text, gap.end())
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        yield gap.end(), value


def _unwrapped(text: str, start: int, value: Any) -> list[tuple[int, Any]]:
    """The items of `[...]`, or of the one list of objects in `{"qna": [...]}` and its like."""
    if isinstance(value, list):
        return list(_values(text, start + 1, "]"))
    if isinstance(value, dict) and "messages" not in value and not match_columns(list(value), Options()).complete:
        lists = {key: one for key, one in value.items() if isinstance(one, list)}
        lists = {key: one for key, one in lists.items() if any(isinstance(item, dict) for item in one)} or {
            key: one for key, one in lists.items() if not one
        }
        if len(lists) == 1:
            ((key, wanted),) = lists.items()
            for opening in re.finditer(rf'"{re.escape(key)}"\s*:\s*\[', text):
                with suppress(ValueError):
                    items = list(_values(text, opening.end(), "]"))
                    if [item for _, item in items] == wanted:
                        return items
            return [(start, item) for item in wanted]
    return [(start, value)]


def _numbered(text: str, starts: Iterable[tuple[int, Any]]) -> Iterator[Item]:
    line, counted = 1, 0
    for start, value in starts:
        line, counted = line + len(_LINE_END.findall(text, counted, start)), start
        yield line, value


def _is_one_a_line(text: str) -> bool:
    """Told by the first lines, so that one broken line refuses only itself."""
    top = text.lstrip()[:1_000_000]
    return not re.match(r'\{\s*"[^"]*"\s*:\s*\[\s*[\r\n]', top) and bool(_OBJECT_ON_A_LINE.search(top))


def _lines(text: str) -> Iterator[Item]:
    for number, line in enumerate(_LINE.finditer(text), 1):
        try:
            values = list(_values(line[1], 0))
        except ValueError as error:
            cause = f"{error.msg} (column {error.colno})" if isinstance(error, json.JSONDecodeError) else error
            yield number, Invalid(f"It is not valid JSON: {cause}.")
        else:
            yield from ((number, value) for _, value in values)


def _flattened(item: Any) -> dict[str, Any]:
    if isinstance(item, Invalid):
        raise item
    if not isinstance(item, dict):
        raise Invalid("It is not a JSON object.")
    flat = dict(item)
    if isinstance(flat.get("alt"), dict):
        flat |= {f"alt.{name}": value for name, value in flat.pop("alt").items()}
    if isinstance(flat.get("messages"), list):
        flat |= _exchange(flat.pop("messages"))
    return flat


def _exchange(messages: list[Any]) -> dict[str, Any]:
    if not all(isinstance(message, dict) for message in messages):
        raise Invalid("messages: each must be an object with a role and a content.")
    turns = [(folded(str(message.get("role"))), message.get("content")) for message in messages]
    turns = [turn for turn in turns if turn[0] not in ("system", "developer")]
    # A later answer in a conversation may depend on the turns before it.
    if [role for role, _ in turns] != ["user", "assistant"]:
        raise Invalid("messages: must be one user turn and then one assistant turn.")
    return {"question": _spoken(turns[0][1]), "answer": _spoken(turns[1][1])}


def _spoken(content: Any) -> Any:
    if isinstance(content, list) and all(isinstance(part, dict) and "text" in part for part in content):
        return "\n".join(str(part["text"]) for part in content)
    return content
