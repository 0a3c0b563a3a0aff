"""Replies, and the one map from errors to HTTP."""

import json
from typing import Any

from aws_lambda_powertools.event_handler import Response
from pydantic import BaseModel

from errata.errors import ErrataError
from errata.telemetry import count, log

JSON = "application/json"


def as_response(result: BaseModel | Response[Any]) -> Response[Any]:
    return result if isinstance(result, Response) else Response(200, JSON, result.model_dump_json())


def error_response(error: Exception, *, openai: bool = False) -> Response[str]:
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
