"""OpenAI's format in front of /chat."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from errata import limits
from errata.language.messages import is_blank, may_identify_the_asker
from errata.records.answers import Ask
from errata.settings import Settings
from errata.workflows import ask as asking
from errata_functions.http.call import Call
from errata_functions.http.fields import Body, Name, Reply, Shared
from errata_functions.http.responses import JSON, Response
from errata_functions.http.routes import Routes
from errata_functions.routes.openai_replies import completion_of, event_stream

routes = Routes()

# Asks for the configured model, whichever that is.
ANY_MODEL = "errata"


class OpenBody(Body):
    """Fields that Errata does not know go to the model as they came."""

    model_config = ConfigDict(extra="allow")


class OpenAIMessage(OpenBody):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[dict[str, Any]] | None = None


class StreamOptions(OpenBody):
    include_usage: bool | None = None


class CompletionBody(OpenBody):
    messages: Annotated[list[OpenAIMessage], Field(min_length=1, max_length=limits.MESSAGES)]
    model: Name | None = None
    n: Annotated[int, Field(ge=1, le=128)] | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    user: Annotated[str, Field(max_length=limits.NAME_CHARS)] | None = None
    cache: bool = Field(True, description="False neither reads nor writes the cache; corrections still apply.")
    scope: Name | None = Field(None, description="Cached answers are shared only within one scope.")
    shared: Shared = None

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        last = self.messages[-1]
        if last.role == "user" and is_blank(last.model_dump()):
            raise ValueError("messages: the last one must not be blank")
        return self

    def ask(self, call: Call) -> Ask:
        messages = [message.model_dump(exclude_unset=True) for message in self.messages]
        parameters = self.model_dump(include={"n", "user"}, exclude_none=True) | (self.model_extra or {})
        caller = call.caller.on_behalf_of(self.user and self.user.strip())
        shared = caller.may_share(self.shared, by_default=not may_identify_the_asker(messages, parameters))
        model = None if self.model == ANY_MODEL else self.model
        return Ask(messages, caller.id, self.cache, self.scope, model, parameters, caller.person, shared)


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
    ask = body.ask(call)
    answered = asking.answer(call.space, call.ports, ask)
    completion = completion_of(answered, ask.model or _configured_model(call.ports.settings), int(call.ports.now()))
    if not body.stream:
        return Response(200, JSON, json.dumps(completion))
    with_usage = bool(body.stream_options and body.stream_options.include_usage)
    return Response(200, "text/event-stream; charset=utf-8", event_stream(completion, with_usage=with_usage))


@routes.get("/v1/models", "app", openai_errors=True)
def list_models(call: Call) -> ModelList:
    """The configured model, in OpenAI's format."""
    return ModelList(data=[ListedModel(id=_configured_model(call.ports.settings))])


def _configured_model(settings: Settings) -> str:
    return settings.bedrock_model or settings.model or ANY_MODEL
