"""Corrections: how anyone submits one, how the API shows one, and how the admin edits one."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from errata import limits
from errata.corrections import edits, review
from errata.corrections.contradictions import note_rivals
from errata.corrections.proposals import submit
from errata.errors import Invalid
from errata.language.normalise import normalise, question_id
from errata.language.personal_data import has_personal_data
from errata.ports import Space
from errata.records.answers import AnswerRecord
from errata.records.callers import Caller
from errata.records.corrections import KIND, Content, Correction, Status, Timing
from errata.records.review import ReviewItem, ReviewKind
from errata.storage.answers import get_answer
from errata.storage.counts import count_feedback, uses
from errata.storage.reader import Reader
from errata.storage.wordings import get_correction
from errata.telemetry import degradable
from errata_functions.http.call import Call
from errata_functions.http.fields import (
    AnswerId,
    AnswerText,
    Body,
    Context,
    Id,
    Moment,
    Name,
    Ok,
    OptionalAnswer,
    OptionalSource,
    Page,
    PageQuery,
    PublicQuestion,
    Question,
    Reply,
    Sources,
    Tags,
    ValidFrom,
    ValidUntil,
    Variants,
    given_fields,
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


class ContentView(Reply):
    original_question: str
    question_variants: list[str]
    wrong_answer: str | None
    correct_answer: str
    wrong_answer_sources: list[str]
    correct_answer_source: str | None
    tags: list[str]
    private_wordings: list[str] = Field(description="Askers' messages: they match, and no other asker sees them.")
    context: dict[str, str]
    valid_from: Moment | None
    valid_until: Moment | None


class VersionView(ContentView):
    id: str
    version: int
    corrected_by: str
    corrected_at: Moment
    counter_examples: list[str]


class ReviewItemView(Reply):
    id: str
    kind: ReviewKind
    target_id: str
    created_at: Moment
    supporters: int = Field(description="How many people proposed, or disputed, the same.")
    content: ContentView | None
    text: str | None
    takes_from: str | None = Field(description="The correction that would lose the proposed question as a variant.")

    @classmethod
    def of(cls, item: ReviewItem) -> "ReviewItemView":
        return cls.model_validate(dict(item) | {"supporters": len(item.supporters)})


class CorrectionView(VersionView):
    normalized_question: str
    status: Status
    timing: Timing
    correction_count: int
    times_reused: int
    last_used: Moment | None
    expires_at: Moment | None
    feedback_score: int
    disputed: bool
    stale: bool
    review_items: list[ReviewItemView] = Field(description="What waits for review, oldest first.")


def correction_views(space: Space, corrections: Sequence[Correction]) -> list[CorrectionView]:
    used = uses(space, KIND, [correction.id for correction in corrections])
    item_keys = {c.id: [ReviewItem.key_of(space.name, id) for id in c.reviews] for c in corrections}
    reader = Reader(space.store)
    reader.load([key for keys in item_keys.values() for key in keys])
    views = []
    for correction in corrections:
        counter = used.get(correction.id)
        derived = {
            "normalized_question": normalise(correction.original_question),
            "timing": correction.timing(space.now()),
            "times_reused": counter.values["count"] if counter else 0,
            "last_used": counter.stamp if counter else None,
            "disputed": "disputed" in correction.reviews.values(),
            "stale": "stale" in correction.reviews.values(),
            "review_items": [ReviewItemView.of(item) for item in reader.get_all(ReviewItem, item_keys[correction.id])],
        }
        views.append(CorrectionView.model_validate(dict(correction) | derived))
    return views


def correction_view(space: Space, correction: Correction) -> CorrectionView:
    return correction_views(space, [correction])[0]


VersionNumber = Annotated[int, Field(ge=0, lt=10**9)]


class CorrectionsQuery(PageQuery):
    status: (
        Literal["live", "pending", "rejected", "flagged", "disputed", "stale", "scheduled", "ending", "ended"] | None
    ) = None
    tag: str | None = None
    q: str | None = Field(None, description="Words that must all occur in its texts, sources, tags or context.")


class CorrectionPatch(Body):
    """Each field that is given replaces the stored one; the defaults here are never used."""

    original_question: Question = ""
    correct_answer: AnswerText = ""
    question_variants: Variants = []
    wrong_answer: OptionalAnswer = None
    wrong_answer_sources: Sources = []
    correct_answer_source: OptionalSource = None
    tags: Tags = []
    context: Context = {}
    valid_from: ValidFrom = None
    valid_until: ValidUntil = None
    counter_examples: Annotated[list[Question], Field(max_length=limits.COUNTER_EXAMPLES)] = []
    public_question: PublicQuestion = None
    version: VersionNumber | None = Field(None, description="Refuse the edit unless this is still the version.")
    renew: bool = Field(False, description="Start the time to live again.")
    keep_status: bool = Field(False, description="Without it, a new answer puts a withdrawn correction in service.")


class DecisionBody(Body):
    item_id: Id | None = Field(None, description="Which review item; by default the oldest proposed answer.")


class RevertBody(Body):
    version: VersionNumber | None = Field(None, description="By default, the one before the current.")


@routes.get("/api/corrections", "viewer")
def list_corrections(call: Call, query: CorrectionsQuery) -> Page[CorrectionView]:
    """List corrections, most recently changed first."""
    found = edits.search(call.space, call.resume(query), query.limit, status=query.status, tag=query.tag, text=query.q)
    return call.page(correction_views(call.space, found.items), found.after)


@routes.get("/api/corrections/{id}", "viewer")
def read_correction(call: Call, id: str) -> CorrectionView:
    """Read one correction."""
    return correction_view(call.space, get_correction(Reader(call.ports.store), call.space_name, id))


@routes.patch("/api/corrections/{id}", "reviewer")
def edit_correction(call: Call, id: str, body: CorrectionPatch) -> CorrectionView:
    """Change a correction, as a new version."""
    return correction_view(
        call.space,
        edits.edit(
            call.space,
            id,
            given_fields(body),
            version=body.version,
            renew=body.renew,
            keep_status=body.keep_status,
            public_question=body.public_question,
        ),
    )


@routes.delete("/api/corrections/{id}", "reviewer")
def delete_correction(call: Call, id: str) -> Ok:
    """Delete a correction with its history."""
    edits.delete(call.space, id)
    return Ok()


@routes.get("/api/corrections/{id}/siblings", "viewer")
def correction_siblings(call: Call, id: str) -> Page[CorrectionView]:
    """List all answers to a correction's question: one for each context and starting date."""
    return Page(items=correction_views(call.space, edits.siblings(call.space, id)))


@routes.get("/api/corrections/{id}/history", "viewer")
def correction_history(call: Call, id: str, query: PageQuery) -> Page[VersionView]:
    """List a correction's versions, newest first."""
    found = edits.history(call.space, id, call.resume(query), query.limit)
    return call.page([VersionView.model_validate(version) for version in found.items], found.after)


@routes.post("/api/corrections/{id}/approve", "reviewer")
def approve_correction(call: Call, id: str, body: DecisionBody) -> CorrectionView:
    """Approve what waits for review on a correction."""
    return correction_view(call.space, review.decide(call.space, id, body.item_id, approve=True))


@routes.post("/api/corrections/{id}/reject", "reviewer")
def reject_correction(call: Call, id: str, body: DecisionBody) -> CorrectionView:
    """Reject what waits for review on a correction."""
    return correction_view(call.space, review.decide(call.space, id, body.item_id, approve=False))


@routes.post("/api/corrections/{id}/revert", "reviewer")
def revert_correction(call: Call, id: str, body: RevertBody) -> CorrectionView:
    """Put an earlier version back in service."""
    return correction_view(call.space, edits.revert(call.space, id, body.version))
