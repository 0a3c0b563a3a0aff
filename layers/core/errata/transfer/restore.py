"""A restore, one call at a time. The whole file is checked before anything is written."""

import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Literal

from errata.errors import Unavailable
from errata.ports import Actor, Ports, Space
from errata.ports.store import ABSENT, MAX_WRITES, Counter, CounterKey, Delete, Item, Key, Put, Stale, Store, Write
from errata.records.base import FORMAT, Model, Record
from errata.records.callers import AppKey, Revocation
from errata.records.corrections import Correction
from errata.records.provenance import EVERY_SPACE
from errata.storage import audit
from errata.storage.counts import board, coverage, live_corrections_key
from errata.storage.kinds import record_of
from errata.storage.outbox import Job, wake_indexer
from errata.storage.reader import encode
from errata.telemetry import degradable
from errata.transfer import precedence
from errata.transfer.backup import RestoreState, is_data, is_statistic, restore_state
from errata.transfer.backup_file import Position, damaged, read_entries
from errata.transfer.drafts import summed
from errata.transfer.precedence import Decision, Kept, Present, Reason
from errata.workflows.erasure import all_erasures
from errata.workflows.index import indexed_entry
from errata.workflows.migration import migrate
from errata.workflows.rebuild import start_rebuild

Phase = Literal["checking", "clearing", "writing", "migrating", "done"]
_SECONDS = 15
_ENTRIES_A_STEP = 25  # each can take up to three more writes with it
_ATTEMPTS = 5


class Counts(Model):
    """Of the store's items. Counters are only statistics, and are left out."""

    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    kept: int = 0
    expired: int = 0
    removed: int = 0


class Restore(Model):
    file_size: int
    replace: bool
    dry_run: bool
    actor: Actor
    phase: Phase = "checking"
    position: Position = Position()
    checked: Position | None = None  # where the check ended
    made_here: bool = False  # the backup is of this very deployment
    lacks_old_keys: bool = False  # it has keys of format 1 that the store has not
    has_old_records: bool = False
    clearing: Literal["items", "counters"] = "items"
    after: str | None = None
    counts: Counts = Counts()
    kept: dict[Reason, int] = {}

    @property
    def has_old_revocations(self) -> bool:
        """Format 1 revoked a key by deleting it. So a key that this deployment once had, and lacks, was revoked."""
        return self.made_here and self.lacks_old_keys


def advance(ports: Ports, restore: Restore, data: bytes) -> list[Kept]:
    """`data` is the file from `restore.position.offset` on. Returns what this call kept."""
    give_up = time.monotonic() + _SECONDS
    kept = []
    if restore.phase == "checking" and restore.checked:
        _record_old_revocations(ports.store, restore, data, give_up)
    elif restore.phase == "checking":
        _check(ports.store, restore, data, give_up)
    elif restore.phase == "clearing":
        _clear(ports, restore, give_up)
    elif restore.phase == "writing":
        kept = _write(ports, restore, data, give_up)
    if restore.phase == "migrating" and migrate(ports, give_up - time.monotonic()):
        restore.phase = "done"
    return kept


def _steps(restore: Restore, data: bytes, give_up: float) -> Iterator[list[Item | Counter]]:
    entries = read_entries(restore.position, data, restore.file_size)
    while step := list(islice(entries, _ENTRIES_A_STEP)):
        yield step
        if time.monotonic() > give_up:
            return


def _check(store: Store, restore: Restore, data: bytes, give_up: float) -> None:
    original = restore_state(store).original
    for step in _steps(restore, data, give_up):
        items = [entry for entry in step if isinstance(entry, Item)]
        if original and not restore.made_here:
            here = store.get_many([item.key for item in items])
            restore.made_here = any(_same_moment(item, here[item.key]) for item in items if item.key in here)
        restore.has_old_records |= any(_format(item) < FORMAT for item in items)
        restore.lacks_old_keys |= bool(_missing_old_keys(store, items))
    if restore.position.offset >= restore.file_size:
        restore.checked, restore.position = restore.position, Position()
        if restore.dry_run or not restore.has_old_revocations:
            _begin(store, restore)


