"""One request as a route sees it: who calls, and in which space."""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TypeVar

from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2

from errata.access.credentials import KEY_PREFIX, TOKEN_PREFIX, as_caller, find_key, find_person
from errata.access.quotas import address_pseudonym, admit_address
from errata.access.signing import sign, verify
from errata.errors import BadRequest, Forbidden, Invalid, Unauthorized
from errata.ports import Ports, Space
from errata.records.base import new_token
from errata.records.callers import ADMIN, DEFAULT_SPACE, Caller
from errata.settings import SPACE_PATTERN, is_loopback
from errata.workflows import sign_in
from errata_functions.http.fields import Page, PageQuery
from errata_functions.http.origins import allowed_origin, host_in
from errata_functions.http.routes import SECURITY, Access

T = TypeVar("T")
COOKIE = "errata_visitor"
_COOKIE_SECONDS = 365 * 86_400
_NOBODY = Caller("visitor", "nobody")
_TEAM_TOKEN = "the admin token or a personal token"


@dataclass
class Call:
    event: APIGatewayProxyEventV2
    headers: Mapping[str, str]  # by lower-case name
    ports: Ports
    caller: Caller = _NOBODY
    space_name: str = DEFAULT_SPACE
    cookies: list[str] = field(default_factory=list)  # to set
    left: Future[None] = field(default_factory=Future)  # done, on another thread, once nobody waits for the reply

    @property
    def space(self) -> Space:
        return Space(self.space_name, self.ports, self.caller.actor)

    @property
    def listed_spaces(self) -> tuple[str, ...] | None:
        """For a list that spans spaces: the one that was asked for, or else all of the caller's."""
        return (self.space_name,) if "space" in self.event.query_string_parameters else self.caller.spaces

    def identify(self, access: Access) -> None:
        """Refuse the call unless its caller may use a route with this access."""
        if access == "open":
            return
        if authorization := self.headers.get("authorization"):
            self.caller = self._bearer(authorization)
        elif access in ("anyone", "contributor") and self.ports.settings.public_access:
            self._identify_visitor()
        else:
            needed = "an app key or the admin token" if {"appKey": []} in SECURITY[access] else _TEAM_TOKEN
            raise Unauthorized(f"This route needs {needed}, as Authorization: Bearer <token>.")
        _check_role(self.caller, access)
        space_name = self.event.query_string_parameters.get("space", self.caller.home)
        self.caller.check_space(space_name)
        if not re.fullmatch(SPACE_PATTERN, space_name):
            raise Invalid("space: must be 1 to 64 letters, digits, dots, dashes or underscores.")
        self.space_name = space_name

    def resume(self, query: PageQuery) -> str | None:
        """Where the page before this one ended."""
        if not query.cursor:
            return None
        if (place := verify(self.ports.secrets, self._cursor_purpose(), query.cursor)) is None:
            raise BadRequest("cursor: not one that this list gave out.", code="invalid_cursor")
        return place

    def page(self, items: Sequence[T], after: str | None) -> Page[T]:
        cursor = sign(self.ports.secrets, self._cursor_purpose(), after) if after else None
        return Page(items=list(items), next_cursor=cursor)

    def _cursor_purpose(self) -> str:
        return f"cursor {self.space_name} {self.event.path}"

    def _bearer(self, authorization: str) -> Caller:
        scheme, _, token = authorization.partition(" ")
        token = token.strip().encode(errors="replace").decode()
        if scheme.lower() != "bearer" or not token:
            raise Unauthorized("Authorization must be: Bearer <token>.")
        store, recent = self.ports.store, self.ports.recent
        if token.startswith(KEY_PREFIX) and (key := find_key(store, recent, token)):
            return key.caller()
        if token.startswith(TOKEN_PREFIX) and (person := find_person(store, recent, token, self.ports.now())):
            return as_caller(person)
        if self.ports.secrets.accepts_admin_token(token):
            return ADMIN
        if token.count(".") == 2 and (provider := self.ports.identity_provider):
            return sign_in.caller_with(provider, self.ports.settings, token)
        raise Unauthorized("The bearer token is not the admin token, a current personal token or a current app key.")

    def admit_stranger(self) -> str:
        """Count the call against the rate limit of its address, and return that address's pseudonym."""
        pseudonym = address_pseudonym(self.ports.secrets, self._address)
        admit_address(self.ports, pseudonym)
        return pseudonym

    @property
    def _address(self) -> str:
        return str(self.event.raw_event["requestContext"]["http"]["sourceIp"])

    def _identify_visitor(self) -> None:
        pseudonym = self.admit_stranger()
        pairs = (cookie.strip().partition("=") for cookie in self.event.cookies)
        signed = (verify(self.ports.secrets, COOKIE, value) for name, _, value in pairs if name == COOKIE)
        known = next(filter(None, signed), None)
        in_widget = self.headers.get("x-errata-visitor")  # its frame may get no cookies
        if in_widget:
            known = verify(self.ports.secrets, COOKIE, in_widget)
        visitor = known or new_token()
        if not (known or in_widget):
            attributes = f"Path=/; Max-Age={_COOKIE_SECONDS}; HttpOnly; {self._cookie_reach()}"
            self.cookies.append(f"{COOKIE}={sign(self.ports.secrets, COOKIE, visitor)}; {attributes}")
        # Cookies are free, so an address is one voter, unless the operator trusts everyone.
        trusted = known and not in_widget and self.ports.settings.moderation == "open"
        votes_as = None if trusted else f"address:{pseudonym}"
        id = f"visitor:{visitor}"
        self.caller = Caller("visitor", id, person=id, votes_as=votes_as, at_the_machine=self._is_local(self._address))

    def _is_local(self, address: str) -> bool:
        """A proxy on this machine, or another site's page, brings strangers in from a loopback address."""
        signs = ("forwarded", "x-forwarded-", "x-real-ip", "via", "x-errata-visitor")
        relayed = any(name.startswith(signs) for name in self.headers) or not is_loopback(host_in(self.headers))
        return is_loopback(address) and not relayed and not allowed_origin(self.ports.settings, self.headers)

    def _cookie_reach(self) -> str:
        secure = self.headers.get("x-forwarded-proto") == "https"
        cross_site = secure or self.headers.get("sec-fetch-site") == "cross-site"
        if cross_site and allowed_origin(self.ports.settings, self.headers):
            return "SameSite=None; Secure; Partitioned"
        return "SameSite=Lax; Secure" if secure else "SameSite=Lax"


def _check_role(caller: Caller, access: Access) -> None:
    match access:
        case "contributor" | "app" if caller.role == "viewer":
            raise Forbidden("A viewer may read and ask, but change nothing.")
        case "viewer" | "reviewer" | "admin" | "owner" if caller.role == "app":
            raise Forbidden(f"This route needs {_TEAM_TOKEN}, not an app key.")
        case "viewer" | "reviewer" | "admin" if not caller.has_role(access):
            raise Forbidden(f"This needs the role {access}, and yours is {caller.role}.")
        case "owner" if not (caller.has_role("admin") and caller.covers(None)):
            raise Forbidden("This concerns every space, so it needs an admin of them all.")
