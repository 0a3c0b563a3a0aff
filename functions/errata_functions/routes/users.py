"""Erasing an end user."""

from typing import Annotated
from urllib.parse import unquote

from aws_lambda_powertools.event_handler.openapi.params import Path
from pydantic import Field

from errata import limits
from errata.records.erasures import Erasure
from errata.workflows import erasure
from errata_functions.http.call import Call
from errata_functions.http.fields import Body, Name, Ok
from errata_functions.http.routes import Routes

routes = Routes()


class EraseBody(Body):
    user: Name


class Erased(Ok):
    id: str
    finished: bool = Field(description="If false, the queue finishes it; GET /api/erasures/{id} says when.")
    removed: int = Field(description="Records deleted.")
    anonymised: int = Field(description="Records that stay, without the name and the private words.")
    to_reword: list[str] = Field(description="Corrections that had no question but this user's message.")

    @classmethod
    def of(cls, state: Erasure) -> "Erased":
        return cls.model_validate(dict(state) | {"finished": bool(state.finished_at)})


@routes.delete("/api/users/{user}", "admin")
def erase_user(call: Call, user: Annotated[str, Path(max_length=12 * limits.NAME_CHARS)]) -> Erased:
    """Erase all that an end user of this space said or was told."""
    return Erased.of(erasure.erase(call.space, unquote(user)))


@routes.post("/api/erasures", "admin")
def start_erasure(call: Call, body: EraseBody) -> Erased:
    """Erase an end user, named in the body: there any character will do, and no proxy logs it."""
    return Erased.of(erasure.erase(call.space, body.user))


@routes.get("/api/erasures/{id}", "admin")
def get_erasure(call: Call, id: str) -> Erased:
    """Say how far an erasure has come."""
    return Erased.of(erasure.progress(call.space, id))
