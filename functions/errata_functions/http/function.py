"""A Lambda function that serves routes."""

import re
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

from aws_lambda_powertools.event_handler import APIGatewayHttpResolver, Response
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2

from errata.errors import MethodNotAllowed, NotFound
from errata.ports import Ports
from errata.telemetry import log, reporting
from errata_functions.http import origins
from errata_functions.http.call import Call
from errata_functions.http.fields import ID_PATTERN
from errata_functions.http.parsing import check_storable, json_body, validated
from errata_functions.http.responses import as_response, error_response
from errata_functions.http.routes import Route
from errata_functions.runtime import lambda_ports, publish_metrics

_DEFAULT_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class HttpFunction:
    def __init__(self, *tables: Iterable[Route], ports: Callable[[], Ports] = lambda_ports) -> None:
        # A fixed path wins over one with parameters, as it does on API Gateway.
        self.routes = sorted((route for table in tables for route in table), key=lambda route: route.path.count("{"))
        self._ports = ports
        self._per_thread = threading.local()

    def using(self, ports: Ports) -> "HttpFunction":
        return HttpFunction(self.routes, ports=lambda: ports)

    def __call__(self, event: dict[str, Any], context: Any) -> dict[str, Any]:
        began, ports = time.perf_counter(), self._ports()
        headers = {name.lower(): value for name, value in (event.get("headers") or {}).items()}
        call = Call(APIGatewayProxyEventV2(event), headers, ports)
        resolver = self._resolver()
        # Powertools keeps the current event on its base class, for all threads; this one shadows it.
        resolver.current_event = call.event
        resolver.context["call"] = call
        with reporting() as report:
            response = resolver.resolve(event, context)
        cors = origins.cors_headers(ports.settings, call.event.http_method, headers)
        response["headers"] = _DEFAULT_HEADERS | response["headers"] | cors
        response["cookies"] = call.cookies
        details = {
            "method": call.event.http_method,
            "path": call.event.path[:200],
            "status": response["statusCode"],
            "space": call.space_name,
            "role": call.caller.role,
            "degraded": report.degraded,
            "milliseconds": round((time.perf_counter() - began) * 1000, 1),
            "request_id": event["requestContext"].get("requestId"),
        }
        log.info("request", extra=details)
        publish_metrics(ports.settings, report)
        return response

    def _resolver(self) -> APIGatewayHttpResolver:
        """One for each thread, as a resolver holds the request that it is serving."""
        if (resolver := getattr(self._per_thread, "resolver", None)) is None:
            resolver = self._per_thread.resolver = APIGatewayHttpResolver(debug=False)
            for route in self.routes:
                rule = route.path.replace("{", "<").replace("}", ">")
                resolver.route(rule, route.method)(_endpoint(resolver, route))
            resolver.not_found(lambda error: self._no_route(resolver.context["call"]))
        return resolver

    def _no_route(self, call: Call) -> Response[str]:
        method, path = call.event.http_method, call.event.path
        if method == "OPTIONS":
            return Response(204)
        if allowed := sorted({r.method for r in self.routes if r.pattern.fullmatch(path)} - {method}):
            response = error_response(MethodNotAllowed(f"This route takes {', '.join(allowed)}."))
            response.headers["Allow"] = ", ".join(allowed)
            return response
        return error_response(NotFound("No such route; /openapi.json lists them."))


def _endpoint(resolver: APIGatewayHttpResolver, route: Route) -> Callable[..., Response[Any]]:
    def endpoint(**path_parameters: str) -> Response[Any]:
        try:
            return _run(route, resolver.context["call"], path_parameters)
        except Exception as error:
            return error_response(error, openai=route.openai_errors)

    return endpoint


def _run(route: Route, call: Call, path_parameters: dict[str, str]) -> Response[Any]:
    origins.check_host(call.ports.settings, call.headers)
    origins.check_origin(call.ports.settings, route.method, call.headers)
    call.identify(route.access)
    if not route.admits_itself:
        call.admit()
    try:
        arguments = _arguments(route, call, path_parameters)
    except Exception:
        call.admit()
        raise
    return as_response(route.function(call, **arguments))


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
