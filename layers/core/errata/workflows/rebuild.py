"""Refills the index from the store, in place, so that it keeps answering meanwhile."""

import time

from errata.ports import Ports, Space
from errata.ports.store import Put
from errata.records.callers import DEFAULT_SPACE
from errata.storage.outbox import STATE_KEY, IndexState, Job, backlog, wake_indexer
from errata.storage.reader import Reader, encode
from errata.storage.transactions import Transaction, transact
from errata.telemetry import degradable
from errata.workflows import migration
from errata.workflows.index import indexed_entry

REBUILD = "rebuild"
_BATCH = 25


def start_rebuild(ports: Ports, generation: str | None = None) -> None:
    """Without `generation`, the index is not contacted: the indexer finds out whether it or its embedder is new."""

    def work(tx: Transaction) -> None:
        old = tx.get(IndexState, STATE_KEY)
        same = old is not None and old.embedder == ports.embedder_id and generation in (None, old.generation)
        state = IndexState(
            space=DEFAULT_SPACE,
            embedder=old.embedder if old and not generation else ports.embedder_id,
            generation=generation or (old.generation if old and same else ""),
            complete=bool(old and same and old.complete),
            rebuilding=True,
        )
        tx.put(state)
        tx.schedule(REBUILD, "all")
        tx.delete(migration.STATE_KEY)  # a restore may have brought records of an earlier format

    transact(Space(DEFAULT_SPACE, ports), work)
    ports.recent.forget(STATE_KEY)


def ensure_index(ports: Ports) -> None:
    """Make the index if it is missing, and refill it if it was lost or the embedder is another."""
    generation = ports.index.ensure()

    def known(tx: Transaction) -> IndexState:
        if not (state := tx.get(IndexState, STATE_KEY)):
            # The first job of a new deployment: all that the store holds is still in the outbox.
            state = IndexState(space=DEFAULT_SPACE, embedder=ports.embedder_id, generation=generation)
            tx.put(state)
        return state

    state = transact(Space(DEFAULT_SPACE, ports), known)
    if (state.embedder, state.generation) != (ports.embedder_id, generation):
        start_rebuild(ports, generation)
    if state.embedder != ports.embedder_id:
        with degradable("search"):
            ports.index.discard(state.embedder)


def continue_rebuild(ports: Ports, deadline: float) -> bool:
    """Queue a job for every entry. Returns False if the time ran out first."""
    while (state := Reader(ports.store).get(IndexState, STATE_KEY)) and state.rebuilding:
        if time.monotonic() > deadline:
            return False
        page = ports.store.scan(after=state.after, limit=1000)
        refs = [ref for item in page.items if (ref := indexed_entry(item.key))]
        for start in range(0, len(refs), _BATCH):
            ports.store.commit(
                [Put(encode(Job.of(ref, ports.now()))) for ref in refs[start : start + _BATCH]], durable=False
            )
        _advance(ports, state, page.after)
        with degradable("queue"):
            wake_indexer(ports.queue, refs)
    return True


def complete_if_drained(ports: Ports) -> None:
    def work(tx: Transaction) -> bool:
        state = tx.get(IndexState, STATE_KEY)
        if not state or state.complete or state.rebuilding or backlog(ports.store):
            return False
        tx.put(state.model_copy(update={"complete": True}))
        return True

    if transact(Space(DEFAULT_SPACE, ports), work):
        ports.recent.forget(STATE_KEY)


def _advance(ports: Ports, seen: IndexState, after: str | None) -> None:
    def work(tx: Transaction) -> None:
        if tx.get(IndexState, STATE_KEY) == seen:
            tx.put(seen.model_copy(update={"after": after, "rebuilding": after is not None}))

    transact(Space(DEFAULT_SPACE, ports), work)
