"""The admin token and the signing key, made on first use and kept in the data folder."""

import hmac
import os
import secrets
from pathlib import Path

ADMIN_TOKEN_FILE = "admin-token"


class FileSecrets:
    def __init__(self, folder: Path, admin_token: str | None) -> None:
        self.admin_token = admin_token or _kept(folder / ADMIN_TOKEN_FILE)
        self._signing_key = _kept(folder / "signing-key").encode()

    def accepts_admin_token(self, token: str) -> bool:
        return hmac.compare_digest(token.encode(), self.admin_token.encode())

    def signing_key(self) -> bytes:
        return self._signing_key


def _kept(path: Path) -> str:
    if path.exists() and (secret := path.read_text().strip()):
        return secret
    secret = secrets.token_hex(24)
    with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(f"{secret}\n")
    return secret
