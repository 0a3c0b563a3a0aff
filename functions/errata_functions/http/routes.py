"""A table of routes, from which routing, validation and the OpenAPI file all derive.

A route is `def name(call: Call, [body: Model], [query: Model], [path_parameter: str]) -> Model | Response`.
"""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar

Access = Literal["open", "anyone", "app", "admin"]
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Route:
    method: str
    path: str  # as API Gateway and OpenAPI write it: /api/keys/{id}
    access: Access  # "open" asks for no identity; "anyone" includes visitors while public access is on
    function: Callable[..., Any]
    openai_errors: bool = False

    @cached_property
    def types(self) -> dict[str, Any]:
        return inspect.get_annotations(self.function, eval_str=True)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[^/]+)", re.escape(self.path)))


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
