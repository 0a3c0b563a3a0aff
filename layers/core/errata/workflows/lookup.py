"""What memory has for a message. It never fails: a part that is down finds nothing."""

from collections.abc import Container, Mapping, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from errata import cache, limits
from errata.language.messages import Turn, instructions_in, last_turn
from errata.language.normalise import question_id
from errata.language.parts import parts_of, sole_question
from errata.matching.judge import case_for, options_for
from errata.matching.neighbours import Neighbour, as_tied, blocked_in, merged, nearest_corrections
from errata.ports import Ports, Space
from errata.ports.models import Message, Vector
from errata.ports.search import Assessment
from errata.records.answers import Match, MatchKind
from errata.records.cache import CacheEntry, entry_id_of
from errata.records.corrections import Correction
from errata.storage.outbox import current_state
from errata.storage.reader import Reader
from errata.storage.wordings import applying
from errata.telemetry import degradable, mark_degraded, reporting
from errata.workflows.hearings import verdict_on
from errata.workflows.qualification import judge_name

Serve = Literal["yes", "if_confirmed", "never"]
# How far a message may lean on earlier turns. A person has vouched for a stored wording, and nobody for a cached one.
LIMIT_BY_HASH, LIMIT_BY_MEANING, LIMIT_FOR_THE_CACHE = 0.65, 0.45, 0.2
_NEEDED_TO_SEARCH = frozenset({"store", "embedder", "index", "search"})


@dataclass(frozen=True)
class Query:
    messages: Sequence[Message]
    question: str | None = None  # what the user really asked, when the message is a template
    context: Mapping[str, str] = field(default_factory=dict)
    use_corrections: bool = True
    serve: Serve = "yes"  # "if_confirmed": only if the judge says that the app wants a plain answer
    without: str | None = None  # a correction that did not help
    cache_scope: str | None = None  # None leaves the cache out
    cached_since: float = 0
    may_be_a_task: bool = False  # such as translating, for which another wording's cached answer will not do
    may_call_model: bool = False


@dataclass
class Found:
    question: str | None = None  # None unless it stands alone
    as_first_turn: bool = False  # the other turns say nothing that an answer could draw on
    blind: bool = False  # a part failed, so a correction may have been missed
    correction: Correction | None = None
    entry: CacheEntry | None = None
    match: Match | None = None
    near_corrections: list[Neighbour] = field(default_factory=list)
    near_entries: list[tuple[CacheEntry, Assessment]] = field(default_factory=list)

    @property
    def related(self) -> list[Neighbour]:
        return [each for each in self.near_corrections if each.assessment.outcome == "related"]

    @property
    def guides(self) -> list[Correction]:
        return [correction for correction, _ in self.related]

    @property
    def near(self) -> list[Correction]:
        """Those that an answer to this question rests on."""
        return [*filter(None, [self.correction]), *self.guides]

    def put_first(self, best: Neighbour) -> None:
        self.near_corrections = [best, *(each for each in self.near_corrections if each.correction != best.correction)]


def look_up(space: Space, ports: Ports, query: Query) -> Found:
    turn = last_turn(query.messages, query.question)
    leans = _leaning(ports, turn.text) if turn.earlier and not query.question else 0.0
    is_whole = turn.is_all and 0 < len(turn.text) <= limits.QUESTION_CHARS
    found = Found(
        question=turn.text if is_whole and leans < LIMIT_BY_MEANING else None,
        as_first_turn=turn.is_all and not turn.earlier,
    )
    if turn.text and query.use_corrections and space.settings.corrections_enabled:
        with reporting() as report:
            _find_correction(space, ports, query if is_whole else replace(query, serve="never"), turn, leans, found)
        found.blind = not _NEEDED_TO_SEARCH.isdisjoint(report.degraded)
    if found.question and query.cache_scope and leans < LIMIT_FOR_THE_CACHE and not found.correction:
        _find_cached(space, ports, found.question, query.cache_scope, query, found)
    return found


def _leaning(ports: Ports, message: str) -> float:
    with degradable("embedder"):
        return ports.leaning(message)
    return LIMIT_BY_MEANING  # hashes keep answering


def _find_correction(space: Space, ports: Ports, query: Query, turn: Turn, leans: float, found: Found) -> None:
    """By hash, else by meaning, else by the judge. What is near and not served will guide."""
    exact = _by_hash(space, query, turn.text)
    if exact and leans < LIMIT_BY_HASH:
        sure, searches = _served_in(exact), [exact]
        found.question = turn.text if turn.is_all else None  # a stored wording stands alone
    else:
        may_serve = bool(found.question) and query.serve != "never"
        sure, searches = _by_meaning(space, ports, query, turn, may_serve=may_serve)
        searches = [exact, *searches] if exact else searches
    found.near_corrections = merged(searches)
    if query.serve == "never":
        return
    best = sure
    if not sure or query.serve == "if_confirmed":
        best = None
        with degradable("judge"):
            best = _choice_of_the_judge(space, ports, query, turn, [sure] if sure else found.related)
    if best:
        found.put_first(best)
    if best and best.assessment.outcome == "serve":
        kind: MatchKind = "judged" if not sure else "exact" if sure in exact else "semantic"
        found.correction, found.match = best.correction, _match(best.assessment, kind)


