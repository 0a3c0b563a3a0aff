"""A request as API Gateway hands it over, in payload format 2.0."""

from collections.abc import Mapping
from typing import Any


class Event:
    def __init__(self, raw_event: Mapping[str, Any]) -> None:
        self.raw_event = raw_event
        self.http_method: str = raw_event["requestContext"]["http"]["method"]
        self.path = _without_stage(raw_event["rawPath"], raw_event["requestContext"].get("stage"))
        self.query_string_parameters: dict[str, str] = raw_event.get("queryStringParameters") or {}
        self.cookies: list[str] = raw_event.get("cookies") or []
        self.body: str | None = raw_event.get("body")
        self.is_base64_encoded = bool(raw_event.get("isBase64Encoded"))


def _without_stage(path: str, stage: str | None) -> str:
    """A named stage is the first step of every path."""
    if stage in (None, "$default") or not f"{path}/".startswith(f"/{stage}/"):
        return path
    return path.removeprefix(f"/{stage}") or "/"
