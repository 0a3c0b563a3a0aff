"""The three kinds of caller."""

from dataclasses import dataclass, replace
from typing import Literal

from errata.settings import Settings

DEFAULT_SPACE = "default"
SPACE_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"


@dataclass(frozen=True)
class Caller:
    role: Literal["visitor", "app", "admin"]
    id: str  # "admin", "app:KEY_ID", "visitor:RANDOM" or "user:NAME"; one vote each

    def on_behalf_of(self, user: str | None) -> "Caller":
        """Only an app or the admin may name an end user."""
        return replace(self, id=f"user:{user}") if user and self.role != "visitor" else self

    def needs_review(self, settings: Settings) -> bool:
        return settings.moderation == "review" and self != ADMIN


ADMIN = Caller("admin", "admin")
