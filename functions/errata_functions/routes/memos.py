"""The admin's routes for memos, and a memo's status for whoever voted."""

from collections.abc import Sequence

from pydantic import Field

from errata.memos import edits
from errata.memos.content import shown
from errata.memos.edits import get_memo
from errata.ports import Space
from errata.records.memos import KIND, Memo, Origin, ShownMemo, Status
from errata.storage.counts import uses
from errata.storage.reader import Reader
from errata_functions.http.call import Call
from errata_functions.http.fields import AnswerText, Body, Moment, Ok, Page, PageQuery, Phrases, Question, Reply, Tags
from errata_functions.http.routes import Routes

routes = Routes()


class MemoStatus(Reply):
    id: str
    status: Status
    awaits_review: bool = Field(description="While true, the memo stays pending.")


class MemoView(MemoStatus, ShownMemo):
    error: str | None = Field(description="Why it failed; or, if it is completed, why it has no search phrases.")
    phrases: list[str] = Field(description="Queries that should find it, by the model or the admin.")
    origin: Origin = Field(description="Whether the first up-vote was on a fresh answer or on a cached one.")
    answer_ids: list[str] = Field(description="The up-voted answers, each after the earlier turns that led to it.")
    shared: bool = Field(description="If false, only the person who was given the answer can recall it.")
    scope: str | None = Field(description="Null for every scope.")
    prompt_public: bool
    up_votes: int
    times_recalled: int
    last_recalled: Moment | None
    created_by: str
    created_at: Moment
    expires_at: Moment


def memo_views(space: Space, memos: Sequence[Memo]) -> list[MemoView]:
    recalled = uses(space, KIND, [memo.life for memo in memos])
    views = []
    for memo in memos:
        counter = recalled.get(memo.life)
        derived = {
            "prompt": memo.prompt,
            "times_recalled": counter.values["count"] if counter else 0,
            "last_recalled": counter.stamp if counter else None,
        }
        views.append(MemoView.model_validate(dict(memo) | dict(shown(memo)) | derived))
    return views


def memo_view(space: Space, memo: Memo) -> MemoView:
    return memo_views(space, [memo])[0]


class MemosQuery(PageQuery):
    status: Status | None = Field(None, description="By default, all but the cancelled.")
    tag: str | None = None
    q: str | None = Field(None, description="Words that must all occur in the prompt, the content or the tags.")


class MemoPatch(Body):
    """Each field that is given replaces the stored one."""

    prompt: Question | None = None
    content: AnswerText | None = Field(None, description="All of it is kept; the <memo> tags may be left out.")
    tags: Tags | None = None
    shared: bool | None = Field(None, description="Whether others than its asker may recall it.")
    every_scope: bool = Field(False, description="True frees it from the scope of its answer.")
    prompt_public: bool | None = Field(None, description="Whether they see its prompt. Writing a new one publishes it.")
    phrases: Phrases | None = Field(
        None, description="Queries that should find it. With none, the model may write them."
    )


@routes.get("/api/memos", "viewer")
def list_memos(call: Call, query: MemosQuery) -> Page[MemoView]:
    """List memos, newest first."""
    after = call.resume(query)
    found = edits.search(call.space, after, query.limit, status=query.status, tag=query.tag, text=query.q)
    return call.page(memo_views(call.space, found.items), found.after)


@routes.get("/api/memos/{id}", "viewer")
def read_memo(call: Call, id: str) -> MemoView:
    """Read one memo."""
    return memo_view(call.space, get_memo(Reader(call.ports.store), call.space_name, id))


@routes.patch("/api/memos/{id}", "reviewer")
def edit_memo(call: Call, id: str, body: MemoPatch) -> MemoView:
    """Change a memo. A new prompt or content makes it pending until it is indexed again."""
    return memo_view(call.space, edits.edit(call.space, id, **dict(body)))


@routes.delete("/api/memos/{id}", "reviewer")
def delete_memo(call: Call, id: str) -> Ok:
    """Delete a memo, whoever's votes hold it."""
    edits.delete(call.space, id)
    return Ok()


@routes.post("/api/memos/{id}/retry", "reviewer")
def retry_memo(call: Call, id: str) -> MemoView:
    """Queue a memo again that failed, or whose search phrases did."""
    return memo_view(call.space, edits.retry(call.space, id))


@routes.get("/api/memos/{id}/status", "anyone")
def memo_status(call: Call, id: str) -> MemoStatus:
    """Read the status of the memo that a vote named in its `memo_id`."""
    return MemoStatus.model_validate(get_memo(Reader(call.ports.store), call.space_name, id))
