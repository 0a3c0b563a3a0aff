"""What the index holds for a memo: one part for how it opens, and for a long one a part for each further stretch."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from errata.memos.records import Memo
from errata.memos.terms import code_as_words, terms_of
from errata.ports.index import Part
from errata.ports.models import Vector

OPENING = "opening"
# The smallest embedder reads about this much.
_STRETCH_CHARS = 800
_HEADING_CHARS = 200


class Stretch(NamedTuple):
    prose: str = ""
    code: str = ""
    keywords_only: str = ""
    phrases: Sequence[str] = ()

    def terms(self) -> list[str]:
        return terms_of("\n".join([self.prose, self.code, self.keywords_only, *self.phrases]))


def stretches_of(memo: Memo) -> dict[str, Stretch]:
    """By label."""
    sql, other_code = memo.text_of("sql"), memo.text_of("python", "chart")
    prose = _split(f"{memo.prompt} {memo.text_of('reasoning', 'text')}")
    # Beside SQL, a chart or a script mostly says how to draw the result, which would blur what the memo is about.
    code, aside = _split(sql or other_code), _split(other_code if sql else "")
    further = [Stretch(prose=text) for text in prose[1:]] + [Stretch(code=text) for text in code[1:] + aside[1:]]
    opening = Stretch(prose[0], code[0], aside[0], memo.phrases)
    return {OPENING: opening} | {str(at): each for at, each in enumerate(further)}


def parts_of(memo: Memo, embed: Callable[[str], Vector] | None) -> list[Part]:
    """With no `embed`, they are found by keyword only."""
    return [
        Part(
            label,
            _vector(stretch, memo.prompt if label == OPENING else "", embed) if embed else None,
            " ".join(stretch.terms()),
        )
        for label, stretch in stretches_of(memo).items()
    ]


def _vector(stretch: Stretch, heading: str, embed: Callable[[str], Vector]) -> Vector:
    """The code weighs as much as the prose, and the phrases as much as both."""
    # Bare names mean little to an embedder, so they come under a heading.
    names = code_as_words(stretch.code) or stretch.code
    code = f"{heading[:_HEADING_CHARS]}. {names}" if heading and names else names
    own = _mean(map(embed, filter(None, [stretch.prose, code])))
    return _mean([own, _mean(map(embed, stretch.phrases))]) if stretch.phrases else own


def _mean(vectors: Iterable[Vector]) -> Vector:
    first, *others = vectors
    total = sum(others, first)
    unit: Vector = total / math.sqrt(total @ total)
    return unit


def _split(text: str) -> list[str]:
    """Into stretches of about equal length, between words where there are any."""
    rest, stretches = " ".join(text.split()), []
    while len(rest) > _STRETCH_CHARS:
        size = math.ceil(len(rest) / math.ceil(len(rest) / _STRETCH_CHARS))
        cut = rest.rfind(" ", size // 2, size) + 1 or size
        stretches.append(rest[:cut])
        rest = rest[cut:]
    return [*stretches, rest]
