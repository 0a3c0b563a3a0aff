"""Steers a restore through its phases, one call at a time. The whole file is checked before anything is written."""

import time
from itertools import islice
from typing import Literal

from errata.jobs.rebuilding import start_rebuild
from errata.ports import Ports
from errata.storage.records import Model
from errata.transfer.backup_reading import Position, damaged, read_entries
from errata.transfer.overwriting import Counts, clear_counters, clear_items, write_entries

Phase = Literal["checking", "clearing", "writing", "done"]
_SECONDS = 15
_ENTRIES_A_STEP = 40  # a correction can take further writes with it


class Restore(Model):
    file_size: int
    replace: bool
    dry_run: bool
    phase: Phase = "checking"
    position: Position = Position()
    checked: Position | None = None  # where the check ended
    clearing: Literal["items", "counters"] = "items"
    after: str | None = None
    counts: Counts = Counts()


def advance(ports: Ports, restore: Restore, data: bytes) -> None:
    """`data` is the file from `restore.position.offset` on."""
    give_up = time.monotonic() + _SECONDS
    if restore.phase == "checking":
        _check(restore, data)
    elif restore.phase == "clearing":
        _clear(ports, restore, give_up)
    elif restore.phase == "writing":
        _write(ports, restore, data, give_up)


def _check(restore: Restore, data: bytes) -> None:
    for _ in read_entries(restore.position, data, restore.file_size):
        pass
    if restore.position.offset >= restore.file_size:
        restore.checked, restore.position = restore.position, Position()
        restore.phase = "clearing" if restore.replace else "writing"


def _clear(ports: Ports, restore: Restore, give_up: float) -> None:
    while restore.phase == "clearing":
        clear = clear_items if restore.clearing == "items" else clear_counters
        restore.after = clear(ports, restore.after, restore.counts, dry_run=restore.dry_run)
        if restore.after is None and restore.clearing == "items":
            restore.clearing = "counters"
        elif restore.after is None:
            restore.phase = "writing"
        if time.monotonic() > give_up:
            return


def _write(ports: Ports, restore: Restore, data: bytes, give_up: float) -> None:
    entries = read_entries(restore.position, data, restore.file_size)
    while step := list(islice(entries, _ENTRIES_A_STEP)):
        write_entries(
            ports, step, restore.counts, dry_run=restore.dry_run, as_if_empty=restore.dry_run and restore.replace
        )
        if time.monotonic() > give_up:
            break
    if restore.position.offset >= restore.file_size:
        if restore.position != restore.checked:
            raise damaged("The file changed while it was being restored; restore it again")
        if not restore.dry_run:
            start_rebuild(ports)
        restore.phase = "done"
