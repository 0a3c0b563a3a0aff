"""Which stands when a backup's entry meets the store.

A backup fills in what is missing. What is here stays unless the backup's is known to be newer, and what was revoked or
voted out stays out.
"""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from errata.language.normalise import question_id, same_answer
from errata.ports.store import Counter, Item, Key, Store
from errata.records.answers import AnswerRecord
from errata.records.audit import AuditEntry
from errata.records.base import Model, R, Record, in_time_order
from errata.records.cache import CacheEntry
from errata.records.callers import AppKey, Person, Revocation
from errata.records.corrections import Correction, Pointer, Version
from errata.records.erasures import Erasure
from errata.records.memos import Memo
from errata.records.provenance import Link, Provenance, RetiredText, SourceChange
from errata.records.review import ReviewItem
from errata.records.votes import Tally, VoteEvent, partition_of
from errata.storage.kinds import record_of
from errata.storage.reader import decode, encode
from errata.workflows.erasure import users_named, without_user

Reason = Literal["newer", "revoked", "voted_out", "removed", "erased", "reviewed"]
_BOARDS_THAT_FALL = ("complaints", "wrong-sources", "gaps", "hits-")


class Kept(Model):
    """Something that people know by name, and that was not put back as the backup has it."""

    kind: Literal["key", "person", "correction", "cached answer", "memo"]
    space: str
    id: str
    name: str
    reason: Reason


@dataclass(frozen=True)
class Decision:
    put: Sequence[Item] = ()
    delete: Sequence[Key] = ()
    kept: Reason | None = None  # why the backup's entry is left out, or changed
    entry: Item | None = None  # the backup's, without the words of erased users


@dataclass
class Present:
    """The store as one step of a restore sees it."""

    store: Store
    backup_made_at: float
    replacing: bool
    as_if_cleared: bool  # for the dry run of a replacing restore
    missing_keys_are_revoked: bool
    erased: Collection[tuple[str, str]]  # the space and id of each erasure that the backup does not know of
    _items: dict[Key, Item | None] = field(default_factory=dict)

    def load(self, keys: Sequence[Key]) -> None:
        if wanted := [key for key in keys if key not in self._items]:
            self._items |= dict.fromkeys(wanted) | self.store.get_many(wanted)

    def holds(self, key: Key) -> bool:
        self.load([key])
        return self._items[key] is not None

    def item(self, key: Key) -> Item | None:
        self.load([key])
        item = self._items[key]
        return None if item and self.as_if_cleared and not outlasts_replacing(item) else item

    def get(self, kind: type[R], key: Key) -> R | None:
        item = self.item(key)
        return decode(kind, item) if item else None


def outlasts_replacing(item: Item) -> bool:
    """The records that keep something out of service; the audit log; and the people, of whom one is restoring."""
    match record_of(item):
        case Revocation() | RetiredText() | SourceChange() | AuditEntry() | Person() | Erasure():
            return True
        case Tally() as tally:
            return tally.flagged or tally.deleted
        case Correction() as correction:
            return _withdrawn(correction)
    return False


def decide(present: Present, offered: Sequence[Item]) -> dict[Key, Decision]:
    cleaned = {item.key: _without_erased_users(present, item) for item in offered}
    records = [(item, record_of(item)) for item in cleaned.values() if item]
    present.load([key for item, record in records for key in (item.key, *_witnesses(record))])
    decided = {item.key: replace(_decide(present, item, record), entry=item) for item, record in records}
    return {key: decided.get(key, Decision(kept="erased")) for key in cleaned}


def _without_erased_users(present: Present, item: Item) -> Item | None:
    if not (present.erased and (users := users_named(item, lambda *erasure: erasure in present.erased))):
        return item
    stays = without_user(record_of(item), users)
    return encode(stays) if stays else None


def described(item: Item, reason: Reason) -> Kept | None:
    match record_of(item):
        case AppKey(space=space, id=id, name=name):
            return Kept(kind="key", space=space, id=id, name=name, reason=reason)
        case Person(space=space, id=id, name=name):
            return Kept(kind="person", space=space, id=id, name=name, reason="revoked")
        case Correction(space=space, id=id, original_question=name):
            return Kept(kind="correction", space=space, id=id, name=name[:200], reason=reason)
        case CacheEntry(space=space, id=id, question=name):
            return Kept(kind="cached answer", space=space, id=id, name=name[:200], reason=reason)
        case Memo(space=space, id=id, prompt=name):
            return Kept(kind="memo", space=space, id=id, name=name[:200], reason=reason)
    return None


