"""What memory has for a message. It never fails: a part that is down finds nothing."""

from collections.abc import Mapping, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from errata import cache, limits
from errata.language.greetings import only_greets
from errata.language.messages import instructions_in
from errata.language.normalise import question_id
from errata.language.parts import is_document, parts_of, sole_question
from errata.language.turns import Turn, last_turn
from errata.matching.guides import Judged, merged
from errata.matching.judge import MAX_OPTIONS, WORTH_A_CALL, case_for, option_for
from errata.matching.neighbours import as_tied, nearest_corrections
from errata.ports import Ports, Space
from errata.ports.matcher import Judgement
from errata.ports.models import Message, Vector
from errata.records.answers import Match, MatchKind
from errata.records.cache import CacheEntry, entry_id_of
from errata.records.corrections import Correction
from errata.storage.index_state import current_state
from errata.storage.reader import Reader
from errata.storage.wordings import applying
from errata.telemetry import degradable, mark_degraded
from errata.workflows.hearings import verdict_on
from errata.workflows.qualification import judge_name

Serve = Literal["yes", "if_confirmed", "never"]
# How far a message may lean on earlier turns. A person has vouched for a stored wording, and nobody for a cached one.
LIMIT_BY_HASH, LIMIT_BY_MEANING, LIMIT_FOR_THE_CACHE = 0.65, 0.45, 0.2

Sure = tuple[Judged, MatchKind]


@dataclass(frozen=True)
class Query:
    messages: Sequence[Message]
    question: str | None = None  # what the user really asked, when the message is a template
    context: Mapping[str, str] = field(default_factory=dict)
    use_corrections: bool = True
    serve: Serve = "yes"  # the judge confirms that the app wants a plain answer
    without: str | None = None  # a correction that did not help
    cache_scope: str | None = None  # None leaves the cache out
    cached_since: float = 0
    may_call_model: bool = False


@dataclass
class Found:
    question: str | None = None  # None unless it stands alone
    as_first_turn: bool = False  # the other turns say nothing that an answer could draw on
    correction: Correction | None = None
    entry: CacheEntry | None = None
    match: Match | None = None
    judged_corrections: list[Judged] = field(default_factory=list)
    judged_entries: list[tuple[CacheEntry, Judgement]] = field(default_factory=list)

    @property
    def related(self) -> list[Judged]:
        return [pair for pair in self.judged_corrections if pair[1].outcome == "related"]

    @property
    def guides(self) -> list[Correction]:
        return [correction for correction, _ in self.related]

    @property
    def near(self) -> list[Correction]:
        """Those that an answer to this question rests on."""
        return [*filter(None, [self.correction]), *self.guides]

    def put_first(self, correction: Correction, judgement: Judgement) -> None:
        others = [pair for pair in self.judged_corrections if pair[0].id != correction.id]
        self.judged_corrections = [(correction, judgement), *others]

    def serve(self, correction: Correction, judgement: Judgement, kind: MatchKind) -> None:
        self.put_first(correction, replace(judgement, outcome="serve"))
        self.correction, self.match = correction, _match(judgement, kind)


def look_up(space: Space, ports: Ports, query: Query) -> Found:
    turn = last_turn(query.messages, query.question)
    leans = _leaning(ports, turn.text) if turn.earlier and not query.question else 0.0
    is_whole = turn.is_all and 0 < len(turn.text) <= limits.QUESTION_CHARS
    found = Found(
        question=turn.text if is_whole and leans < LIMIT_BY_MEANING else None,
        as_first_turn=turn.is_all and not turn.earlier,
    )
    if turn.text and query.use_corrections and space.settings.corrections_enabled:
        _find_correction(space, ports, query if is_whole else replace(query, serve="never"), turn, leans, found)
    if found.question and query.cache_scope and leans < LIMIT_FOR_THE_CACHE and not found.correction:
        _find_cached(space, ports, found.question, query.cache_scope, query.cached_since, found)
    return found


def _leaning(ports: Ports, message: str) -> float:
    with degradable("embedder"):
        return ports.leaning(message)
    return LIMIT_BY_MEANING  # hashes keep answering


def _find_correction(space: Space, ports: Ports, query: Query, turn: Turn, leans: float, found: Found) -> None:
    """By hash, else by meaning, else by the judge. What is near and not served will guide."""
    kind: MatchKind = "exact"
    exact = _by_hash(space, query, turn.text)
    searches = [exact] if exact else []
    if exact and leans < LIMIT_BY_HASH:
        sure = None if exact[0][1].tied else exact[0]
    else:
        kind, (sure, by_meaning) = "semantic", _by_meaning(space, ports, query, turn, may_serve=bool(found.question))
        searches += by_meaning
    found.judged_corrections = merged(searches)
    if sure and kind == "exact":
        found.question = turn.text if turn.is_all else None  # a stored wording stands alone
    if sure and query.serve == "yes":
        found.serve(*sure, kind)
    elif query.serve != "never" and judge_name(space.settings):
        with degradable("judge"):
            _ask_the_judge(space, ports, query, turn, found, (sure, kind) if sure else None)


