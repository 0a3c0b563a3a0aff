"""The review queue. Approving an item puts or keeps its content in service; rejecting it does not."""

from typing import Any, Literal

from errata.language.normalise import digest
from errata.ports.store import Key, Listing
from errata.records.base import Record, in_time_order
from errata.records.corrections import Content, Correction, with_unknown_origin

ReviewKind = Literal["correction", "variant", "counter_example", "memo", "disputed", "stale"]
_SUPPORTERS_KEPT = 500


class ReviewItem(Record):
    id: str
    kind: ReviewKind
    target_id: str  # the correction or the memo
    created_at: float
    supporters: list[str] = []
    content: Content | None = None  # of a proposed correction
    text: str | None = None  # a variant, a counter-example, a dispute's latest comment, or the source that changed
    takes_from: str | None = None  # the correction that has the proposed question as a variant, and would lose it
    asker: str | None = None  # who typed a variant or a counter-example

    @staticmethod
    def key_of(space: str, item_id: str) -> Key:
        return Key(f"{space}#review#{item_id}")

    @staticmethod
    def id_of(kind: ReviewKind, target_id: str, detail: str = "") -> str:
        return digest(kind, target_id, detail)[:32]

    def key(self) -> Key:
        return self.key_of(self.space, self.id)

    def listing(self) -> Listing:
        return Listing(f"{self.space}#review", in_time_order(self.created_at, self.id))

    @classmethod
    def upgraded(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return {"content": fields["content"] and with_unknown_origin(fields["content"])}

    def support(self, *people: str) -> None:
        self.supporters = list(dict.fromkeys([*self.supporters, *people]))[:_SUPPORTERS_KEPT]


class Decision(Record):
    """What it takes to undo a reviewer's decision, kept for a short while."""

    items: list[ReviewItem]  # the one that was decided, and then the doubts that were closed with it
    before: Correction
    outcome: tuple[int, str]  # the version and status that it left

    @staticmethod
    def key_of(space: str, item_id: str) -> Key:
        return Key(f"{space}#decision#{item_id}")

    def key(self) -> Key:
        return self.key_of(self.space, self.items[0].id)
