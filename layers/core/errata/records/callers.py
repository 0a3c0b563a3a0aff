"""Who may call: the people of the team, apps' keys, and the caller of one request."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from errata.errors import Forbidden
from errata.ports import Actor
from errata.ports.store import Key, Listing
from errata.records.base import Record, in_time_order
from errata.records.provenance import EVERY_SPACE
from errata.settings import ROLES, Role, Settings

DEFAULT_SPACE = "default"
CorrectionsMode = Literal["auto", "serve", "guide", "off"]
PEOPLE = "people"


@dataclass(frozen=True)
class Caller:
    role: Literal["visitor", "app"] | Role
    id: str  # "admin", "person:NAME", "app:KEY_ID", "visitor:RANDOM" or "user:NAME"
    person: str | None = None  # whose private answers these are; None when one caller may stand for many people
    votes_as: str | None = None  # for a visitor whose id would be free to multiply: the pseudonym of their address
    at_the_machine: bool = False  # a visitor of Errata's own page, on the machine that serves it
    spaces: tuple[str, ...] | None = (DEFAULT_SPACE,)  # None: every space
    credential: str | None = None
    # A key's defaults for its requests.
    shares: bool = False
    corrections: CorrectionsMode = "auto"
    context: Mapping[str, str] = field(default_factory=dict, hash=False)

    @classmethod
    def of_the_team(
        cls, name: str, role: Role, spaces: Sequence[str] | None, subject: str | None, token_id: str | None = None
    ) -> "Caller":
        """Names can be chosen and can repeat, so the audit log also gets the token's id or the provider's."""
        credential = f"subject:{subject}" if subject else f"token:{token_id}"
        return cls(role, f"person:{name}", spaces=None if spaces is None else tuple(spaces), credential=credential)

    @property
    def actor(self) -> Actor:
        return Actor(self.id, self.credential)

    @property
    def voter(self) -> str:
        return self.votes_as or self.id

    @property
    def reviews(self) -> bool:
        return self.has_role("reviewer") and is_of_the_team(self.id)

    @property
    def home(self) -> str:
        """The space of a call that names none."""
        return self.spaces[0] if self.spaces and DEFAULT_SPACE not in self.spaces else DEFAULT_SPACE

    def has_role(self, least: Role) -> bool:
        return self.role in ROLES[ROLES.index(least) :]

    def covers(self, spaces: Sequence[str] | None) -> bool:
        return self.spaces is None or (spaces is not None and set(spaces) <= set(self.spaces))

    def check_space(self, name: str) -> None:
        if not self.covers([name]):
            raise Forbidden("space: you have no access to that one.")

    def on_behalf_of(self, user: str | None) -> "Caller":
        """Only an app or the team may name an end user, and two apps' users of one name are two people."""
        if not user:
            return self
        if self.role == "visitor":  # an app without a key, then, and so not the machine's owner
            return replace(self, at_the_machine=False, person=None)
        return replace(self, id=f"user:{user}", person=f"{self.id}/user:{user}", credential=self.credential or self.id)

    def needs_review(self, settings: Settings) -> bool:
        trusted = settings.moderation == "open" or (settings.moderation == "local" and self.at_the_machine)
        return not (self.reviews or trusted)

    def may_share(self, asked: bool | None, *, by_default: bool) -> bool:
        """Whether the answer may reach others, given the request's `shared` field."""
        if asked and self.role in ("visitor", "viewer"):
            raise Forbidden("shared: only an app, a reviewer or an admin may say so.")
        return (by_default or self.shares) if asked is None else asked


ADMIN = Caller("admin", "admin", spaces=None)


def is_of_the_team(caller_id: str) -> bool:
    return caller_id == ADMIN.id or caller_id.startswith("person:")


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
