"""The HTTP functions, by the names that template.yaml gives them, and the routes that each one serves."""

from functools import cache

from errata_functions import chat
from errata_functions.app import Api
from errata_functions.http.call import Call
from errata_functions.http.routes import JSON, Response, Routes
from errata_functions.routes import (
    audit,
    backup,
    corrections,
    curation,
    feedback,
    files,
    memos,
    metrics,
    people,
    proposals,
    review,
    upkeep,
    votes,
    webhooks,
)
from errata_functions.routes import cache as cached_answers

_own = Routes()


@_own.get("/openapi.json", "open")
def specification(call: Call) -> Response:
    """This document."""
    return Response(200, JSON, _specification())


@cache
def _specification() -> str:
    return everything.specification()


FUNCTIONS = {
    "chat": chat.handler,
    "feedback": Api(feedback.routes),
    "corrections": Api(proposals.routes, corrections.routes, review.routes, curation.routes),
    "admin": Api(
        cached_answers.routes,
        audit.routes,
        metrics.routes,
        people.routes,
        webhooks.routes,
        memos.routes,
        backup.routes,
        files.routes,
        upkeep.routes,
        votes.routes,
        _own,
    ),
}
feedback_handler = FUNCTIONS["feedback"]
corrections_handler = FUNCTIONS["corrections"]
admin_handler = FUNCTIONS["admin"]
everything = Api(*(function.routes for function in FUNCTIONS.values()))
