"""Makes a row of the values that a file holds under each field's name."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from errata.errors import Invalid
from errata.records.corrections import Status, distinct_questions
from errata.transfer.cells import list_items
from errata.transfer.columns import ANSWER, QUESTION
from errata.transfer.rows import Entry, Offer, Place, Row, check_characters, check_limits, is_blank, shown

Values = Mapping[str, Sequence[Any]]  # by field, one value for each of its columns
_QNABOT_OTHER_TYPES = ("quiz", "text", "slottype")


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
