"""OpenAI's chat completions, embeddings and list of models."""

import time
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from errata import limits
from errata.errors import ErrataError
from errata.language.messages import is_blank
from errata.ports.completions import NO_TOKENS, choices_of
from errata.ports.models import Chunk, Json, ModelRequest, Refusal
from errata.records.answers import Answer
from errata.workflows.ask import Event, Finished, Started, Text, answer
from errata_functions.http import upstream
from errata_functions.http.answers import server_sent, streamed
from errata_functions.http.call import Call
from errata_functions.http.fields import Body, Reply
from errata_functions.http.routes import KEEP_ALIVE, Response, Routes

routes = Routes()


class OpenAIMessage(Body):
    model_config = ConfigDict(extra="allow")

    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[dict[str, Any]] | None = None


class StreamOptions(Body):
    model_config = ConfigDict(extra="allow")

    include_usage: bool | None = None


class Conversation(Body):
    messages: Annotated[list[OpenAIMessage], Field(min_length=1, max_length=limits.MESSAGES)]

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        last = self.messages[-1]
        if last.role == "user" and is_blank({"content": last.content}):
            raise ValueError("messages: the last one must not be blank")
        return self


class CompletionBody(Conversation, upstream.ProxiedBody):
    model_config = ConfigDict(extra="allow")

    n: Annotated[int, Field(ge=1, le=128)] | None = None
    stream_options: StreamOptions | None = None


class ListedModel(Reply):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "errata"


class ModelList(Reply):
    object: Literal["list"] = "list"
    data: list[ListedModel]


@routes.post("/v1/chat/completions", "app", openai_errors=True)
def create_chat_completion(call: Call, body: CompletionBody) -> Response:
    """/chat for OpenAI's clients.

    The reply is a chat completion, or with `stream` its chunks as server-sent events. The fields of /chat's answer
    come under `errata`.
    """
    messages = [message.model_dump(exclude_unset=True) for message in body.messages]
    asked = body.call(call, messages, body.for_the_upstream("messages"))
    model = asked.model or upstream.configured_model(call.ports.settings)
    with_usage = bool(body.stream_options and body.stream_options.include_usage)
    completion = _Completion(model, int(call.ports.now()), with_usage=with_usage)
    try:
        if body.stream:
            return streamed(call, asked, completion.write, completion.write_error, with_providers_headers=True)
        finished = answer(call.space, call.ports, asked)
    except Refusal as refusal:
        return upstream.as_it_came(refusal.original)
    return upstream.whole(finished, completion.whole(finished))


@routes.post("/v1/embeddings", "app", openai_errors=True)
def create_embeddings(call: Call, body: upstream.ProxiedBody) -> Response:
    """Passed on to the upstream, and its reply back."""
    parameters = body.model_dump(include={"model"}, exclude_none=True) | body.for_the_upstream()
    deadline, headers = time.monotonic() + call.ports.settings.model_deadline, upstream.passed_on(call)
    request = ModelRequest([], deadline, parameters=parameters, headers=headers, cancelled=call.left)
    try:
        return upstream.as_it_came(call.ports.model.embeddings(request))
    except Refusal as refusal:
        return upstream.as_it_came(refusal.original)


@routes.get("/v1/models", "app", openai_errors=True)
def list_models(call: Call) -> ModelList:
    """The configured model, in OpenAI's format."""
    return ModelList(data=[ListedModel(id=upstream.configured_model(call.ports.settings))])


class _Completion:
    """An answer as a chat completion, whole or in chunks. Its id holds the `answer_id`."""

    def __init__(self, model: str, created: int, *, with_usage: bool) -> None:
        self._model = model
        self._created = created
        self._with_usage = with_usage
        self._id = ""
        self._untold: Answer | None = None

    def whole(self, finished: Finished) -> Json:
        reply, self._id = finished.reply, f"chatcmpl-{finished.answer.answer_id}"
        body = {
            **reply.fields,
            "model": reply.model,
            "choices": choices_of(reply),
            "usage": NO_TOKENS | dict(reply.usage),
        }
        return self._enveloped(body, "chat.completion")

    def write(self, event: Event) -> Iterator[bytes]:
        """Some clients build their result on the first chunk and others keep the last, so `errata` is on both."""
        match event:
            case Started():
                self._id, self._untold = f"chatcmpl-{event.answer.answer_id}", event.answer
            case Text():
                yield self._chunk(event.chunk) if event.chunk else KEEP_ALIVE
            case Finished():
                ending = list(event.ending)
                if self._with_usage and not any(chunk.get("usage") for chunk in ending):
                    ending.append({"choices": [], "usage": NO_TOKENS})
                yield from map(self._chunk, ending[:-1])
                self._untold = event.answer
                yield self._chunk(ending[-1]) + b"data: [DONE]\n\n"

    def write_error(self, error: ErrataError) -> Iterator[bytes]:
        yield server_sent({"error": upstream.error_in_stream(error)})

    def _chunk(self, chunk: Chunk) -> bytes:
        chunk = self._enveloped(chunk, "chat.completion.chunk")
        if self._untold:
            chunk["errata"], self._untold = self._untold.model_dump(mode="json"), None
        return server_sent(chunk)

    def _enveloped(self, body: Json, kind: str) -> Json:
        own = {"id": self._id, "object": kind, "created": self._created, "model": body.get("model") or self._model}
        return body | own | {"choices": body.get("choices") or []}
