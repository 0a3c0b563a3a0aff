"""The admin's routes for corrections."""

from typing import Annotated, Literal

from pydantic import Field

from errata import limits
from errata.corrections import editing, moderation
from errata.corrections.records import get_correction
from errata.storage.records import Reader
from errata_functions.http.call import Call
from errata_functions.http.fields import (
    AnswerText,
    Body,
    Id,
    Ok,
    OptionalAnswer,
    OptionalSource,
    Page,
    PageQuery,
    PublicQuestion,
    Question,
    Sources,
    Tags,
    Variants,
    given_fields,
)
from errata_functions.http.routes import Routes
from errata_functions.routes.correction_views import CorrectionView, VersionView, correction_view, correction_views

routes = Routes()
VersionNumber = Annotated[int, Field(ge=0, lt=10**9)]


class CorrectionsQuery(PageQuery):
    status: Literal["live", "pending", "rejected", "flagged", "disputed", "stale"] | None = None
    tag: str | None = None
    q: str | None = Field(None, description="Words that must all occur in the wordings, the answer or the tags.")


class CorrectionPatch(Body):
    """Each field that is given replaces the stored one; the defaults here are never used."""

    original_question: Question = ""
    correct_answer: AnswerText = ""
    question_variants: Variants = []
    wrong_answer: OptionalAnswer = None
    wrong_answer_sources: Sources = []
    correct_answer_source: OptionalSource = None
    tags: Tags = []
    counter_examples: Annotated[list[Question], Field(max_length=limits.COUNTER_EXAMPLES)] = []
    public_question: PublicQuestion = None
    version: VersionNumber | None = Field(None, description="Refuse the edit unless this is still the version.")
    renew: bool = Field(False, description="Start the time to live again.")


class DecisionBody(Body):
    item_id: Id | None = Field(None, description="Which review item; by default the oldest proposed answer.")


class RevertBody(Body):
    version: VersionNumber | None = Field(None, description="By default, the one before the current.")


@routes.get("/api/corrections", "admin")
def list_corrections(call: Call, query: CorrectionsQuery) -> Page[CorrectionView]:
    """List corrections, most recently changed first."""
    found = editing.search(
        call.space, call.resume(query), query.limit, status=query.status, tag=query.tag, text=query.q
    )
    return call.page(correction_views(call.space, found.items), found.after)


@routes.get("/api/corrections/{id}", "admin")
def read_correction(call: Call, id: str) -> CorrectionView:
    """Read one correction."""
    return correction_view(call.space, get_correction(Reader(call.ports.store), call.space_name, id))


@routes.patch("/api/corrections/{id}", "admin")
def edit_correction(call: Call, id: str, body: CorrectionPatch) -> CorrectionView:
    """Change a correction, as a new version."""
    return correction_view(
        call.space,
        editing.edit(
            call.space,
            id,
            given_fields(body),
            version=body.version,
            renew=body.renew,
            public_question=body.public_question,
        ),
    )


@routes.delete("/api/corrections/{id}", "admin")
def delete_correction(call: Call, id: str) -> Ok:
    """Delete a correction with its history."""
    editing.delete(call.space, id)
    return Ok()


@routes.get("/api/corrections/{id}/history", "admin")
def correction_history(call: Call, id: str, query: PageQuery) -> Page[VersionView]:
    """List a correction's versions, newest first."""
    found = editing.history(call.space, id, call.resume(query), query.limit)
    return call.page([VersionView.model_validate(version) for version in found.items], found.after)


@routes.post("/api/corrections/{id}/approve", "admin")
def approve_correction(call: Call, id: str, body: DecisionBody) -> CorrectionView:
    """Approve what waits for review on a correction."""
    return correction_view(call.space, moderation.decide(call.space, id, body.item_id, approve=True))


@routes.post("/api/corrections/{id}/reject", "admin")
def reject_correction(call: Call, id: str, body: DecisionBody) -> CorrectionView:
    """Reject what waits for review on a correction."""
    return correction_view(call.space, moderation.decide(call.space, id, body.item_id, approve=False))


@routes.post("/api/corrections/{id}/revert", "admin")
def revert_correction(call: Call, id: str, body: RevertBody) -> CorrectionView:
    """Put an earlier version back in service."""
    return correction_view(call.space, editing.revert(call.space, id, body.version))
