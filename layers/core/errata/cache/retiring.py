"""Drops the cached answers that a change to a correction has made obsolete."""

from errata.cache.entries import remove
from errata.cache.records import KIND, CacheEntry
from errata.corrections.finding import as_candidate
from errata.corrections.records import Correction
from errata.neighbours import cosines_by_wording, nearest_records
from errata.normalise import question_id, same_answer
from errata.ports import Space
from errata.ports.index import Shelf
from errata.storage.links import follow, question_topic

_NEAR = 0.5
_PARAPHRASES = 30


def retire_by_hash(space: Space, live: Correction) -> None:
    store = space.ports.store
    for wording in live.wordings:
        for link in follow(store, question_topic(question_id(wording)), space.name):
            if link.kind == KIND:
                remove(space, link.id)


def retire_paraphrases(space: Space, correction: Correction) -> None:
    """Those that the correction now answers, and those that may ask the same and gave the very answer it fixes."""
    near: dict[str, tuple[CacheEntry, dict[str, float]]] = {}
    shelf = Shelf(space.name, KIND)
    for wording in correction.wordings:
        vector = space.ports.embedder.embed(wording)
        found = nearest_records(
            space, shelf, vector, CacheEntry, CacheEntry.key_of, min_cosine=_NEAR, entries=_PARAPHRASES
        )
        for entry, labels in found:
            for cosine in cosines_by_wording([entry.question], labels).values():
                near.setdefault(entry.id, (entry, {}))[1][wording] = cosine
    for entry, cosines in near.values():
        outcome = space.ports.matcher.judge(entry.question, [as_candidate(correction, cosines)])[0].outcome
        if outcome == "serve" or (outcome == "related" and same_answer(entry.answer, correction.wrong_answer or "")):
            remove(space, entry.id)
