"""The people of the team, and what each may do."""

from errata.ports.store import Key, Listing
from errata.records.base import Record, in_time_order
from errata.records.provenance import EVERY_SPACE
from errata.settings import Role

PEOPLE = "people"


class Person(Record):
    """The holder of one personal token. Only its hash is stored."""

    space: str = EVERY_SPACE
    id: str
    name: str
    role: Role
    spaces: list[str] | None  # None: every space
    sha256: str
    created_at: float
    subject: str | None = None  # who they are to the company's sign-in, if that gave the token
    removed: bool = False  # the record stays, so that no backup brings the token back

    @staticmethod
    def key_of(person_id: str) -> Key:
        return Key(f"person#{person_id}")

    def key(self) -> Key:
        return self.key_of(self.id)

    def listing(self) -> Listing | None:
        return None if self.removed else Listing(PEOPLE, in_time_order(self.created_at, self.id))
