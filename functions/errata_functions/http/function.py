"""A Lambda function that serves routes.

It does its own routing, because importing Powertools' resolver loads asyncio and the classes of every kind of event,
which is a tenth of a cold start.
"""

import re
import time
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from errata.errors import MethodNotAllowed, NotFound
from errata.ports import Ports
from errata.telemetry import log, reporting
from errata_functions.http import origins
from errata_functions.http.call import Call
from errata_functions.http.events import Event
from errata_functions.http.fields import ID_PATTERN
from errata_functions.http.parsing import check_storable, json_body, validated
from errata_functions.http.responses import Response, as_response, error_response
from errata_functions.http.routes import Route
from errata_functions.runtime import lambda_ports, publish_metrics

_DEFAULT_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class HttpFunction:
    def __init__(
        self,
        *tables: Iterable[Route],
        on_demand: Callable[[], Iterable[Route]] = tuple,
        ports: Callable[[], Ports] = lambda_ports,
    ) -> None:
        """`on_demand` gives further routes. It is not called while requests name fixed paths in `tables`."""
        self._loaded = [route for table in tables for route in table]
        self._on_demand = on_demand
        self._ports = ports

    @cached_property
    def routes(self) -> list[Route]:
        # A fixed path wins over one with parameters, as it does on API Gateway.
        return sorted([*self._loaded, *self._on_demand()], key=lambda route: route.path.count("{"))

    def using(self, ports: Ports) -> "HttpFunction":
        return HttpFunction(self.routes, ports=lambda: ports)

    def __call__(self, event: dict[str, Any], context: Any) -> dict[str, Any]:
        began, ports = time.perf_counter(), self._ports()
        headers = {name.lower(): value for name, value in (event.get("headers") or {}).items()}
        call = Call(Event(event), headers, ports)
        with reporting() as report:
            response = self._respond(call)
        details = {
            "method": call.event.http_method,
            "path": call.event.path[:200],
            "status": response.status_code,
            "space": call.space_name,
            "role": call.caller.role,
            "degraded": report.degraded,
            "milliseconds": round((time.perf_counter() - began) * 1000, 1),
            "request_id": event["requestContext"].get("requestId"),
        }
        log.info("request", extra=details)
        publish_metrics(ports.settings, report)
        cors = origins.cors_headers(ports.settings, call.event.http_method, headers)
        return {
            "statusCode": response.status_code,
            "headers": _DEFAULT_HEADERS | response.headers | cors,
            "cookies": call.cookies,
            "body": response.body,
            "isBase64Encoded": False,
        }

    def _respond(self, call: Call) -> Response:
        method, path = call.event.http_method.upper(), call.event.path
        named = [route for route in self._loaded if (route.method, route.path) == (method, path)]
        for route in named or self.routes:
            if route.method == method and (match := route.pattern.fullmatch(path)):
                try:
                    return _run(route, call, match.groupdict())
                except Exception as error:
                    return error_response(error, openai=route.openai_errors)
        return self._no_route(call)

    def _no_route(self, call: Call) -> Response:
        method, path = call.event.http_method, call.event.path
        if method == "OPTIONS":
            return Response(204)
        if allowed := sorted({r.method for r in self.routes if r.pattern.fullmatch(path)}):
            response = error_response(MethodNotAllowed(f"This route takes {', '.join(allowed)}."))
            response.headers["Allow"] = ", ".join(allowed)
            return response
        return error_response(NotFound("No such route; /openapi.json lists them."))


def _run(route: Route, call: Call, path_parameters: dict[str, str]) -> Response:
    origins.check_host(call.ports.settings, call.headers)
    origins.check_origin(call.ports.settings, route.method, call.headers)
    call.identify(route.access)
    return as_response(route.function(call, **_arguments(route, call, path_parameters)))


def _arguments(route: Route, call: Call, path_parameters: dict[str, str]) -> dict[str, Any]:
    for name, value in path_parameters.items():
        if not re.fullmatch(ID_PATTERN, value):
            raise NotFound(f"{name}: not a well-formed id.")
    arguments: dict[str, Any] = dict(path_parameters)
    if "query" in route.types:
        check_storable(call.event.query_string_parameters)
        arguments["query"] = validated(route.types["query"], call.event.query_string_parameters)
    if "body" in route.types:
        arguments["body"] = validated(route.types["body"], json_body(call.event))
    return arguments
