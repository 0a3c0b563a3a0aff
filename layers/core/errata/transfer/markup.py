"""Answers in HTML, as Markdown."""

import html
import re
from typing import Any

from markdownify import ATX, MarkdownConverter

from errata.errors import Invalid

_BLOCKS = "p|div|ul|ol|li|dl|dt|dd|table|thead|tbody|tr|td|th|h[1-6]|blockquote|pre|section|article|figure|hr|br"
_INLINE = "a|b|strong|i|em|u|s|del|span|font|code|kbd|sub|sup|small|mark|img|iframe|video"
# Markdown's code, in which a tag is text; or a tag.
_PIECE = re.compile(rf"(```.*?```|`[^`\n]*+`|</?(?:{_BLOCKS}|{_INLINE})(?:[\s/][^<>]*+)?>)", re.DOTALL | re.IGNORECASE)
_BLOCK = re.compile(rf"</?(?:{_BLOCKS})\b", re.IGNORECASE)
# An opening tag alone is how people write about one.
_PROOF = re.compile(r"</|<br\b|<img\s", re.IGNORECASE)
_ABOUT_MARKUP = re.compile(r"html|xml|jsx|\btags?\b|</?\w++>", re.IGNORECASE)
# HTML would fold the spaces and line ends of a text that has only a few tags in it. These characters stand in.
_SPACES, _STAND_INS = " \t\n", "\ufdd0\ufdd1\ufdd2"
# Python's HTML parser searches to the end of the text for each tag that is left open.
_NEVER_CLOSED = re.compile(r"<(?!!|[^<>]*+>)")
_MOST_TAGS, _MOST_CHARS = 4_000, 500_000


class _Converter(MarkdownConverter):
    def convert_iframe(self, element: Any, text: str, parent_tags: set[str]) -> str:
        address = element.get("src")
        return f"\n\n[{element.get('title') or address}]({address})\n\n" if address else ""


_OPTIONS: dict[str, Any] = {"heading_style": ATX, "bullets": "-", "escape_underscores": False}
_WHOLE = _Converter(table_infer_header=True, **_OPTIONS)
_AMONG_TEXT = _Converter(escape_asterisks=False, **_OPTIONS)


def as_markdown(answer: str, question: str) -> str:
    """The answer itself, if it is no HTML."""
    pieces = _PIECE.split(answer) if "<" in answer else []
    if not any(map(_PROOF.match, pieces[1::2])):
        return answer
    is_whole = answer.lstrip().startswith("<") and any(map(_BLOCK.match, pieces[1::2]))
    if not is_whole and _ABOUT_MARKUP.search(question):
        return answer
    if answer.count("<") > _MOST_TAGS:
        raise Invalid(f"correct_answer: its HTML has more tags than the limit of {_MOST_TAGS:,}.")
    if len(answer) > _MOST_CHARS:
        raise Invalid(f"correct_answer: its HTML is longer than the limit of {_MOST_CHARS:,} characters.")
    try:
        text = (
            _WHOLE.convert(_NEVER_CLOSED.sub("&lt;", answer)) if is_whole else _AMONG_TEXT.convert(_protected(pieces))
        )
    except (RecursionError, AssertionError, ValueError):
        raise Invalid("correct_answer: its HTML is broken, or nested too deeply.") from None
    return text.translate(str.maketrans(_STAND_INS + "\xa0", _SPACES + " ")).strip()


def _protected(pieces: list[str]) -> str:
    """Texts and tags by turns. Only the tags stay HTML: a <placeholder> or a comparison is text."""
    stand_ins, result = str.maketrans(_SPACES, _STAND_INS), []
    for at, piece in enumerate(pieces):
        if at % 2:
            result.append(html.escape(piece).translate(stand_ins) if piece.startswith("`") else piece)
            continue
        text = piece.lstrip() if at and _BLOCK.match(pieces[at - 1]) else piece
        text = text.rstrip() if at + 1 < len(pieces) and _BLOCK.match(pieces[at + 1]) else text
        # Emphasis must not end in a space, and the converter moves only real ones out of it.
        before, middle, after = text.partition(text.strip(" ")) if text.strip(" ") else (text, "", "")
        result.append(before + middle.replace("<", "&lt;").translate(stand_ins) + after)
    return "".join(result)
