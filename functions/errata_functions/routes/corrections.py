"""Stored corrections: how the API shows one, and how a reviewer edits one."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from errata import limits
from errata.corrections import edits, review
from errata.language.normalise import normalise
from errata.ports import Space
from errata.records.corrections import KIND, Correction, Status, Timing
from errata.records.review import ReviewItem, ReviewKind
from errata.storage.counts import uses
from errata.storage.reader import Reader
from errata.storage.wordings import get_correction
from errata_functions.http.call import Call
from errata_functions.http.fields import (
    AnswerText,
    Body,
    Context,
    Id,
    Moment,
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
