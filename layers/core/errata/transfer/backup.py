"""Walks the whole store, in pieces that fit a reply."""

import time
from typing import Literal

from errata import VERSION as RELEASE
from errata.errors import Conflict
from errata.ports import Ports
from errata.ports.store import CounterKey, Key, Store
from errata.records.base import Model, Record
from errata.records.verdicts import JUDGE_PREFIX
from errata.records.webhooks import DELIVERIES_PREFIX, WEBHOOKS
from errata.storage.outbox import OUTBOX, STATE_KEY
from errata.storage.reader import Reader
from errata.transfer.backup_file import VERSION, CounterLine, Header, ItemLine, Tally, as_line
from errata.transfer.uploads import PARTITION_PREFIX
from errata.workflows.erasure import all_erasures

RESTORE_KEY = Key("restore")
UNFINISHED = "A restore that replaces everything is unfinished, so data is missing; run it again."
# A reply takes 6 MB, and base64 adds a third. One step can pass the first of these by the second.
_PIECE_BYTES = 2_000_000
_STEP_BYTES = 2_000_000
_STEP_ITEMS = 500
_SECONDS = 10
_OWN_STATE = (OUTBOX, STATE_KEY.partition, RESTORE_KEY.partition, "migration", WEBHOOKS)
_OWN_PREFIXES = (PARTITION_PREFIX, JUDGE_PREFIX, DELIVERIES_PREFIX)


class RestoreState(Record):
    """What a deployment remembers of the restores made into it."""

    space: str = "*"
    unfinished: bool = False  # a restore has begun to delete, and has not yet put the backup in place
    original: bool = True  # nothing here came from another deployment, and nothing was cleared

    def key(self) -> Key:
        return RESTORE_KEY


def restore_state(store: Store) -> RestoreState:
    return Reader(store).get(RestoreState, RESTORE_KEY) or RestoreState()


class Progress(Model):
    part: Literal["items", "counters", "done"] = "items"
    after: str | None = None
    step: int = _STEP_ITEMS
    tally: Tally = Tally()

    @property
    def entries(self) -> int:
        return self.tally.lines - 1


def is_data(key: Key) -> bool:
    """The rest describes the state of one deployment, or an upload on its way in."""
    return key.partition not in _OWN_STATE and not key.partition.startswith(_OWN_PREFIXES)


def is_statistic(key: CounterKey) -> bool:
    """Quotas belong to the deployment that spent them, and the marks of who came today to those people."""
    return key.board != "quota" and not key.board.endswith("#seen")


def backup_piece(ports: Ports, progress: Progress) -> bytes:
    """The next lines of the file. `progress` moves on past them."""
    if restore_state(ports.store).unfinished:
        # A nightly backup would put half of the data in place of the file that has all of it.
        raise Conflict(f"{UNFINISHED} No backup is made until then.", code="restore_unfinished")
    if not all(erasure.finished_at for erasure in all_erasures(ports.store)):
        raise Conflict("An end user is being erased; make the backup when that is done.", code="erasure_unfinished")
    give_up = time.monotonic() + _SECONDS
    piece = bytearray()
    if not progress.tally.lines:
        _append(piece, progress, [as_line(Header(errata_backup=VERSION, release=RELEASE, created_at=ports.now()))])
    while progress.part != "done":
        _append(piece, progress, _step(ports, progress))
        if len(piece) > _PIECE_BYTES or time.monotonic() > give_up:
            break
    if progress.part == "done":
        piece += as_line(progress.tally.trailer()) + b"\n"
    return bytes(piece)


def _step(ports: Ports, progress: Progress) -> list[bytes]:
    if progress.part == "items":
        items, after = ports.store.scan(after=progress.after, limit=progress.step)
        lines = [as_line(ItemLine.of(item)) for item in items if is_data(item.key)]
    else:
        counters, after = ports.counters.scan(after=progress.after, limit=progress.step)
        lines = [as_line(CounterLine.of(counter)) for counter in counters if is_statistic(counter.key)]
    size = sum(map(len, lines))
    if size > _STEP_BYTES:
        progress.step = max(1, len(lines) * _STEP_BYTES // size // 2)
        return []
    if size < _STEP_BYTES / 2:
        progress.step = min(2 * progress.step, _STEP_ITEMS)
    progress.after = after
    if after is None:
        progress.part = "counters" if progress.part == "items" else "done"
    return lines


def _append(piece: bytearray, progress: Progress, lines: list[bytes]) -> None:
    for line in lines:
        progress.tally.add(line)
        piece += line + b"\n"
