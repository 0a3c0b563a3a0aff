"""Read, decide, write: all or nothing, and run again if anything that was read has changed."""

import random
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import TypeVar

from errata.errors import Unavailable
from errata.ports import Space
from errata.ports.search import EntryRef
from errata.ports.store import ABSENT, Check, Counter, Delete, Item, Key, Put, Stale, Write
from errata.records.audit import AUDIT, Thing
from errata.records.base import R, Record, new_token
from errata.records.webhooks import EVENTS_JOB
from errata.storage import audit
from errata.storage.counts import space_in_use
from errata.storage.outbox import Announcement, Job, wake_indexer, webhooks_of
from errata.storage.reader import Reader, decode, encode
from errata.telemetry import degradable

T = TypeVar("T")
_PATIENCE_SECONDS = 20
# Threads that lost a race over one record take turns, instead of racing again.
_TURNS = [threading.RLock() for _ in range(64)]


class Transaction(Reader):
    def __init__(self, space: Space) -> None:
        super().__init__(space.store)
        self.space = space
        self._id = new_token()
        self._changes: dict[Key, Item | None] = {}
        self._jobs: dict[EntryRef, None] = {}
        self._increments: list[Counter] = []

    def get(self, kind: type[R], key: Key) -> R | None:
        if key in self._changes:
            item = self._changes[key]
            return decode(kind, item) if item else None
        return super().get(kind, key)

    @property
    def subject(self) -> Key | None:
        """The first key that it read."""
        return next(iter(self._items), None)

    @property
    def keys(self) -> set[Key]:
        """Each takes one write of a commit: those read or changed, and places for the audit log and the events."""
        lines = [Key(AUDIT, "#".join(key)) for key in self._changes if audit.is_audited(key)]
        return {*self._items, *self._changes, *lines, Key(EVENTS_JOB, self._id)}

    @property
    def changes(self) -> Mapping[Key, Item | None]:
        """None stands for a deletion."""
        return self._changes

    def put(self, record: Record) -> None:
        item = encode(record)
        self._changes[item.key] = item

    def delete(self, key: Key) -> None:
        self._changes[key] = None

    def schedule(self, kind: str, entry_id: str) -> None:
        """Have the indexer look at this entry again."""
        ref = EntryRef(self.space.name, kind, entry_id)
        self.put(Job.of(ref, self.space.now()))
        self._jobs[ref] = None

    def note(self, thing: Thing, thing_id: str, action: str) -> None:
        """A line of the audit log, for a change that it would not see by itself."""
        self.put(audit.entry(self.space, thing, thing_id, action))

    def count(self, *increments: Counter) -> None:
        """Statistics, added once the transaction has gone through."""
        self._increments.extend(increments)

    def take_counts(self) -> list[Counter]:
        """Remove the statistics so far, and return them."""
        taken, self._increments = self._increments, []
        return taken

    def merge(self, other: "Transaction") -> None:
        """Take on all that another has read and would do. The two must have no key in common."""
        self._items |= other._items
        self._changes |= other._changes
        self._jobs |= other._jobs
        self._increments += other._increments

    def commit(self, *, durable: bool = True) -> None:
        if self._changes:
            self._leave_traces()
            self._store.commit(self._writes(), durable=durable)
        if self._jobs:
            with degradable("queue"):
                wake_indexer(self.space.queue, list(self._jobs))
        if self._increments:
            with degradable("statistics"):
                self.space.counters.add(self._increments)

    def _leave_traces(self) -> None:
        space = self.space
        events = list(audit.events_of(space, self._items, self._changes))
        changes = {key: audit.Change(self._items.get(key), item) for key, item in self._changes.items()}
        lines = [line for key, change in changes.items() if (line := audit.entry_of(space, key, change))]
        for line in lines:
            self.put(line)
        if events and webhooks_of(space.store, space.name):
            job = Announcement(space=space.name, kind=EVENTS_JOB, id=self._id, queued_at=space.now(), events=events)
            self.put(job)
            self._jobs[job.ref] = None
        if lines or self._jobs:
            self.count(*space_in_use(space.name))

    def _writes(self) -> list[Write]:
        seen = {key: item.revision if item else ABSENT for key, item in self._items.items()}
        writes: list[Write] = [
            Put(item, seen.get(key)) if item else Delete(key, seen.get(key)) for key, item in self._changes.items()
        ]
        return writes + [Check(key, revision) for key, revision in seen.items() if key not in self._changes]


def transact(space: Space, work: Callable[[Transaction], T], *, durable: bool = True) -> T:
    """`work` may run several times, so it must act only through the transaction."""
    pause, give_up = 0.0, None
    with ExitStack() as turn:
        while True:
            began = time.monotonic()
            transaction = Transaction(space)
            result = work(transaction)
            try:
                transaction.commit(durable=durable)
                return result
            except Stale:
                pass
            if give_up is None:
                turn.enter_context(_TURNS[hash(transaction.subject) % len(_TURNS)])
                give_up = time.monotonic() + _PATIENCE_SECONDS
            elif time.monotonic() > give_up:
                raise Unavailable("Too many writers at once; nothing was written. Try again.", retry_after=1)
            else:
                # The rivals are in other processes. A pause that grows with an attempt's cost thins them out.
                pause = min(max(2 * pause, time.monotonic() - began), 2.0)
                time.sleep(random.uniform(0, pause))
