"""Reads JSON and JSONL: objects, and chat transcripts as Dify exports them."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from errata.errors import Invalid, TooLarge
from errata.transfer.columns import HOW_TO_NAME, Columns, folded, match_columns
from errata.transfer.items import Item
from errata.transfer.options import ROW_CHARS, Allowance, Findings, Options, unknown_columns, unreadable
from errata.transfer.texts import line_ends, shown

# A number stays as it was typed: 1.50 is not 1.5.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
_GAP = re.compile(r"[\s,:\ufeff]*")
_LIST_OF_OBJECTS = re.compile(r"\[\s*+\{")
_COMMENT_LINE = re.compile(r"^[ \t]*+(?://|#)[^\r\n]*", re.MULTILINE)
_OBJECT_ON_A_LINE = re.compile(r"(?:\A|[\r\n]) ?\{[^\r\n]*\}[ \t,]*+(?![^\r\n])")
_MOST_COMMENTS = 200_000
_MOST_LAYOUTS = 100
_NESTED = ("alt", "r", "elicitResponse", "botRouting")  # QnABot's
Value = tuple[int, Any]  # a line, and the value that starts there or the Invalid that it gave


def looks_like_json(text: str) -> bool:
    return bool(re.match(r'\s*+(?:(?://|#)[^\r\n]*+\s*+)*+(?:\{\s*+["}\']|\[\s*+(?:[{\]"\[]|\Z))', text))


def read_json(text: str, options: Options, allowance: Allowance, findings: Findings) -> Iterator[Item]:
    # JSON strings hold no line breaks, so a line that starts this way is no part of one.
    text = _COMMENT_LINE.sub("", text, _MOST_COMMENTS)
    try:
        allowance.count_rows(_Scanner(text).items(options))
    except ValueError as error:
        if not _is_one_a_line(text):
            raise unreadable(f"The file is not valid JSON: {error}.") from None
        allowance.count_rows(_lines(text))
        return read_objects(_lines(text), options, findings)
    return read_objects(_Scanner(text).items(options), options, findings)


def read_objects(values: Iterable[Value], options: Options, findings: Findings) -> Iterator[Item]:
    layouts: dict[tuple[str, ...], Columns] = {}
    understood = False
    for line, value in values:
        try:
            flat = _flattened(value)
        except Invalid as error:
            yield Item(line, fault=error.message)
            continue
        names, cells = tuple(flat), list(flat.values())
        if not (columns := layouts.get(names)):
            columns = match_columns(names, options, in_table=False)
            if len(layouts) < _MOST_LAYOUTS:
                layouts[names] = columns
                columns.report(findings, cells)
        understood = understood or columns.complete or bool(columns.product)
        item = Item(line, product=columns.product.read if columns.product else None, exported=columns.exported)
        item.values = {name: [cells[at] for at, *_ in found] for name, found in columns.fields.items()}
        try:
            columns.check_unambiguous()
        except Invalid as error:
            item.fault = error.message
        yield item
    if layouts and not understood:
        keys = ", ".join(f'"{shown(name, 40)}"' for name in next(iter(layouts))[:10]) or "no keys"
        raise unknown_columns(f"No object has a question and an answer: the first has {keys}. {HOW_TO_NAME}.")


class _Scanner:
    """Parses one item at a time, so that no file is in memory whole. Raises ValueError for broken JSON."""

    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self._line, self._counted = 1, 0

    def items(self, options: Options) -> Iterator[Value]:
        """Those of `[...]`, of `{"qna": [...]}` and its like, or of objects that follow one another."""
        if self._next() == "{" and _Scanner(self._text)._is_wrapper(options):
            yield from self._wrapped()
        while start := self._next():
            yield from self._listed() if start == "[" else [self._item()]

    def values(self) -> Iterator[Any]:
        while self._next():
            yield self._value()

    def _is_wrapper(self, options: Options) -> bool:
        try:
            first = self._value()
        except TooLarge:
            return True
        is_row = "messages" in first or match_columns(list(first), options, in_table=False).complete
        lists = [value for value in first.values() if isinstance(value, list)]
        return not is_row and not self._next() and any(not one or isinstance(one[0], dict) for one in lists)

    def _wrapped(self) -> Iterator[Value]:
        self._at += 1
        for _ in range(_MOST_LAYOUTS):
            if self._next() == "}":
                self._at += 1
                return
            self._value()  # the key
            if self._next() and _LIST_OF_OBJECTS.match(self._text, self._at):
                yield from self._listed()
            else:
                self._value()
        raise unreadable("The file is one JSON object with many keys, not a list of questions and answers.")

    def _listed(self) -> Iterator[Value]:
        self._at += 1
        while self._next() != "]":
            yield self._item()
        self._at += 1

    def _next(self) -> str:
        """Moves to the next value or closing bracket, and gives its first character."""
        self._at = gap.end() if (gap := _GAP.match(self._text, self._at)) else self._at
        return self._text[self._at : self._at + 1]

    def _item(self) -> Value:
        self._line += line_ends(self._text, self._counted, self._at)
        self._counted = self._at
        return self._line, self._value()

    def _value(self) -> Any:
        self._next()
        for size in (ROW_CHARS // 1_000, ROW_CHARS // 30, ROW_CHARS):
            window = self._text[self._at : self._at + size]
            try:
                value, length = _DECODER.raw_decode(window)
            except RecursionError:
                raise ValueError("it is nested too deeply") from None
            except json.JSONDecodeError as error:
                cut_off = len(window) == size and (error.pos > size - 20 or error.msg.startswith("Unterminated"))
                if not cut_off:
                    raise json.JSONDecodeError(error.msg, self._text, self._at + error.pos) from None
            else:
                self._at += length
                return value
        raise TooLarge(f"An item of the file is longer than the limit of {ROW_CHARS:,} characters.")


def _is_one_a_line(text: str) -> bool:
    """Told by the first lines, so that one broken line refuses only itself."""
    top = text[:1_000_000].lstrip()
    wrapped = re.match(r'\{\s*+"[^"]*+"\s*+:\s*+\[[ \t]*+[\r\n]', top)
    return top.startswith("{") and not wrapped and bool(_OBJECT_ON_A_LINE.search(top))


def _lines(text: str) -> Iterator[Value]:
    number, counted = 1, 0
    for line in re.finditer(r"[^\r\n]+", text):
        number, counted = number + line_ends(text, counted, line.start()), line.end()
        try:
            yield from ((number, value) for value in _Scanner(line[0]).values())
        except ValueError as error:
            cause = f"{error.msg} (column {error.colno})" if isinstance(error, json.JSONDecodeError) else error
            yield number, Invalid(f"It is not valid JSON: {cause}.")


def _flattened(item: Any) -> dict[str, Any]:
    if isinstance(item, Invalid):
        raise item
    if not isinstance(item, dict):
        raise Invalid("It is not a JSON object.")
    flat = dict(item)
    is_azures = isinstance(flat.get("context"), dict) and "isContextOnly" in flat["context"]
    for outer in (*_NESTED, "context") if is_azures else _NESTED:
        if isinstance(flat.get(outer), dict):
            flat |= {f"{outer}.{name}": value for name, value in flat.pop(outer).items()}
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