def _by_hash(space: Space, query: Query, text: str) -> list[Neighbour]:
    """Several are a tie."""
    winners, found = [], []
    with degradable("store"):
        winners = applying(space, text, query.context) if len(text) <= limits.QUESTION_CHARS else []
    for winner in winners:
        same = _same(winner.id, winner.wording_with_id(question_id(text)) or winner.original_question)
        found.append(Neighbour(winner, as_tied(same) if len(winners) > 1 else same))
    return [each for each in found if each.correction.id != query.without]


def _by_meaning(
    space: Space, ports: Ports, query: Query, turn: Turn, *, may_serve: bool
) -> tuple[Neighbour | None, list[list[Neighbour]]]:
    """What the verifier is sure of, and the results of a search for the message, its parts and its context."""
    whole = [turn.text] if len(turn.text) <= limits.QUESTION_CHARS else []
    searches = _search(space, ports, query, whole, servable=turn.text if may_serve else None)
    if whole and not searches:
        return None, []
    if may_serve and (sure := _served_in(searches[turn.text])):
        return sure, list(searches.values())
    sole = sole_question(turn.text) if may_serve else None
    if sole and _leaning(ports, sole) >= LIMIT_BY_MEANING:
        sole = None
    more = [*parts_of(turn.text), *([] if query.question else turn.in_context())]
    searches |= _search(space, ports, query, more, servable=sole)
    results = list(searches.values())
    return _served_in(searches.get(sole or "", []), blocked_in(results)), results


def _served_in(search: Sequence[Neighbour], blocked: Container[str] = ()) -> Neighbour | None:
    served = (each for each in search if each.assessment.outcome == "serve" and each.correction.id not in blocked)
    return next(served, None)


def _search(
    space: Space, ports: Ports, query: Query, texts: Sequence[str], servable: str | None
) -> dict[str, list[Neighbour]]:
    """Empty if the embedder or the index fails."""

    def search(text: str, vector: Vector) -> list[Neighbour]:
        near = nearest_corrections(space, ports, text, vector, query.context, closely=text == servable)
        return [each for each in near if each.correction.id != query.without]

    started = {text: ports.start(partial(search, text, vector)) for text, vector in _embedded(ports, texts).items()}
    wait(started.values())
    with degradable("search"):
        return {text: results.result() for text, results in started.items()}
    return {}


def _embedded(ports: Ports, texts: Sequence[str]) -> dict[str, Vector]:
    with degradable("store"):
        if current_state(ports, ports.embedder_id) != "ready":
            mark_degraded("index")
    with degradable("embedder"):
        return {text: ports.embedder.embed(text) for text in texts}
    return {}


def _choice_of_the_judge(
    space: Space, ports: Ports, query: Query, turn: Turn, near: Sequence[Neighbour]
) -> Neighbour | None:
    """Served if the judge is sure of it, and related if it thinks it likely."""
    if not judge_name(space.settings) or not (offered := options_for(turn.text, near)):
        return None
    instructions = instructions_in(query.messages) if query.serve == "if_confirmed" else ""
    case = case_for(turn, offered, instructions)
    verdict = verdict_on(space, ports, case, [each.correction for each in offered], may_call=query.may_call_model)
    if not verdict or verdict.option is None:
        return None
    correction, assessment = chosen = offered[verdict.option]
    if not verdict.sure:
        return chosen.with_outcome("related", "the judge thinks it likely")
    confidence = max(assessment.confidence, ports.match_threshold)
    return Neighbour(
        correction, replace(assessment, outcome="serve", confidence=confidence, reason="the judge is sure")
    )


def _find_cached(space: Space, ports: Ports, question: str, scope: str, query: Query, found: Found) -> None:
    with degradable("store"):
        entry = Reader(space.store).get(
            CacheEntry, CacheEntry.key_of(space.name, entry_id_of(space.name, scope, question))
        )
        # When its own entry no longer stands, the question goes to the model, not to a neighbour that may say the same.
        if entry and question_id(entry.question) == question_id(question):
            if entry.created_at >= query.cached_since and cache.is_servable(space, entry, found.near):
                found.near_entries = [(entry, assessment := _same(entry.id, entry.question))]
                found.entry, found.match = entry, _match(assessment, "exact")
            return
    for vector in _embedded(ports, [question]).values():
        with degradable("search"):
            found.near_entries = cache.by_meaning(space, ports, scope, question, vector, found.near)
    for entry, assessment in found.near_entries:
        if assessment.outcome == "serve" and entry.created_at >= query.cached_since:
            with degradable("embedder"):
                if not (query.may_be_a_task and cache.renders_its_question(ports.embedder, entry)):
                    found.entry, found.match = entry, _match(assessment, "semantic")


def _same(entry_id: str, wording: str) -> Assessment:
    return Assessment(entry_id, wording, 1, 1, "serve", "the same question once normalised")


def _match(assessment: Assessment, kind: MatchKind) -> Match:
    return Match(kind=kind, confidence=round(assessment.confidence, 4), question=assessment.wording)
