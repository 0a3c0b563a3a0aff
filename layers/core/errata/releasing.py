"""Format 1 did not record whom an answer was for. Its cached answers and memos wait for the admin's word."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Literal

from errata.cache.records import CacheEntry
from errata.memos.records import Memo
from errata.ports import Space
from errata.ports.store import Key
from errata.storage.records import Model, decode
from errata.storage.transactions import Transaction, transact

Kind = Literal["cache", "memos"]
_RECORDS: dict[Kind, type[CacheEntry] | type[Memo]] = {"cache": CacheEntry, "memos": Memo}
_SECONDS = 15


class Place(Model):
    kind: int = 0
    after: str | None = None


def release(space: Space, kinds: Sequence[Kind], at: Place, *, dry_run: bool) -> dict[Kind, int]:
    """How many of each kind. `at` moves on, and has passed the last kind when all is done."""
    give_up, counts = time.monotonic() + _SECONDS, dict.fromkeys(_RECORDS, 0)
    while at.kind < len(kinds) and time.monotonic() < give_up:
        kind = kinds[at.kind]
        page = space.ports.store.listed(f"{space.name}#{kind}", after=at.after, limit=10)
        held = [item.key for item in page.items if _is_held(decode(_RECORDS[kind], item))]
        if held and not dry_run:
            transact(space, partial(_release, kind=kind, keys=held))
        counts[kind] += len(held)
        at.kind, at.after = at.kind + (page.after is None), page.after
    return counts


def _is_held(record: object) -> bool:
    return isinstance(record, CacheEntry | Memo) and record.held


def _release(tx: Transaction, kind: Kind, keys: list[Key]) -> None:
    for record in filter(_is_held, tx.get_all(_RECORDS[kind], keys)):
        tx.put(record.model_copy(update={"shared": True, "held": False}))
