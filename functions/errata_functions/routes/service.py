"""Status and specification."""

import json
from functools import cache
from typing import Literal

from errata import VERSION
from errata.jobs.index_state import State, current_state
from errata_functions.http.call import Call
from errata_functions.http.fields import Reply
from errata_functions.http.responses import JSON, Response
from errata_functions.http.routes import Routes

routes = Routes()


class Health(Reply):
    ok: bool = True
    status: Literal["ok", "degraded"]
    version: str = VERSION
    index: State
    moderation: str
    public_access: bool


@routes.get("/health", "open")
def health(call: Call) -> Health:
    """Say whether the service is up, and whether its index is whole."""
    state, settings = current_state(call.ports), call.ports.settings
    return Health(
        status="ok" if state == "ready" else "degraded",
        index=state,
        moderation=settings.moderation,
        public_access=settings.public_access,
    )


@routes.get("/openapi.json", "open")
def specification(call: Call) -> Response:
    """This document."""
    return Response(200, JSON, _specification())


@cache
def _specification() -> str:
    # Only this route needs the other functions' routes, and no cold start should pay for them.
    from errata_functions.catalog import all_routes
    from errata_functions.http.openapi import document

    return json.dumps(document(all_routes()))