def _format(item: Item) -> int:
    return Record.model_validate_json(item.body).format


def _same_moment(first: Item, second: Item) -> bool:
    return 0 < precedence.written_at(first) == precedence.written_at(second)


def _missing_old_keys(store: Store, entries: Sequence[Item | Counter]) -> list[AppKey]:
    items = [entry for entry in entries if isinstance(entry, Item) and _format(entry) == 1]
    keys = [record for item in items if isinstance(record := record_of(item), AppKey)]
    here = store.get_many([key.key() for key in keys])
    return [key for key in keys if key.key() not in here]


def _record_old_revocations(store: Store, restore: Restore, data: bytes, give_up: float) -> None:
    """In a pass of its own, because once the store is cleared every key is missing."""
    for step in _steps(restore, data, give_up):
        for key in _missing_old_keys(store, step):
            store.commit([Put(encode(Revocation(space=key.space, id=key.id)))])
    if _ended(restore):
        restore.position = Position()
        _begin(store, restore)


def _begin(store: Store, restore: Restore) -> None:
    if not restore.dry_run and (restore.replace or not restore.made_here):
        unfinished = restore.replace or restore_state(store).unfinished
        store.commit([Put(encode(RestoreState(unfinished=unfinished, original=False)))])
    restore.phase = "clearing" if restore.replace else "writing"


def _ended(restore: Restore) -> bool:
    if restore.position.offset < restore.file_size:
        return False
    if restore.position != restore.checked:
        raise damaged("The file changed while it was being restored; restore it again")
    return True


def _clear(ports: Ports, restore: Restore, give_up: float) -> None:
    while restore.phase == "clearing":
        clear = _clear_items if restore.clearing == "items" else _clear_counters
        restore.after = clear(ports, restore)
        if restore.after is None and restore.clearing == "items":
            restore.clearing = "counters"
        elif restore.after is None:
            restore.phase = "writing"
        if time.monotonic() > give_up:
            return


