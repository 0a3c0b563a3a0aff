"""Finds the `<recall>` tags in a model's reply, and takes them out.

A tag within code belongs to that code, unless the code holds nothing else: some models fence their tags.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from errata.memos.markdown import Code, code_in
from errata.ports.models import ModelReply

_TAG = re.compile(r"<\s{0,5}(/?)\s{0,5}recall(?:\s[^<>]{0,500})?/?>", re.IGNORECASE)
# What is left of a tag when the token limit or a stop sequence falls inside it.
_STUMP = re.compile(r"</?rec(?:a(?:l(?:l(?: [^<>\n]{0,500})?)?)?)?\Z", re.IGNORECASE)
_ANY_TRACE = re.compile(r"<(?=[\s/]{0,11}rec)", re.IGNORECASE)
_ROUNDS = 6
Span = tuple[int, int]
# Tool calls are not among them: their arguments are the app's data.
SPOKEN = ("content", "text", "refusal", "reasoning", "reasoning_content", "reasoning_details", "thinking", "summary")


class Parsed(NamedTuple):
    text: str
    queries: list[str]


def parse(reply: str) -> Parsed:
    """A reply with no tag comes back untouched."""
    text, queries = reply, []
    # Taking a tag out can join its neighbours into another.
    for _ in range(_ROUNDS):
        if not _ANY_TRACE.search(text):
            break
        unfenced = _unfence_tags(text)
        rest, found = _take(unfenced, list(code_in(unfenced)))
        rest = _STUMP.sub("", rest)
        if rest == text:
            break
        text = rest.strip()
        queries += found
    else:  # no model nests them so deep, and peeling them off one by one would take quadratic time
        text = _ANY_TRACE.sub("&lt;", text)
    return Parsed(text, list(dict.fromkeys(queries)))


def queries_anywhere(text: str) -> list[str]:
    """In code too."""
    return _take(text, [])[1]


def _unfence_tags(text: str) -> str:
    pieces, position = [], 0
    for code in code_in(text):
        if _TAG.search(code.text) and not _take(code.text, [])[0].strip():
            closed = "".join(f"<recall>{query}</recall>" for query in queries_anywhere(code.text))
            pieces += [text[position : code.start], closed]
            position = code.end
    return "".join([*pieces, text[position:]])


def _take(text: str, code: Sequence[Code]) -> tuple[str, list[str]]:
    pieces, queries, position = [], [], 0
    for start, end in _outermost(sorted(_spans(text, code))):
        pieces.append(text[position:start])
        queries.append(" ".join(_STUMP.sub("", _TAG.sub(" ", text[start:end])).split()))
        position = end
    return "".join([*pieces, text[position:]]), list(filter(None, queries))


def _spans(text: str, code: Sequence[Code]) -> Iterator[Span]:
    opened: list[re.Match[str]] = []
    for tag in _TAG.finditer(text):
        place = bisect_right(code, tag.start(), key=lambda each: each.start)
        if place and tag.start() < code[place - 1].end:
            continue
        if tag[1] and opened:
            yield opened.pop().start(), tag.end()
        elif tag[1] or tag[0].endswith("/>"):
            yield tag.span()
        else:
            opened.append(tag)
    line_end = -1
    for tag in opened:  # one that is never closed ends with its line
        if line_end < tag.end():
            found = text.find("\n", tag.end())
            line_end = len(text) if found < 0 else found
        yield tag.start(), line_end


def _outermost(spans: Sequence[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in spans:
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def without_tags(reply: ModelReply) -> ModelReply:
    return replace(reply, text=parse(reply.text).text, choices=[_choice(choice) for choice in reply.choices])


def _choice(choice: Mapping[str, Any]) -> Mapping[str, Any]:
    message = _cleaned(choice["message"])
    # The log-probabilities would spell the tag out, token by token.
    return choice if message == choice["message"] else {**choice, "message": message, "logprobs": None}


def _cleaned(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _cleaned(inner) if name in SPOKEN else inner for name, inner in value.items()}
    if isinstance(value, list):
        return [_cleaned(inner) for inner in value]
    return parse(value).text if isinstance(value, str) else value
