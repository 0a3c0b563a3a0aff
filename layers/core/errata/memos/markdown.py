"""Finds the code in a Markdown text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_FENCE = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)([^`\n]*+)$", re.MULTILINE)
_INLINE = re.compile(r"(?<!`)(`{1,3}+)([^`\n]{1,2000}+)\1(?!`)")


class Code(NamedTuple):
    start: int
    end: int
    text: str
    language: str | None  # None for inline code


def code_in(text: str) -> Iterator[Code]:
    """In order. A fence that is never closed is not code."""
    position = 0
    for block in _fenced(text):
        yield from _inline(text, position, block.start)
        yield block
        position = block.end
    yield from _inline(text, position, len(text))


def _fenced(text: str) -> Iterator[Code]:
    opening = None
    for fence in _FENCE.finditer(text):
        if opening is None:
            opening = fence
        elif fence[1].startswith(opening[1]) and not fence[2].strip():
            language = next(iter(opening[2].lower().split()), "")
            yield Code(opening.start(), fence.end(), text[opening.end() + 1 : fence.start()], language)
            opening = None


def _inline(text: str, start: int, end: int) -> Iterator[Code]:
    return (Code(found.start(), found.end(), found[2], None) for found in _INLINE.finditer(text, start, end))