def written_at(item: Item) -> float:
    """The latest time that the record gives for itself, or 0."""
    fields = json.loads(item.body)
    return float(
        max((at or 0 for name, at in fields.items() if name.endswith("_at") and name != "expires_at"), default=0)
    )


def shortfall(here: Counter | None, offered: Counter) -> Counter | None:
    """What to add so that no count is below the backup's. Adding loses none that is made meanwhile."""
    if here is None:
        return offered
    values = {name: n - here.values.get(name, 0) for name, n in offered.values.items() if n > here.values.get(name, 0)}
    if not values or offered.key.board.partition("#")[2].startswith(_BOARDS_THAT_FALL):
        return None
    stamp, expires_at = max(here.stamp or 0, offered.stamp or 0), max(here.expires_at or 0, offered.expires_at or 0)
    return Counter(offered.key, values, stamp or None, expires_at or None, offered.ranked)


def _witnesses(record: Record | None) -> list[Key]:
    """What its rule will read, so that a step takes one round trip."""
    match record:
        case AppKey():
            return [Revocation.key_of(record.id)]
        case CacheEntry():
            return [Tally.key_of(record.space, record.id, record.ballot), *_texts(record.space, record.made_from)]
        case Memo():
            return _texts(record.space, record.made_from)
        case Correction():
            pointers = [Pointer.key_of(record.space, question_id(wording), record.slot) for wording in record.wordings]
            return [Tally.key_of(record.space, record.id, record.ballot), *pointers]
    return []


def _decide(present: Present, item: Item, record: Record | None) -> Decision:
    here = present.item(item.key)
    if here and (replace(here, revision=item.revision) == item or _only_migrated(item, here)):
        return Decision()
    if here and isinstance(record, SourceChange):
        return _latest_changes(record, decode(SourceChange, here))
    if isinstance(record, Correction):
        return _correction(present, item, record)
    if here:
        return Decision([item]) if _supersedes(present, item, record, here) else Decision(kept="newer")
    rule = _WHEN_MISSING.get(type(record))
    return rule(present, item, record) if rule else Decision([item])


def _only_migrated(item: Item, here: Item) -> bool:
    """Whether what is here says all that the backup's entry does, in a later format."""
    old, new = json.loads(item.body), json.loads(here.body)
    return bool(old.pop("format") < new["format"]) and all(new.get(name, value) == value for name, value in old.items())


def _latest_changes(offered: SourceChange, here: SourceChange) -> Decision:
    passages = dict(sorted([*offered.passages.items(), *here.passages.items()]))
    both = here.model_copy(update={"changed_at": max(offered.changed_at, here.changed_at), "passages": passages})
    return Decision(kept="newer") if both == here else Decision([encode(both)])


def _supersedes(present: Present, item: Item, record: Record | None, here: Item) -> bool:
    lasts_longer = (item.expires_at or 0) > (here.expires_at or 0)
    match record:
        case Link():
            return lasts_longer
        case Pointer():
            owner = _owner(present, item.key)
            return owner is None or (owner.id == record.correction_id and lasts_longer)
        case Tally():
            return outlasts_replacing(item) and not outlasts_replacing(here)
        case Person():
            return record.removed
        case RetiredText() | Erasure():
            return written_at(item) > written_at(here)
    return False


def _key(present: Present, item: Item, key: AppKey) -> Decision:
    revoked = present.item(Revocation.key_of(key.id)) or (
        present.missing_keys_are_revoked and not present.holds(item.key)
    )
    return Decision(kept="revoked") if revoked else Decision([item])


def _revocation(present: Present, item: Item, revocation: Revocation) -> Decision:
    return Decision([item], delete=[AppKey.key_of(revocation.id)])


def _cache_entry(present: Present, item: Item, entry: CacheEntry) -> Decision:
    tally = present.get(Tally, Tally.key_of(entry.space, entry.id, entry.ballot))
    if tally and (tally.deleted or (tally.flagged and not entry.flagged)):
        return Decision(kept="voted_out")
    removed = not entry.flagged and _rests_on_a_retired_text(present, entry.space, entry.made_from)
    return Decision(kept="removed") if removed else Decision([item])


