"""App keys. Only a key's hash is stored."""

import hmac
import secrets

from errata.errors import NotFound
from errata.language.normalise import digest
from errata.ports import Ports
from errata.ports.store import Delete, Key, Listing, Put
from errata.records.base import Record, in_time_order
from errata.storage.reader import Reader, Records, encode, listed

KEY_PREFIX = "ek_"
_ID_CHARS = 24


class AppKey(Record):
    id: str
    name: str
    sha256: str
    created_at: float
    shared: bool = False  # the default for its requests' `shared`

    @staticmethod
    def key_of(key_id: str) -> Key:
        return Key(f"key#{key_id}")

    def key(self) -> Key:
        return self.key_of(self.id)

    def listing(self) -> Listing:
        return Listing("keys", in_time_order(self.created_at, self.id))


class Revocation(Record):
    """Stays for good, so that no backup brings the key back."""

    id: str

    @staticmethod
    def key_of(key_id: str) -> Key:
        return Key(AppKey.key_of(key_id).partition, "revoked")

    def key(self) -> Key:
        return self.key_of(self.id)


def create_key(ports: Ports, space: str, name: str, *, shared: bool = False) -> tuple[AppKey, str]:
    secret = KEY_PREFIX + secrets.token_urlsafe(32)
    sha256 = digest(secret)
    record = AppKey(space=space, id=sha256[:_ID_CHARS], name=name, sha256=sha256, created_at=ports.now(), shared=shared)
    ports.store.commit([Put(encode(record))])
    return record, secret


def find_key(ports: Ports, secret: str) -> AppKey | None:
    sha256 = digest(secret)
    key = AppKey.key_of(sha256[:_ID_CHARS])
    record = ports.recent.get(key, lambda: Reader(ports.store).get(AppKey, key))
    return record if record and hmac.compare_digest(record.sha256, sha256) else None


def list_keys(ports: Ports, space: str | None, after: str | None, limit: int) -> Records[AppKey]:
    return listed(ports.store, AppKey, "keys", after, limit, (lambda key: key.space == space) if space else None)


def revoke_key(ports: Ports, key_id: str) -> None:
    key = AppKey.key_of(key_id)
    if not (record := Reader(ports.store).get(AppKey, key)):
        raise NotFound(f"No key has the id {key_id}.")
    ports.store.commit([Delete(key), Put(encode(Revocation(space=record.space, id=key_id)))])
    ports.recent.forget(key)
