"""Every HTTP function, for the local server, the OpenAPI document and the check of the template."""

from errata_functions import admin, chat, corrections, feedback
from errata_functions.http.function import HttpFunction
from errata_functions.http.routes import Route

FUNCTIONS: dict[str, HttpFunction] = {
    "chat": chat.handler,
    "feedback": feedback.handler,
    "corrections": corrections.handler,
    "admin": admin.handler,
}


def all_routes() -> list[Route]:
    return [route for function in FUNCTIONS.values() for route in function.routes]
