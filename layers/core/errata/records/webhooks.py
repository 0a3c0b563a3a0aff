"""Webhooks, the events that they are told of, and the deliveries that wait."""

from typing import Literal

from errata.ports.store import Key
from errata.records.base import Model, Record, in_time_order

WEBHOOKS = "webhooks"
DELIVERIES_PREFIX = "~deliveries#"  # no space has such a name
EVENTS_JOB, DELIVERY_JOB = "events", "delivery"
EventType = Literal["proposal.waiting", "answer.flagged", "correction.changed"]


class Event(Model):
    """It holds ids and no asker's words, as those could not be erased at the receiver."""

    id: str
    type: EventType | Literal["ping"]
    at: float
    data: dict[str, str | int | None]


class Webhook(Record):
    id: str
    url: str
    events: list[EventType]
    secret: str
    created_at: float

    @staticmethod
    def key_of(space: str, webhook_id: str) -> Key:
        return Key(WEBHOOKS, f"{space}#{webhook_id}")

    def key(self) -> Key:
        return self.key_of(self.space, self.id)


class Delivery(Record):
    webhook_id: str
    event: Event
    due_at: float
    attempts: int = 0

    @staticmethod
    def partition_of(webhook_id: str) -> str:
        return f"{DELIVERIES_PREFIX}{webhook_id}"

    def key(self) -> Key:
        return Key(self.partition_of(self.webhook_id), in_time_order(self.due_at, self.event.id))


class Attempt(Record):
    """A webhook's latest."""

    webhook_id: str
    at: float
    error: str | None

    @staticmethod
    def key_of(webhook_id: str) -> Key:
        return Key(f"{Delivery.partition_of(webhook_id)}#latest")

    def key(self) -> Key:
        return self.key_of(self.webhook_id)
