"""What the indexer does for each kind of entry. Every step may be repeated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from errata import cache
from errata.corrections.contradictions import note_rivals
from errata.corrections.versions import retire_copies
from errata.errors import ErrataError
from errata.matching.neighbours import wording_parts
from errata.memos import life
from errata.memos.parts import parts_of
from errata.ports import Search, Space
from errata.ports.search import EntryRef, Part
from errata.ports.store import ABSENT, Check, Delete, Key, Stale
from errata.records.cache import KIND as CACHE
from errata.records.cache import CacheEntry
from errata.records.corrections import KIND as CORRECTION
from errata.records.corrections import Correction
from errata.records.memos import KIND as MEMO
from errata.records.memos import Memo
from errata.records.provenance import Link, RetiredText, correction_topic, memo_topic, text_id, text_topic
from errata.storage.currency import follow, stands
from errata.storage.reader import Reader, walk_partition
from errata.storage.transactions import Transaction, transact
from errata.votes import complaints


@dataclass(frozen=True)
class Searchable:
    """What the index should hold for an entry; with no parts, nothing."""

    parts: Sequence[Part] = ()
    scope: str = ""
    expires_at: int | None = None
    shortfall: Exception | None = None  # these parts are a stopgap: they are written, and the job fails with this


@dataclass(frozen=True)
class Kind:
    key_of: Callable[[str, str], Key]
    prepare: Callable[[Space, Search, str], Searchable]  # runs even while the index is down
    finish: Callable[[Space, Search, str], None] = lambda space, search, entry_id: None  # once the index has it
    fail: Callable[[Space, str, Exception], None] = lambda space, entry_id, error: None  # the job will run again


def _live_correction(space: Space, correction_id: str) -> Correction | None:
    correction = Reader(space.store).get(Correction, Correction.key_of(space.name, correction_id))
    return correction if correction and correction.status == "live" else None


def _prepare_correction(space: Space, search: Search, correction_id: str) -> Searchable:
    live = _live_correction(space, correction_id)
    sweep_topic(space, correction_topic(correction_id))
    if not live:
        _erase_history_if_deleted(space, correction_id)
        return Searchable()
    transact(space, lambda tx: _mark_copies(tx, live), durable=False)
    if live.wrong_answer:
        sweep_text(space, text_id(live.wrong_answer))
    if _applies_to_all(space, live):
        cache.retire_by_hash(space, live)
        life.retire_by_hash(space, live)
    complaints.settle(space, live.wordings)
    return Searchable(wording_parts(search.embedder, live.wordings), expires_at=live.expires_at)


def _applies_to_all(space: Space, live: Correction) -> bool:
    """Any other leaves cached answers and memos where they are, for the askers and the days that it does not cover."""
    return live.in_force(space.now()) and not live.context and live.valid_until is None


def _mark_copies(tx: Transaction, live: Correction) -> None:
    """Nothing runs when a correction expires, so its text is marked beforehand."""
    if not tx.get(RetiredText, RetiredText.key_of(live.space, text_id(live.correct_answer))):
        retire_copies(tx, live)


def _finish_correction(space: Space, search: Search, correction_id: str) -> None:
    if not (live := _live_correction(space, correction_id)):
        return
    note_rivals(space, search, live)
    if _applies_to_all(space, live):
        cache.retire_paraphrases(space, search, live)
        life.retire_paraphrases(space, search, live)


def _erase_history_if_deleted(space: Space, correction_id: str) -> None:
    store, key = space.store, Correction.key_of(space.name, correction_id)
    for item in walk_partition(store, key.partition, "version#"):
        try:
            store.commit([Delete(item.key), Check(key, ABSENT)], durable=False)
        except Stale:
            return


def _prepare_cache_entry(space: Space, search: Search, entry_id: str) -> Searchable:
    cache.store_waiting_answer(space, search, entry_id)
    entry = Reader(space.store).get(CacheEntry, CacheEntry.key_of(space.name, entry_id))
    return (
        Searchable(wording_parts(search.embedder, [entry.question]), entry.scope, entry.expires_at)
        if entry
        else Searchable()
    )


def _prepare_memo(space: Space, search: Search, memo_id: str) -> Searchable:
    sweep_topic(space, memo_topic(memo_id))
    if not (memo := life.begin(space, memo_id)):
        return Searchable()
    try:
        return Searchable(parts_of(memo, search.embedder.embed), memo.audience, memo.expires_at)
    except ErrataError as error:
        if memo.status == "completed":  # the index keeps the vectors that it has
            raise
        return Searchable(parts_of(memo, None), memo.audience, memo.expires_at, shortfall=error)


KINDS = {
    CORRECTION: Kind(Correction.key_of, _prepare_correction, _finish_correction),
    CACHE: Kind(CacheEntry.key_of, _prepare_cache_entry),
    MEMO: Kind(Memo.key_of, _prepare_memo, life.complete, life.fail),
}


def indexed_entry(key: Key) -> EntryRef | None:
    """The entry whose main record has this key."""
    parts = key.partition.split("#")
    if len(parts) == len(EntryRef._fields) and parts[1] in KINDS:
        ref = EntryRef(*parts)
        return ref if KINDS[ref.kind].key_of(ref.space, ref.id) == key else None
    return None


def sweep_text(space: Space, text_id: str) -> None:
    """Sweeps only free room: what no longer stands is not served meanwhile."""
    sweep_topic(space, text_topic(text_id))


def sweep_topic(space: Space, topic: str) -> None:
    for link in follow(space.store, topic, space.name):
        drop_if_outdated(space, link)


def drop_if_outdated(space: Space, link: Link) -> bool:
    reader = Reader(space.store)
    if link.kind == CACHE:
        # A flagged entry stays for the admin to see.
        return cache.remove(space, link.id, lambda it: not (it.flagged or stands(reader, space, it.made_from)))
    memo = reader.get(Memo, Memo.key_of(space.name, link.id)) if link.kind == MEMO else None
    if memo and not stands(reader, space, memo.made_from):
        life.retire(space, memo)
        return True
    return False
