"""What is stored for a cached answer. All of one question's records in one scope share a partition."""

from errata.normalise import digest, normalise
from errata.ports.store import Key, Listing
from errata.storage.records import Record, in_time_order

KIND = "cache"


def entry_id_of(space: str, scope: str, question: str) -> str:
    return digest(space, scope, normalise(question))


def ballot_of(answer: str) -> str:
    """Votes belong to an answer's text, so they count before it is stored and outlast it."""
    return digest(*answer.split())[:32]


def _key(space: str, entry_id: str, sort: str) -> Key:
    return Key(f"{space}#cache#{entry_id}", sort)


class CacheEntry(Record):
    id: str
    scope: str
    question: str
    answer: str
    answer_id: str
    sources: list[str] = []
    drew_on: dict[str, str] = {}  # the related corrections that the model was shown: their answers' ballots, by id
    created_at: float
    feedback_score: int = 0
    flagged: bool = False
    counter_examples: list[str] = []

    @staticmethod
    def key_of(space: str, entry_id: str) -> Key:
        return _key(space, entry_id, "entry")

    def key(self) -> Key:
        return self.key_of(self.space, self.id)

    def listing(self) -> Listing | None:
        return Listing(f"{self.space}#cache", in_time_order(self.created_at, self.id))

    @property
    def ballot(self) -> str:
        return ballot_of(self.answer)


class WaitingEntry(CacheEntry):
    """An answer that the indexer has yet to store."""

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
