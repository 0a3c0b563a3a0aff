"""A source document changed: drop the cached answers that cited it, and have its corrections reviewed."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from errata.access.callers import DEFAULT_SPACE
from errata.cache import entries
from errata.cache.records import KIND as CACHE
from errata.corrections.moderation import mark_stale
from errata.corrections.records import KIND as CORRECTION
from errata.corrections.records import Correction
from errata.ports import Ports, Space
from errata.ports.store import Delete, Key, Put
from errata.storage.links import Link, follow, source_topic
from errata.storage.records import Record, decode, encode, walk_partition
from errata.storage.transactions import Transaction, transact

_EVERY_SPACE = "*"
_DOCUMENTS = "documents"


class SourceChange(Record):
    """Stops an answer that was made before the change from being cached after it."""

    topic: str
    changed_at: float

    @staticmethod
    def key_of(space: str, topic: str) -> Key:
        return Key(f"{space}#changed#{topic}")

    def key(self) -> Key:
        return self.key_of(self.space, self.topic)


class Document(Record):
    """A file of the docs folder, as last seen."""

    name: str
    fingerprint: str

    def key(self) -> Key:
        return Key(_DOCUMENTS, self.name)


@dataclass
class Invalidated:
    cache_entries: int = 0
    corrections: int = 0
    finished: bool = True


def invalidate(ports: Ports, space: str | None, source: str, seconds: float = float("inf")) -> Invalidated:
    """In one space, or with None in all. If the time runs out, calling again goes on."""
    give_up, topic = time.monotonic() + seconds, source_topic(source)
    expires_at = int(ports.now() + ports.settings.cache_ttl_days * 86_400)
    change = SourceChange(space=space or _EVERY_SPACE, topic=topic, changed_at=ports.now(), expires_at=expires_at)
    ports.store.commit([Put(encode(change))])
    done = Invalidated()
    for link in follow(ports.store, topic, space):
        if time.monotonic() > give_up:
            done.finished = False
            break
        home = Space(link.space, ports)
        if link.kind == CACHE:
            done.cache_entries += entries.remove(home, link.id, lambda entry: _cites(entry.sources, source))
        elif link.kind == CORRECTION:
            done.corrections += _mark_correction(home, link, source)
    return done


def invalidate_changed_documents(ports: Ports, fingerprints: Mapping[str, str]) -> None:
    """Compares with the stored fingerprints, so that changes made while the server was down count too."""
    documents = (decode(Document, item) for item in walk_partition(ports.store, _DOCUMENTS))
    known = {document.name: document.fingerprint for document in documents}
    for name in known.keys() | fingerprints.keys():
        if known.get(name) == fingerprints.get(name):
            continue
        if name in known:
            invalidate(ports, None, name)
        if name in fingerprints:
            document = Document(space=DEFAULT_SPACE, name=name, fingerprint=fingerprints[name])
            ports.store.commit([Put(encode(document))], durable=False)
        else:
            ports.store.commit([Delete(Key(_DOCUMENTS, name))], durable=False)


def changed_since(tx: Transaction, sources: Iterable[str], moment: float) -> bool:
    keys = [SourceChange.key_of(space, source_topic(s)) for s in sources for space in (tx.space.name, _EVERY_SPACE)]
    return any(change.changed_at >= moment for change in tx.get_all(SourceChange, keys))


def _mark_correction(space: Space, link: Link, source: str) -> bool:
    def work(tx: Transaction) -> bool:
        correction = tx.get(Correction, Correction.key_of(space.name, link.id))
        if not (correction and correction.holds_its_wordings and _cites(correction.cited_sources, source)):
            return False
        if "stale" in correction.reviews.values():
            return False
        mark_stale(tx, correction, source)
        return True

    return transact(space, work)


def _cites(cited: Iterable[str], source: str) -> bool:
    """Naming a document covers its passages, and naming a passage covers those who cite the whole document."""
    return any(one == source or one.startswith(f"{source}#") or source.startswith(f"{one}#") for one in cited)
