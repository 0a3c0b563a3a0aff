"""The review queue."""

from pydantic import Field

from errata.corrections.review import decide_item, get_item, list_items, undo_decision
from errata.memos import edits as memos
from errata.records.corrections import Correction
from errata.records.memos import Memo
from errata.records.review import ReviewKind
from errata.storage.reader import Reader
from errata_functions.http.call import Call
from errata_functions.http.fields import Body, Ok, Page, PageQuery, PublicQuestion
from errata_functions.http.routes import Routes
from errata_functions.routes.corrections import CorrectionView, ReviewItemView, VersionNumber, correction_views
from errata_functions.routes.memos import MemoView, memo_views

routes = Routes()


class ReviewQuery(PageQuery):
    kind: ReviewKind | None = None


class QueuedItem(ReviewItemView):
    correction: CorrectionView | None = Field(None, description="As it stands now.")
    memo: MemoView | None = None


class ItemDecisionBody(Body):
    version: VersionNumber | None = Field(None, description="Refuse unless the correction still has this version.")


class ApprovalBody(ItemDecisionBody):
    public_question: PublicQuestion = None


class Decided(Ok):
    can_undo: bool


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
def approve_item(call: Call, id: str, body: ApprovalBody) -> Decided:
    """Put or keep the item's content in service."""
    return decide(call, id, body.version, approve=True, public_question=body.public_question)


@routes.post("/api/review/{id}/reject", "reviewer")
def reject_item(call: Call, id: str, body: ItemDecisionBody) -> Decided:
    """Drop a proposal, or withdraw a disputed or stale correction."""
    return decide(call, id, body.version, approve=False)


@routes.post("/api/review/{id}/undo", "reviewer")
def undo_item(call: Call, id: str) -> Ok:
    """Take a decision back, within an hour and while the correction has not changed again."""
    undo_decision(call.space, id)
    return Ok()


def decide(
    call: Call, item_id: str, version: int | None = None, *, approve: bool, public_question: str | None = None
) -> Decided:
    item = get_item(Reader(call.ports.store), call.space, item_id)
    if item.kind == "memo":
        memos.decide(call.space, item.target_id, approve=approve)
        return Decided(can_undo=False)
    can_undo = decide_item(call.space, item.id, approve=approve, public_question=public_question, version=version)
    return Decided(can_undo=can_undo)
