"""Secrets from Secrets Manager, kept for a few minutes so that a rotation needs no deployment."""

import hmac
import time
from collections.abc import Callable
from typing import Any

from errata.adapters.aws.clients import AWS_ERRORS, unavailable
from errata.errors import StartupError
from errata.ports import Clock
from errata.settings import Settings

KEEP_SECONDS = 300
RECHECK_SECONDS = 10


class SecretCache:
    def __init__(self, connect: Callable[[], Any], clock: Clock = time.monotonic) -> None:
        self._connect = connect
        self._clock = clock
        self._kept: dict[str, tuple[str, float]] = {}

    def read(self, secret_id: str, max_age: float = KEEP_SECONDS) -> str:
        value, read_at = self._kept.get(secret_id, (None, 0.0))
        if value is not None and self._clock() - read_at < max_age:
            return value
        try:
            value = str(self._connect().get_secret_value(SecretId=secret_id).get("SecretString", "")).strip()
        except AWS_ERRORS as error:
            if value is None:  # otherwise the last value outlives the outage
                raise unavailable("Secrets Manager", error) from error
        if not value:
            raise StartupError("A secret in Secrets Manager holds no text.")
        self._kept[secret_id] = (value, self._clock())
        return value


class AwsSecrets:
    def __init__(self, settings: Settings, cache: SecretCache) -> None:
        self._settings = settings
        self._cache = cache

    def accepts_admin_token(self, token: str) -> bool:
        if self._settings.admin_token:
            return _same(token, self._settings.admin_token)
        if not (secret := self._settings.admin_token_secret):
            return False
        # An unknown token may be the freshly rotated one. Guesses cost at most one call in RECHECK_SECONDS.
        return _same(token, self._cache.read(secret)) or _same(token, self._cache.read(secret, RECHECK_SECONDS))

    def signing_key(self) -> bytes:
        if not self._settings.signing_key_secret:
            raise StartupError("Bad setting: ERRATA_BACKEND=aws also needs ERRATA_SIGNING_KEY_SECRET.")
        return self._cache.read(self._settings.signing_key_secret).encode()


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="surrogatepass"), expected.encode())
