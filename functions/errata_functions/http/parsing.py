"""What Errata asks of JSON beyond its syntax, and errors that name the field."""

import base64
import binascii
import json
import math
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2
from pydantic import ValidationError

from errata import limits
from errata.errors import BadRequest, Invalid, TooLarge

_PROBLEMS_TOLD = 3
_PROXIED = "/v1/"
# By pydantic's type of error, whose own messages are written for programmers.
_PROBLEMS = {
    "extra_forbidden": "no such field",
    "missing": "must be given",
    "string_too_long": "must be at most {max_length} characters long",
    "string_too_short": "must not be empty",
    "string_pattern_mismatch": "holds a character that is not allowed there, or has the wrong length",
    "too_long": "must have at most {max_length} entries",
    "too_short": "has too few entries: the least is {min_length}",
    "greater_than_equal": "must be at least {ge}",
    "less_than_equal": "must be at most {le}",
    "value_error": "{error}",
}


def most_bytes(path: str) -> int:
    return limits.PROXIED_REQUEST_BYTES if path.startswith(_PROXIED) else limits.REQUEST_BYTES


def json_body(event: APIGatewayProxyEventV2) -> dict[str, Any]:
    """An empty body is an empty object. The content type is not consulted, as `curl -d` sends the wrong one."""
    text = _text(event)
    if not text.strip():
        return {}
    try:
        body = json.loads(text)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise BadRequest(f"The body is not valid JSON: {error}.", code="invalid_json") from None
    if not isinstance(body, dict):
        raise Invalid("The body must be a JSON object.")
    check_storable(body, nul_allowed=event.path.startswith(_PROXIED))  # a tool's output may hold one
    return body


def describe(error: ValidationError) -> str:
    return describe_problems(error.errors(include_url=False, include_input=False))


def describe_problems(problems: Iterable[Mapping[str, Any]]) -> str:
    sentences = []
    for problem in islice(problems, _PROBLEMS_TOLD):
        field = ".".join(str(step)[:100] for step in problem["loc"])
        if words := _PROBLEMS.get(problem["type"]):
            message = words.format_map(problem.get("ctx", {}))
        else:
            message = problem["msg"].replace("Input should", "must")
        sentences.append(f"{field}{': ' if field else ''}{message.rstrip('.')}.")
    return " ".join(sentences)


def check_storable(value: Any, path: tuple[str | int, ...] = (), *, nul_allowed: bool = False) -> None:
    """JSON can carry what no store or encoder should have to: NUL, half a surrogate pair, NaN, endless nesting."""
    if len(path) > limits.JSON_DEPTH:
        raise _too_deep()
    if isinstance(value, str):
        if "\0" in value and not nul_allowed:
            raise _invalid(path, "must not contain a NUL character")
        if not value.isascii():
            try:
                value.encode()
            except UnicodeEncodeError:
                raise _invalid(path, "is not valid Unicode: it holds a lone surrogate") from None
    elif isinstance(value, dict):
        for name, inner in value.items():
            check_storable(name, path)
            check_storable(inner, (*path, name), nul_allowed=nul_allowed)
    elif isinstance(value, list):
        for place, inner in enumerate(value):
            check_storable(inner, (*path, place), nul_allowed=nul_allowed)
    elif isinstance(value, float) and not math.isfinite(value):
        raise _invalid(path, "must be a finite number")


def _text(event: APIGatewayProxyEventV2) -> str:
    try:
        body = event.body or ""
        raw = base64.b64decode(body) if event.is_base64_encoded else body.encode()
        if len(raw) > (limit := most_bytes(event.path)):
            raise TooLarge(f"The request is larger than the limit of {limit} bytes ({limit // 2**20} MB).")
        return raw.decode("utf-8-sig")
    except (UnicodeError, binascii.Error):
        raise BadRequest("The body is not valid UTF-8.", code="invalid_json") from None


def _invalid(path: tuple[str | int, ...], problem: str) -> Invalid:
    return Invalid(f"{'.'.join(str(step)[:100] for step in path) or 'A field name'}: {problem}.")


def _too_deep() -> BadRequest:
    return BadRequest(f"The JSON is nested deeper than the limit of {limits.JSON_DEPTH} levels.", code="invalid_json")
