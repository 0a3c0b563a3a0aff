"""One row of an import: what it says, and what became of it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, get_args

from errata import limits
from errata.errors import Invalid
from errata.records.base import Model
from errata.records.corrections import Content, Status, distinct_questions
from errata.transfer.columns import ANSWER, QUESTION
from errata.transfer.texts import check_characters, is_blank, list_items, shown

Outcome = Literal["created", "updated", "unchanged", "refused", "skipped"]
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
Values = Mapping[str, Sequence[Any]]  # by field, one value for each of its columns
_QNABOT_OTHER_TYPES = ("quiz", "text", "slottype")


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


def check_limits(entry: Entry) -> None:
    for name, (most, longest) in _LIMITS.items():
        value = getattr(entry, name)
        texts = value if isinstance(value, list) else [value or ""]
        if len(texts) > most:
            raise Invalid(f"{name}: has {len(texts)} items, and the limit is {most}.")
        if (length := max(map(len, texts), default=0)) > longest:
            raise Invalid(f"{name}: has {length:,} characters, and the limit is {longest:,}.")


def row_of(place: Place, values: Values) -> Row:
    questions: list[str] = []
    try:
        kind = _first(values, "type").strip().lower()
        answered = bool(_first(values, "markdown") or _first(values, ANSWER))
        if kind in _QNABOT_OTHER_TYPES and ("qid" in values or not answered):
            reason = f'A QnABot item of type "{kind}" is not a question with an answer.'
            return place.ended("skipped", reason, _first(values, "qid") or None)
        questions = [text.strip() for name in (QUESTION, "numbered") for text in _texts(values, name)]
        return Offer(line=place.line, sheet=place.sheet, entry=_entry(values, questions))
    except Invalid as error:
        return place.ended("refused", error.message, next(iter(questions), None))


def _entry(values: Values, questions: list[str]) -> Entry:
    if not questions:
        raise Invalid("The question is missing.")
    # QnABot's Markdown is the same answer with its links and lists, and Errata shows Markdown.
    if not (answer := _only(values, "markdown") or _only(values, ANSWER)):
        raise Invalid("The answer is missing.")
    status = (_only(values, "status") or "live").strip().lower()
    if status not in get_args(Status):
        raise Invalid(
            f'status: "{shown(status, 40)}" is not one of {", ".join(get_args(Status))}; '
            "rename the column if it means something else."
        )
    variants = [*questions[1:], *_items(values, "question_variants")]
    examples = _items(values, "counter_examples")
    entry = Entry.model_validate(
        {
            QUESTION: questions[0],
            ANSWER: answer,
            "question_variants": variants and distinct_questions(variants, without=questions[:1]),
            "wrong_answer": _only(values, "wrong_answer"),
            "wrong_answer_sources": _items(values, "wrong_answer_sources"),
            "correct_answer_source": _only(values, "correct_answer_source"),
            "tags": list(dict.fromkeys(_items(values, "tags"))),
            "counter_examples": examples and distinct_questions(examples),
            "status": status,
        }
    )
    check_limits(entry)
    return entry


def _first(values: Values, name: str) -> str:
    return next((value for value in values.get(name, ()) if isinstance(value, str)), "")


def _only(values: Values, name: str) -> str | None:
    texts = _texts(values, name)
    if len(texts) > 1:
        raise Invalid(f"{name}: must be one text, not a list.")
    return next(iter(texts), None)


def _items(values: Values, name: str) -> list[str]:
    lists = [list_items(name, value) if isinstance(value, str) else value for value in values.get(name, ())]
    return [text.strip() for text in _texts({name: lists}, name)]


def _texts(values: Values, name: str) -> list[str]:
    texts = []
    for value in values.get(name, ()):
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, Invalid):
                raise item
            if isinstance(item, list | dict):
                raise Invalid(
                    f"{name}: must be text, not {'a list of lists' if isinstance(item, list) else 'an object'}."
                )
            text = "" if item is None else str(item).lower() if isinstance(item, bool) else str(item)
            check_characters(name, text)
            if not is_blank(text):
                texts.append(text)
    return texts
