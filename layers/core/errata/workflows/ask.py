"""The way of a question: a correction, else the cache, else the model."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from errata import limits
from errata.errors import ErrataError
from errata.language.calls import needs_the_model
from errata.language.messages import instructions_in, text_of
from errata.memos.tags import without_tags
from errata.ports import Ports, Space
from errata.ports.completions import chunks_of, is_ending, text_in
from errata.ports.models import Chunk, ModelReply
from errata.records.answers import Answer, Ask
from errata.storage.answers import get_answer
from errata.storage.counts import count_outage
from errata.telemetry import log, reporting
from errata.workflows import shared_calls
from errata.workflows.exchange import Exchange, Generated, finish
from errata.workflows.generation import Accepted, Step
from errata.workflows.lookup import Query, Serve, look_up


@dataclass(frozen=True)
class Started:
    answer: Answer  # what is known before the text
    headers: Mapping[str, str]  # the provider's


@dataclass(frozen=True)
class Text:
    chunk: Chunk  # it may hold reasoning or a tool call instead; an empty one is a sign of life


@dataclass(frozen=True)
class Finished:
    """The answer has been recorded, so it can be voted on."""

    answer: Answer
    reply: ModelReply
    ending: Sequence[Chunk]  # a stream's last chunks


Event = Started | Text | Finished


def ask(space: Space, ports: Ports, asked: Ask) -> Generator[Event, None, None]:
    """`Started`, any `Text` and `Finished` for a stream, and otherwise `Finished` alone. Closing it stops the model."""
    with reporting():
        exchange = Exchange(space, asked)
        call = shared_calls.book(ports, exchange)
        exchange.found = look_up(space, ports, _query(exchange))
        if exchange.found.match or not asked.call_model:
            reply = exchange.reply_from_memory()
            if asked.stream:
                yield Started(exchange.answer(), reply.headers)
            yield from _end(exchange, ports, reply, chunks_of(reply))
            return
        exchange.guides = exchange.found.guides if ports.model.generates else []
        with closing(shared_calls.steps_of(ports, exchange, call)) as steps:
            generated = exchange.generated = yield from _relay(exchange, ports, steps)
        yield from _end(exchange, ports, generated.reply, generated.rest)


def answer(space: Space, ports: Ports, asked: Ask) -> Finished:
    """For a caller that waits for the end."""
    (finished,) = (event for event in ask(space, ports, asked) if isinstance(event, Finished))
    return finished


def record_own_answer(space: Space, ports: Ports, asked: Ask, text: str, sources: Sequence[str]) -> Answer:
    """An app's own answer enters the same loop. The lookup that came before it has counted the question."""
    with reporting():
        exchange = Exchange(space, replace(asked, counted=False, call_model=False))
        # The app's own lookup showed it these corrections, and it may have copied from them.
        exchange.found = look_up(space, ports, replace(_query(exchange), serve="never", cache_scope=None))
        exchange.generated = Generated(without_tags(ModelReply(text)), list(dict.fromkeys(sources)), exchange.asked_at)
        return finish(exchange, ports, durable=True)


def _query(exchange: Exchange) -> Query:
    space, asked = exchange.space, exchange.ask
    return Query(
        messages=asked.messages,
        question=asked.question,
        context=asked.context,
        use_corrections=asked.corrections != "off",
        serve=_when_to_serve(asked),
        cache_scope=exchange.scope if exchange.uses_cache else None,
        cached_since=0 if asked.max_age is None else exchange.asked_at - asked.max_age,
        may_be_a_task=_may_set_a_task(asked),
        may_call_model=asked.call_model or asked.judge,
        without=get_answer(space, asked.instead_of).correction_id if asked.instead_of else None,
    )


def _when_to_serve(asked: Ask) -> Serve:
    """A correction is served word for word only where the app wants a plain answer."""
    if asked.instead_of or asked.api != "chat" or needs_the_model(asked.messages, asked.parameters):
        return "never"
    if asked.corrections != "auto":
        return "yes" if asked.corrections == "serve" else "never"
    if not asked.is_plain:
        return "never"
    return "if_confirmed" if _may_set_a_task(asked) else "yes"


def _may_set_a_task(asked: Ask) -> bool:
    """A system prompt may ask for a translation. An app that names the question, or says `serve`, wants answers."""
    return bool(instructions_in(asked.messages)) and not asked.question and asked.corrections != "serve"


def _relay(exchange: Exchange, ports: Ports, steps: Iterator[Step]) -> Generator[Event, None, Generated]:
    """If the stream breaks off or its reader leaves, what was said is recorded: its `answer_id` has gone out."""
    has_started, said = False, []
    try:
        for step in steps:
            if isinstance(step, Accepted) and not has_started:
                has_started = True
                yield Started(exchange.answer(), step.headers)
            elif isinstance(step, dict):
                said.append(text_in(step))
                yield Text(step)
    except (ErrataError, GeneratorExit) as error:
        if isinstance(error, ErrataError) and exchange.ask.counted:
            count_outage(exchange.space, recorded=has_started)
        if has_started:
            exchange.generated = Generated.broken_off("".join(said), exchange.asked_at)
            finish(exchange, ports)
        raise
    assert isinstance(step, Generated)
    return step


def _end(exchange: Exchange, ports: Ports, reply: ModelReply, rest: Iterable[Chunk]) -> Iterator[Event]:
    answer, chunks = finish(exchange, ports), list(rest) if exchange.ask.stream else []
    if exchange.space.settings.log_questions:
        question = (exchange.ask.question or text_of(exchange.ask.messages[-1]))[: limits.QUESTION_CHARS]
        log.info("question", extra={"question": question, "source": answer.source})
    yield from (Text(chunk) for chunk in chunks if not is_ending(chunk))
    yield Finished(answer, reply, [chunk for chunk in chunks if is_ending(chunk)])
