"""Named people and their personal tokens."""

import hmac
import secrets
from collections.abc import Sequence

from errata.errors import Forbidden, NotFound
from errata.language.normalise import digest
from errata.ports import Space
from errata.ports.store import Store
from errata.recent import RecentReads
from errata.records.callers import Caller
from errata.records.people import PEOPLE, Person
from errata.settings import Role
from errata.storage.reader import Reader, Records, listed
from errata.storage.transactions import Transaction, transact

TOKEN_PREFIX = "ep_"
_ID_CHARS = 24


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
