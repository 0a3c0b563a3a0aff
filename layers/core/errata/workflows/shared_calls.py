"""Equal questions that are asked at once share one model call, as far as the cache would let them share its answer."""

from collections.abc import Generator
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

from errata import limits
from errata.errors import UpstreamError
from errata.flights import Flight
from errata.language.extras import reply_with
from errata.language.messages import text_of
from errata.language.normalise import normalise
from errata.ports import Ports
from errata.ports.completions import NO_TOKENS, chunks_of
from errata.workflows.exchange import Exchange, Generated
from errata.workflows.generation import Accepted, Private, Step, generate

SharedCall = Flight[Exchange, Step]


def book(ports: Ports, exchange: Exchange) -> SharedCall:
    """Before memory is read: a call that ends during the lookup has not reached the cache yet."""
    ask = exchange.ask
    words = normalise((ask.question or text_of(ask.messages[-1]))[: limits.QUESTION_CHARS])
    return ports.flights.book((exchange.space.name, exchange.scope, words, ask.stream))


def steps_of(ports: Ports, exchange: Exchange, call: SharedCall) -> Generator[Step, None, None]:
    """Those of `generate`, from the shared call if that can serve this asker, and else from one of their own."""
    alone, left = partial(generate, ports, exchange), exchange.ask.left
    if exchange.may_share_a_call:
        with call.board(exchange, alone, left) as first:
            if first is exchange:
                yield from call.steps(left)
                return
            if first and _are_alike(first, exchange) and (yield from _overheard(call, first, exchange, left)):
                return
    yield from alone(left)


def _are_alike(first: Exchange, other: Exchange) -> bool:
    """A correction that was made between the two parts them."""
    return first.entry_id == other.entry_id and first.corrections_near == other.corrections_near


def _overheard(call: SharedCall, first: Exchange, other: Exchange, left: Future[None]) -> Generator[Step, None, bool]:
    """Returns whether that gave an answer.

    Tokens and errors are passed on as they come only if the upstream would have been sent the very same call. Anyone
    else waits for the end, which shows whether the answer may be shared.
    """
    is_same = first.ask.as_sent == other.ask.as_sent
    try:
        for step in call.steps(left):
            if isinstance(step, Private):
                return False
            if isinstance(step, Accepted):
                yield step if is_same else Accepted({})
            elif isinstance(step, dict) and is_same:
                yield step
    except UpstreamError:
        if is_same:
            raise
        return False
    assert isinstance(step, Generated)
    if is_same and other.ask.stream:
        rest = [chunk | {"usage": NO_TOKENS} if chunk.get("usage") else chunk for chunk in step.rest]
        yield replace(step, reply=replace(step.reply, usage={}), rest=rest)
    elif first.is_cacheable(step):
        reply = reply_with(step.reply.text, first.extras(step))
        yield replace(step, reply=reply, rest=list(chunks_of(reply)))
    else:
        return False
    return True
