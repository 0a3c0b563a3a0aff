"""An example that was removed or changed must not live on in the cached answers that were written from it."""

from collections.abc import Sequence

from errata.cache import entries
from errata.cache.records import KIND as CACHE
from errata.memos.records import Memo
from errata.ports import Space
from errata.ports.store import Delete
from errata.storage.links import Link, follow
from errata.storage.transactions import Transaction


def tie_answer(tx: Transaction, entry_id: str, shown: Sequence[Memo]) -> bool:
    """False if a memo changed while the model wrote, and so the answer must not be cached."""
    space, current = tx.space, tx.get_all(Memo, [memo.key() for memo in shown])
    if [memo.elements for memo in current if memo.recallable] != [memo.elements for memo in shown]:
        return False
    expires_at = space.in_days(space.settings.cache_ttl_days)
    for memo in shown:
        tx.put(Link(space=space.name, topic=_topic(memo.id), kind=CACHE, id=entry_id, expires_at=expires_at))
    return True


def drop_answers(space: Space, memo_id: str) -> None:
    for link in follow(space.ports.store, _topic(memo_id), space.name):
        entries.remove(space, link.id)
        space.ports.store.commit([Delete(link.key())], durable=False)


def _topic(memo_id: str) -> str:
    return f"memo#{memo_id}"
