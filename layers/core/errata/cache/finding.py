"""Finds the cached answer for a question by meaning."""

from collections.abc import Sequence
from itertools import islice

from errata import limits
from errata.cache.records import KIND, CacheEntry
from errata.corrections.records import Correction
from errata.currency import predates, stands
from errata.eligibility.echoes import repeats_what_only_one_said
from errata.matching.decision import Candidate, Judgement
from errata.neighbours import cosines_by_wording, nearest_records
from errata.ports import Space
from errata.ports.index import Shelf
from errata.ports.models import Vector
from errata.storage.records import Reader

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


def is_servable(space: Space, entry: CacheEntry, near: Sequence[Correction]) -> bool:
    """`near` are the corrections near the question."""
    if entry.held or entry.flagged or predates(entry.made_from, near):
        return False
    return stands(Reader(space.ports.store), space.name, entry.made_from)


def _may_answer_other_words(entry: CacheEntry, question: str) -> bool:
    reported_too_often = len(entry.counter_examples) >= limits.COUNTER_EXAMPLES
    return not (reported_too_often or repeats_what_only_one_said(entry.question, entry.answer, question))


def by_meaning(
    space: Space, question: str, reached: Reached, corrections: Sequence[Correction]
) -> list[tuple[CacheEntry, Judgement]]:
    """Judges those of `reached` that this asker may be given."""
    fitting = (pair for pair in reached if _may_answer_other_words(pair[0], question))
    near = list(islice((pair for pair in fitting if is_servable(space, pair[0], corrections)), _JUDGED))
    if not near:
        return []
    # A model words its answer anew each time, so two entries that both fit are not rivals: none is given its text.
    candidates = [Candidate(e.id, "", (e.question,), cosines, tuple(e.counter_examples)) for e, cosines in near]
    entries = {entry.id: entry for entry, _ in near}
    return [(entries[judgement.id], judgement) for judgement in space.ports.cache_matcher.judge(question, candidates)]
