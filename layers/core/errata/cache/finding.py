"""Finds the cached answer for a question by meaning."""

from errata.cache.records import KIND, CacheEntry
from errata.matching.decision import Candidate, Judgement
from errata.neighbours import cosines_by_wording, nearest_records
from errata.ports import Space
from errata.ports.index import Shelf
from errata.ports.models import Vector

Reached = list[tuple[CacheEntry, dict[str, float]]]
_JUDGED = 3


def within_reach(space: Space, scope: str, vector: Vector) -> Reached:
    """Entries inside the distance that their score earns, flagged ones included."""
    settings = space.settings
    shelf, widest = Shelf(space.name, KIND, scope), 1 - settings.trusted_distance
    found = []
    for entry, labels in nearest_records(space, shelf, vector, CacheEntry, CacheEntry.key_of, min_cosine=widest):
        trusted = entry.feedback_score >= settings.trusted_threshold
        cosines = cosines_by_wording([entry.question], labels)
        if cosines and (trusted or 1 - cosines[entry.question] <= settings.cache_distance):
            found.append((entry, cosines))
    return found


def by_meaning(
    space: Space, scope: str, question: str, vector: Vector, reached: Reached | None = None
) -> list[tuple[CacheEntry, Judgement]]:
    """`reached` is for a caller that already has what `within_reach` gives."""
    reached = within_reach(space, scope, vector) if reached is None else reached
    near = [(entry, cosines) for entry, cosines in reached if not entry.flagged][:_JUDGED]
    if not near:
        return []
    # A model words its answer anew each time, so two entries that both fit are not rivals: none is given its text.
    candidates = [Candidate(e.id, "", (e.question,), cosines, tuple(e.counter_examples)) for e, cosines in near]
    entries = {entry.id: entry for entry, _ in near}
    return [(entries[judgement.id], judgement) for judgement in space.ports.cache_matcher.judge(question, candidates)]
