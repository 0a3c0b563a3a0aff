"""The admin's routes for cached answers."""

from collections.abc import Sequence

from pydantic import Field

from errata import cache
from errata.records.cache import KIND, CacheEntry
from errata.storage.counts import uses
from errata_functions.http.call import Call
from errata_functions.http.fields import Body, Moment, Name, Ok, Page, PageQuery, Reply
from errata_functions.http.routes import Routes

routes = Routes()


class EntriesQuery(PageQuery):
    flagged: bool | None = None
    q: str | None = None


class EntryView(Reply):
    id: str
    scope: str
    question: str
    answer: str
    sources: list[str]
    feedback_score: int
    flagged: bool
    trusted: bool
    shared: bool = Field(description="False for one that an earlier release stored, until it is released.")
    counter_examples: list[str]
    times_reused: int
    last_used: Moment | None
    created_at: Moment
    expires_at: Moment


class ClearBody(Body):
    scope: Name | None = Field(None, description="As requests named it, or an entry's `scope`. By default, all.")
    cursor: str | None = Field(None, max_length=4_000)


class Cleared(Reply):
    cleared: int
    next_cursor: str | None = Field(description="None is served any more; repeat with this to remove the rest.")


@routes.get("/cache/entries", "viewer")
def list_cache_entries(call: Call, query: EntriesQuery) -> Page[EntryView]:
    """List cached answers, newest first."""
    found = cache.list_entries(call.space, call.resume(query), query.limit, flagged=query.flagged, text=query.q)
    return call.page(_views(call, found.items), found.after)


@routes.get("/cache/entries/{id}", "viewer")
def read_cache_entry(call: Call, id: str) -> EntryView:
    """Read one cached answer."""
    return _views(call, [cache.get_entry(call.space, id)])[0]


@routes.delete("/cache/entries/{id}", "reviewer")
def delete_cache_entry(call: Call, id: str) -> Ok:
    """Delete a cached answer, and retire its text. Its history of votes stays."""
    cache.delete(call.space, id)
    return Ok()


@routes.post("/cache/clear", "reviewer")
def clear_cache(call: Call, body: ClearBody) -> Cleared:
    """Stop serving the space's cached answers, or one scope's. Their texts may be cached again."""
    cleared, after = cache.clear(call.space, body.scope, call.resume(PageQuery(limit=1, cursor=body.cursor)))
    return Cleared(cleared=cleared, next_cursor=call.page([], after).next_cursor)


def _views(call: Call, found: Sequence[CacheEntry]) -> list[EntryView]:
    used = uses(call.space, KIND, [entry.id for entry in found])
    views = []
    for entry in found:
        counter = used.get(entry.id)
        derived = {
            "shared": entry.shared,
            "trusted": not entry.flagged and entry.feedback_score >= call.ports.settings.trusted_threshold,
            "times_reused": counter.values["count"] if counter else 0,
            "last_used": counter.stamp if counter else None,
        }
        views.append(EntryView.model_validate(dict(entry) | derived))
    return views
