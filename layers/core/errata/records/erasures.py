"""The record that an end user was erased."""

from errata.language.normalise import digest
from errata.ports import Actor
from errata.ports.store import Key
from errata.records.base import Record

ERASURES, ERASURE_JOB = "erasures", "erasure"
ERASED = "erased"  # stands where the name did


def erasure_id(caller_id: str) -> str:
    """Not keyed, as it must mean the same in the deployment that a backup is restored into."""
    return digest(caller_id)[:32]


class Erasure(Record):
    """Stays for good, so that no older backup brings the user's words back."""

    id: str
    actor: Actor
    finished_at: float | None = None
    after: str | None = None  # how far the walk through the store has come
    walks: int = 0
    removed: int = 0
    anonymised: int = 0
    to_reword: list[str] = []  # corrections that have no question but the user's

    @staticmethod
    def key_of(space: str, id: str) -> Key:
        return Key(ERASURES, f"{space}#{id}")

    def key(self) -> Key:
        return self.key_of(self.space, self.id)
