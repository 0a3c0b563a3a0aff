"""Brings what an earlier release stored up to this format, while the service answers.

A record's new fields are filled in when it is read (`Record.upgraded`), always to the cautious side. The steps here do
what needs other records. Each may be repeated, and the walk goes on from where it stopped.
"""

import json
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from errata.language.normalise import question_id
from errata.language.personal_data import has_personal_data
from errata.ports import Ports, Space
from errata.ports.store import Item, Key
from errata.records.answers import AnswerRecord
from errata.records.base import FORMAT, Model, Record
from errata.records.cache import CacheEntry
from errata.records.callers import ADMIN, DEFAULT_SPACE
from errata.records.corrections import Content, Correction, Pointer, Version
from errata.records.memos import Memo
from errata.records.provenance import RetiredText, text_id
from errata.records.votes import Tally
from errata.storage.counts import space_in_use
from errata.storage.currency import retire_text
from errata.storage.reader import Reader, decode, walk_partition
from errata.storage.transactions import Transaction, transact

STATE_KEY = Key("migration")
_PAGE_ITEMS = 200
Kind = Literal["cache", "memos"]
_RECORDS: dict[Kind, type[CacheEntry] | type[Memo]] = {"cache": CacheEntry, "memos": Memo}
_SECONDS = 15


class Migration(Record):
    reached: int = 1  # every record is in this format or a later one
    after: str | None = None  # how far the walk to the next format has come

    def key(self) -> Key:
        return STATE_KEY


def migrate(ports: Ports, seconds: float = float("inf")) -> bool:
    """False if the time ran out first."""
    give_up = time.monotonic() + seconds
    while (state := _state(Reader(ports.store))).reached < FORMAT:
        page = ports.store.scan(after=state.after, limit=_PAGE_ITEMS)
        for item in page.items:
            if json.loads(item.body)["format"] == state.reached:
                _STEPS[state.reached](ports, item)
        spaces = {json.loads(item.body)["space"] for item in page.items}
        ports.counters.add([counter for name in spaces for counter in space_in_use(name)])
        transact(Space(DEFAULT_SPACE, ports), partial(_advance, seen=state, after=page.after))
        if page.after and time.monotonic() > give_up:
            return False
    return True


def _state(reader: Reader) -> Migration:
    return reader.get(Migration, STATE_KEY) or Migration(space=DEFAULT_SPACE)


def _advance(tx: Transaction, seen: Migration, after: str | None) -> None:
    if _state(tx) == seen:
        tx.put(Migration(space=DEFAULT_SPACE, reached=seen.reached + (after is None), after=after))


def _to_format_2(ports: Ports, item: Item) -> None:
    name, _, rest = item.key.partition.partition("#")
    space, kind = Space(name, ports), (rest.partition("#")[0], item.key.sort.partition("#")[0])
    if kind == ("correction", "-"):
        _migrate_correction(space, item)
    elif kind == ("memo", "-"):
        transact(space, lambda tx: _trace_memo(tx, item), durable=False)
    elif kind == ("votes", "tally") and (tally := decode(Tally, item)).flagged:
        transact(space, lambda tx: retire_text(tx, tally.ballot), durable=False)


def _migrate_correction(space: Space, item: Item) -> None:
    old = decode(Correction, item)
    versions = [decode(Version, each) for each in walk_partition(space.store, item.key.partition, "version#")]
    for content in [*versions, old] if old.version else []:
        transact(space, partial(_retire_texts, correction_id=old.id, version=content), durable=False)

    def work(tx: Transaction) -> None:
        correction = tx.get(Correction, item.key)
        if not correction:
            return
        if correction == old:
            public = _written_by_the_admin(versions)
            correction.private_wordings = [wording for wording in correction.wordings if wording not in public]
            tx.put(correction)
        # Case and symbols now count in more hashes than they did.
        for wording_id in map(question_id, correction.wordings if correction.holds_its_wordings else []):
            pointer = Pointer(space=space.name, wording_id=wording_id, correction_id=old.id, expires_at=old.expires_at)
            if not tx.get(Pointer, pointer.key()):
                tx.put(pointer)

    transact(space, work, durable=False)


def _retire_texts(tx: Transaction, correction_id: str, version: Content) -> None:
    right = text_id(version.correct_answer)
    if not tx.get(RetiredText, RetiredText.key_of(tx.space.name, right)):
        retire_text(tx, right, unless_served_by=correction_id)
    if version.wrong_answer and text_id(version.wrong_answer) != right:
        retire_text(tx, text_id(version.wrong_answer))


def _written_by_the_admin(versions: list[Version]) -> set[str]:
    """The wordings that cannot have come from an asker's message. An `answer_id` left a wrong answer behind."""
    first_in = {wording: version for version in reversed(versions) for wording in version.wordings}
    return {
        wording
        for wording, version in first_in.items()
        if version.corrected_by == ADMIN.id
        and not (version.wrong_answer and wording == version.original_question)
        and not has_personal_data(wording)
    }


def _trace_memo(tx: Transaction, item: Item) -> None:
    """While the answers behind a memo are still kept, they tell which texts and sources it rests on."""
    if not (memo := tx.get(Memo, item.key)):
        return
    keys = [AnswerRecord.key_of(memo.space, id) for id in memo.answer_ids]
    for answer in tx.unwatched().get_all(AnswerRecord, keys):
        if (wider := memo.made_from.including(answer.made_from)).can_be_kept:
            memo.made_from = wider
    tx.put(memo)


_STEPS: dict[int, Callable[[Ports, Item], None]] = {1: _to_format_2}


class Place(Model):
    kind: int = 0
    after: str | None = None


def release(space: Space, kinds: Sequence[Kind], at: Place, *, dry_run: bool) -> dict[Kind, int]:
    """How many of each kind. `at` moves on, and has passed the last kind when all is done."""
    give_up, counts = time.monotonic() + _SECONDS, dict.fromkeys(_RECORDS, 0)
    while at.kind < len(kinds) and time.monotonic() < give_up:
        kind = kinds[at.kind]
        page = space.store.listed(f"{space.name}#{kind}", after=at.after, limit=10)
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
        if isinstance(record, CacheEntry):
            tx.note("cache", record.id, "released")
