"""Statistics, explanations, tuning, and keeping memory in step with its sources and its index."""

from pydantic import Field

from errata.ports import Space
from errata.records.provenance import EVERY_SPACE
from errata.stats import Usage, usage
from errata.storage.outbox import State, backlog, current_state
from errata.storage.transactions import transact
from errata.votes.thresholds import Advice, advise
from errata.workflows import migration, qualification, sources
from errata.workflows.explain import Explanation, explain
from errata.workflows.rebuild import start_rebuild
from errata_functions.http.call import Call
from errata_functions.http.fields import Body, Context, Name, Ok, Query, Question, Reply, Source
from errata_functions.http.routes import Routes
from errata_functions.routes.pieces import Cursor, cursor_for, resumed

routes = Routes()
_INVALIDATION_SECONDS = 20


class StatsQuery(Query):
    days: int = Field(30, ge=1, le=366)


class Stats(Usage):
    configured: bool = Field(description="Whether corrections are turned on.")
    space: str
    backend: str
    moderation: str
    matcher: str
    threshold: float
    ttl_days: int | float
    embedder: str
    index: State
    index_backlog: int = Field(description="How many writes the index still lacks, in all spaces.")


class StatsReply(Ok):
    stats: Stats


class ExplainBody(Body):
    question: Question
    scope: Name | None = None
    context: Context = {}
    judge: bool = Field(False, description="True lets the judge, a model, decide an unsure match.")


class TuneQuery(Query):
    precision: float = Field(0.95, ge=0.5, le=0.999)


class InvalidateBody(Body):
    source: Source


class Invalidated(Reply):
    ok: bool = True
    cache_entries: int = Field(description="Cached answers dropped.")
    memos: int = Field(description="Memos dropped.")
    corrections: int = Field(description="Corrections newly marked as stale.")
    finished: bool = Field(description="False if the time ran out: call again, and it goes on from there.")


class ReleaseBody(Body):
    kinds: list[migration.Kind] = Field(["cache", "memos"], max_length=2)
    dry_run: bool = False
    cursor: Cursor = None


class Released(Reply):
    cache: int
    memos: int
    next_cursor: str | None


@routes.get("/api/corrections/stats", "viewer")
def stats(call: Call, query: StatsQuery) -> StatsReply:
    """Report the configuration, the index's state, and use by day."""
    ports, settings = call.ports, call.ports.settings
    ttl_days = float(settings.correction_ttl_days)
    report = Stats(
        **dict(usage(call.space, query.days)),
        configured=settings.corrections_enabled,
        space=call.space_name,
        backend=settings.backend,
        moderation=settings.moderation,
        matcher=settings.matcher,
        threshold=ports.match_threshold,
        ttl_days=int(ttl_days) if ttl_days.is_integer() else ttl_days,
        embedder=ports.embedder_id,
        index=current_state(ports, ports.embedder_id),
        index_backlog=backlog(ports.store),
    )
    return StatsReply(stats=report)


@routes.post("/api/explain", "viewer")
def explain_question(call: Call, body: ExplainBody) -> Explanation:
    """Say why a question would hit or miss, without recording or counting it."""
    return explain(call.space, call.ports, body.question, body.scope, body.context, judge=body.judge)


@routes.get("/api/judge", "viewer")
def judge_standing(call: Call, query: StatsQuery) -> qualification.Standing:
    """Report how the judge did in its exam, and its calls and hits in this space."""
    return qualification.standing(call.space, query.days)


@routes.post("/api/judge/exam", "owner")
def resit_exam(call: Call, query: StatsQuery) -> qualification.Standing:
    """Have the judge sit its exam again. It does not judge until it has passed."""
    qualification.resit(call.space)
    return qualification.standing(call.space, query.days)


@routes.get("/api/tune", "viewer")
def tune(call: Call, query: TuneQuery) -> Advice:
    """Recommend a match threshold for a wanted precision, from this space's votes."""
    return advise(call.space, query.precision, call.ports.match_threshold)


@routes.post("/api/sources/invalidate", "reviewer")
def invalidate_source(call: Call, body: InvalidateBody) -> Invalidated:
    """Drop the cached answers and memos that cited a source, and mark the corrections that cite it as stale."""
    return Invalidated.model_validate(
        sources.invalidate(call.ports, call.space_name, body.source, _INVALIDATION_SECONDS, call.caller.actor)
    )


@routes.post("/api/release", "admin")
def release(call: Call, body: ReleaseBody) -> Released:
    """Let all askers have the cached answers and memos that an earlier release stored. Repeat with `next_cursor`."""
    kinds = list(dict.fromkeys(body.kinds))
    purpose = f"release {call.space_name} {kinds} {body.dry_run}"
    at = resumed(call, purpose, body.cursor, migration.Place())
    counts = migration.release(call.space, kinds, at, dry_run=body.dry_run)
    cursor = cursor_for(call, purpose, at) if at.kind < len(kinds) else None
    return Released(cache=counts["cache"], memos=counts["memos"], next_cursor=cursor)


@routes.post("/api/reindex", "owner")
def reindex(call: Call) -> Ok:
    """Start rebuilding the index of every space. It is done when index_backlog is back at 0."""
    start_rebuild(call.ports)
    transact(Space(EVERY_SPACE, call.ports, call.caller.actor), lambda tx: tx.note("index", "all", "rebuilt"))
    return Ok()
