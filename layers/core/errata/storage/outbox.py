"""What the index still lacks. A job is written with the change itself, so a failed queue send loses nothing."""

import json
from collections.abc import Sequence
from typing import Literal

from errata.ports import Storage
from errata.ports.search import EntryRef
from errata.ports.store import Key, Queue, Store
from errata.records.base import Record
from errata.records.webhooks import WEBHOOKS, Event, Webhook
from errata.storage.reader import Reader, decode, walk_partition

OUTBOX = "outbox"
State = Literal["ready", "rebuilding"]
STATE_KEY = Key("index-state")


class Job(Record):
    kind: str
    id: str
    queued_at: float

    @staticmethod
    def key_of(ref: EntryRef) -> Key:
        return Key(OUTBOX, "#".join(ref))

    @classmethod
    def of(cls, ref: EntryRef, now: float) -> "Job":
        return cls(space=ref.space, kind=ref.kind, id=ref.id, queued_at=now)

    @property
    def ref(self) -> EntryRef:
        return EntryRef(self.space, self.kind, self.id)

    def key(self) -> Key:
        return self.key_of(self.ref)


class Announcement(Job):
    """The job of telling webhooks what one transaction did."""

    events: list[Event]


def webhooks_of(store: Store, space: str) -> list[Webhook]:
    return [decode(Webhook, item) for item in walk_partition(store, WEBHOOKS, f"{space}#")]


def wake_indexer(queue: Queue, refs: Sequence[EntryRef]) -> None:
    queue.send([json.dumps(ref._asdict()) for ref in refs])


def backlog(store: Store) -> int:
    return store.count(OUTBOX)


class IndexState(Record):
    embedder: str
    generation: str  # the index's own token
    complete: bool = True  # False while a new index is being filled
    rebuilding: bool = False
    after: str | None = None  # how far the rebuild's walk through the store has come

    def key(self) -> Key:
        return STATE_KEY


def current_state(storage: Storage, embedder_id: str) -> State:
    """Rebuilding an index that is whole leaves it "ready"."""
    return storage.recent.get(STATE_KEY, lambda: _read_state(storage, embedder_id))


def _read_state(storage: Storage, embedder_id: str) -> State:
    stored = Reader(storage.store).get(IndexState, STATE_KEY)
    return "ready" if not stored or (stored.complete and stored.embedder == embedder_id) else "rebuilding"
