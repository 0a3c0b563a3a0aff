"""Which kind of record a key holds, for what works on any item: the audit log, erasure and restore."""

from errata.ports.store import Item, Key
from errata.records.answers import AnswerRecord
from errata.records.audit import AUDIT, AuditEntry
from errata.records.base import Record
from errata.records.cache import CacheEntry, WaitingEntry
from errata.records.callers import AppKey, Person, Revocation
from errata.records.corrections import Correction, Pointer, Version
from errata.records.erasures import ERASURES, Erasure
from errata.records.memos import Memo
from errata.records.provenance import Link, RetiredText, SourceChange
from errata.records.review import Decision, ReviewItem
from errata.records.votes import Tally, Vote, VoteEvent
from errata.records.webhooks import WEBHOOKS, Webhook
from errata.storage.reader import decode

# By the word in the partition's name, and the sort key up to its first "#".
_KINDS: dict[tuple[str, str], type[Record]] = {
    ("key", "-"): AppKey,
    ("key", "revoked"): Revocation,
    ("person", "-"): Person,
    ("answer", "-"): AnswerRecord,
    ("correction", "-"): Correction,
    ("correction", "version"): Version,
    ("review", "-"): ReviewItem,
    ("decision", "-"): Decision,
    ("cache", "entry"): CacheEntry,
    ("cache", "waiting"): WaitingEntry,
    ("memo", "-"): Memo,
    ("votes", "tally"): Tally,
    ("votes", "vote"): Vote,
    ("votes", "history"): VoteEvent,
    ("retired", "-"): RetiredText,
    ("changed", "-"): SourceChange,
}
_SINGLE_PARTITIONS: dict[str, type[Record]] = {WEBHOOKS: Webhook, ERASURES: Erasure}
_TOPICS = ("question", "correction", "memo", "text", "source")


def kind_of(key: Key) -> type[Record] | None:
    """A partition is named SPACE#WORD#ID or SPACE#WORD; for what belongs to the whole deployment, WORD#ID or WORD."""
    parts, sort = key.partition.split("#", 2), key.sort.split("#")
    if not parts[1:]:
        return _SINGLE_PARTITIONS.get(key.partition)
    if parts[1:] == [AUDIT]:
        return AuditEntry
    if parts[-2] in _TOPICS and sort[2:]:  # a link's sort key is SPACE#KIND#ID
        return Link
    return Pointer if parts[-2] == "wording" else _KINDS.get((parts[-2], sort[0]))


def record_of(item: Item) -> Record | None:
    kind = kind_of(item.key)
    return decode(kind, item) if kind else None
