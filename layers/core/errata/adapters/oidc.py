"""The company's sign-in, by OpenID Connect: the code flow with PKCE, and tokens checked by PyJWT."""

import base64
import hashlib
from collections.abc import Callable
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlencode

import jwt
import urllib3
from pydantic import BaseModel, ValidationError

from errata.errors import Unauthorized, Unavailable
from errata.ports.team import Identity, SignInAttempt
from errata.settings import Settings

_SECONDS = 5
_CLOCK_SKEW_SECONDS = 10
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_UNREACHABLE = "The company's sign-in cannot be reached. Try again in a moment."


class _Discovery(BaseModel):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str


class OidcProvider:
    def __init__(self, settings: Settings, client_secret: Callable[[], str | None]) -> None:
        self._settings = settings
        self._client_id = str(settings.oidc_client_id)
        self._client_secret = client_secret

    def sign_in_url(self, attempt: SignInAttempt) -> str:
        query = {
            "response_type": "code",
            "client_id": self._client_id,
            "scope": self._settings.oidc_scopes,
            "redirect_uri": attempt.redirect_uri,
            "state": attempt.state,
            "nonce": attempt.nonce,
            "code_challenge": base64.urlsafe_b64encode(hashlib.sha256(attempt.verifier.encode()).digest()).rstrip(b"="),
            "code_challenge_method": "S256",
        }
        endpoint = self._discovery.authorization_endpoint
        return f"{endpoint}{'&' if '?' in endpoint else '?'}{urlencode(query)}"

    def redeem(self, attempt: SignInAttempt, code: str) -> Identity:
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "client_id": self._client_id,
            "redirect_uri": attempt.redirect_uri,
            "code_verifier": attempt.verifier,
        }
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        if secret := self._client_secret():
            headers |= urllib3.make_headers(basic_auth=f"{quote(self._client_id, safe='')}:{quote(secret, safe='')}")
        reply = _request("POST", self._discovery.token_endpoint, body=urlencode(form), headers=headers)
        if "id_token" not in reply:
            raise Unauthorized(f"The company's sign-in refused ({str(reply.get('error', 'no ID token'))[:100]}).")
        claims = self._claims(str(reply["id_token"]))
        if claims.get("nonce") != attempt.nonce:
            raise Unauthorized("The sign-in's token was made for another attempt. Sign in again.")
        return self._identity(claims)

    def verify(self, token: str) -> Identity:
        return self._identity(self._claims(token))

    @cached_property
    def _discovery(self) -> _Discovery:
        issuer = self._settings.oidc_issuer
        try:
            found = _Discovery.model_validate(_request("GET", f"{issuer}/.well-known/openid-configuration"))
        except ValidationError:
            raise Unavailable(f"{issuer} is not an OpenID Connect provider.", code="misconfigured") from None
        if found.issuer.rstrip("/") != issuer:
            raise Unavailable(f"The provider calls itself {found.issuer}, not {issuer}.", code="misconfigured")
        return found

    @cached_property
    def _keys(self) -> jwt.PyJWKClient:
        return jwt.PyJWKClient(self._discovery.jwks_uri, timeout=_SECONDS)

    def _claims(self, token: str) -> dict[str, Any]:
        try:
            jwt.get_unverified_header(token)  # so that a mistyped token costs no call to the provider
            claims = jwt.decode(
                token,
                self._keys.get_signing_key_from_jwt(token).key,
                _ALGORITHMS,
                options={"require": ["exp", "iss", "sub"], "verify_aud": False},
                issuer=self._discovery.issuer,
                leeway=_CLOCK_SKEW_SECONDS,
            )
        except jwt.PyJWKClientConnectionError as error:
            raise Unavailable(_UNREACHABLE) from error
        except jwt.ExpiredSignatureError:
            raise Unauthorized("The sign-in's token has expired. Sign in again.") from None
        except (jwt.PyJWTError, TypeError, ValueError):  # the last two: a key of another type than the token's
            raise Unauthorized("The token is not a valid one of the company's sign-in.") from None
        if not self._is_for_errata(claims):
            raise Unauthorized("The sign-in's token was made for another app.")
        return claims

    def _is_for_errata(self, claims: dict[str, Any]) -> bool:
        match claims.get("token_use", "id"):  # Cognito's; its access tokens have no audience
            case "access":
                return claims.get("client_id") == self._client_id
            case "id":
                return self._client_id in _texts(claims.get("aud")) and claims.get("azp") in (None, self._client_id)
        return False

    def _identity(self, claims: dict[str, Any]) -> Identity:
        email = None if claims.get("email_verified") in (False, "false") else claims.get("email")
        names = (claims.get(claim) for claim in ("preferred_username", "cognito:username", "username", "sub"))
        groups = claims.get(self._settings.oidc_groups_claim, claims.get("cognito:groups"))
        return Identity(claims["sub"], str(email or next(filter(None, names), "")), _texts(groups))


def _texts(claim: Any) -> frozenset[str]:
    """A claim holds one text or a list of them."""
    return frozenset(each for each in (claim if isinstance(claim, list) else [claim]) if isinstance(each, str))


def _request(method: str, url: str, **options: Any) -> dict[str, Any]:
    try:
        reply = urllib3.request(method, url, timeout=_SECONDS, retries=False, **options).json()
    except (urllib3.exceptions.HTTPError, ValueError) as error:
        raise Unavailable(_UNREACHABLE) from error
    return reply if isinstance(reply, dict) else {}
