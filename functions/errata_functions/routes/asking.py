"""Questions."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from errata import limits
from errata.language.messages import is_blank
from errata.records.answers import Answer, Ask
from errata.workflows import ask as asking
from errata_functions.http.call import Call
from errata_functions.http.fields import AnswerText, Body, Id, Name, NotBlank, Question, Shared, Sources
from errata_functions.http.routes import Routes

routes = Routes()


class ChatMessage(Body):
    # Front ends keep their own fields on a message; the model never sees them.
    model_config = ConfigDict(extra="ignore")

    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[dict[str, Any]]
    answer_id: Id | None = Field(None, description="On an earlier assistant turn: a memo then lists it too.")


class ScopedBody(Body):
    cache: bool = Field(True, description="False neither reads nor writes the cache; corrections still apply.")
    scope: Name | None = Field(None, description="Cached answers are shared only within one scope.")
    user: Name | None = Field(None, description="The end user; counts only with an app key or the admin token.")
    shared: Shared = None

    def ask(self, call: Call, messages: list[dict[str, Any]], *, shared_by_default: bool = True) -> Ask:
        caller = call.caller.on_behalf_of(self.user)
        shared = caller.may_share(self.shared, by_default=shared_by_default)
        return Ask(messages, caller.id, self.cache, self.scope, person=caller.person, shared=shared)


class AskBody(ScopedBody):
    question: Annotated[str, NotBlank] | None = None
    messages: Annotated[list[ChatMessage], Field(min_length=1, max_length=limits.MESSAGES)] | None = None

    @model_validator(mode="after")
    def _has_a_question(self) -> Self:
        if (self.question is None) == (self.messages is None):
            raise ValueError("Give either question or messages")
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
    instead_of: Id | None = Field(None, description="An answer_id: have the model answer, in place of that answer.")


class LookupBody(AskBody):
    preview: bool = Field(False, description="True leaves the question out of the statistics.")
    judge: bool = Field(False, description="True lets the judge, a model, decide an unsure match.")


class OwnAnswerBody(ScopedBody):
    question: Question
    answer: AnswerText
    sources: Sources = []


@routes.post("/chat", "anyone")
def chat(call: Call, body: ChatBody) -> Answer:
    """Answer from a correction, else from the cache, else from the model."""
    return asking.answer(
        call.space, call.ports, replace(body.ask(call, body.turns()), instead_of=body.instead_of)
    ).answer


@routes.post("/lookup", "anyone")
def lookup(call: Call, body: LookupBody) -> Answer:
    """Answer from memory only, for apps that run their own model."""
    ask = replace(body.ask(call, body.turns()), counted=not body.preview, judge=body.judge)
    return asking.answer(call.space, call.ports, ask, call_model=False).answer


@routes.post("/api/answers", "app")
def record_answer(call: Call, body: OwnAnswerBody) -> Answer:
    """Record the app's own answer, for votes and corrections. It is cached only if it is `shared`."""
    ask = body.ask(call, [{"role": "user", "content": body.question}], shared_by_default=False)
    return asking.record_own_answer(call.space, call.ports, ask, body.answer, body.sources).answer
