"""One request as a route sees it: who calls, and in which space."""

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TypeVar

from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2

from errata.access.keys import KEY_PREFIX, find_key
from errata.access.quotas import address_pseudonym, admit_address
from errata.access.signing import sign, verify
from errata.errors import BadRequest, Forbidden, Invalid, Unauthorized
from errata.ports import Ports, Space
from errata.records.base import new_token
from errata.records.callers import ADMIN, DEFAULT_SPACE, SPACE_PATTERN, Caller
from errata.settings import is_loopback
from errata_functions.http.fields import Page, PageQuery
from errata_functions.http.origins import allowed_origin
from errata_functions.http.routes import Access

T = TypeVar("T")
COOKIE = "errata_visitor"
_COOKIE_SECONDS = 365 * 86_400
_NOBODY = Caller("visitor", "nobody")
_UNKNOWN_TOKEN = "The bearer token is neither the admin token nor a current app key."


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
        return Space(self.space_name, self.ports)

    def identify(self, access: Access) -> None:
        """Refuse the call unless its caller may use a route with this access."""
        if access == "open":
            return
        asked_space = self.event.query_string_parameters.get("space")
        if authorization := self.headers.get("authorization"):
            self._identify_bearer(authorization)
            if access == "admin" and self.caller.role != "admin":
                raise Forbidden("This route needs the admin token, not an app key.")
        elif access == "anyone" and self.ports.settings.public_access:
            self._identify_visitor()
        else:
            needed = "the admin token" if access == "admin" else "an app key or the admin token"
            raise Unauthorized(f"This route needs {needed}, as Authorization: Bearer <token>.")
        if asked_space is not None and asked_space != self.space_name:
            if self.caller.role != "admin":
                raise Forbidden("space: only the admin may pick a space.")
            if not re.fullmatch(SPACE_PATTERN, asked_space):
                raise Invalid("space: must be 1 to 64 letters, digits, dots, dashes or underscores.")
            self.space_name = asked_space

    def resume(self, query: PageQuery) -> str | None:
        """Where the page before this one ended."""
        if not query.cursor:
            return None
        if (place := verify(self.ports, self._cursor_purpose(), query.cursor)) is None:
            raise BadRequest("cursor: not one that this list gave out.", code="invalid_cursor")
        return place

    def page(self, items: Sequence[T], after: str | None) -> Page[T]:
        cursor = sign(self.ports, self._cursor_purpose(), after) if after else None
        return Page(items=list(items), next_cursor=cursor)

    def _cursor_purpose(self) -> str:
        return f"cursor {self.space_name} {self.event.path}"

    def _identify_bearer(self, authorization: str) -> None:
        scheme, _, token = authorization.partition(" ")
        token = token.strip().encode(errors="replace").decode()
        if scheme.lower() != "bearer" or not token:
            raise Unauthorized("Authorization must be: Bearer <token>.")
        if token.startswith(KEY_PREFIX) and (key := find_key(self.ports, token)):
            self.caller, self.space_name = Caller("app", f"app:{key.id}", shares=key.shared), key.space
        elif self.ports.secrets.accepts_admin_token(token):
            self.caller = ADMIN
        else:
            raise Unauthorized(_UNKNOWN_TOKEN)

    def _identify_visitor(self) -> None:
        address = self.event.raw_event["requestContext"]["http"]["sourceIp"]
        pseudonym = address_pseudonym(self.ports, address)
        admit_address(self.ports, pseudonym)
        pairs = (cookie.strip().partition("=") for cookie in self.event.cookies)
        signed = (verify(self.ports, COOKIE, value) for name, _, value in pairs if name == COOKIE)
        known = next(filter(None, signed), None)
        visitor = known or new_token()
        if not known:
            attributes = f"Path=/; Max-Age={_COOKIE_SECONDS}; HttpOnly; {self._cookie_reach()}"
            self.cookies.append(f"{COOKIE}={sign(self.ports, COOKIE, visitor)}; {attributes}")
        # Cookies are free, so an address is one voter, unless the operator trusts everyone.
        votes_as = None if known and self.ports.settings.moderation == "open" else f"address:{pseudonym}"
        id = f"visitor:{visitor}"
        self.caller = Caller("visitor", id, person=id, votes_as=votes_as, at_the_machine=self._is_local(address))

    def _is_local(self, address: str) -> bool:
        """A proxy on this machine, or another site's page, brings strangers in from a loopback address."""
        proxied = any(name in self.headers for name in ("forwarded", "x-forwarded-for", "x-real-ip", "via"))
        return is_loopback(address) and not proxied and not allowed_origin(self.ports.settings, self.headers)

    def _cookie_reach(self) -> str:
        secure = self.headers.get("x-forwarded-proto") == "https"
        cross_site = secure or self.headers.get("sec-fetch-site") == "cross-site"
        if cross_site and allowed_origin(self.ports.settings, self.headers):
            return "SameSite=None; Secure; Partitioned"
        return "SameSite=Lax; Secure" if secure else "SameSite=Lax"
