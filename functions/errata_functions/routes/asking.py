"""Questions, and memos for apps that run their own loop."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from errata import limits
from errata.errors import ErrataError
from errata.language.messages import is_blank
from errata.memos import search
from errata.memos.content import example_of
from errata.ports.completions import text_in
from errata.records.answers import Answer, Ask
from errata.records.memos import RecalledMemo
from errata.telemetry import degradable, reporting
from errata.workflows.ask import Event, Finished, Started, Text, answer, record_own_answer
from errata.workflows.exchange import reach_of
from errata_functions.http.answers import Options, headers_of, server_sent, streamed
from errata_functions.http.call import Call
from errata_functions.http.fields import AnswerId, AnswerText, Body, Context, Name, Page, Question, Sources
from errata_functions.http.routes import JSON, Response, Routes

routes = Routes()
User = Annotated[Name | None, Field(description="The end user; counts only with an app key or the admin token.")]


class ChatMessage(Body):
    # Front ends keep their own fields on a message; the model never sees them.
    model_config = ConfigDict(extra="ignore")

    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[dict[str, Any]]
    answer_id: AnswerId | None = Field(None, description="On an earlier assistant turn: a memo then lists it too.")


class AskBody(Options):
    messages: Annotated[list[ChatMessage], Field(min_length=1, max_length=limits.MESSAGES)] | None = None
    user: User = None

    @model_validator(mode="after")
    def _has_a_question(self) -> Self:
        if self.question is None and self.messages is None:
            raise ValueError("Give question or messages")
        last = self.turns()[-1]
        if last["role"] != "user":
            raise ValueError("messages: the last one must have the role user")
        if is_blank(last):
            raise ValueError("messages: the last one must not be blank")
        return self

    def turns(self) -> list[dict[str, Any]]:
        if self.messages is None:
            return [{"role": "user", "content": self.question}]
        return [message.model_dump(exclude_none=True) for message in self.messages]


class ChatBody(AskBody):
    instead_of: AnswerId | None = Field(None, description="Have the model answer, in place of that answer.")
    stream: bool = Field(False, description="Reply with server-sent events.")


class LookupBody(AskBody):
    preview: bool = Field(False, description="True leaves the question out of the statistics.")
    judge: bool = Field(False, description="True lets the judge, a model, decide on a match that is unsure.")


class OwnAnswerBody(Options):
    question: Question
    answer: AnswerText
    sources: Sources = []
    user: User = None


@routes.post("/chat", "anyone")
def chat(call: Call, body: ChatBody) -> Answer | Response:
    """Answer from a correction, else from the cache, else from the model."""
    asked = replace(body.ask(call, body.turns(), body.user, is_anonymous=True), instead_of=body.instead_of)
    if body.stream:
        return streamed(call, asked, _write, _write_error, with_providers_headers=False)
    return _whole(answer(call.space, call.ports, asked).answer)


@routes.post("/lookup", "anyone")
def lookup(call: Call, body: LookupBody) -> Answer | Response:
    """Answer from memory only, for apps that run their own model."""
    asked = body.ask(call, body.turns(), body.user, is_anonymous=True)
    asked = replace(asked, call_model=False, judge=body.judge, counted=not body.preview)
    return _whole(answer(call.space, call.ports, asked).answer)


@routes.post("/api/answers", "app")
def record_answer(call: Call, body: OwnAnswerBody) -> Answer | Response:
    """Record the app's own answer, for votes and corrections. It is cached only if it is `shared`."""
    asked = body.ask(call, [{"role": "user", "content": body.question}], body.user, is_anonymous=False)
    return _whole(record_own_answer(call.space, call.ports, asked, body.answer, body.sources))


def _whole(reply: Answer) -> Response:
    return Response(200, JSON, reply.model_dump_json(), headers_of(reply))


def _write(event: Event) -> Iterator[bytes]:
    match event:
        case Started(answer=begun):
            yield _event("started", begun.model_dump(include={"answer_id", "source", "verified"}))
        case Text(chunk) if text := text_in(chunk):
            yield _event("text", {"text": text})
        case Finished(answer=whole):
            yield _event("finished", whole.model_dump(mode="json"))


def _write_error(error: ErrataError) -> Iterator[bytes]:
    yield _event("error", {"error": {"code": error.code, "message": error.message}})


def _event(kind: str, data: dict[str, Any]) -> bytes:
    return server_sent({"type": kind} | data, kind)


class RecallBody(Body):
    query: Question
    top_k: int | None = Field(None, ge=1, le=10, description="By default, ERRATA_MEMO_TOP_K.")
    scope: Name | None = Field(None, description="As given to /api/answers.")
    context: Context = {}
    user: Name | None = Field(None, description="The end user, whose private memos then count too.")


class Example(RecalledMemo):
    message: str = Field(description="The block to show to a model: the content, with the prompt that it answered.")


class Recalled(Page[Example]):
    degraded: list[str]


@routes.post("/api/memos/recall", "app")
def recall_memos(call: Call, body: RecallBody) -> Recalled:
    """Find the best memos for a query, and count them as recalled. With memos turned off, there are none."""
    caller, found = call.caller.on_behalf_of(body.user), []
    context = dict(caller.context) | body.context
    reach = reach_of(call.ports.settings, Ask([], caller.id, caller.person, context=context, scope=body.scope))
    with reporting() as report:
        if call.ports.settings.memos_enabled:
            with degradable("search"):
                found = search.find(
                    call.space, call.ports, reach, body.query, body.top_k or call.ports.settings.memo_top_k
                )
        search.count_recalls(call.space, found)
    items = [Example(**dict(each.shown()), message=example_of(each.memo)) for each in found]
    return Recalled(items=items, degraded=report.degraded)
