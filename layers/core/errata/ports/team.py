"""The team's own systems: its sign-in, and the receivers of its webhooks."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol


class Identity(NamedTuple):
    subject: str
    name: str
    groups: frozenset[str]


class SignInAttempt(NamedTuple):
    """What ties the provider's reply to the browser that asked for it."""

    redirect_uri: str
    state: str
    nonce: str
    verifier: str


class IdentityProvider(Protocol):
    """Raises Unauthorized for a bad code or token."""

    def sign_in_url(self, attempt: SignInAttempt) -> str: ...

    def redeem(self, attempt: SignInAttempt, code: str) -> Identity: ...

    def verify(self, token: str) -> Identity: ...


class WebhookSender(Protocol):
    def check(self, url: str) -> None:
        """Raises Invalid if the URL leads to an address that is not allowed."""

    def post(self, url: str, headers: Mapping[str, str], body: bytes) -> None:
        """Checks the address again. Raises an ErrataError unless the receiver answers 2xx."""
