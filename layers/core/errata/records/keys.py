"""An app's key. Only its hash is stored."""

from errata.ports.store import Key, Listing
from errata.records.base import Record, in_time_order
from errata.records.callers import Caller, CorrectionsMode


class AppKey(Record):
    id: str
    name: str
    sha256: str
    created_at: float
    # Defaults for its requests.
    shared: bool = False
    corrections: CorrectionsMode = "auto"
    context: dict[str, str] = {}

    @staticmethod
    def key_of(key_id: str) -> Key:
        return Key(f"key#{key_id}")

    def key(self) -> Key:
        return self.key_of(self.id)

    def listing(self) -> Listing:
        return Listing("keys", in_time_order(self.created_at, self.id))

    def caller(self) -> Caller:
        return Caller(
            "app",
            f"app:{self.id}",
            spaces=(self.space,),
            shares=self.shared,
            corrections=self.corrections,
            context=self.context,
        )


class Revocation(Record):
    """Stays for good, so that no backup brings the key back."""

    id: str

    @staticmethod
    def key_of(key_id: str) -> Key:
        return Key(AppKey.key_of(key_id).partition, "revoked")

    def key(self) -> Key:
        return self.key_of(self.id)
