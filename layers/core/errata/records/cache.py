"""What is stored for a cached answer. All of one question's records in one scope share a partition."""

from typing import Any

from errata.language.normalise import digest, normalise
from errata.ports.store import Key, Listing
from errata.records.base import Record, in_time_order
from errata.records.provenance import Provenance, text_id

KIND = "cache"


def entry_id_of(space: str, scope: str, question: str) -> str:
    return digest(space, scope, normalise(question))


def cache_source(scope: str | None) -> str:
    return f"cache:{digest(scope) if scope else 'all'}"


def _key(space: str, entry_id: str, sort: str) -> Key:
    return Key(f"{space}#cache#{entry_id}", sort)


class CacheEntry(Record):
    id: str
    scope: str
    scope_name: str | None = None  # the request's `scope`
    question: str
    answer: str
    answer_id: str
    sources: list[str] = []
    guided_by: list[str] = []
    extras: dict[str, dict[str, Any]] = {}  # what the provider sent beside the text
    made_from: Provenance = Provenance()
    memo_scope: str = ""
    held: bool = False  # stored by format 1, which did not record whom an answer was for
    created_at: float
    feedback_score: int = 0
    flagged: bool = False
    counter_examples: list[str] = []
    typed_by: dict[str, str] = {}  # the author of each counter-example, by its hash

    @staticmethod
    def key_of(space: str, entry_id: str) -> Key:
        return _key(space, entry_id, "entry")

    def key(self) -> Key:
        return self.key_of(self.space, self.id)

    def listing(self) -> Listing | None:
        return Listing(f"{self.space}#cache", in_time_order(self.created_at, self.id))

    @property
    def ballot(self) -> str:
        """Votes belong to an answer's text, so they count before it is stored and outlast it."""
        return text_id(self.answer)

    @property
    def rests_on(self) -> Provenance:
        """Clearing a cache outdates it, as a changed document would."""
        caches = [cache_source(scope) for scope in (None, self.scope, self.scope_name)]
        return self.made_from.including(Provenance(sources=caches))

    @property
    def shared(self) -> bool:
        return not self.held

    @classmethod
    def upgraded(cls, fields: dict[str, Any]) -> dict[str, Any]:
        made_from = Provenance(
            made_at=fields["created_at"],
            texts=[text_id(fields["answer"])],
            corrections=fields["drew_on"],
            sources=fields["sources"],
        )
        return {"made_from": made_from, "held": True}


class WaitingEntry(CacheEntry):
    """An answer that the indexer has yet to store."""

    is_refresh: bool = False  # its asker passed the stored one over as too old

    @staticmethod
    def key_of(space: str, entry_id: str) -> Key:
        return _key(space, entry_id, "waiting")

    def listing(self) -> None:
        return None


class Suppression(Record):
    """While it lasts, no answer is stored under this id."""

    id: str

    @staticmethod
    def key_of(space: str, entry_id: str) -> Key:
        return _key(space, entry_id, "suppressed")

    def key(self) -> Key:
        return self.key_of(self.space, self.id)


class LatestAnswer(Record):
    """Lets a vote by `cache_entry_id` find an answer that was not cached."""

    id: str
    answer_id: str

    @staticmethod
    def key_of(space: str, entry_id: str) -> Key:
        return _key(space, entry_id, "latest")

    def key(self) -> Key:
        return self.key_of(self.space, self.id)
