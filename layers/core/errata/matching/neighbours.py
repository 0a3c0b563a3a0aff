"""What lies near a question. k-NN proposes, and the store has the last word on what exists."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from errata.language.normalise import digest
from errata.ports import Search, Space
from errata.ports.models import Embedder, Vector
from errata.ports.search import MAX_RELATED, Assessment, Candidate, Hit, Index, Outcome, Part, Shelf
from errata.ports.store import Key
from errata.records.base import R
from errata.records.corrections import GENERAL, KIND, Context, Correction
from errata.records.provenance import text_id
from errata.storage.reader import Reader
from errata.storage.wordings import applying

# More than one correction's 51 wordings, so that a rival answer is always seen.
_PARTS = 60
_ENTRIES = 8
_ASSESSED = 5
_SPARE = 2  # corrections read for one wording; the index may still hold one that is gone
_FOR_SEVERAL_PARTS = 8


class Neighbour(NamedTuple):
    correction: Correction
    assessment: Assessment

    def with_outcome(self, outcome: Outcome, reason: str | None = None) -> "Neighbour":
        return self._replace(
            assessment=replace(self.assessment, outcome=outcome, reason=reason or self.assessment.reason)
        )


def wording_parts(embedder: Embedder, wordings: Iterable[str]) -> list[Part]:
    return [Part(_label(wording), embedder.embed(wording)) for wording in wordings]


def cosines_by_wording(wordings: Iterable[str], cosines_by_label: Mapping[str, float]) -> dict[str, float]:
    """Leaves out vectors of wordings that the entry no longer has."""
    return {wording: cosines_by_label[label] for wording in wordings if (label := _label(wording)) in cosines_by_label}


def nearest_records(
    space: Space,
    index: Index,
    shelf: Shelf,
    vector: Vector,
    kind: type[R],
    key_of: Callable[[str, str], Key],
    *,
    min_cosine: float = -1.0,
    entries: int = _ENTRIES,
) -> list[tuple[R, dict[str, float]]]:
    """The nearest entries that still exist, nearest first, each with its cosines by label."""
    hits = [hit for hit in index.nearest(shelf, vector, _PARTS) if hit.score >= min_cosine]
    return _records_of(space, hits, kind, key_of, entries)


def _records_of(
    space: Space, hits: Iterable[Hit], kind: type[R], key_of: Callable[[str, str], Key], entries: int
) -> list[tuple[R, dict[str, float]]]:
    cosines: dict[Key, dict[str, float]] = {}
    for hit in hits:
        cosines.setdefault(key_of(space.name, hit.id), {})[hit.label] = hit.score
    records = Reader(space.store).get_all(kind, list(cosines)[:entries])
    return [(record, cosines[record.key()]) for record in records]


def _label(wording: str) -> str:
    return digest(wording)[:16]


def nearest_corrections(
    space: Space, search: Search, question: str, vector: Vector, context: Context, *, closely: bool = True
) -> list[Neighbour]:
    """The nearest few that apply in this context, as the matcher ranks them. Mere guides need no close reading."""
    hits = search.index.nearest(Shelf(space.name, KIND), vector, _PARTS)
    near = _near_candidates(space, hits, context)
    if not near:
        return []
    decide = search.matcher.assess if closely else search.matcher.glance
    background = hits[-1].score if len(hits) == _PARTS else 0.0
    candidates = [candidate for _, candidate in near.values()]
    assessments = [replace(each, background=background) for each in decide(question, candidates)]
    return [Neighbour(near[each.id][0], _unless_tied(each, near[each.id][1])) for each in assessments]


def _near_candidates(space: Space, hits: list[Hit], context: Context) -> dict[str, tuple[Correction, Candidate]]:
    found: dict[str, tuple[Correction, Candidate]] = {}
    nearest = _records_of(space, _few_for_each_wording(hits), Correction, Correction.key_of, _ENTRIES)
    all_general = all(near.slot == GENERAL for near, _ in nearest)
    for near, labels in nearest:
        cosines = cosines_by_wording(near.wordings, labels)
        if len(found) >= _ASSESSED or not cosines:
            continue
        # The index knows wordings. Which of a wording's corrections answers is for the store to say, unless the search
        # reached the question itself and so would have shown its other answers.
        if all_general and near.original_question in cosines:
            winners = [near] if near.in_force(space.now()) else []
        else:
            winners = applying(space, max(cosines, key=lambda wording: cosines[wording]), context)
        for winner in winners:
            candidate = replace(as_candidate(winner, cosines), tied=len(winners) > 1)
            if winner.id != near.id:
                examples = (*candidate.counter_examples, *near.counter_examples)
                candidate = replace(candidate, wordings=tuple(cosines), counter_examples=examples)
            found.setdefault(winner.id, (winner, candidate))
    return found


def _few_for_each_wording(hits: Iterable[Hit]) -> Iterator[Hit]:
    """A question with an answer for each of forty products must not crowd out the other questions."""
    seen: Counter[str] = Counter()
    for hit in hits:
        seen[hit.label] += 1
        if seen[hit.label] <= _SPARE:
            yield hit


def _unless_tied(assessment: Assessment, candidate: Candidate) -> Assessment:
    return as_tied(assessment) if candidate.tied and assessment.outcome != "miss" else assessment


def as_tied(assessment: Assessment) -> Assessment:
    return replace(assessment, outcome="related", reason="another answer is as specific to this context", tied=True)


def as_candidate(correction: Correction, cosines: dict[str, float]) -> Candidate:
    wordings, examples = tuple(correction.wordings), tuple(correction.counter_examples)
    return Candidate(correction.id, text_id(correction.correct_answer), wordings, cosines, examples)


def blocked_in(searches: Sequence[Sequence[Neighbour]]) -> dict[str, Neighbour]:
    """A counter-example of one part counts for the whole message."""
    return {each.correction.id: each for search in searches for each in search if each.assessment.blocked}


def merged(searches: Sequence[Sequence[Neighbour]]) -> list[Neighbour]:
    """Each correction once, best first, and none served. Every search gets its best in before any gets its second."""
    blocked = blocked_in(searches)
    near = [
        [each for each in search if each.assessment.outcome != "miss" and each.correction.id not in blocked]
        for search in searches
    ]
    bests = sorted((search[0] for search in near if search), key=_promise, reverse=True)
    guides: dict[str, Neighbour] = {}
    for each in [*bests, *(each for search in near for each in search)]:
        if len(guides) < (_FOR_SEVERAL_PARTS if len(searches) > 1 else MAX_RELATED):
            guides.setdefault(each.correction.id, each.with_outcome("related"))
    misses = {
        each.correction.id: each for search in searches[:1] for each in search if each.assessment.outcome == "miss"
    }
    return [*guides.values(), *(each for id, each in (misses | blocked).items() if id not in guides)]


def _promise(neighbour: Neighbour) -> tuple[bool, float]:
    return neighbour.assessment.outcome == "serve", neighbour.assessment.nearness
