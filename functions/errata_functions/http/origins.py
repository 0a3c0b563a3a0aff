"""Keeps other sites from using a visitor's browser against Errata, and lets the allowed ones in."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import urlsplit

from errata.errors import Forbidden
from errata.settings import Settings, is_loopback

_OWN_HEADER = re.compile("x-errata-", re.IGNORECASE)
_HEADER_NAME = re.compile(r"[\w.-]+", re.ASCII)


def host_in(headers: Mapping[str, str]) -> str:
    try:
        return urlsplit(f"//{headers.get('host', 'localhost')}").hostname or ""
    except ValueError:
        return ""


def check_host(settings: Settings, headers: Mapping[str, str]) -> None:
    """A page can point its own name at 127.0.0.1 (DNS rebinding); the Host header gives it away."""
    host = host_in(headers)
    if settings.allowed_hosts and not is_loopback(host) and host not in map(str.lower, settings.allowed_hosts):
        raise Forbidden("This Host is not allowed; add it to ERRATA_ALLOWED_HOSTS.", code="host_not_allowed")


def check_origin(settings: Settings, method: str, headers: Mapping[str, str]) -> None:
    if method == "GET" or allowed_origin(settings, headers):
        return
    origin, site = headers.get("origin"), headers.get("sec-fetch-site")
    if site == "same-origin":
        return
    own = origin.lower().partition("://")[2] == headers.get("host", "").lower() if origin else site in (None, "none")
    if not own:
        raise Forbidden("This Origin is not allowed; add it to ERRATA_ALLOWED_ORIGINS.", code="origin_not_allowed")


def allowed_origin(settings: Settings, headers: Mapping[str, str]) -> str | None:
    origin = headers.get("origin", "").lower()
    return origin if origin in settings.allowed_origins else None


def cors_headers(settings: Settings, method: str, headers: Mapping[str, str], replied: Iterable[str]) -> dict[str, str]:
    if not (origin := allowed_origin(settings, headers)):
        return {"Vary": "Origin"}
    granted = {
        "Vary": "Origin",
        "Access-Control-Allow-Origin": origin,
        "Access-Control-Allow-Credentials": "true",
        "Access-Control-Expose-Headers": ", ".join(["Retry-After", *filter(_OWN_HEADER.match, replied)]),
    }
    if method == "OPTIONS":
        granted["Access-Control-Allow-Methods"] = "GET, POST, PATCH, DELETE"
        # Whichever it asks for: besides X-Errata-*, each SDK and each model's provider has headers of its own.
        asked = _HEADER_NAME.findall(headers.get("access-control-request-headers", ""))
        granted["Access-Control-Allow-Headers"] = ", ".join(asked) or "Authorization, Content-Type"
        granted["Access-Control-Max-Age"] = "600"
    return granted
