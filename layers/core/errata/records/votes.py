"""What is stored for votes. The target is a correction or a cache entry; a ballot is one of its answers."""

from typing import Literal

from errata.language.normalise import digest
from errata.ports.store import Key
from errata.records.base import Record, in_time_order

Choice = Literal["up", "down", "none"]
Reason = Literal["wrong_answer", "wrong_match"]
WEIGHTS: dict[Choice, int] = {"up": 1, "down": -1, "none": 0}


def partition_of(space: str, target_id: str) -> str:
    return f"{space}#votes#{target_id}"


class Tally(Record):
    target_id: str
    ballot: str
    score: int = 0
    flagged: bool = False  # for good: the same answer is not reinstated
    deleted: bool = False

    @staticmethod
    def key_of(space: str, target_id: str, ballot: str) -> Key:
        return Key(partition_of(space, target_id), f"tally#{ballot}")

    def key(self) -> Key:
        return self.key_of(self.space, self.target_id, self.ballot)


class Vote(Record):
    """One voter's standing vote."""

    target_id: str
    ballot: str
    voter: str
    vote: Choice
    comment: str | None = None
    cast_at: float | None = None  # unknown for format 1

    @staticmethod
    def key_of(space: str, target_id: str, ballot: str, voter: str) -> Key:
        return Key(partition_of(space, target_id), f"vote#{ballot}#{digest(voter)[:32]}")

    def key(self) -> Key:
        return self.key_of(self.space, self.target_id, self.ballot, self.voter)


class VoteEvent(Record):
    """A line of the history."""

    id: str
    target_id: str
    answer_id: str
    voter: str
    vote: Choice
    reason: Reason | None = None
    comment: str | None = None
    feedback_score: int
    created_at: float

    def key(self) -> Key:
        return Key(partition_of(self.space, self.target_id), f"history#{in_time_order(self.created_at, self.id)}")
