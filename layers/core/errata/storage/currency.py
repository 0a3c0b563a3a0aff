"""Whether a cached answer or a memo still stands. It is asked on every read, so sweeps only free space."""

from collections.abc import Iterable, Iterator

from errata.ports import Space
from errata.ports.store import Store
from errata.records.corrections import Correction
from errata.records.memos import Memo
from errata.records.provenance import (
    EVERY_SPACE,
    RETIRED_JOB,
    Link,
    Provenance,
    RetiredText,
    SourceChange,
    correction_topic,
    memo_topic,
    source_topic,
    text_id,
    text_topic,
)
from errata.storage.reader import Reader, decode, walk_partition
from errata.storage.transactions import Transaction

# A correction this much older than an answer may not have been in the index yet when the answer was made.
_INDEXING_SECONDS = 300


def stands(reader: Reader, space: Space, made_from: Provenance) -> bool:
    """From the store alone, in one round trip as a rule."""
    texts = [RetiredText.key_of(space.name, id) for id in made_from.texts]
    corrections = [Correction.key_of(space.name, id) for id in made_from.corrections]
    memos = [Memo.key_of(space.name, id) for id in made_from.memos]
    topics = map(source_topic, made_from.sources)
    changes = [SourceChange.key_of(home, topic) for topic in topics for home in (space.name, EVERY_SPACE)]
    reader.load(texts + corrections + memos + changes)
    return (
        all(_serves(reader, space, each.unless_served_by, each.id) for each in reader.get_all(RetiredText, texts))
        and all(_serves(reader, space, id, text) for id, text in made_from.corrections.items())
        and {memo.id: memo.edition for memo in reader.get_all(Memo, memos) if memo.recallable} == made_from.memos
        and not any(change.outdates(made_from) for change in reader.get_all(SourceChange, changes))
    )


def predates(made_from: Provenance, near: Iterable[Correction]) -> bool:
    """Whether it was made without knowing of one of these corrections."""
    known_until = 0 if made_from.blind else made_from.made_at - _INDEXING_SECONDS
    return any(each.id not in made_from.corrections and each.starts_at > known_until for each in near)


def retire_text(tx: Transaction, id: str, *, unless_served_by: str | None = None) -> None:
    tx.put(RetiredText(space=tx.space.name, id=id, retired_at=tx.space.now(), unless_served_by=unless_served_by))


def retire_text_and_sweep(tx: Transaction, id: str) -> None:
    retire_text(tx, id)
    tx.schedule(RETIRED_JOB, id)


def link_to_provenance(tx: Transaction, kind: str, id: str, made_from: Provenance, expires_at: int | None) -> None:
    """So that a sweep finds the entry when something that it rests on goes."""
    topics = [
        *map(text_topic, made_from.texts),
        *map(correction_topic, made_from.corrections),
        *map(memo_topic, made_from.memos),
        *map(source_topic, made_from.sources),
    ]
    for topic in topics:
        tx.put(Link(space=tx.space.name, topic=topic, kind=kind, id=id, expires_at=expires_at))


def _serves(reader: Reader, space: Space, correction_id: str | None, text: str) -> bool:
    correction = reader.get(Correction, Correction.key_of(space.name, correction_id)) if correction_id else None
    return correction is not None and correction.in_force(space.now()) and text_id(correction.correct_answer) == text


def follow(store: Store, topic: str, space: str | None, after: str | None = None) -> Iterator[Link]:
    """The links of one space, or with None of all."""
    for item in walk_partition(store, f"link#{topic}", f"{space}#" if space else "", after):
        yield decode(Link, item)
