"""Votes, and what people teach the matcher."""

from typing import Literal

from pydantic import Field

from errata.corrections.proposals import same_question, take_back_variant
from errata.memos.holds import Refusal
from errata.records.memos import Status
from errata.records.votes import Choice, Reason
from errata.storage.answers import answer_of_entry, get_answer
from errata.workflows.vote import Feedback, cast
from errata_functions.http.call import Call
from errata_functions.http.fields import AnswerId, Body, Comment, Id, Name, Reply
from errata_functions.http.routes import Routes

routes = Routes()


class VoteBody(Body):
    vote: Choice
    reason: Reason | None = None
    comment: Comment = None
    user: Name | None = None

    def feedback(self) -> Feedback:
        return Feedback(self.vote, self.reason, self.comment)


class AnswerVoteBody(VoteBody):
    answer_id: AnswerId


class Voted(Reply):
    feedback_score: int
    flagged: bool
    deleted: bool
    memo_status: Status | None = Field(description="Of the memo that this vote holds, or has let go of.")
    memo_id: str | None
    memo_refusal: Refusal | None = Field(description="Why an up-vote on a model's answer made no memo.")
    counter_example_status: Literal["live", "pending"] | None


class SameBody(Body):
    answer_id: AnswerId
    correction_id: Id
    undo: bool = Field(False, description="Take it back.")
    user: Name | None = None


class ProposedVariant(Reply):
    ok: bool = True
    correction_id: str
    variant: str
    status: Literal["live", "pending"]


@routes.post("/api/feedback", "contributor")
def vote(call: Call, body: AnswerVoteBody) -> Voted:
    """Vote on an answer, change the vote, or withdraw it."""
    answer = get_answer(call.space, body.answer_id)
    return Voted.model_validate(cast(call.space, call.caller.on_behalf_of(body.user), answer, body.feedback()))


@routes.post("/cache/entries/{id}/feedback", "contributor")
def vote_on_cache_entry(call: Call, id: str, body: VoteBody) -> Voted:
    """Vote on the answer that a cache entry holds now."""
    answer = answer_of_entry(call.space, id, call.caller)
    return Voted.model_validate(cast(call.space, call.caller.on_behalf_of(body.user), answer, body.feedback()))


@routes.post("/api/feedback/same", "contributor")
def confirm_same_question(call: Call, body: SameBody) -> ProposedVariant:
    """Say that a related question is the one that was asked, which makes the asked one a variant."""
    asked, caller = get_answer(call.space, body.answer_id), call.caller.on_behalf_of(body.user)
    change, question = take_back_variant if body.undo else same_question, asked.standalone_question()
    status = change(call.space, caller, body.correction_id, question, asked.asker).status
    return ProposedVariant(correction_id=body.correction_id, variant=question, status=status)
