"""What the routes share that move a file in several calls: its pieces, and the cursor that links them."""

import base64
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field

from errata.access.signing import sign, verify
from errata.errors import BadRequest, Invalid
from errata.transfer.options import PIECE_BYTES
from errata_functions.http.call import Call

M = TypeVar("M", bound=BaseModel)
Cursor = Annotated[str | None, Field(max_length=8_000, description="As the call before gave it.")]
PieceIn = Annotated[str, Field(description=f"Up to {PIECE_BYTES} bytes of the file, in base64.")]
PieceOut = Annotated[str, Field(description="The next bytes of the file, in base64.")]


def from_base64(data: str) -> bytes:
    try:
        return base64.b64decode(data, validate=True)
    except ValueError:
        raise Invalid("data: must be base64.") from None


def to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def cursor_for(call: Call, purpose: str, state: BaseModel) -> str:
    return sign(call.ports.secrets, purpose, state.model_dump_json())


def resumed(call: Call, purpose: str, cursor: str | None, start: M) -> M:
    """`purpose` names all that must stay the same from one call to the next."""
    if not cursor:
        return start
    if (state := verify(call.ports.secrets, purpose, cursor)) is None:
        raise BadRequest("cursor: not one that this route gave out for these parameters.", code="invalid_cursor")
    return start.model_validate_json(state)
