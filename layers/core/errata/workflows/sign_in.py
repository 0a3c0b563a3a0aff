"""Signing in through the company's provider, whose groups give the role and the spaces."""

import hmac
import json
import secrets

from errata import limits
from errata.access.credentials import add_person
from errata.access.signing import pseudonym, sign, verify
from errata.errors import Forbidden, NotFound, Unauthorized
from errata.ports import Ports, Space
from errata.ports.team import Identity, IdentityProvider, SignInAttempt
from errata.records.callers import Caller, Person
from errata.records.provenance import EVERY_SPACE
from errata.settings import ROLES, Role, Settings

_PURPOSE = "sign-in"
_ATTEMPT_SECONDS = 600


def start(ports: Ports, redirect_uri: str) -> tuple[str, str]:
    """Where to send the browser, and the ticket that it must bring back."""
    state = secrets.token_urlsafe(16)
    ticket = sign(ports.secrets, _PURPOSE, json.dumps([redirect_uri, state, ports.now()]))
    return _provider(ports).sign_in_url(_attempt(ports, redirect_uri, state)), ticket


def finish(ports: Ports, ticket: str, code: str, state: str) -> tuple[Person, str]:
    """A personal token that lasts for a working day. The provider's own tokens never reach the browser."""
    redirect_uri, own_state, started_at = json.loads(verify(ports.secrets, _PURPOSE, ticket) or '["", "", 0]')
    if ports.now() - started_at > _ATTEMPT_SECONDS or not hmac.compare_digest(state.encode(), own_state.encode()):
        raise Unauthorized("This sign-in took too long, or was begun elsewhere. Sign in again.")
    identity = _provider(ports).redeem(_attempt(ports, redirect_uri, state), code)
    role, spaces = _granted(ports.settings, identity)
    space = Space(EVERY_SPACE, ports, _as_caller(identity, role, spaces).actor)
    expires_at = space.in_days(ports.settings.oidc_session_hours / 24)
    return add_person(space, _name(identity), role, spaces, subject=identity.subject, expires_at=expires_at)


def caller_with(provider: IdentityProvider, settings: Settings, token: str) -> Caller:
    """For a program that brings a token of the provider's."""
    identity = provider.verify(token)
    return _as_caller(identity, *_granted(settings, identity))


def _as_caller(identity: Identity, role: Role, spaces: list[str] | None) -> Caller:
    return Caller.of_the_team(_name(identity), role, spaces, identity.subject)


def _name(identity: Identity) -> str:
    return identity.name[: limits.NAME_CHARS]


def _granted(settings: Settings, identity: Identity) -> tuple[Role, list[str] | None]:
    """The highest role, and only in the spaces of the groups that give it."""
    grants = [grant for grant in settings.oidc_roles if grant.group in identity.groups]
    if not grants:
        raise Forbidden("You are in no group that may use Errata. Ask your admin for access.", code="no_role")
    role = max((grant.role for grant in grants), key=ROLES.index)
    giving = [grant.spaces for grant in grants if grant.role == role]
    return role, sorted({space for spaces in giving for space in spaces}) if all(giving) else None


def _attempt(ports: Ports, redirect_uri: str, state: str) -> SignInAttempt:
    """Its secrets are derived from the state, so nothing is stored for someone who has yet to sign in."""
    nonce, *halves = (pseudonym(ports.secrets, f"{_PURPOSE} {part} {state}") for part in range(3))
    return SignInAttempt(redirect_uri, state, nonce, "".join(halves))


def _provider(ports: Ports) -> IdentityProvider:
    if not ports.identity_provider:
        raise NotFound("Signing in through the company is not set up.", code="disabled")
    return ports.identity_provider
