"""Powertools' resolver, which routes, validates and writes the OpenAPI document, made safe for threads."""

import inspect
import json
import threading
from collections.abc import Callable, Iterable
from typing import Annotated, Any, get_args

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver
from aws_lambda_powertools.event_handler.middlewares import NextMiddleware
from aws_lambda_powertools.event_handler.middlewares.openapi_validation import OpenAPIRequestValidationMiddleware
from aws_lambda_powertools.event_handler.openapi.models import HTTPBearer
from aws_lambda_powertools.event_handler.openapi.params import Path, Query
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2
from aws_lambda_powertools.utilities.typing import LambdaContext
from pydantic import BaseModel

from errata import VERSION
from errata.settings import SPACE_PATTERN
from errata_functions.http.call import Call
from errata_functions.http.fields import ID_PATTERN, Error, PageQuery
from errata_functions.http.parsing import check_storable, json_body
from errata_functions.http.routes import JSON, SECURITY, Response, Route, page_that_fits

_Id = Annotated[str, Path(pattern=ID_PATTERN)]
_Space = Annotated[str, Query(alias="space", pattern=SPACE_PATTERN, description="One of the caller's spaces.")]
_ERROR = {"description": "An error that names its cause", "content": {JSON: {"model": Error}}}
_PROXIED_ERROR = {
    "description": "Errata's error in OpenAI's format, or the upstream's own as it came",
    "content": {JSON: {"schema": {"type": "object"}}},
}
_ERROR_STATUSES = (400, 401, 403, 404, 422, 429, 503)


class Resolver(APIGatewayHttpResolver):
    """Powertools keeps the request on the class and on the resolver. Here each thread has its own."""

    def __init__(self, routes: Iterable[Route], check_caller: Callable[[Call, Route], None]) -> None:
        self._thread = threading.local()
        super().__init__(serializer=_as_json, debug=False)
        for route in routes:
            self._add(route, check_caller)
        self._registered = self._static_routes + self._dynamic_routes
        for registered in self._registered:  # left to a route's first request, two threads could both do it
            registered._build_middleware_stack([], self)

    @property
    def context(self) -> dict[str, Any]:
        return vars(self._thread)

    @context.setter
    def context(self, values: dict[str, Any]) -> None:
        self.context.update(values)

    @property
    def current_event(self) -> APIGatewayProxyEventV2:  # type: ignore[override]
        call: Call = self.context["call"]
        return call.event

    def answer(self, call: Call) -> dict[str, Any]:
        self.context["call"] = call
        return self.resolve(call.event.raw_event, LambdaContext())

    def methods_of(self, path: str) -> list[str]:
        return sorted({route.method for route in self._registered if route.rule.match(path)})

    def specification(self) -> str:
        return self.get_openapi_json_schema(
            title="Errata",
            version=VERSION,
            description="Request bodies also accept camelCase field names.",
            security_schemes={"appKey": HTTPBearer(), "adminToken": HTTPBearer(), "personalToken": HTTPBearer()},
        )

    def _add(self, route: Route, check_caller: Callable[[Call, Route], None]) -> None:
        def caller_first(app: Resolver, next_middleware: NextMiddleware) -> Any:
            self.context["route"] = route
            check_caller(self.context["call"], route)
            check_storable(self.current_event.query_string_parameters)
            return next_middleware(app)

        def endpoint(asked_space: str | None = None, **arguments: Any) -> Any:
            call = self.context["call"]
            if isinstance(asked := arguments.get("query"), PageQuery):
                return page_that_fits(lambda query: route.function(call, **arguments | {"query": query}), asked)
            return route.function(call, **arguments)

        endpoint.__signature__ = _signature(route)  # type: ignore[attr-defined]
        summary, _, description = (inspect.getdoc(route.function) or "").partition("\n\n")
        self.route(
            route.path.replace("{", "<").replace("}", ">"),
            route.method,
            summary=summary,
            description=description,
            responses=_responses(route),
            tags=[route.function.__module__.rpartition(".")[2]],
            operation_id=route.function.__name__,
            security=SECURITY[route.access],
            # Not `enable_validation`, which would read the body before the caller is checked.
            middlewares=[caller_first, _JsonValidation()],  # type: ignore[no-untyped-call]
        )(endpoint)


class _JsonValidation(OpenAPIRequestValidationMiddleware):
    def _get_body(self, app: Any) -> dict[str, Any]:
        return json_body(app.current_event)


def _responses(route: Route) -> dict[int, Any]:
    error = _PROXIED_ERROR if route.openai_errors else _ERROR
    return {200: {"description": "Done"}} | dict.fromkeys(_ERROR_STATUSES, error)


def _signature(route: Route) -> inspect.Signature:
    """The route's parameters after `call`, marked with where Powertools finds each."""
    own = inspect.signature(route.function, eval_str=True)
    parameters = []
    for parameter in list(own.parameters.values())[1:]:
        kind = parameter.annotation
        marked = {"body": kind, "query": Annotated[kind, Query()]}.get(parameter.name, _Id if kind is str else kind)
        parameters.append(parameter.replace(annotation=marked))
    if route.access != "open":
        space = inspect.Parameter("asked_space", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_Space)
        parameters.append(space)
    return inspect.Signature(parameters, return_annotation=_reply_model(own.return_annotation))


def _reply_model(annotation: Any) -> Any:
    """Of `Model`, `Response` or `Model | Response`, what the document can describe."""
    return next(
        (kind for kind in get_args(annotation) or [annotation] if kind is not Response), inspect.Signature.empty
    )


def _as_json(reply: Any) -> str:
    return reply.model_dump_json() if isinstance(reply, BaseModel) else json.dumps(reply)
