"""OpenAI's Responses API: translated to a chat completion where it can be, and else passed on."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from errata import limits
from errata.errors import BadRequest, ErrataError, Invalid, NotFound
from errata.ports.completions import chunks_of
from errata.ports.models import Json, ModelReply, Refusal
from errata.records.answers import Answer, AnswerRecord, Ask, Transcript
from errata.storage.answers import get_answer
from errata.workflows.ask import Event, Finished, Started, Text, answer
from errata_functions.http import upstream
from errata_functions.http.answers import server_sent, streamed
from errata_functions.http.call import Call
from errata_functions.http.fields import Name, NotBlank
from errata_functions.http.parsing import describe
from errata_functions.http.routes import KEEP_ALIVE, Response, Routes
from errata_functions.routes import openai_items, openai_output
from errata_functions.routes.openai import Conversation

routes = Routes()
_OWN_ID = re.compile(r"(?:resp|msg|fc|rs)_([0-9a-f]{32})(?:_[0-9]+)?")
_Items = Annotated[list[dict[str, Any]], Field(min_length=1, max_length=limits.MESSAGES)]


class ResponseBody(upstream.ProxiedBody):
    input: Annotated[str, NotBlank] | _Items | None = None
    instructions: str | None = None
    previous_response_id: Name | None = None
    prompt: dict[str, Any] | None = None
    tools: list[dict[str, Any]] | None = None
    text: dict[str, Any] | None = None
    reasoning: dict[str, Any] | None = None
    store: bool | None = None
    background: Literal[False] | None = None

    @model_validator(mode="after")
    def _has_input(self) -> Self:
        if self.input is None and self.prompt is None:
            raise ValueError("input: Field required")
        return self

    def items(self) -> list[Json]:
        return [{"role": "user", "content": self.input}] if isinstance(self.input, str) else self.input or []


@routes.post("/v1/responses", "app", openai_errors=True)
def create_response(call: Call, body: ResponseBody) -> Response:
    """/chat for clients of OpenAI's Responses API.

    The reply is a response, or with `stream` its events. The fields of /chat's answer come under `errata`.
    """
    asked = _ask(call, body)
    try:
        try:
            return _respond(call, body, asked)
        except Refusal as refusal:
            # OpenAI offers some models, and some of their features, on that API only, and says so.
            if asked.api != "chat" or "v1/responses" not in refusal.message:
                raise
            return _respond(call, body, _ask(call, body, natively=True))
    except Refusal as refusal:
        return upstream.as_it_came(refusal.original)


def _respond(call: Call, body: ResponseBody, asked: Ask) -> Response:
    model = asked.model or upstream.configured_model(call.ports.settings)
    begun = openai_output.begun(body.for_the_upstream(), model, int(call.ports.now()))
    writer = _Translated(begun) if asked.api == "chat" else _PassedOn(begun)
    if body.stream:
        return streamed(call, asked, writer.write, writer.write_error, with_providers_headers=True)
    finished = answer(call.space, call.ports, asked)
    return upstream.whole(finished, writer.whole(finished))


def _ask(call: Call, body: ResponseBody, *, natively: bool = False) -> Ask:
    earlier = _Earlier(call, body.call(call, [], {}).person)
    try:
        given = [found for item in body.items() for found in earlier.resolved(item)]
        history, upstream_id = earlier.conversation(body.previous_response_id)
        fields, items = body.for_the_upstream("previous_response_id"), [*history, *given]
        natively = natively or bool(upstream_id) or openai_items.needs_native(fields, items)
        if natively:
            spoken = [item for item in items if item.get("role") not in ("system", "developer")]
            messages = openai_items.messages_of(body.instructions, spoken or [{"role": "user", "content": ""}])
            fields |= {"input": _without_own_ids(items)} if items != body.items() or any(map(_own_id, items)) else {}
            fields |= {"previous_response_id": upstream_id} if upstream_id else {}
        else:
            messages = openai_items.messages_of(body.instructions, items)
            Conversation.model_validate({"messages": messages})
            fields = openai_items.parameters_of(fields | {"stream": body.stream})
    except ValidationError as error:
        raise Invalid(f"input: {describe(error)}") from None
    except (KeyError, TypeError, AttributeError) as error:
        problem = f"lacks {error}" if isinstance(error, KeyError) else "has a value of the wrong type"
        raise Invalid(f"An input item, a tool or a format {problem}.") from None
    # The upstream keeps the conversation that it was sent.
    transcript = Transcript(input=[] if natively else given, previous_id=body.previous_response_id)
    asked = replace(body.call(call, messages, fields), api="responses" if natively else "chat")
    return asked if body.store is False else replace(asked, transcript=transcript)


def _own_id(item: Json) -> re.Match[str] | None:
    return _OWN_ID.fullmatch(str(item.get("id")))


def _without_own_ids(items: Iterable[Json]) -> list[Json]:
    """The upstream would look them up. Reasoning is nothing without its id."""
    kept = (item for item in items if not (_own_id(item) and item.get("type") == "reasoning"))
    return [{name: value for name, value in item.items() if name != "id" or not _own_id(item)} for item in kept]


class _Earlier:
    """The responses that a call refers to. An id that is not Errata's is left for the upstream."""

    def __init__(self, call: Call, person: str | None) -> None:
        self._space = call.space
        self._person = person

    def resolved(self, item: Json) -> list[Json]:
        if openai_items.kind_of(item) != "item_reference" or not (own := _own_id(item)):
            return [item]
        record, transcript = self._get(own[1], own[0])
        return [each for each in _output_of(record, transcript) if each["id"] == own[0]]

    def conversation(self, response_id: str | None) -> tuple[list[Json], str | None]:
        """Its items, as far back as Errata has them, and the upstream's id for what came before those."""
        items: list[Json] = []
        while response_id and (own := _OWN_ID.fullmatch(response_id)):
            record, transcript = self._get(own[1], response_id)
            if transcript.upstream_id:
                return items, transcript.upstream_id
            if transcript.input is None:
                raise _not_found(f"The input of {response_id} was too large to keep; send the conversation again.")
            items = [*transcript.input, *_output_of(record, transcript), *items]
            if len(items) > limits.MESSAGES:
                raise Invalid(f"previous_response_id: a conversation holds at most {limits.MESSAGES} items.")
            response_id = transcript.previous_id
        return items, response_id

    def _get(self, answer_id: str, given_id: str) -> tuple[AnswerRecord, Transcript]:
        try:
            record = get_answer(self._space, answer_id)
        except NotFound:
            record = None
        if not (record and record.transcript) or len({record.person, self._person} - {None}) > 1:
            raise _not_found(f"No response or item has the id {given_id}: it was not stored, or has expired.")
        return record, record.transcript


