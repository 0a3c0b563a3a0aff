"""What was really said, kept behind an `answer_id` for votes and corrections."""

from typing import Literal

from errata.cache.records import CacheEntry, LatestAnswer, WaitingEntry
from errata.errors import Invalid, NotFound
from errata.ports import Space
from errata.ports.store import Key
from errata.storage.records import Reader, Record

Source = Literal["correction", "cache", "model", "none"]
MatchKind = Literal["exact", "semantic"]


class AnswerRecord(Record):
    id: str
    source: Source
    created_at: float
    question: str | None = None  # standing alone; None when the request skipped memory
    answer: str | None = None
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

    @staticmethod
    def key_of(space: str, answer_id: str) -> Key:
        return Key(f"{space}#answer#{answer_id}")

    def key(self) -> Key:
        return self.key_of(self.space, self.id)

    @property
    def target_id(self) -> str:
        """What votes on this answer are counted under."""
        return self.correction_id or self.cache_entry_id or self.id

    def standalone_question(self) -> str:
        if self.question is None:
            raise Invalid(
                "answer_id: that question leaned on earlier turns or was too long; give one that stands alone."
            )
        return self.question


def get_answer(space: Space, answer_id: str) -> AnswerRecord:
    if answer := Reader(space.ports.store).get(AnswerRecord, AnswerRecord.key_of(space.name, answer_id)):
        return answer
    days = space.settings.answer_ttl_days
    raise NotFound(f"answer_id: no answer has the id {answer_id}; answers are kept for {days:g} days.")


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
        )
    if latest := reader.get(LatestAnswer, keys[2]):
        return get_answer(space, latest.answer_id)
    raise NotFound(f"No answer was given under the cache entry id {entry_id}.")
