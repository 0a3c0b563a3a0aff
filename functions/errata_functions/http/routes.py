"""A table of routes, each with who may call it.

A route is `def name(call: Call, [body: Model], [query: Model], [path_parameter: str]) -> Model | Response`.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from aws_lambda_powertools import event_handler
from pydantic import BaseModel

from errata_functions.http.fields import PageQuery

Access = Literal[
    "open",  # asks for no identity
    "anyone",  # includes visitors, while public access is on
    "contributor",  # anyone but a viewer
    "app",  # and reviewers
    "viewer",
    "reviewer",
    "admin",
    "owner",  # an admin of every space
]
_TEAM: list[dict[str, list[str]]] = [{"adminToken": []}, {"personalToken": []}]
SECURITY: dict[Access, list[dict[str, list[str]]]] = {  # as the OpenAPI document says it
    "open": [],
    "anyone": [{}, {"appKey": []}, *_TEAM],
    "contributor": [{}, {"appKey": []}, *_TEAM],
    "app": [{"appKey": []}, *_TEAM],
    "viewer": _TEAM,
    "reviewer": _TEAM,
    "admin": _TEAM,
    "owner": _TEAM,
}
F = TypeVar("F", bound=Callable[..., Any])
JSON = "application/json"
EVENT_STREAM = "text/event-stream; charset=utf-8"
# Sent between events, so that neither a client nor a proxy takes a thinking model for a dead server.
KEEP_ALIVE = b": keep-alive\n\n"
KEEP_ALIVE_SECONDS = 5
_PAGE_BYTES = 5_000_000  # Lambda returns 6 MB at most, with the body as a string inside its JSON


@dataclass(frozen=True)
class Route:
    method: str
    path: str  # as API Gateway and OpenAPI write it: /api/keys/{id}
    access: Access
    function: Callable[..., Any]
    openai_errors: bool = False


class Routes(list[Route]):
    def get(self, path: str, access: Access, **options: bool) -> Callable[[F], F]:
        return self._adding("GET", path, access, options)

    def post(self, path: str, access: Access, **options: bool) -> Callable[[F], F]:
        return self._adding("POST", path, access, options)

    def patch(self, path: str, access: Access, **options: bool) -> Callable[[F], F]:
        return self._adding("PATCH", path, access, options)

    def delete(self, path: str, access: Access, **options: bool) -> Callable[[F], F]:
        return self._adding("DELETE", path, access, options)

    def _adding(self, method: str, path: str, access: Access, options: dict[str, bool]) -> Callable[[F], F]:
        def add(function: F) -> F:
            self.append(Route(method, path, access, function, **options))
            return function

        return add


class Response(event_handler.Response[str | bytes | Iterator[bytes]]):
    """`Response(status, content_type, body, headers)`.

    An EVENT_STREAM's body may be a generator of whole events. Each leaves as it is made, and the generator is closed
    when the client leaves; one that may block for long should also watch `call.left`.
    """


def page_that_fits(list_page: Callable[[PageQuery], BaseModel], query: PageQuery) -> Response:
    """A page of long items is listed again with fewer, as only the list knows the cursor that follows each."""
    while True:
        body = list_page(query).model_dump_json()
        size = len(json.dumps(body))
        if size <= _PAGE_BYTES or query.limit == 1:
            return Response(200, JSON, body)
        query = query.model_copy(update={"limit": max(1, min(query.limit // 2, query.limit * _PAGE_BYTES // size))})
