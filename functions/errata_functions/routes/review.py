"""The review queue."""

from pydantic import Field

from errata import limits
from errata.corrections.review import decide_item, get_item, list_items
from errata.memos import edits as memos
from errata.records.corrections import Correction
from errata.records.memos import Memo
from errata.records.review import ReviewKind
from errata.storage.reader import Reader
from errata.votes.complaints import most_down_voted
from errata_functions.http.call import Call
from errata_functions.http.fields import Body, Ok, Page, PageQuery, PublicQuestion, Query, Reply
from errata_functions.http.routes import Routes
from errata_functions.routes.corrections import CorrectionView, ReviewItemView, correction_views
from errata_functions.routes.memos import MemoView, memo_views

routes = Routes()


class ReviewQuery(PageQuery):
    kind: ReviewKind | None = None


class QueuedItem(ReviewItemView):
    correction: CorrectionView | None = Field(None, description="As it stands now.")
    memo: MemoView | None = None


class ApprovalBody(Body):
    public_question: PublicQuestion = None


class TopQuery(Query):
    limit: int = Field(20, ge=1, le=limits.PAGE_ITEMS)


class DownVoted(Reply):
    question: str
    answer: str
    sources: list[str]
    down_votes: int


@routes.get("/api/review", "viewer")
def list_review_queue(call: Call, query: ReviewQuery) -> Page[QueuedItem]:
    """List what waits for review, newest first."""
    found = list_items(call.space, query.kind, call.resume(query), query.limit)
    keys = list(dict.fromkeys(Correction.key_of(call.space_name, item.target_id) for item in found.items))
    corrections = {c.id: c for c in correction_views(call.space, Reader(call.ports.store).get_all(Correction, keys))}
    keys = [Memo.key_of(call.space_name, item.target_id) for item in found.items if item.kind == "memo"]
    waiting = {memo.id: memo for memo in memo_views(call.space, Reader(call.ports.store).get_all(Memo, keys))}
    items = [
        QueuedItem(
            **dict(ReviewItemView.of(item)),
            correction=corrections.get(item.target_id),
            memo=waiting.get(item.target_id),
        )
        for item in found.items
    ]
    return call.page(items, found.after)


@routes.post("/api/review/{id}/approve", "reviewer")
def approve_item(call: Call, id: str, body: ApprovalBody) -> Ok:
    """Put or keep the item's content in service."""
    return decide(call, id, approve=True, public_question=body.public_question)


@routes.post("/api/review/{id}/reject", "reviewer")
def reject_item(call: Call, id: str) -> Ok:
    """Drop a proposal, or withdraw a disputed or stale correction."""
    return decide(call, id, approve=False)


@routes.get("/api/review/down-voted", "viewer")
def list_down_voted(call: Call, query: TopQuery) -> Page[DownVoted]:
    """List the most down-voted answers that have no correction yet."""
    found = most_down_voted(call.space, query.limit)
    return Page(items=[DownVoted.model_validate(dict(each) | {"down_votes": votes}) for each, votes in found])


def decide(call: Call, item_id: str, *, approve: bool, public_question: str | None = None) -> Ok:
    item = get_item(Reader(call.ports.store), call.space, item_id)
    if item.kind == "memo":
        memos.decide(call.space, item.target_id, approve=approve)
    else:
        decide_item(call.space, item.id, approve=approve, public_question=public_question)
    return Ok()
