"""What every stored record has."""

import secrets
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict

from errata.ports.store import Key, Listing

FORMAT = 2


class Model(BaseModel):
    # A cold start builds validators only for the models that its request uses.
    model_config = ConfigDict(defer_build=True)


class Record(Model):
    format: int = FORMAT
    space: str
    expires_at: int | None = None

    def key(self) -> Key:
        raise NotImplementedError

    def listing(self) -> Listing | None:
        return None

    @classmethod
    def upgraded(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """What a record of format 1 gains, where a default would not do."""
        return {}


R = TypeVar("R", bound=Record)


def new_token() -> str:
    return secrets.token_hex(16)


def in_time_order(moment: float, tiebreak: str) -> str:
    return f"{int(moment * 1_000_000):017d}#{tiebreak}"
