"""Reading and removing cached answers."""

from collections.abc import Callable

from errata.cache.records import KIND, CacheEntry, WaitingEntry
from errata.currency import retire_text_and_sweep
from errata.errors import NotFound
from errata.ports import Space
from errata.storage.pages import Records, listed
from errata.storage.records import Reader
from errata.storage.transactions import Transaction, transact


def get_entry(space: Space, entry_id: str) -> CacheEntry:
    if entry := Reader(space.ports.store).get(CacheEntry, CacheEntry.key_of(space.name, entry_id)):
        return entry
    raise NotFound(f"No cached answer has the id {entry_id}.")


def search(
    space: Space, after: str | None, limit: int, *, flagged: bool | None = None, text: str | None = None
) -> Records[CacheEntry]:
    words = (text or "").casefold().split()

    def keep(entry: CacheEntry) -> bool:
        content = f"{entry.question}\n{entry.answer}".casefold()
        return flagged in (None, entry.flagged) and all(word in content for word in words)

    filtered = bool(words) or flagged is not None
    return listed(space.ports.store, CacheEntry, f"{space.name}#cache", after, limit, keep if filtered else None)


def remove(space: Space, entry_id: str, when: Callable[[CacheEntry], bool] = lambda entry: True) -> bool:
    """Remove the entry, stored or waiting, if `when` holds for it. Returns whether there was one."""

    def work(tx: Transaction) -> bool:
        keys = [CacheEntry.key_of(space.name, entry_id), WaitingEntry.key_of(space.name, entry_id)]
        tx.load(keys)
        doomed = [key for key in keys if (entry := tx.get(CacheEntry, key)) and when(entry)]
        for key in doomed:
            tx.delete(key)
            tx.schedule(KIND, entry_id)
        return bool(doomed)

    return transact(space, work)


def delete(space: Space, entry_id: str) -> None:
    """The admin's word against an answer: its text is not cached or recalled again."""

    def work(tx: Transaction) -> None:
        keys = [CacheEntry.key_of(space.name, entry_id), WaitingEntry.key_of(space.name, entry_id)]
        if not (found := tx.get_all(CacheEntry, keys)):
            raise NotFound(f"No cached answer has the id {entry_id}.")
        retire_text_and_sweep(tx, found[0].ballot)
        for key in keys:
            tx.delete(key)
        tx.schedule(KIND, entry_id)

    transact(space, work)
