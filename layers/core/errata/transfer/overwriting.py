"""What a restore does to the store: it puts a backup's entries over those that are there, or clears them all."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from errata.corrections.records import KIND, Correction
from errata.errors import Unavailable
from errata.jobs.kinds import indexed_entry
from errata.ports import Ports, Space
from errata.ports.counters import Counter, CounterKey
from errata.ports.store import ABSENT, MAX_WRITES, Delete, Item, Key, Put, Stale, Write
from errata.review import ReviewItem
from errata.stats.counting import board, coverage, live_corrections_key
from errata.storage.outbox import Job, wake_indexer
from errata.storage.records import Model, decode, encode
from errata.telemetry import degradable
from errata.transfer.backup import is_data, is_statistic
from errata.transfer.grouping import summed

_ATTEMPTS = 5


class Counts(Model):
    """Of the store's items. Counters are only statistics, and are left out."""

    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    expired: int = 0
    removed: int = 0


def write_entries(
    ports: Ports, entries: Sequence[Item | Counter], counts: Counts, *, dry_run: bool, as_if_empty: bool
) -> None:
    now = ports.now()
    current = [entry for entry in entries if entry.expires_at is None or entry.expires_at > now]
    items = {entry.key: entry for entry in current if isinstance(entry, Item) and is_data(entry.key)}
    counters = [entry for entry in current if isinstance(entry, Counter) and not _is_coverage(ports, entry.key)]
    old = {} if as_if_empty else ports.store.get_many(list(items)) if dry_run else _overwrite(ports, items)
    if counters and not dry_run:
        ports.counters.put(counters)
    counts.expired += sum(isinstance(entry, Item) for entry in entries) - len(items)
    counts.added += len(items) - len(old)
    counts.unchanged += (same := sum(_same(item, items[key]) for key, item in old.items()))
    counts.replaced += len(old) - same


def clear_items(ports: Ports, after: str | None, counts: Counts, *, dry_run: bool) -> str | None:
    page = ports.store.scan(after=after, limit=MAX_WRITES // 2)
    keys = [item.key for item in page.items if is_data(item.key)]
    counts.removed += len(keys)
    if keys and not dry_run:
        # The rebuild visits only what exists, so these jobs take the old vectors out.
        refs = [ref for key in keys if (ref := indexed_entry(key))]
        try:
            ports.store.commit([*map(Delete, keys), *(Put(encode(Job.of(ref, ports.now()))) for ref in refs)])
        except Stale:
            raise _busy() from None
        with degradable("queue"):
            wake_indexer(ports, refs)
    return page.after


def clear_counters(ports: Ports, after: str | None, counts: Counts, *, dry_run: bool) -> str | None:
    if dry_run:
        return None
    counters, after = ports.counters.scan(after=after, limit=200)
    ports.counters.drop([counter.key for counter in counters if is_statistic(counter.key)])
    return after


def _overwrite(ports: Ports, items: Mapping[Key, Item]) -> dict[Key, Item]:
    """Returns what was there."""
    for _ in range(_ATTEMPTS):
        old = ports.store.get_many(list(items))
        changed = [item for key, item in items.items() if not (key in old and _same(old[key], item))]
        pairs = [(_correction(old.get(item.key)), _correction(item)) for item in changed]
        writes: list[Write] = [Put(item, old[item.key].revision if item.key in old else ABSENT) for item in changed]
        # Nobody could decide on an item of the review queue that its correction no longer lists.
        orphans = [
            Delete(ReviewItem.key_of(was.space, item_id))
            for was, now in pairs
            if was and now
            for item_id in was.reviews.keys() - now.reviews.keys()
        ]
        try:
            for start in range(0, len(orphans), MAX_WRITES):
                ports.store.commit(orphans[start : start + MAX_WRITES])
            if writes:
                ports.store.commit(writes)
        except Stale:
            continue
        increments = [one for was, now in pairs for one in (*_coverage(ports, was, -1), *_coverage(ports, now, 1))]
        if increments:
            with degradable("statistics"):
                ports.counters.add(summed(increments))
        return old
    raise _busy()


def _same(first: Item, second: Item) -> bool:
    return replace(first, revision=second.revision) == second


def _correction(item: Item | None) -> Correction | None:
    ref = item and indexed_entry(item.key)
    return decode(Correction, item) if item and ref and ref.kind == KIND else None


def _coverage(ports: Ports, correction: Correction | None, amount: int) -> list[Counter]:
    if not correction or correction.status != "live":
        return []
    return coverage(Space(correction.space, ports), correction.tags, correction.expires_at or 0, amount)


def _is_coverage(ports: Ports, key: CounterKey) -> bool:
    """These are counted again as corrections arrive: the backup's own totals know nothing of what else is here."""
    space = Space(key.board.partition("#")[0], ports)
    return key == live_corrections_key(space) or key.board == board(space, "tags")


def _busy() -> Unavailable:
    return Unavailable("Other writers keep getting in the way of the restore. Try again.", retry_after=1)
