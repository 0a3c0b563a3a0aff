"""Searches the audit log."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from errata.ports.store import Page, Store
from errata.records.audit import AUDIT, AuditEntry
from errata.records.base import in_time_order
from errata.storage.reader import Records, decode

_SEARCH_SECONDS = 10
_SEARCH_STEP = 500


@dataclass(frozen=True)
class Search:
    spaces: tuple[str, ...] | None  # None: every space, and what concerns them all
    actor: str | None = None
    thing: str | None = None  # a kind of thing, or one thing's id
    action: str | None = None
    since: float = 0
    until: float | None = None

    def finds(self, line: AuditEntry) -> bool:
        actors = (line.actor, line.actor.partition(":")[2], line.credential, (line.credential or "").partition(":")[2])
        return (
            (self.spaces is None or line.space in self.spaces)
            and (not self.actor or self.actor in actors)
            and (not self.thing or self.thing in (line.thing, line.thing_id))
            and (not self.action or self.action == line.action)
        )


def search(store: Store, wanted: Search, after: str | None, limit: int) -> Records[AuditEntry]:
    """Newest first. A search that runs out of time returns a place to go on from."""
    read, give_up = _pages(store, wanted.spaces), time.monotonic() + _SEARCH_SECONDS
    after = after or (None if wanted.until is None else in_time_order(wanted.until, ""))
    found: list[AuditEntry] = []
    step = limit + 1
    while True:
        page = read(after, step)
        for line in (decode(AuditEntry, item) for item in page.items):
            if line.at < wanted.since:
                return Records(found, None)
            if wanted.finds(line):
                if len(found) == limit:
                    return Records(found, after)
                found.append(line)
            after = line.key().sort
        after, step = page.after, _SEARCH_STEP
        if after is None or time.monotonic() > give_up:
            return Records(found, after)


def _pages(store: Store, spaces: tuple[str, ...] | None) -> Callable[[str | None, int], Page]:
    if spaces and len(spaces) == 1:
        partition = AuditEntry.partition_of(spaces[0])
        return lambda after, limit: store.query(partition, after=after, limit=limit, reverse=True)
    return lambda after, limit: store.listed(AUDIT, after=after, limit=limit)
