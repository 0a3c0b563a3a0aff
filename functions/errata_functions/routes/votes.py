"""What reviewers read of the votes: those on one answer, and the answers that were voted down."""

from pydantic import Field

from errata import cache
from errata.records.votes import Choice, Reason
from errata.storage.reader import Reader
from errata.storage.wordings import get_correction
from errata.votes import complaints
from errata.workflows import vote
from errata_functions.http.call import Call
from errata_functions.http.fields import Body, Moment, Ok, Page, PageQuery, Reply
from errata_functions.http.routes import Routes

routes = Routes()


class VoteView(Reply):
    answer_id: str
    voter: str
    vote: Choice
    reason: Reason | None
    comment: str | None
    feedback_score: int
    created_at: Moment


class StandingVote(Reply):
    voter: str
    vote: Choice
    comment: str | None
    cast_at: Moment | None


class DownVoted(Reply):
    id: str
    question: str
    answer: str
    sources: list[str]
    down_votes: int
    comments: list[str] = Field(description="The latest five.")


class DismissalBody(Body):
    dismissed: bool


@routes.get("/cache/entries/{id}/feedback", "viewer")
def cache_entry_votes(call: Call, id: str, query: PageQuery) -> Page[VoteView]:
    """List every vote cast under this id, newest first, even once the entry is gone."""
    found = vote.history(call.space, id, call.resume(query), query.limit)
    return call.page([VoteView.model_validate(each) for each in found.items], found.after)


@routes.get("/api/corrections/{id}/feedback", "viewer")
def correction_votes(call: Call, id: str, query: PageQuery) -> Page[VoteView]:
    """List every vote on a correction, newest first."""
    return cache_entry_votes(call, id, query)


@routes.get("/cache/entries/{id}/votes", "viewer")
def standing_votes_on_cache_entry(call: Call, id: str, query: PageQuery) -> Page[StandingVote]:
    """List the votes that count for the answer that this entry holds now, one for each voter."""
    return _standing(call, id, cache.get_entry(call.space, id).ballot, query)


@routes.get("/api/corrections/{id}/votes", "viewer")
def standing_votes_on_correction(call: Call, id: str, query: PageQuery) -> Page[StandingVote]:
    """List the votes that count for a correction's present answer, one for each voter."""
    return _standing(call, id, get_correction(Reader(call.space.store), call.space_name, id).ballot, query)


@routes.get("/api/review/down-voted", "viewer")
def list_down_voted(call: Call, query: PageQuery) -> Page[DownVoted]:
    """List the answers that were voted down and are neither corrected nor dismissed, the worst first."""
    found, after = complaints.most_down_voted(call.space, call.ports, call.resume(query), query.limit)
    items = [
        DownVoted(**dict(each), down_votes=down_votes, comments=complaints.comments_on(call.space, each))
        for each, down_votes, _ in found
    ]
    return call.page(items, after)


@routes.patch("/api/review/down-voted/{id}", "reviewer")
def dismiss_down_voted(call: Call, id: str, body: DismissalBody) -> Ok:
    """Take an answer off that list until it is voted down again, or put it back."""
    complaints.dismiss(call.space, id, dismissed=body.dismissed)
    return Ok()


def _standing(call: Call, target_id: str, ballot: str, query: PageQuery) -> Page[StandingVote]:
    found = vote.standing_votes(call.space, target_id, ballot, call.resume(query), query.limit)
    return call.page([StandingVote.model_validate(each) for each in found.items], found.after)
