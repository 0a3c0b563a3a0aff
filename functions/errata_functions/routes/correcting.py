"""Submitting a correction."""

from typing import Any, Literal

from pydantic import Field

from errata.access.callers import Caller
from errata.answering.records import get_answer
from errata.corrections.proposals import submit
from errata.corrections.records import Content, Correction
from errata.eligibility import has_personal_data
from errata.errors import Invalid
from errata.ports import Space
from errata.stats.counting import count_feedback
from errata.storage.records import Reader
from errata_functions.http.call import Call
from errata_functions.http.fields import (
    AnswerText,
    Body,
    Id,
    Name,
    OptionalAnswer,
    OptionalSource,
    PublicQuestion,
    Question,
    Reply,
    Sources,
    Tags,
    Variants,
)
from errata_functions.http.routes import Routes

routes = Routes()


class CorrectBody(Body):
    answer_id: Id | None = Field(None, description="Fills in the question, the wrong answer and its sources.")
    original_question: Question | None = None
    correct_answer: AnswerText
    wrong_answer: OptionalAnswer = None
    question_variants: Variants | None = None
    wrong_answer_sources: Sources | None = None
    correct_answer_source: OptionalSource = None
    tags: Tags | None = None
    user: Name | None = None
    public_question: PublicQuestion = None
    private_question: bool = Field(False, description="True if original_question is an asker's message.")


class Corrected(Reply):
    ok: bool = True
    id: str
    status: Literal["live", "pending"]


@routes.post("/api/feedback/correct", "anyone")
def correct(call: Call, body: CorrectBody) -> Corrected:
    """Give the right answer to a question."""
    fields = body.model_dump(exclude={"answer_id", "user", "public_question", "private_question"}, exclude_none=True)
    caller = call.caller.on_behalf_of(body.user)
    if body.answer_id:
        fields = _what_was_said(call.space, caller, body.answer_id, fields)
    if "original_question" not in fields:
        raise Invalid("original_question: required, unless an answer_id is given.")
    offered = Content(**fields)
    if body.private_question:
        offered.private_wordings.append(offered.original_question)
    if not caller.reviews:
        offered.private_wordings += filter(has_personal_data, offered.wordings)
    submitted = submit(call.space, caller, offered, body.public_question)
    count_feedback(call.space, caller.id)
    return Corrected(id=submitted.id, status=submitted.status)


def _what_was_said(space: Space, caller: Caller, answer_id: str, fields: dict[str, Any]) -> dict[str, Any]:
    """The server's record of the wrong answer outranks the caller's."""
    answer = get_answer(space, answer_id)
    said = {"wrong_answer": answer.answer, "wrong_answer_sources": answer.sources} if answer.answer else {}
    if "original_question" in fields:
        # A page that fills the box with the asker's message has not made it public.
        return fields | said | {"private_wordings": [answer.question] if answer.question and not caller.reviews else []}
    question = answer.standalone_question()
    # A variant is its correction's question. A match by meaning may be the very mistake, so that one is left alone.
    if answer.correction_id and answer.match_kind == "exact":
        served = Reader(space.ports.store).get(Correction, Correction.key_of(space.name, answer.correction_id))
        question = served.original_question if served else question
    return fields | said | {"original_question": question, "private_wordings": [question]}
