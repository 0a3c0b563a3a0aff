"""The three kinds of caller."""

from dataclasses import dataclass, replace
from typing import Literal

from errata.errors import Forbidden
from errata.settings import Settings

DEFAULT_SPACE = "default"
SPACE_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"


@dataclass(frozen=True)
class Caller:
    role: Literal["visitor", "app", "admin"]
    id: str  # "admin", "app:KEY_ID", "visitor:RANDOM" or "user:NAME"
    person: str | None = None  # whose private answers these are; None when one caller may stand for many people
    votes_as: str | None = None  # for a visitor whose id would be free to multiply: the pseudonym of their address
    at_the_machine: bool = False  # a visitor of Errata's own page, on the machine that serves it
    shares: bool = False  # the key's default for `shared`

    @property
    def voter(self) -> str:
        return self.votes_as or self.id

    @property
    def reviews(self) -> bool:
        return self == ADMIN

    def on_behalf_of(self, user: str | None) -> "Caller":
        """Only an app or the admin may name an end user, and two apps' users of one name are two people."""
        if not user:
            return self
        if self.role == "visitor":  # an app without a key, then, and so not the machine's owner
            return replace(self, at_the_machine=False, person=None)
        return replace(self, id=f"user:{user}", person=f"{self.id}/user:{user}")

    def needs_review(self, settings: Settings) -> bool:
        trusted = settings.moderation == "open" or (settings.moderation == "local" and self.at_the_machine)
        return not (self.reviews or trusted)

    def may_share(self, asked: bool | None, *, by_default: bool) -> bool:
        """Whether the answer may reach others, given the request's `shared` field."""
        if asked and self.role == "visitor":
            raise Forbidden("shared: only an app or the admin may say so.")
        return (by_default or self.shares) if asked is None else asked


ADMIN = Caller("admin", "admin")
