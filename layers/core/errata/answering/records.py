"""What was really said, kept behind an `answer_id` for votes and corrections."""

from collections.abc import Iterator
from typing import Any, Literal

from errata.cache.records import CacheEntry, LatestAnswer, WaitingEntry
from errata.corrections.records import Correction, Version
from errata.errors import Invalid, NotFound
from errata.ports import Space
from errata.ports.store import Key
from errata.provenance import Provenance, text_id
from errata.storage.records import Reader, Record

Source = Literal["correction", "cache", "model", "none"]
MatchKind = Literal["exact", "semantic"]


class AnswerRecord(Record):
    id: str
    source: Source
    created_at: float
    question: str | None = None  # standing alone; None when the request skipped memory
    answer: str | None = None  # a hit stores none, only the next three fields; `get_answer` fills it in
    text_id: str = ""
    correction_version: int | None = None
    first_answer_id: str | None = None  # of the answer that was cached
    sources: list[str] = []
    correction_id: str | None = None
    cache_entry_id: str | None = None
    ballot: str = ""
    cacheable: bool = False
    match_kind: MatchKind | None = None
    matched_question: str | None = None
    confidence: float | None = None
    prompt: str | None = None  # the user's last turns, for the memo of a model's answer that has no `question`
    earlier_answer_ids: list[str] = []
    whole: bool = True  # False if the model was cut off, or had nothing to say
    made_from: Provenance = Provenance()
    shared: bool = False
    person: str | None = None
    memo_scope: str = ""
    by_reviewer: bool = False

    @staticmethod
    def key_of(space: str, answer_id: str) -> Key:
        return Key(f"{space}#answer#{answer_id}")

    def key(self) -> Key:
        return self.key_of(self.space, self.id)

    @property
    def target_id(self) -> str:
        """What votes on this answer are counted under."""
        return self.correction_id or self.cache_entry_id or self.id

    @classmethod
    def upgraded(cls, fields: dict[str, Any]) -> dict[str, Any]:
        texts = [text_id(fields["answer"] or "")]
        return {"made_from": Provenance(made_at=fields["created_at"], texts=texts, sources=fields["sources"])}

    def standalone_question(self) -> str:
        if self.question is None:
            raise Invalid(
                "answer_id: that question leaned on earlier turns or was too long; give one that stands alone."
            )
        return self.question


def get_answer(space: Space, answer_id: str) -> AnswerRecord:
    reader = Reader(space.ports.store)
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


def answer_of_entry(space: Space, entry_id: str) -> AnswerRecord:
    """For a vote by `cache_entry_id`: the answer that is stored, else the one that waits, else the latest given."""
    reader = Reader(space.ports.store)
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
        return get_answer(space, latest.answer_id)
    raise NotFound(f"No answer was given under the cache entry id {entry_id}.")
