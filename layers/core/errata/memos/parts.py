"""What the index holds for a memo: one part for how it opens, and for a long one a part for each further stretch."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from errata.language.normalise import unicode_form
from errata.language.words import FUNCTION_WORDS, stem, word_set
from errata.ports.models import Vector
from errata.ports.search import Part
from errata.records.memos import Memo

OPENING = "opening"
# The smallest embedder reads about this much.
_STRETCH_CHARS = 800
_HEADING_CHARS = 200
# Nearly every statement has these, so they tell no two memos apart.
_SYNTAX = word_set(
    "select from where group by having limit join left inner right on using as and or not null is in between case "
    "when then else end distinct desc asc with over partition filter interval exists within except import def"
)
_IGNORED = FUNCTION_WORDS | _SYNTAX | word_set("sql query show list give get find tell write need want")
_ORDER_BY = re.compile(r"\border\s+by\b", re.IGNORECASE)  # alone, "order" is a thing that people ask about
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_NAME = re.compile(r"\w+")
_SEAM = re.compile(r"_+|(?<=[a-z])(?=[A-Z])")
_TERM_CHARS = 64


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


def terms_of(text: str) -> list[str]:
    """Stems; a name such as `order_items` both whole and by its parts; character pairs for scripts without spaces."""
    text = _ORDER_BY.sub(" ", unicode_form("NFKC", text))
    pairs = [run[at : at + 2] for run in _UNSPACED_SCRIPT.findall(text) for at in range(max(1, len(run) - 1))]
    spaced = _ACCENTS.sub("", unicode_form("NFD", _UNSPACED_SCRIPT.sub(" ", text)))
    return [term for name in _NAME.findall(spaced) for term in _terms_of_name(name[:_TERM_CHARS])] + pairs


def names_in(query: str) -> set[str]:
    """The terms of what is spelt like a table or a column: `order_items`, `unitPrice`."""
    return {term for name in _NAME.findall(query) if _SEAM.search(name) for term in terms_of(name)[-1:]}


def code_as_words(code: str) -> str:
    """Its names, spelt out, each once. To an embedder, the syntax makes all SQL look alike."""
    words = (part.lower() for name in _NAME.findall(_ORDER_BY.sub(" ", code)) for part in _SEAM.split(name))
    return " ".join(
        word for word in dict.fromkeys(words) if len(word) > 1 and word not in _SYNTAX and not word.isdigit()
    )


@lru_cache(maxsize=20_000)
def _terms_of_name(name: str) -> tuple[str, ...]:
    parts = [part.lower() for part in _SEAM.split(name) if part]
    words = [*parts, "".join(parts)] if len(parts) > 1 else parts
    return tuple(stem(word) for word in words if len(word) > 1 and word not in _IGNORED)
