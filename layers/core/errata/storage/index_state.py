"""Whether the index matches the store: it does not after a change of embedder, or if it was lost."""

from typing import Literal

from errata.ports import Storage
from errata.ports.store import Key
from errata.records.base import Record
from errata.storage.reader import Reader

State = Literal["ready", "rebuilding"]
STATE_KEY = Key("index-state")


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
