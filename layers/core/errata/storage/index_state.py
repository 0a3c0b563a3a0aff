"""Whether the index matches the store: it does not after a change of embedder, or if it was lost."""

from typing import Literal

from errata.ports import Ports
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


def current_state(ports: Ports) -> State:
    """Rebuilding an index that is whole leaves it "ready"."""
    return ports.recent.get(STATE_KEY, lambda: _read_state(ports))


def _read_state(ports: Ports) -> State:
    stored = Reader(ports.store).get(IndexState, STATE_KEY)
    return "ready" if not stored or (stored.complete and stored.embedder == ports.embedder_id) else "rebuilding"
