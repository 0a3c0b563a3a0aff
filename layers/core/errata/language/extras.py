"""What a provider sends beside an answer's text, such as citations: kept with a cached answer, and given back."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from errata.language.eligibility import repeats_what_only_one_said
from errata.language.personal_data import has_personal_data
from errata.ports.models import Json, ModelReply

Extras = dict[str, Json]  # by where they stand in the reply
_HEADER_OF_ONE_CALL = re.compile(r"request-?id|rate-?limit|retry|trace|-ray$|-ms$|tim(?:e|ing)|latency|cost|session")
_REASONING = ("reasoning", "reasoning_content", "reasoning_details", "thinking", "thinking_blocks")


def extras_of(reply: ModelReply, about_the_asker: Any) -> Extras:
    """Without those that repeat something of `about_the_asker`, any JSON, or that hold personal data."""
    choice = reply.choices[0] if reply.choices else {}
    extras = {
        "fields": {**reply.fields, "model": reply.model},
        "headers": {name: value for name, value in reply.headers.items() if not _HEADER_OF_ONE_CALL.search(name)},
        "choice": _without(choice, "index", "message", "finish_reason"),
        "message": _without(choice.get("message", {}), "role", "content"),
    }
    told = [text for text in _texts(about_the_asker) if text]

    def is_private(text: str) -> bool:
        return has_personal_data(text) or any(_mentions(text, each) for each in told)

    return _only(
        extras, lambda name, value: not any(is_private(text) or _is_unstorable(text) for text in _texts(value))
    )


def for_other_words(extras: Extras, question: str, other_question: str) -> Extras:
    """Reasoning retells the question, and what one asker typed reaches no other."""

    def retells(text: str) -> bool:
        return question in text or repeats_what_only_one_said(question, text, other_question)

    return _only(extras, lambda name, value: name not in _REASONING and not any(map(retells, _texts(value))))


def reply_with(text: str, extras: Extras) -> ModelReply:
    fields = extras.get("fields", {})
    choice = extras.get("choice", {}) | {"message": extras.get("message", {}) | {"content": text}}
    return ModelReply(
        text,
        model=fields.get("model", ""),
        choices=[choice],
        fields=_without(fields, "model"),
        headers=extras.get("headers", {}),
    )


def _only(extras: Extras, keep: Callable[[str, Any], bool]) -> Extras:
    kept = {place: {name: value for name, value in each.items() if keep(name, value)} for place, each in extras.items()}
    return {place: each for place, each in kept.items() if each}


def _without(fields: Mapping[str, Any], *names: str) -> Json:
    return {name: value for name, value in fields.items() if name not in names}


def _mentions(text: str, words: str) -> bool:
    """The user "al" is not in "manual"."""
    return words in text and (len(words) > 50 or bool(re.search(rf"(?<![^\W_]){re.escape(words)}(?![^\W_])", text)))


def _is_unstorable(text: str) -> bool:
    return bool(re.search("[\0\ud800-\udfff]", text))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(inner)
