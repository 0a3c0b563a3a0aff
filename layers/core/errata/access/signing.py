"""Values that the server hands out and must get back unchanged: cookies and cursors."""

import base64
import hmac

from errata.ports import Secrets


def sign(secrets: Secrets, purpose: str, value: str) -> str:
    payload = _encode(value.encode())
    return f"{payload}.{_signature(secrets, purpose, payload)}"


def verify(secrets: Secrets, purpose: str, signed: str) -> str | None:
    payload, _, signature = signed.partition(".")
    if not (signed.isascii() and hmac.compare_digest(signature, _signature(secrets, purpose, payload))):
        return None
    return base64.urlsafe_b64decode(payload + "==").decode()


def pseudonym(secrets: Secrets, value: str) -> str:
    """Keyed, because a plain hash of an address is undone by trying them all."""
    return _signature(secrets, "pseudonym", value)


def _signature(secrets: Secrets, purpose: str, payload: str) -> str:
    return _encode(hmac.digest(secrets.signing_key(), f"{purpose}\0{payload}".encode(), "sha256")[:18])


def _encode(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")
