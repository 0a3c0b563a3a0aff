"""A source document changed: what was written from it no longer stands, and its corrections need review."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from errata.corrections.review import mark_stale
from errata.ports import ERRATA_ITSELF, Actor, Ports, Space
from errata.ports.store import Delete, Key, Put
from errata.records.base import Record
from errata.records.cache import KIND as CACHE
from errata.records.callers import DEFAULT_SPACE
from errata.records.corrections import KIND as CORRECTION
from errata.records.corrections import Correction
from errata.records.provenance import (
    ANY_DOCUMENT,
    ANY_NEW_DOCUMENT,
    EVERY_SPACE,
    Link,
    SourceChange,
    cites,
    source_topic,
)
from errata.storage.currency import follow
from errata.storage.reader import decode, encode, walk_partition
from errata.storage.transactions import Transaction, transact
from errata.workflows.index import drop_if_outdated

_DOCUMENTS = "documents"
_PASSAGES_TOLD_APART = 200


class Document(Record):
    """A file of the docs folder, as last seen."""

    name: str
    fingerprint: str

    def key(self) -> Key:
        return Key(_DOCUMENTS, self.name)


@dataclass
class Invalidated:
    cache_entries: int = 0
    memos: int = 0
    corrections: int = 0
    finished: bool = True


def invalidate(
    ports: Ports, space: str | None, source: str, seconds: float = float("inf"), actor: Actor = ERRATA_ITSELF
) -> Invalidated:
    """In one space, or with None in all. It takes effect at once. A sweep that runs out of time can go on."""
    give_up, scope = time.monotonic() + seconds, Space(space or EVERY_SPACE, ports, actor)
    change, done = transact(scope, lambda tx: _note_change(tx, source)), Invalidated()
    after = change.unfinished[1] if change.unfinished and change.unfinished[0] == source else None
    unfinished = None
    for link in follow(ports.store, change.topic, space, after):
        home = Space(link.space, ports, actor)
        if link.kind == CORRECTION:
            done.corrections += _mark_correction(home, link, source)
        elif link.kind == CACHE:
            done.cache_entries += drop_if_outdated(home, link)
        else:
            done.memos += drop_if_outdated(home, link)
        if time.monotonic() > give_up:
            done.finished, unfinished = False, (source, link.key().sort)
            break
    if after or unfinished:
        transact(scope, lambda tx: tx.put(_change_of(tx, source).model_copy(update={"unfinished": unfinished})))
    return done


def invalidate_changed_documents(ports: Ports, fingerprints: Mapping[str, str]) -> None:
    """Compares with the stored fingerprints, so that changes made while the server was down count too."""
    documents = (decode(Document, item) for item in walk_partition(ports.store, _DOCUMENTS))
    known = {document.name: document.fingerprint for document in documents}
    changed = [name for name in known.keys() | fingerprints.keys() if known.get(name) != fingerprints.get(name)]
    if changed:
        invalidate(ports, None, ANY_DOCUMENT)
    if fingerprints.keys() - known.keys():
        invalidate(ports, None, ANY_NEW_DOCUMENT)
    for name in changed:
        if name in known:
            invalidate(ports, None, name)
        if name in fingerprints:
            document = Document(space=DEFAULT_SPACE, name=name, fingerprint=fingerprints[name])
            ports.store.commit([Put(encode(document))], durable=False)
        else:
            ports.store.commit([Delete(Key(_DOCUMENTS, name))], durable=False)


def _change_of(tx: Transaction, source: str) -> SourceChange:
    new = SourceChange(space=tx.space.name, topic=source_topic(source))
    return tx.get(SourceChange, new.key()) or new


def _note_change(tx: Transaction, source: str) -> SourceChange:
    change = _change_of(tx, source)
    if "#" in source and len(change.passages) < _PASSAGES_TOLD_APART:
        change.passages[source] = tx.space.now()
    else:
        change.changed_at, change.passages = tx.space.now(), {}
    change.noted_at = tx.space.now()
    tx.put(change)
    if tx.space.actor != ERRATA_ITSELF:
        tx.note("source", source, "invalidated")
    return change


def _mark_correction(space: Space, link: Link, source: str) -> bool:
    def work(tx: Transaction) -> bool:
        correction = tx.get(Correction, Correction.key_of(space.name, link.id))
        if not (correction and correction.holds_its_wordings and cites(correction.cited_sources, source)):
            return False
        if "stale" in correction.reviews.values():
            return False
        mark_stale(tx, correction, source)
        return True

    return transact(space, work)
