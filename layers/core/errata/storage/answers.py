"""Finds what was said under an `answer_id`."""

from collections.abc import Iterator

from errata.errors import NotFound
from errata.ports import Space
from errata.records.answers import AnswerRecord
from errata.records.cache import CacheEntry, LatestAnswer, WaitingEntry
from errata.records.callers import Caller
from errata.records.corrections import Correction, Version
from errata.records.provenance import text_id
from errata.storage.reader import Reader


def get_answer(space: Space, answer_id: str) -> AnswerRecord:
    reader = Reader(space.store)
    if answer := reader.get(AnswerRecord, AnswerRecord.key_of(space.name, answer_id)):
        if answer.answer is None:
            answer.answer = next((text for text in _served(reader, answer) if text_id(text) == answer.text_id), None)
        return answer
    days = space.settings.answer_ttl_days
    raise NotFound(f"answer_id: no answer has the id {answer_id}; answers are kept for {days:g} days.")


def _served(reader: Reader, hit: AnswerRecord) -> Iterator[str]:
    """Where a hit's text may still be."""
    if hit.correction_id:
        if correction := reader.get(Correction, Correction.key_of(hit.space, hit.correction_id)):
            yield correction.correct_answer
        if version := reader.get(Version, Version.key_of(hit.space, hit.correction_id, hit.correction_version or 0)):
            yield version.correct_answer
    elif hit.first_answer_id:
        if entry := reader.get(CacheEntry, CacheEntry.key_of(hit.space, hit.target_id)):
            yield entry.answer
        if first := reader.get(AnswerRecord, AnswerRecord.key_of(hit.space, hit.first_answer_id)):
            yield first.answer or ""


def answer_of_entry(space: Space, entry_id: str, voter: Caller) -> AnswerRecord:
    """For a vote by `cache_entry_id`: the answer that is stored, else the one that waits, else the latest given."""
    reader = Reader(space.store)
    keys = [kind.key_of(space.name, entry_id) for kind in (CacheEntry, WaitingEntry, LatestAnswer)]
    reader.load(keys)
    if entries := reader.get_all(CacheEntry, keys[:2]):
        entry = entries[0]
        return AnswerRecord(
            space=space.name,
            id=entry.answer_id,
            source="cache",
            created_at=entry.created_at,
            question=entry.question,
            answer=entry.answer,
            sources=entry.sources,
            cache_entry_id=entry.id,
            ballot=entry.ballot,
            cacheable=True,
            made_from=entry.made_from,
            shared=entry.shared and bool(entry.memo_scope),
            memo_scope=entry.memo_scope,
        )
    if latest := reader.get(LatestAnswer, keys[2]):
        answer = get_answer(space, latest.answer_id)
        # Whoever asks the same question is told this id, so it gives a visitor no hold on another's private answer.
        if answer.shared or voter.role != "visitor" or answer.asker == voter.id:
            return answer
    raise NotFound(f"No answer was given under the cache entry id {entry_id}.")