def _by_hash(space: Space, query: Query, text: str) -> list[Judged]:
    """Several are a tie."""
    winners = []
    with degradable("store"):
        winners = applying(space, text, query.context) if len(text) <= limits.QUESTION_CHARS else []
    same = [(it, _same(it.id, it.wording_with_id(question_id(text)) or it.original_question)) for it in winners]
    return [
        (it, as_tied(judgement) if len(same) > 1 else judgement) for it, judgement in same if it.id != query.without
    ]


def _by_meaning(
    space: Space, ports: Ports, query: Query, turn: Turn, *, may_serve: bool
) -> tuple[Judged | None, list[list[Judged]]]:
    """What the verifier is sure of, and the results of a search for the message, its parts and its context."""
    whole = [turn.text] if len(turn.text) <= limits.QUESTION_CHARS else []
    searches = _search(space, ports, query, whole, servable=turn.text if may_serve else None)
    if len(searches) < len(whole):
        return None, []
    if may_serve and (sure := _sure_of(turn.text, searches)):
        return sure, list(searches.values())
    sole = sole_question(turn.text) if may_serve else None
    if sole and _leaning(ports, sole) >= LIMIT_BY_MEANING:
        sole = None
    more = [*parts_of(turn.text), *([] if query.question else turn.in_context())]
    searches |= _search(space, ports, query, more, servable=sole)
    return _sure_of(sole, searches) if sole else None, list(searches.values())


def _search(
    space: Space, ports: Ports, query: Query, texts: Sequence[str], servable: str | None
) -> dict[str, list[Judged]]:
    """Empty if the embedder or the index fails."""
    vectors, nearest = _embedded(ports, texts), partial(nearest_corrections, space, ports)
    started = {
        text: ports.start(partial(nearest, text, vector, query.context, closely=text == servable))
        for text, vector in vectors.items()
    }
    wait(started.values())
    with degradable("search"):
        return {text: [pair for pair in it.result() if pair[0].id != query.without] for text, it in started.items()}
    return {}


def _sure_of(text: str, searches: Mapping[str, list[Judged]]) -> Judged | None:
    blocked = {correction.id for results in searches.values() for correction, judgement in results if judgement.blocked}
    return next(
        (pair for pair in searches.get(text, ()) if pair[1].outcome == "serve" and pair[0].id not in blocked), None
    )


def _embedded(ports: Ports, texts: Sequence[str]) -> dict[str, Vector]:
    with degradable("store"):
        if current_state(ports) != "ready":
            mark_degraded("index")
    with degradable("embedder"):
        return {text: ports.embedder.embed(text) for text in texts}
    return {}


def _ask_the_judge(space: Space, ports: Ports, query: Query, turn: Turn, found: Found, sure: Sure | None) -> None:
    """It sees what is near but unsure; or else the sure match alone, to say whether the app wants a plain answer."""
    offered = [
        (pair, option_for(turn.text, pair[0], pair[1].wording)) for pair in ([sure[0]] if sure else found.related)
    ]
    options = [(pair, option) for pair, option in offered if option and not pair[1].tied][:MAX_OPTIONS]
    is_near = any(judgement.nearness >= WORTH_A_CALL for (_, judgement), _ in options)
    if not (is_near and options) or is_document(turn.text) or (only_greets(turn.text) and not sure):
        return
    instructions = instructions_in(query.messages) if query.serve == "if_confirmed" else ""
    case = case_for(turn.text, [option for _, option in options], turn.earlier, instructions)
    verdict = verdict_on(space, ports, case, [pair[0] for pair, _ in options], may_call=query.may_call_model)
    if not verdict or verdict.option is None:
        return
    correction, judgement = options[verdict.option][0]
    if not verdict.sure:
        found.put_first(correction, replace(judgement, outcome="related", reason="the judge thinks it likely"))
    elif sure:
        found.serve(correction, judgement, sure[1])
    else:
        confidence = max(judgement.confidence, ports.match_threshold)
        found.serve(correction, replace(judgement, confidence=confidence, reason="the judge is sure"), "judged")


def _find_cached(space: Space, ports: Ports, question: str, scope: str, since: float, found: Found) -> None:
    with degradable("store"):
        entry = Reader(space.store).get(
            CacheEntry, CacheEntry.key_of(space.name, entry_id_of(space.name, scope, question))
        )
        # When its own entry no longer stands, the question goes to the model, not to a neighbour that may say the same.
        if entry and question_id(entry.question) == question_id(question):
            if entry.created_at >= since and cache.is_servable(space, entry, found.near):
                found.judged_entries = [(entry, judgement := _same(entry.id, entry.question))]
                found.entry, found.match = entry, _match(judgement, "exact")
            return
    for vector in _embedded(ports, [question]).values():
        with degradable("search"):
            found.judged_entries = cache.by_meaning(space, ports, scope, question, vector, found.near)
    for entry, judgement in found.judged_entries:
        if judgement.outcome == "serve" and entry.created_at >= since:
            found.entry, found.match = entry, _match(judgement, "semantic")


def _same(entry_id: str, wording: str) -> Judgement:
    return Judgement(entry_id, wording, 1, 1, "serve", "the same question once normalised")


def _match(judgement: Judgement, kind: MatchKind) -> Match:
    return Match(kind=kind, confidence=round(judgement.confidence, 4), question=judgement.wording)
