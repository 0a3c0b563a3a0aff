"""What a transaction's changes mean to the team: its lines of the audit log, and the events for its webhooks.

Both are worked out from the records themselves, so no feature can change one without leaving its trace.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from errata.ports import Space
from errata.ports.store import Item, Key
from errata.records.audit import AuditEntry, Thing
from errata.records.base import Record, new_token
from errata.records.callers import AppKey, Person
from errata.records.corrections import Correction
from errata.records.memos import Memo
from errata.records.review import ReviewItem
from errata.records.votes import Tally
from errata.records.webhooks import Event, EventType, Webhook
from errata.storage.kinds import kind_of
from errata.storage.reader import decode

_AUDITED = (Correction, Memo, AppKey, Person, Webhook)
_NAME_CHARS = 200
# What follows from votes, from the indexer's work, or from another field.
_BOOKKEEPING = {
    *("format", "version", "corrected_by", "corrected_at", "answered_by", "correction_count", "typed_by"),
    *("ballot", "feedback_score", "reviews", "up_votes", "created_by", "answer_ids", "question_ids", "made_from"),
    *("gist", "error", "phrases_by_admin"),
}
_OPENED = {"disputed": "disputed", "stale": "marked stale"}


class Change(NamedTuple):
    """Of one key. None stands for an item that is absent."""

    before: Item | None
    after: Item | None


def is_audited(key: Key) -> bool:
    return kind_of(key) in _AUDITED


def entry(space: Space, thing: Thing, thing_id: str, action: str, /, **details: Any) -> AuditEntry:
    line = {"space": space.name, "id": new_token(), "at": space.now(), "thing": thing, "thing_id": thing_id}
    who = {"actor": space.actor.id, "credential": space.actor.credential}
    expires_at = space.in_days(space.settings.audit_ttl_days)
    return AuditEntry.model_validate(line | who | {"action": action, "expires_at": expires_at} | details)


def entry_of(space: Space, key: Key, change: Change) -> AuditEntry | None:
    """None if nothing changed but bookkeeping."""
    kind = kind_of(key)
    if kind is None or kind not in _AUDITED:
        return None
    before, after = (decode(kind, item) if item else None for item in change)
    fields = _changed_fields(before, after) if before and after else []
    if not ((record := after or before) and (action := _action(before, after, fields))):
        return None
    thing, thing_id, name = _described(record)
    version = record.version if isinstance(record, Correction) else None
    details = {"space": _space_of(record), "name": name and name[:_NAME_CHARS], "fields": fields, "version": version}
    return entry(space, thing, thing_id, action, **details)


def events_of(space: Space, read: Mapping[Key, Item | None], written: Mapping[Key, Item | None]) -> Iterator[Event]:
    for key, item in written.items():
        kind, before = kind_of(key), read.get(key)
        if kind is ReviewItem and item and key in read and not before:
            yield from _waiting(space, decode(ReviewItem, item))
        elif kind is Tally and item and (tally := decode(Tally, item)).flagged:
            if not (before and decode(Tally, before).flagged):
                thing = "correction" if Correction.key_of(space.name, tally.target_id) in written else "cache"
                yield _event(space, "answer.flagged", thing=thing, id=tally.target_id, reason="votes")
        elif kind is Correction and (line := entry_of(space, key, Change(before, item))) and _concerns_askers(line):
            yield _event(space, "correction.changed", id=line.thing_id, action=line.action, version=line.version)


def _waiting(space: Space, item: ReviewItem) -> Iterator[Event]:
    if item.kind in _OPENED:
        yield _event(space, "answer.flagged", thing="correction", id=item.target_id, reason=item.kind)
    else:
        yield _event(space, "proposal.waiting", id=item.id, kind=item.kind, target_id=item.target_id)


def _concerns_askers(line: AuditEntry) -> bool:
    return bool(line.version) and line.action not in ("proposed", "dismissed", *_OPENED.values())


def _event(space: Space, event_type: EventType, **data: str | int | None) -> Event:
    return Event(id=new_token(), type=event_type, at=space.now(), data=data)


def _changed_fields(before: Record, after: Record) -> list[str]:
    changed = [name for name, value in after if name not in _BOOKKEEPING and value != getattr(before, name)]
    if isinstance(before, Memo) and isinstance(after, Memo):
        unasked = {"status"} if after.phrases_by_admin or before.phrases_by_admin else {"status", "phrases"}
        return [name for name in changed if name not in unasked]
    return [name for name in changed if name != "expires_at"] or changed  # alone, it is a renewal


def _action(before: Record | None, after: Record | None, fields: list[str]) -> str | None:
    match before, after:
        case AppKey(), None:
            return "revoked"
        case _, None:
            return "deleted"
        case Person(removed=False), Person(removed=True):
            return "removed"
        case (None, Correction(version=0)) | (None, Memo(awaits_review=True)):
            return "proposed"
        case None, Person(subject=str()):
            return "signed in"
        case None, _:
            return "created"
        case Correction() as old, Correction() as new:
            return _correction_action(old, new, fields)
        case Memo() as old, Memo() as new:
            return _memo_action(old, new, fields)
    return "changed" if fields else None


def _correction_action(before: Correction, after: Correction, fields: list[str]) -> str | None:
    opened = [kind for id, kind in after.reviews.items() if id not in before.reviews]
    closed = before.reviews.keys() - after.reviews.keys()
    if before.status != after.status:
        return {"live": "published", "pending": "proposed"}.get(after.status, after.status)
    if fields and after.version:
        return "changed"
    if opened:
        return _OPENED.get(opened[0], "proposed")
    return "dismissed" if closed else None


def _memo_action(before: Memo, after: Memo, fields: list[str]) -> str | None:
    if (before.status == "cancelled") != (after.status == "cancelled"):
        return "cancelled" if after.status == "cancelled" else "created"
    if before.awaits_review and not after.awaits_review:
        return "published"
    if fields:
        return "changed"
    return "retried" if before.status == "failed" and after.status == "pending" else None


def _described(record: Record) -> tuple[Thing, str, str | None]:
    """Its kind, its id, and a name if it has one that is nobody's private words."""
    match record:
        case Correction():
            return "correction", record.id, record.public_wording() if record.version else None
        case Memo():
            return "memo", record.id, record.prompt if record.prompt_public else None
        case Person():
            return "person", record.id, f"{record.name} ({record.role})"
        case Webhook():
            return "webhook", record.id, urlsplit(record.url).hostname  # the path is often a secret
        case AppKey():
            return "key", record.id, record.name
    raise TypeError(type(record))


def _space_of(record: Record) -> str:
    only_one = isinstance(record, Person) and record.spaces and len(record.spaces) == 1 and record.spaces[0]
    return only_one or record.space
