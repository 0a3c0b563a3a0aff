"""How anyone submits a correction."""

from typing import Any, Literal

from pydantic import Field

from errata.corrections.contradictions import note_rivals
from errata.corrections.proposals import submit
from errata.errors import Invalid
from errata.language.normalise import normalise, question_id
from errata.language.personal_data import has_personal_data
from errata.ports import Space
from errata.records.answers import AnswerRecord
from errata.records.callers import Caller
from errata.records.corrections import Content, Correction
from errata.storage.answers import get_answer
from errata.storage.counts import count_feedback
from errata.storage.reader import Reader
from errata.storage.wordings import get_correction
from errata.telemetry import degradable
from errata_functions.http.call import Call
from errata_functions.http.fields import (
    AnswerId,
    AnswerText,
    Body,
    Context,
    Name,
    OptionalAnswer,
    OptionalSource,
    PublicQuestion,
    Question,
    Reply,
    Sources,
    Tags,
    ValidFrom,
    ValidUntil,
    Variants,
)
from errata_functions.http.routes import Routes

routes = Routes()


class AnswerBody(Body):
    correct_answer: AnswerText
    correct_answer_source: OptionalSource = None
    tags: Tags | None = None
    context: Context | None = None
    valid_from: ValidFrom = None
    valid_until: ValidUntil = None
    public_question: PublicQuestion = None


class CorrectBody(AnswerBody):
    answer_id: AnswerId | None = Field(None, description="Fills in the question, the wrong answer and its sources.")
    original_question: Question | None = None
    wrong_answer: OptionalAnswer = None
    question_variants: Variants | None = None
    wrong_answer_sources: Sources | None = None
    user: Name | None = None
    private_question: bool = Field(False, description="True if original_question is an asker's message.")
    target: Literal["served", "asked"] | None = Field(
        None, description="For a verified answer: replace it, or give the asked question an answer of its own."
    )


class Rival(Reply):
    id: str
    question: str
    answer: str


class Corrected(Reply):
    ok: bool = True
    id: str
    status: Literal["live", "pending"]
    contradictions: list[Rival] = Field([], description="For a reviewer: others that seem to ask the same.")


@routes.post("/api/feedback/correct", "contributor")
def correct(call: Call, body: CorrectBody) -> Corrected:
    """Give the right answer to a question."""
    fields = body.model_dump(include=set(Content.model_fields), exclude_none=True)
    caller = call.caller.on_behalf_of(body.user)
    answer = get_answer(call.space, body.answer_id) if body.answer_id else None
    served = _served_correction(call.space, answer) if answer else None
    if body.target == "served" and not served:
        raise Invalid("target: no correction stands behind this answer.")
    if answer:
        fields = _what_was_said(answer, served, body.target, fields)
    if "original_question" not in fields:
        raise Invalid("original_question: required, unless an answer_id is given.")
    offered = Content(**fields)
    if body.private_question:
        offered.private_wordings.append(offered.original_question)
    if not caller.reviews:
        offered.private_wordings += filter(has_personal_data, offered.wordings)
    moves = served and body.target == "asked" and served.has_variant(offered.original_question)
    reply = submitted(call, caller, offered, body.public_question, served.id if served and moves else None)
    count_feedback(call.space, caller.id)
    return reply


def submitted(
    call: Call, caller: Caller, offered: Content, public_question: str | None, takes_from: str | None = None
) -> Corrected:
    made, rivals = submit(call.space, caller, offered, public_question, takes_from), []
    if caller.reviews:
        with degradable("search"):
            saved = get_correction(Reader(call.space.store), call.space.name, made.id)
            rivals = note_rivals(call.space, call.ports, saved)
    shown = [Rival(id=each.id, question=each.original_question, answer=each.correct_answer) for each in rivals]
    return Corrected(id=made.id, status=made.status, contradictions=shown)


class ServedBody(Body):
    answer_id: AnswerId
    user: Name | None = None


class ServedCorrection(Reply):
    question: str | None = Field(description="None if it has no wording that may be shown.")
    answer: str
    same_question: bool = Field(description="Whether its own question was asked, and not a variant or a rewording.")


class Served(Reply):
    correction: ServedCorrection | None


@routes.post("/api/feedback/served", "contributor")
def served_correction(call: Call, body: ServedBody) -> Served:
    """Show the correction that a fix of this answer would replace."""
    answer = get_answer(call.space, body.answer_id)
    if not (served := _served_correction(call.space, answer)) or not served.in_force(call.space.now()):
        return Served(correction=None)
    same = normalise(answer.question or "") == normalise(served.original_question)
    question = answer.question if same else served.public_wording()
    return Served(correction=ServedCorrection(question=question, answer=served.correct_answer, same_question=same))


def _served_correction(space: Space, answer: AnswerRecord) -> Correction | None:
    key = Correction.key_of(space.name, answer.correction_id or "")
    return Reader(space.store).get(Correction, key) if answer.correction_id else None


def _what_was_said(
    answer: AnswerRecord, served: Correction | None, target: str | None, fields: dict[str, Any]
) -> dict[str, Any]:
    """The server's record of the wrong answer outranks the caller's."""
    said = {"wrong_answer": answer.answer, "wrong_answer_sources": answer.sources} if answer.answer else {}
    quoted = [answer.question, None if answer.correction_id else answer.answer] if answer.asker else []
    fields = fields | {"typed_by": {question_id(text): answer.asker for text in quoted if text}}
    if served:
        fields = {"context": served.context} | fields
    if served and target == "served":
        own = {"original_question": served.original_question, "private_wordings": list(served.private_wordings)}
        return fields | said | own
    if "original_question" in fields:
        # A page that fills the box with the asker's message has not made it public.
        return fields | said | {"private_wordings": [answer.question] if answer.question else []}
    question = answer.standalone_question()
    # A variant is its correction's question. A match by meaning may be the very mistake, so that one is left alone.
    if served and not target and answer.match_kind == "exact":
        question = served.original_question
    return fields | said | {"original_question": question, "private_wordings": [question]}