def _memo(present: Present, item: Item, memo: Memo) -> Decision:
    """A memo goes when its up-votes are taken back."""
    keys = [AnswerRecord.key_of(memo.space, answer_id) for answer_id in memo.answer_ids]
    present.load(keys)
    targets = {answer.target_id for key in keys if (answer := present.get(AnswerRecord, key))}
    since = f"history#{in_time_order(present.backup_made_at, '')}"
    for target_id in targets:
        later = present.store.query(partition_of(memo.space, target_id), prefix="history#", after=since).items
        if any(decode(VoteEvent, event).vote != "up" for event in later):
            return Decision(kept="voted_out")
    removed = _rests_on_a_retired_text(present, memo.space, memo.made_from)
    return Decision(kept="removed") if removed else Decision([item])


def _rests_on_a_retired_text(present: Present, space: str, made_from: Provenance) -> bool:
    """It would never be served again, and would only stand in the lists."""
    retired = (present.get(RetiredText, key) for key in _texts(space, made_from))
    return any(text and not text.unless_served_by for text in retired)


def _texts(space: str, made_from: Provenance) -> list[Key]:
    return [RetiredText.key_of(space, id) for id in made_from.texts]


def _review_item(present: Present, item: Item, waiting: ReviewItem) -> Decision:
    if waiting.kind == "memo":
        memo = present.get(Memo, Memo.key_of(waiting.space, waiting.target_id))
        reviewed = memo is not None and not memo.awaits_review
    else:
        correction = present.get(Correction, Correction.key_of(waiting.space, waiting.target_id))
        reviewed = correction is not None and waiting.id not in correction.reviews
    return Decision(kept="reviewed") if reviewed else Decision([item])


_WHEN_MISSING: dict[type, Callable[[Present, Item, Any], Decision]] = {
    AppKey: _key,
    Revocation: _revocation,
    CacheEntry: _cache_entry,
    Memo: _memo,
    ReviewItem: _review_item,
}


def _correction(present: Present, item: Item, offered: Correction) -> Decision:
    here = present.get(Correction, item.key)
    if here and not _may_replace(present, offered, here):
        return Decision(kept="voted_out" if _withdrawn(here) and not _withdrawn(offered) else "newer")
    restored = offered.model_copy(deep=True)
    kept = _leave_out_of_service(present, restored, here) or _yield_wordings(present, restored)
    history = []
    if here and not present.replacing:
        restored.reviews = here.reviews
        if restored.version <= here.version:
            restored.version = here.version + 1
            history = [encode(Version.model_validate(restored.model_dump()))]
    return Decision([item if restored == offered else encode(restored), *history], kept=kept)


def _may_replace(present: Present, offered: Correction, here: Correction) -> bool:
    if present.replacing and _withdrawn(here):
        return True
    # A proposal that was never published does not stand in the way of a correction.
    return offered.version > 0 and (here.version == 0 or offered.corrected_at > here.corrected_at)


def _leave_out_of_service(present: Present, restored: Correction, here: Correction | None) -> Reason | None:
    if restored.status != "live":
        return None
    if here and _withdrawn(here) and same_answer(here.correct_answer, restored.correct_answer):
        restored.status = here.status
        return "voted_out"
    tally = present.get(Tally, Tally.key_of(restored.space, restored.id, restored.ballot))
    if tally and tally.flagged:
        restored.status = "flagged"
        return "voted_out"
    return None


def _yield_wordings(present: Present, restored: Correction) -> Reason | None:
    """To the corrections that have taken them since."""
    if not restored.holds_its_wordings:
        return None
    owners = {
        wording: _owner(present, Pointer.key_of(restored.space, question_id(wording), restored.slot))
        for wording in restored.wordings
    }
    taken = [wording for wording, owner in owners.items() if owner and owner.id != restored.id]
    if restored.original_question in taken:
        restored.status = "rejected"
    restored.question_variants = [variant for variant in restored.question_variants if variant not in taken]
    return "newer" if taken else None


def _owner(present: Present, pointer_key: Key) -> Correction | None:
    pointer = present.get(Pointer, pointer_key)
    owner = pointer and present.get(Correction, Correction.key_of(pointer.space, pointer.correction_id))
    return owner if pointer and owner and owner.holds(pointer) else None


def _withdrawn(correction: Correction) -> bool:
    return correction.version > 0 and correction.status in ("flagged", "rejected")
