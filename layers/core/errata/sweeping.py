"""Frees the room of cached answers and memos that no longer stand. None of them is served meanwhile."""

from errata.cache import entries
from errata.cache.records import KIND as CACHE
from errata.currency import stands
from errata.memos.records import KIND as MEMO
from errata.memos.records import Memo
from errata.memos.retiring import retire
from errata.ports import Space
from errata.storage.links import Link, follow, text_topic
from errata.storage.records import Reader


def sweep_text(space: Space, text_id: str) -> None:
    sweep_topic(space, text_topic(text_id))


def sweep_topic(space: Space, topic: str) -> None:
    for link in follow(space.ports.store, topic, space.name):
        drop_if_outdated(space, link)


def drop_if_outdated(space: Space, link: Link) -> bool:
    reader = Reader(space.ports.store)
    if link.kind == CACHE:
        # A flagged entry stays for the admin to see.
        return entries.remove(space, link.id, lambda it: not (it.flagged or stands(reader, space.name, it.made_from)))
    memo = reader.get(Memo, Memo.key_of(space.name, link.id)) if link.kind == MEMO else None
    if memo and not stands(reader, space.name, memo.made_from):
        retire(space, memo)
        return True
    return False
