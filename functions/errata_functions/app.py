"""A Lambda function that serves routes, and the one map from errors to HTTP."""

import base64
import copy
import json
import re
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from itertools import takewhile
from typing import Any, Self

from aws_lambda_powertools.event_handler.exceptions import NotFoundError
from aws_lambda_powertools.event_handler.openapi.exceptions import RequestValidationError
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2

from errata.errors import ErrataError, Invalid, MethodNotAllowed, NotFound, UpstreamError
from errata.ports import Ports
from errata.telemetry import Report, count, log, reporting
from errata_functions.http import origins
from errata_functions.http.call import Call
from errata_functions.http.parsing import describe_problems
from errata_functions.http.resolver import Resolver
from errata_functions.http.routes import JSON, Response, Route
from errata_functions.runtime import lambda_ports, publish_metrics

_DEFAULT_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_USERS_NAME = re.compile("(?<=^/api/users/).*", re.DOTALL)  # an erased name must not stay behind in the log
_SECONDS_TO_REPLY = 2
_TOO_LONG = "The answer takes longer than this gateway's 30 seconds; ask at the stack's StreamUrl."


class BrokenStream(ErrataError):
    """A stream failed after its status was sent. All that is left is to cut it off, so that it does not look whole."""


class Api:
    def __init__(self, *tables: Iterable[Route]) -> None:
        self.routes = [route for table in tables for route in table]
        self._ports: Callable[[], Ports] = lambda_ports
        self._resolver = Resolver(self.routes, _check_caller)
        self._resolver.exception_handler(NotFoundError)(self._no_route)
        self._resolver.exception_handler(Exception)(self._failed)

    def using(self, ports: Ports) -> Self:
        api = copy.copy(self)
        api._ports = lambda: ports
        return api

    def specification(self) -> str:
        return self._resolver.specification()

    def __call__(self, event: dict[str, Any], context: Any) -> dict[str, Any]:
        """Lambda's handler. A stream is collected, as an HTTP API cannot pass one on."""
        left: Future[None] = Future()
        with self.open(event, left) as reply:
            return _collected(reply, left, context) if is_stream(reply) else reply

    @contextmanager
    def open(self, event: dict[str, Any], left: Future[None]) -> Iterator[dict[str, Any]]:
        """The reply in payload format 2.0, except that its body may be a stream, to be read inside this block."""
        began = time.perf_counter()
        headers = {name.lower(): value for name, value in (event.get("headers") or {}).items()}
        call = Call(APIGatewayProxyEventV2(event), headers, self._ports(), left=left)
        with reporting() as report, ExitStack() as afterwards:
            reply = self._resolver.answer(call)
            afterwards.callback(_record, call, reply["statusCode"], report, began)
            cors = origins.cors_headers(call.ports.settings, call.event.http_method, headers, reply["headers"])
            reply |= {"headers": _DEFAULT_HEADERS | reply["headers"] | cors, "cookies": call.cookies}
            if is_stream(reply):
                reply["headers"]["X-Accel-Buffering"] = "no"  # or nginx holds the events back
                reply["body"] = afterwards.enter_context(closing(_watched(reply["body"])))
            yield reply

    def _no_route(self, error: NotFoundError) -> Response:
        event = self._resolver.current_event
        if event.http_method == "OPTIONS":
            return Response(204)
        if allowed := ", ".join(self._resolver.methods_of(event.path)):
            response = error_response(MethodNotAllowed(f"This route takes {allowed}."))
            response.headers["Allow"] = allowed
            return response
        return error_response(NotFound("No such route; /openapi.json lists them."))

    def _failed(self, error: Exception) -> Response:
        return error_response(_for_the_caller(error), openai=self._resolver.context["route"].openai_errors)


def is_stream(reply: dict[str, Any]) -> bool:
    return isinstance(reply["body"], Iterator)


def body_of(reply: dict[str, Any]) -> bytes:
    body: str = reply["body"] or ""
    return base64.b64decode(body) if reply.get("isBase64Encoded") else body.encode()


def error_response(error: ErrataError, *, openai: bool = False) -> Response:
    if error.status >= 500:
        count("ServerErrors")
    details: dict[str, str | None] = {"code": error.code, "message": error.message}
    if openai:
        details |= {"type": "server_error" if error.status >= 500 else "invalid_request_error", "param": None}
    headers = {"Retry-After": str(error.retry_after)} if error.retry_after else {}
    if error.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return Response(error.status, JSON, json.dumps({"error": details}), headers)


def _for_the_caller(error: Exception) -> ErrataError:
    if isinstance(error, ErrataError):
        return error
    if isinstance(error, RequestValidationError):
        problems = error.errors()
        if (first := problems[0]["loc"])[0] == "path":
            return NotFound(f"{first[1]}: not a well-formed id.")
        # Powertools starts each place with ("body",) or ("query", the parameter's name).
        return Invalid(describe_problems(p | {"loc": p["loc"][1 if p["loc"][0] == "body" else 2 :]} for p in problems))
    log.error("unexpected failure", exc_info=error)
    return ErrataError("Errata failed unexpectedly; its log has the cause.")


def _collected(reply: dict[str, Any], left: Future[None], context: Any) -> dict[str, Any]:
    """Gives up just before Lambda would end the process, so that the caller learns why."""
    seconds = context.get_remaining_time_in_millis() / 1000 - _SECONDS_TO_REPLY if context else threading.TIMEOUT_MAX
    out_of_time = threading.Timer(seconds, left.set_result, [None])
    out_of_time.start()
    try:
        body = b"".join(takewhile(lambda _: not left.done(), reply["body"]))
    finally:
        out_of_time.cancel()
    if not left.done():
        return reply | {"body": body.decode()}
    late = error_response(UpstreamError(_TOO_LONG, status=504, code="timeout"), openai=True)
    return reply | {"statusCode": late.status_code, "headers": reply["headers"] | late.headers, "body": late.body}


def _watched(chunks: Iterator[bytes]) -> Generator[bytes]:
    try:
        yield from chunks
    except Exception as error:
        count("ServerErrors")
        raise BrokenStream(_for_the_caller(error).message) from None


def _check_caller(call: Call, route: Route) -> None:
    origins.check_host(call.ports.settings, call.headers)
    origins.check_origin(call.ports.settings, route.method, call.headers)
    call.identify(route.access)


def _record(call: Call, status: int, report: Report, began: float) -> None:
    details = {
        "method": call.event.http_method,
        "path": _USERS_NAME.sub("…", call.event.path[:200]),
        "status": status,
        "space": call.space_name,
        "role": call.caller.role,
        "degraded": report.degraded,
        "milliseconds": round((time.perf_counter() - began) * 1000, 1),
        "request_id": call.event.request_context.get("requestId"),
    }
    log.info("request", extra=details)
    publish_metrics(call.ports.settings, report)
