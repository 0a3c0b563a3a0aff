"""Replies, and the one map from errors to HTTP."""

import json
from collections.abc import Mapping

from pydantic import BaseModel

from errata.errors import ErrataError
from errata.telemetry import count, log

JSON = "application/json"


class Response:
    def __init__(
        self,
        status_code: int,
        content_type: str | None = None,
        body: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self.status_code = status_code
        self.body = body
        self.headers = ({"Content-Type": content_type} if content_type else {}) | dict(headers or {})


def as_response(result: BaseModel | Response) -> Response:
    return Response(200, JSON, result.model_dump_json()) if isinstance(result, BaseModel) else result


def error_response(error: Exception, *, openai: bool = False) -> Response:
    if not isinstance(error, ErrataError):
        log.error("unexpected failure", exc_info=error)
        error = ErrataError("Errata failed unexpectedly; its log has the cause.")
    if error.status >= 500:
        count("ServerErrors")
    details: dict[str, str | None] = {"code": error.code, "message": error.message}
    if openai:
        details |= {"type": "server_error" if error.status >= 500 else "invalid_request_error", "param": None}
    headers = {"Retry-After": str(error.retry_after)} if error.retry_after else {}
    if error.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return Response(error.status, JSON, json.dumps({"error": details}), headers)
