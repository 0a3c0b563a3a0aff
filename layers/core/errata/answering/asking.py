"""The way of a question: correction, else cache, else model."""

import time
from collections.abc import Sequence

from errata import limits
from errata.answering.memory import look_up
from errata.answering.recording import Exchange, finish
from errata.answering.records import get_answer
from errata.answering.shapes import Answered, Ask, Asked
from errata.conversation.messages import (
    SAMPLING,
    bypasses_memory,
    cache_scope,
    has_earlier_turns,
    last_question,
    text_of,
)
from errata.memos.records import Reach
from errata.normalise import digest
from errata.ports import Space
from errata.ports.models import ModelReply
from errata.stats.counting import notice_person
from errata.telemetry import log, reporting


def answer(space: Space, ask: Ask, *, call_model: bool = True) -> Answered:
    deadline = time.monotonic() + space.settings.model_deadline
    with reporting():
        unwanted = get_answer(space, ask.instead_of) if ask.instead_of else None
        new_person = notice_person(space, ask.asker, "asked") if ask.counted else None
        asked = _question(space, ask, deadline if call_model else None)
        question = asked.text if asked else None
        exchange = Exchange(ask, question, scope_of(space, ask), reach_of(space, ask), space.now())
        if asked:
            caching = space.settings.cache_enabled and ask.may_cache and not asked.in_doubt
            exchange.found = look_up(space, asked.text, exchange.scope if caching else None)
        exchange.near = exchange.found.near
        if unwanted:
            exchange.found = exchange.found.only_related(without=unwanted.correction_id)
        if call_model and not exchange.found.match:
            from errata.answering.generation import generate  # a hit needs none of it

            related = [correction for correction, _ in exchange.found.related] if space.ports.model.generates else []
            exchange.generated = generate(space, ask, exchange.reach, question, related, deadline)
        # Asking is not a write that anyone was promised, so it does not wait for the disk.
        answered = finish(space, exchange, new_person() if new_person else None, durable=False)
    _log_question(space, ask, answered)
    return answered


def record_own_answer(space: Space, ask: Ask, text: str, sources: Sequence[str]) -> Answered:
    """An app's own answer enters the same loop. The lookup that came before it has counted the question."""
    from errata.answering.generation import Generated
    from errata.memos.replies import without_tags

    with reporting():
        question = last_question(ask.messages)
        exchange = Exchange(ask, question, scope_of(space, ask), reach_of(space, ask), space.now())
        # The app's own lookup showed it these, and it may have copied from them.
        exchange.near = look_up(space, question, None).near if question else []
        exchange.generated = Generated(without_tags(ModelReply(text)), list(dict.fromkeys(sources)))
        return finish(space, exchange, None)


def scope_of(space: Space, ask: Ask) -> str:
    settings = space.settings
    model = ask.model or settings.model or settings.bedrock_model or ""
    return digest(cache_scope(model, ask.messages, ask.parameters), settings.system_prompt or "", ask.scope or "")[:32]


def reach_of(space: Space, ask: Ask) -> Reach:
    """Memos keep to the scope of their answer, but outlast a change of the configured model or of how it samples."""
    settings = space.settings
    model = "" if ask.model in (None, settings.model, settings.bedrock_model) else str(ask.model)
    parameters = {name: value for name, value in ask.parameters.items() if name not in SAMPLING}
    scope = digest(cache_scope(model, ask.messages, parameters), settings.system_prompt or "", ask.scope or "")
    return Reach(scope[:32], ask.person)


def _question(space: Space, ask: Ask, deadline: float | None) -> Asked | None:
    """The question as memory may see it, or None."""
    question = None if bypasses_memory(ask.messages, ask.parameters) else last_question(ask.messages)
    if not question or len(question) > limits.QUESTION_CHARS:
        return None
    if not has_earlier_turns(ask.messages):
        return Asked(question.strip())
    from errata.answering.later_turns import standing_alone  # its patterns take time to compile

    return standing_alone(space, ask, question.strip(), deadline)


def _log_question(space: Space, ask: Ask, answered: Answered) -> None:
    if space.settings.log_questions:
        question = text_of(ask.messages[-1])[: limits.QUESTION_CHARS]
        log.info("question", extra={"question": question, "source": answered.answer.source})
