"""The state of the service."""

from typing import Literal

from pydantic import Field

from errata import VERSION
from errata.storage.outbox import State, current_state
from errata.transfer.backup import UNFINISHED, restore_state
from errata_functions.http.call import Call
from errata_functions.http.fields import Reply
from errata_functions.http.routes import Routes

routes = Routes()


class Problem(Reply):
    code: Literal["disk_full", "restore_unfinished"]
    message: str


class Health(Reply):
    ok: bool = Field(description="False while there are problems.")
    status: Literal["ok", "degraded"]
    problems: list[Problem] = Field(description="What will not mend by itself.")
    version: str = VERSION
    index: State
    moderation: str
    public_access: bool


@routes.get("/health", "open")
def health(call: Call) -> Health:
    """Say whether the service is up, and whether its data and index are whole."""
    state, settings = current_state(call.ports, call.ports.embedder_id), call.ports.settings
    problems = []
    if not call.ports.store.has_room():
        problems.append(Problem(code="disk_full", message="The disk is full or failing, so nothing new can be saved."))
    if restore_state(call.ports.store).unfinished:
        problems.append(Problem(code="restore_unfinished", message=UNFINISHED))
    return Health(
        ok=not problems,
        status="ok" if state == "ready" and not problems else "degraded",
        problems=problems,
        index=state,
        moderation=settings.moderation,
        public_access=settings.public_access,
    )
