"""The admin's routes for memos, and a memo's status for whoever voted."""

from pydantic import Field

from errata.memos import editing
from errata.memos.records import Status, get_memo
from errata.storage.records import Reader
from errata_functions.http.call import Call
from errata_functions.http.fields import AnswerText, Body, Ok, Page, PageQuery, Phrases, Question, Tags
from errata_functions.http.routes import Routes
from errata_functions.routes.memo_views import MemoStatus, MemoView, memo_view, memo_views

routes = Routes()


class MemosQuery(PageQuery):
    status: Status | None = Field(None, description="By default, all but the cancelled.")
    tag: str | None = None
    q: str | None = Field(None, description="Words that must all occur in the prompt, the content or the tags.")


class MemoPatch(Body):
    """Each field that is given replaces the stored one."""

    prompt: Question | None = None
    content: AnswerText | None = Field(None, description="Read as an answer is; the <memo> tags may be left out.")
    tags: Tags | None = None
    shared: bool | None = Field(None, description="Whether others than its asker may recall it.")
    every_scope: bool = Field(False, description="True frees it from the scope of its answer.")
    prompt_public: bool | None = Field(None, description="Whether they see its prompt. Writing a new one publishes it.")
    phrases: Phrases | None = Field(
        None, description="Queries that should find it. With none, the model may write them."
    )


@routes.get("/api/memos", "admin")
def list_memos(call: Call, query: MemosQuery) -> Page[MemoView]:
    """List memos, newest first."""
    after = call.resume(query)
    found = editing.search(call.space, after, query.limit, status=query.status, tag=query.tag, text=query.q)
    return call.page(memo_views(call.space, found.items), found.after)


@routes.get("/api/memos/{id}", "admin")
def read_memo(call: Call, id: str) -> MemoView:
    """Read one memo."""
    return memo_view(call.space, get_memo(Reader(call.ports.store), call.space_name, id))


@routes.patch("/api/memos/{id}", "admin")
def edit_memo(call: Call, id: str, body: MemoPatch) -> MemoView:
    """Change a memo. A new prompt or content makes it pending until it is indexed again."""
    return memo_view(call.space, editing.edit(call.space, id, **dict(body)))


@routes.delete("/api/memos/{id}", "admin")
def delete_memo(call: Call, id: str) -> Ok:
    """Delete a memo, whoever's votes hold it."""
    editing.delete(call.space, id)
    return Ok()


@routes.post("/api/memos/{id}/retry", "admin")
def retry_memo(call: Call, id: str) -> MemoView:
    """Queue a memo again that failed, or whose search phrases did."""
    return memo_view(call.space, editing.retry(call.space, id))


@routes.get("/api/memos/{id}/status", "anyone")
def memo_status(call: Call, id: str) -> MemoStatus:
    """Read the status of the memo that a vote named in its `memo_id`."""
    return MemoStatus.model_validate(get_memo(Reader(call.ports.store), call.space_name, id))
