"""Apps' keys, and named people with their personal tokens."""

import hmac
import secrets
from collections.abc import Sequence
from typing import Any

from errata.errors import Forbidden, NotFound
from errata.language.normalise import digest
from errata.ports import Space
from errata.ports.store import Store
from errata.recent import RecentReads
from errata.records.callers import PEOPLE, AppKey, Caller, Person, Revocation
from errata.settings import Role
from errata.storage.reader import Reader, Records, listed
from errata.storage.transactions import Transaction, transact

KEY_PREFIX = "ek_"
_ID_CHARS = 24
TOKEN_PREFIX = "ep_"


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


def add_person(
    space: Space,
    name: str,
    role: Role,
    spaces: Sequence[str] | None,
    *,
    subject: str | None = None,
    expires_at: int | None = None,
) -> tuple[Person, str]:
    token = TOKEN_PREFIX + secrets.token_urlsafe(32)
    person = Person(
        id=digest(token)[:_ID_CHARS],
        name=name,
        role=role,
        spaces=None if spaces is None else sorted(set(spaces)),
        sha256=digest(token),
        created_at=space.now(),
        subject=subject,
        expires_at=expires_at,
    )
    transact(space, lambda tx: tx.put(person))
    return person, token


def find_person(store: Store, recent: RecentReads, token: str, now: float) -> Person | None:
    key = Person.key_of(digest(token)[:_ID_CHARS])
    person = recent.get(key, lambda: Reader(store).get(Person, key))
    if not person or person.removed or (person.expires_at or float("inf")) <= now:
        return None
    return person if hmac.compare_digest(person.sha256, digest(token)) else None


def as_caller(person: Person) -> Caller:
    return Caller.of_the_team(person.name, person.role, person.spaces, person.subject, token_id=person.id)


def list_people(store: Store, caller: Caller, after: str | None, limit: int) -> Records[Person]:
    """Those whose every space is also the caller's."""
    keep = None if caller.spaces is None else lambda person: caller.covers(person.spaces)
    return listed(store, Person, PEOPLE, after, limit, keep)


def check_may_grant(caller: Caller, spaces: Sequence[str] | None) -> None:
    if not caller.covers(spaces):
        raise Forbidden("spaces: an admin can give access only to spaces of their own.")


def remove_person(space: Space, recent: RecentReads, caller: Caller, person_id: str) -> None:
    key = Person.key_of(person_id)

    def work(tx: Transaction) -> None:
        person = tx.get(Person, key)
        if not person or person.removed or not caller.covers(person.spaces):
            raise NotFound(f"No person has the id {person_id}.")
        tx.put(person.model_copy(update={"removed": True}))

    transact(space, work)
    recent.forget(key)
