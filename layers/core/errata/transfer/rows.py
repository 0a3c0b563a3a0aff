"""One row of an import: what it says, and what became of it."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Literal, get_args

from errata import limits
from errata.errors import Invalid
from errata.language.normalise import normalise
from errata.records.base import Model
from errata.records.corrections import Content, Status

Outcome = Literal["created", "updated", "unchanged", "refused", "skipped"]
LINE_END = re.compile(r"\r{0,2}\n|\r")
_SHOWN_CHARS = 200
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# For each field: the most texts, and the most characters in one.
_LIMITS = {
    "original_question": (1, limits.QUESTION_CHARS),
    "correct_answer": (1, limits.ANSWER_CHARS),
    "question_variants": (limits.VARIANTS, limits.QUESTION_CHARS),
    "wrong_answer": (1, limits.ANSWER_CHARS),
    "wrong_answer_sources": (limits.SOURCES, limits.SOURCE_CHARS),
    "correct_answer_source": (1, limits.SOURCE_CHARS),
    "tags": (limits.TAGS, limits.TAG_CHARS),
    "counter_examples": (limits.COUNTER_EXAMPLES, limits.QUESTION_CHARS),
}


class Entry(Content):
    """A correction as a file holds it."""

    counter_examples: list[str] = []
    status: Status = "live"


class Place(Model):
    line: int
    sheet: str | None = None

    @property
    def where(self) -> str:
        return f"line {self.line}" + (f' of sheet "{self.sheet}"' if self.sheet else "")

    def ended(self, outcome: Outcome, reason: str | None, question: str | None, id: str | None = None) -> "Result":
        question = question and shown(question)
        return Result(line=self.line, sheet=self.sheet, outcome=outcome, reason=reason, question=question, id=id)


class Result(Place):
    outcome: Outcome
    reason: str | None = None
    question: str | None = None
    id: str | None = None


class Offer(Place):
    """A row that is sound in itself. The store decides what becomes of it."""

    entry: Entry


Row = Offer | Result


def count_outcomes(results: Iterable[Result]) -> dict[str, int]:
    return dict.fromkeys(get_args(Outcome), 0) | Counter(result.outcome for result in results)


def shown(text: str, most: int = _SHOWN_CHARS) -> str:
    return _UNSTORABLE.sub("\ufffd", text[:most])


def line_ends(text: str, start: int, end: int) -> int:
    """How many there are of LINE_END."""
    feeds, returns, pairs, triples = (text.count(ending, start, end) for ending in ("\n", "\r", "\r\n", "\r\r\n"))
    return feeds + returns - pairs - triples


def is_blank(text: str) -> bool:
    return not text.strip() or (not text.isascii() and not normalise(text))


def check_limits(entry: Entry) -> None:
    for name, (most, longest) in _LIMITS.items():
        value = getattr(entry, name)
        texts = value if isinstance(value, list) else [value or ""]
        if len(texts) > most:
            raise Invalid(f"{name}: has {len(texts)} items, and the limit is {most}.")
        if (length := max(map(len, texts), default=0)) > longest:
            raise Invalid(f"{name}: has {length:,} characters, and the limit is {longest:,}.")


def check_characters(name: str, text: str) -> None:
    if found := _UNSTORABLE.search(text):
        raise Invalid(f"{name}: must not contain {'a NUL character' if found[0] == chr(0) else 'a lone surrogate'}.")