def _clear_items(ports: Ports, restore: Restore) -> str | None:
    for _ in range(_ATTEMPTS):
        page = ports.store.scan(after=restore.after, limit=MAX_WRITES // 3)
        doomed = [item for item in page.items if is_data(item.key) and not precedence.outlasts_replacing(item)]
        # The rebuild visits only what exists, so these jobs take the old vectors out.
        refs = [ref for item in doomed if (ref := indexed_entry(item.key))]
        jobs = [Put(encode(Job.of(ref, ports.now()))) for ref in refs]
        if doomed and not restore.dry_run:
            lines = _audit_lines(ports, restore, {item.key: audit.Change(item, None) for item in doomed})
            if not _committed(ports, [*(Delete(item.key, item.revision) for item in doomed), *jobs, *lines]):
                continue
            with degradable("queue"):
                wake_indexer(ports.queue, refs)
        restore.counts.removed += len(doomed)
        return page.after
    raise _busy()


def _clear_counters(ports: Ports, restore: Restore) -> str | None:
    if restore.dry_run:
        return None
    counters, after = ports.counters.scan(after=restore.after, limit=200)
    ports.counters.drop([counter.key for counter in counters if is_statistic(counter.key)])
    return after


def _write(ports: Ports, restore: Restore, data: bytes, give_up: float) -> list[Kept]:
    kept: list[Kept] = []
    erasures, made_at = all_erasures(ports.store), restore.checked.created_at if restore.checked else None
    erased = {(each.space, each.id) for each in erasures if (each.finished_at or ports.now()) >= (made_at or 0)}
    for step in _steps(restore, data, give_up):
        now = ports.now()
        current = [entry for entry in step if entry.expires_at is None or entry.expires_at > now]
        items = {entry.key: entry for entry in current if isinstance(entry, Item) and is_data(entry.key)}
        restore.counts.expired += sum(isinstance(entry, Item) for entry in step) - len(items)
        kept += _write_items(ports, restore, list(items.values()), erased)
        if not restore.dry_run:
            _write_counters(ports, [entry for entry in current if isinstance(entry, Counter)])
    if _ended(restore):
        if not restore.dry_run:
            start_rebuild(ports)
            ports.store.commit([Put(encode(RestoreState(original=restore_state(ports.store).original)))])
        restore.phase = "migrating" if restore.has_old_records and not restore.dry_run else "done"
    return kept


def _write_items(ports: Ports, restore: Restore, items: Sequence[Item], erased: set[tuple[str, str]]) -> list[Kept]:
    for _ in range(_ATTEMPTS):
        present = Present(
            ports.store,
            backup_made_at=restore.position.created_at or 0,
            replacing=restore.replace,
            as_if_cleared=restore.dry_run and restore.replace,
            missing_keys_are_revoked=restore.dry_run and restore.has_old_revocations,
            erased=erased,
        )
        decisions = precedence.decide(present, items)
        if restore.dry_run or _apply(ports, restore, present, decisions):
            kept = [_count(restore, decision, present.item(key)) for key, decision in decisions.items()]
            return list(filter(None, kept))
    raise _busy()


def _apply(ports: Ports, restore: Restore, present: Present, decisions: Mapping[Key, Decision]) -> bool:
    """Returns False if another writer came between."""
    written = {item.key: item for decision in decisions.values() for item in decision.put}
    before = {key: present.item(key) for key in written}
    writes: dict[Key, Write] = {key: Put(written[key], was.revision if was else ABSENT) for key, was in before.items()}
    writes |= {key: Delete(key) for decision in decisions.values() for key in decision.delete}
    changed = {key: audit.Change(present.item(key), written.get(key)) for key in writes}
    if writes and not _committed(ports, [*writes.values(), *_audit_lines(ports, restore, changed)]):
        return False
    changes = [(before[key], -1) for key in written] + [(item, 1) for item in written.values()]
    if increments := [increment for item, amount in changes for increment in _coverage(ports, item, amount)]:
        with degradable("statistics"):
            ports.counters.add(summed(increments))
    return True


def _audit_lines(ports: Ports, restore: Restore, changes: Mapping[Key, audit.Change]) -> list[Write]:
    space = Space(EVERY_SPACE, ports, restore.actor)
    lines = (audit.entry_of(space, key, change) for key, change in changes.items())
    return [Put(encode(line.model_copy(update={"cause": "restore"}))) for line in lines if line]


def _committed(ports: Ports, writes: Sequence[Write]) -> bool:
    try:
        ports.store.commit(writes)
    except Stale:
        return False
    for write in writes:
        ports.recent.forget(write.key)
    return True


def _count(restore: Restore, decision: Decision, before: Item | None) -> Kept | None:
    if decision.kept:
        restore.counts.kept += 1
        restore.kept[decision.kept] = restore.kept.get(decision.kept, 0) + 1
        return precedence.described(decision.entry, decision.kept) if decision.entry else None
    if not decision.put:
        restore.counts.unchanged += 1
    elif before:
        restore.counts.replaced += 1
    else:
        restore.counts.added += 1
    return None


def _write_counters(ports: Ports, counters: Sequence[Counter]) -> None:
    offered = [counter for counter in counters if is_statistic(counter.key) and not _is_coverage(ports, counter.key)]
    here = ports.counters.get_many([counter.key for counter in offered])
    if increments := [more for each in offered if (more := precedence.shortfall(here.get(each.key), each))]:
        ports.counters.add(increments)


def _coverage(ports: Ports, item: Item | None, amount: int) -> list[Counter]:
    correction = record_of(item) if item else None
    if not isinstance(correction, Correction) or correction.status != "live":
        return []
    return coverage(Space(correction.space, ports), correction, amount)


def _is_coverage(ports: Ports, key: CounterKey) -> bool:
    """These are counted again as corrections arrive: the backup's own totals know nothing of what else is here."""
    space = Space(key.board.partition("#")[0], ports)
    return key == live_corrections_key(space) or key.board == board(space, "tags")


def _busy() -> Unavailable:
    return Unavailable("Other writers keep getting in the way of the restore. Try again.", retry_after=1)
