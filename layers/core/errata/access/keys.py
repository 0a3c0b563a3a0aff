"""App keys."""

import hmac
import secrets
from collections.abc import Sequence
from typing import Any

from errata.errors import NotFound
from errata.language.normalise import digest
from errata.ports import Space
from errata.ports.store import Store
from errata.recent import RecentReads
from errata.records.callers import Caller
from errata.records.keys import AppKey, Revocation
from errata.storage.reader import Reader, Records, listed
from errata.storage.transactions import Transaction, transact

KEY_PREFIX = "ek_"
_ID_CHARS = 24


def create_key(space: Space, name: str, **defaults: Any) -> tuple[AppKey, str]:
    secret = KEY_PREFIX + secrets.token_urlsafe(32)
    sha256 = digest(secret)
    key = AppKey(space=space.name, id=sha256[:_ID_CHARS], name=name, sha256=sha256, created_at=space.now(), **defaults)
    transact(space, lambda tx: tx.put(key))
    return key, secret


def find_key(store: Store, recent: RecentReads, secret: str) -> AppKey | None:
    sha256 = digest(secret)
    key = AppKey.key_of(sha256[:_ID_CHARS])
    record = recent.get(key, lambda: Reader(store).get(AppKey, key))
    return record if record and hmac.compare_digest(record.sha256, sha256) else None


def list_keys(store: Store, spaces: Sequence[str] | None, after: str | None, limit: int) -> Records[AppKey]:
    return listed(store, AppKey, "keys", after, limit, (lambda key: key.space in spaces) if spaces else None)


def revoke_key(space: Space, recent: RecentReads, caller: Caller, key_id: str) -> None:
    key = AppKey.key_of(key_id)

    def work(tx: Transaction) -> None:
        record = tx.get(AppKey, key)
        if not (record and caller.covers([record.space])):
            raise NotFound(f"No key has the id {key_id}.")
        tx.delete(key)
        tx.put(Revocation(space=record.space, id=key_id))

    transact(space, work)
    recent.forget(key)
