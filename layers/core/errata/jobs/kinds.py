"""What the indexer does for each kind of entry. Every step may be repeated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from errata.cache import retiring
from errata.cache.records import KIND as CACHE
from errata.cache.records import CacheEntry
from errata.cache.storing import store_waiting_answer
from errata.corrections.records import KIND as CORRECTION
from errata.corrections.records import Correction
from errata.corrections.versions import retire_copies
from errata.errors import ErrataError
from errata.memos import processing as memos
from errata.memos import retiring as wrong_memos
from errata.memos.parts import parts_of
from errata.memos.records import KIND as MEMO
from errata.memos.records import Memo
from errata.neighbours import wording_parts
from errata.ports import Space
from errata.ports.index import EntryRef, Part
from errata.ports.store import ABSENT, Check, Delete, Key, Stale
from errata.provenance import RetiredText, text_id
from errata.storage.links import correction_topic, memo_topic
from errata.storage.records import Reader, walk_partition
from errata.storage.transactions import Transaction, transact
from errata.sweeping import sweep_text, sweep_topic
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
    prepare: Callable[[Space, str], Searchable]  # runs even while the index is down
    finish: Callable[[Space, str], None] = lambda space, entry_id: None  # once the index has it
    fail: Callable[[Space, str, Exception], None] = lambda space, entry_id, error: None  # the job will run again


def _live_correction(space: Space, correction_id: str) -> Correction | None:
    correction = Reader(space.ports.store).get(Correction, Correction.key_of(space.name, correction_id))
    return correction if correction and correction.status == "live" else None


def _prepare_correction(space: Space, correction_id: str) -> Searchable:
    live = _live_correction(space, correction_id)
    sweep_topic(space, correction_topic(correction_id))
    if not live:
        _erase_history_if_deleted(space, correction_id)
        return Searchable()
    transact(space, lambda tx: _mark_copies(tx, live), durable=False)
    if live.wrong_answer:
        sweep_text(space, text_id(live.wrong_answer))
    retiring.retire_by_hash(space, live)
    wrong_memos.retire_by_hash(space, live)
    complaints.settle(space, live.wordings)
    return Searchable(wording_parts(space, live.wordings), expires_at=live.expires_at)


def _mark_copies(tx: Transaction, live: Correction) -> None:
    """Nothing runs when a correction expires, so its text is marked beforehand."""
    if not tx.get(RetiredText, RetiredText.key_of(live.space, text_id(live.correct_answer))):
        retire_copies(tx, live)


def _finish_correction(space: Space, correction_id: str) -> None:
    if live := _live_correction(space, correction_id):
        retiring.retire_paraphrases(space, live)
        wrong_memos.retire_paraphrases(space, live)


def _erase_history_if_deleted(space: Space, correction_id: str) -> None:
    store, key = space.ports.store, Correction.key_of(space.name, correction_id)
    for item in walk_partition(store, key.partition, "version#"):
        try:
            store.commit([Delete(item.key), Check(key, ABSENT)], durable=False)
        except Stale:
            return


def _prepare_cache_entry(space: Space, entry_id: str) -> Searchable:
    store_waiting_answer(space, entry_id)
    entry = Reader(space.ports.store).get(CacheEntry, CacheEntry.key_of(space.name, entry_id))
    return Searchable(wording_parts(space, [entry.question]), entry.scope, entry.expires_at) if entry else Searchable()


def _prepare_memo(space: Space, memo_id: str) -> Searchable:
    sweep_topic(space, memo_topic(memo_id))
    if not (memo := memos.begin(space, memo_id)):
        return Searchable()
    try:
        return Searchable(parts_of(memo, space.ports.embedder.embed), memo.audience, memo.expires_at)
    except ErrataError as error:
        if memo.status == "completed":  # the index keeps the vectors that it has
            raise
        return Searchable(parts_of(memo, None), memo.audience, memo.expires_at, shortfall=error)


KINDS = {
    CORRECTION: Kind(Correction.key_of, _prepare_correction, _finish_correction),
    CACHE: Kind(CacheEntry.key_of, _prepare_cache_entry),
    MEMO: Kind(Memo.key_of, _prepare_memo, memos.complete, memos.fail),
}


def indexed_entry(key: Key) -> EntryRef | None:
    """The entry whose main record has this key."""
    parts = key.partition.split("#")
    if len(parts) == len(EntryRef._fields) and parts[1] in KINDS:
        ref = EntryRef(*parts)
        return ref if KINDS[ref.kind].key_of(ref.space, ref.id) == key else None
    return None
