"""The way of a question: correction, else cache, else model."""

import time
from collections.abc import Sequence

from errata import limits
from errata.language.messages import SAMPLING, bypasses_memory, cache_scope, text_of
from errata.language.normalise import digest
from errata.memos.tags import without_tags
from errata.ports import Ports, Space
from errata.ports.models import ModelReply
from errata.records.answers import Answered, Ask
from errata.records.memos import Reach
from errata.storage.answers import get_answer
from errata.storage.counts import notice_person
from errata.telemetry import log, reporting
from errata.workflows.exchange import Exchange, finish
from errata.workflows.generation import Generated, generate
from errata.workflows.lookup import Found, Query, look_up


def answer(space: Space, ports: Ports, ask: Ask, *, call_model: bool = True) -> Answered:
    deadline = time.monotonic() + space.settings.model_deadline
    with reporting():
        unwanted = get_answer(space, ask.instead_of) if ask.instead_of else None
        exchange = Exchange(ask, None, scope_of(space, ask), reach_of(space, ask), space.now())
        is_plain = not bypasses_memory(ask.messages, ask.parameters)
        query = Query(
            ask.messages,
            serve="yes" if is_plain and not unwanted else "never",
            without=unwanted.correction_id if unwanted else None,
            cache_scope=exchange.scope if is_plain and space.settings.cache_enabled and ask.may_cache else None,
            may_call_model=call_model or ask.judge,
        )
        exchange.found = look_up(space, ports, query)
        exchange.near = exchange.found.near
        question = exchange.question = exchange.found.question if is_plain else None
        if call_model and not exchange.found.match:
            related = exchange.found.guides if ports.model.generates else []
            exchange.generated = generate(space, ports, ask, exchange.reach, question, related, deadline)
        people = notice_person(space, ask.asker, "asked") if ask.counted else None
        # Asking is not a write that anyone was promised, so it does not wait for the disk.
        answered = finish(space, exchange, people, durable=False)
    _log_question(space, ask, answered)
    return answered


def record_own_answer(space: Space, ports: Ports, ask: Ask, text: str, sources: Sequence[str]) -> Answered:
    """An app's own answer enters the same loop. The lookup that came before it has counted the question."""
    with reporting():
        # The app's own lookup showed it the near corrections, and it may have copied from them.
        found = look_up(space, ports, Query(ask.messages, serve="never"))
        exchange = Exchange(ask, found.question, scope_of(space, ask), reach_of(space, ask), space.now())
        exchange.found, exchange.near = Found(found.question, found.as_first_turn), found.near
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


def _log_question(space: Space, ask: Ask, answered: Answered) -> None:
    if space.settings.log_questions:
        question = text_of(ask.messages[-1])[: limits.QUESTION_CHARS]
        log.info("question", extra={"question": question, "source": answered.answer.source})
