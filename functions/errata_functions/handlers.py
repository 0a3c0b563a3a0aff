"""The HTTP functions, by the names that template.yaml gives them, and the routes that each one serves."""

from functools import cache

from errata_functions.app import Api
from errata_functions.http.call import Call
from errata_functions.http.responses import JSON, Response
from errata_functions.http.routes import Routes
from errata_functions.routes import (
    asking,
    audit,
    check,
    corrections,
    curation,
    feedback,
    files,
    keys,
    memos,
    metrics,
    openai,
    openai_responses,
    pages,
    people,
    recall,
    review,
    service,
    transfer_backup,
    upkeep,
    users,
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
    "chat": Api(
        asking.routes,
        check.routes,
        openai.routes,
        openai_responses.routes,
        pages.routes,
        recall.routes,
        service.routes,
        _own,
    ),
    "feedback": Api(feedback.routes),
    "corrections": Api(corrections.routes, review.routes, curation.routes),
    "admin": Api(
        cached_answers.routes,
        audit.routes,
        keys.routes,
        metrics.routes,
        people.routes,
        webhooks.routes,
        memos.routes,
        transfer_backup.routes,
        files.routes,
        upkeep.routes,
        users.routes,
        votes.routes,
    ),
}
chat_handler = FUNCTIONS["chat"]
feedback_handler = FUNCTIONS["feedback"]
corrections_handler = FUNCTIONS["corrections"]
admin_handler = FUNCTIONS["admin"]
everything = Api(*(function.routes for function in FUNCTIONS.values()))