def _not_found(message: str) -> BadRequest:
    return BadRequest(message, code="previous_response_not_found")


def _output_of(record: AnswerRecord, transcript: Transcript) -> list[Json]:
    text = record.answer or ""
    return _items_of(record.id, ModelReply(text, choices=[{"message": {"content": text} | transcript.message}]))


def _items_of(answer_id: str, reply: ModelReply) -> list[Json]:
    output = openai_output.Output(answer_id)
    for chunk in chunks_of(reply):
        list(output.add(chunk))
    list(output.close(reply))
    return output.items


class _Writer:
    """An answer as a response, whole or in events. Its id holds the `answer_id`."""

    def __init__(self, begun: Json) -> None:
        self._response = begun
        self._numbers = count()

    def write_error(self, error: ErrataError) -> Iterator[bytes]:
        details = upstream.error_in_stream(error)
        failure = {"code": "server_error", "message": error.message}
        # The API's reference has the details at the top, and its servers send them under `error`.
        yield self._event(details | {"type": "error", "error": details})
        yield self._event(
            {"type": "response.failed", "response": self._response | {"status": "failed", "error": failure}}
        )

    def _name(self, known: Answer) -> None:
        self._response |= {"id": f"resp_{known.answer_id}", "errata": known.model_dump(mode="json")}

    def _event(self, event: Json) -> bytes:
        kind = str(event.get("type"))
        return server_sent(event | {"sequence_number": next(self._numbers)}, kind if kind.isprintable() else None)


class _Translated(_Writer):
    def whole(self, finished: Finished) -> Json:
        self._name(finished.answer)
        return openai_output.ended(self._response, _items_of(finished.answer.answer_id, finished.reply), finished.reply)

    def write(self, event: Event) -> Iterator[bytes]:
        match event:
            case Started():
                self._name(event.answer)
                self._output = openai_output.Output(event.answer.answer_id)
                for kind in ("response.created", "response.in_progress"):
                    yield self._event({"type": kind, "response": self._response})
            case Text():
                yield from map(self._event, self._output.add(event.chunk)) if event.chunk else [KEEP_ALIVE]
            case Finished():
                self._name(event.answer)
                yield from map(self._event, self._output.close(event.reply))
                response = openai_output.ended(self._response, self._output.items, event.reply)
                yield self._event({"type": f"response.{response['status']}", "response": response})


class _PassedOn(_Writer):
    """The upstream's own response, under Errata's ids."""

    def whole(self, finished: Finished) -> Json:
        self._name(finished.answer)
        return self._renamed(finished.reply.fields["response"])

    def write(self, event: Event) -> Iterator[bytes]:
        match event:
            case Started():
                self._name(event.answer)
            case Text():
                yield self._theirs(event.chunk["event"]) if "event" in event.chunk else KEEP_ALIVE
            case Finished():
                self._name(event.answer)
                response = event.reply.fields["response"]
                yield self._theirs({"type": f"response.{response.get('status', 'completed')}", "response": response})

    def _theirs(self, event: Json) -> bytes:
        response = event.get("response")
        return self._event(event | {"response": self._renamed(response)} if isinstance(response, dict) else event)

    def _renamed(self, response: Json) -> Json:
        return response | {
            name: self._response[name] for name in ("id", "errata", "previous_response_id", "instructions")
        }
