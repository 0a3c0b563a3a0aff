"""A line of the audit log."""

from typing import Literal

from errata.ports.store import Key, Listing
from errata.records.base import Record, in_time_order

AUDIT = "audit"
Thing = Literal["correction", "memo", "cache", "source", "key", "person", "webhook", "user", "index"]


class AuditEntry(Record):
    """It names what changed, and holds none of an end user's private words."""

    id: str
    at: float
    actor: str
    credential: str | None = None  # the key or the personal token that the actor used
    thing: Thing
    thing_id: str
    action: str
    name: str | None = None  # what people know the thing by
    fields: list[str] = []  # those that changed
    version: int | None = None
    cause: Literal["restore"] | None = None

    @staticmethod
    def partition_of(space: str) -> str:
        return f"{space}#{AUDIT}"

    def key(self) -> Key:
        return Key(self.partition_of(self.space), in_time_order(self.at, self.id))

    def listing(self) -> Listing:
        return Listing(AUDIT, self.key().sort)
