"""A table of routes, each with who may call it.

A route is `def name(call: Call, [body: Model], [query: Model], [path_parameter: str]) -> Model | Response`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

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
