"""What passes between an app and the upstream on /v1, whichever of OpenAI's APIs it uses."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from errata import limits
from errata.access.credentials import KEY_PREFIX, TOKEN_PREFIX
from errata.errors import ErrataError
from errata.language.calls import may_identify_the_asker
from errata.ports.models import Json, Message, RawReply, Refusal
from errata.records.answers import Ask
from errata.settings import Settings
from errata.workflows.ask import Finished
from errata_functions.http.answers import OWN_HEADERS, Options, headers_of
from errata_functions.http.call import COOKIE, Call
from errata_functions.http.fields import Name
from errata_functions.http.routes import JSON, Response

# Asks for the configured model, whichever that is.
ANY_MODEL = "errata"
_NOT_PASSED_ON = re.compile(
    # The connection to Errata, and its credentials.
    r"host|connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|http2-settings|content-.*|accept(-.*)?"
    rf"|cache-control|pragma|if-.*|range|cookie|proxy-.*|authorization|(x-(goog-)?)?api-key|{OWN_HEADERS}.*"
    # What browsers and OpenAI's own packages add.
    r"|user-agent|origin|referer|sec-.*|dnt|priority|upgrade-insecure-requests|x-requested-with|x-stainless-.*"
    # What proxies, gateways and tracers add.
    r"|forwarded|via|x-forwarded-.*|x-real-ip|x-original-.*|x-scheme|x-request-(id|start)|true-client-ip|cdn-loop"
    r"|x-amzn?-(?!bedrock-).*|cloudfront-.*|cf-(?!aig-).*|x-envoy-.*|x-b3-.*|b3|trace(parent|state)|baggage"
    r"|sentry-trace|x-datadog-.*|x-cloud-trace-context"
)
_SENDABLE = re.compile(r"[\t\x20-\x7e\x80-\xff]*")
_OWN_SECRET = re.compile(rf"(?:{KEY_PREFIX}|{TOKEN_PREFIX})[\w-]{{43}}|{COOKIE}=")


class ProxiedBody(Options):
    """Fields that Errata does not know go to the model as they came."""

    model_config = ConfigDict(extra="allow")

    model: Name | None = None
    stream: bool | None = None
    user: Annotated[str, Field(max_length=limits.NAME_CHARS)] | None = None
    safety_identifier: Annotated[str, Field(max_length=limits.NAME_CHARS)] | None = None

    def for_the_upstream(self, *without: str) -> Json:
        fields = self.model_dump(exclude={*Options.model_fields, "model", "stream", *without}, exclude_unset=True)
        return {name: value for name, value in fields.items() if value is not None or name in (self.model_extra or {})}

    def call(self, call: Call, messages: Sequence[Message], parameters: Json) -> Ask:
        headers, user = passed_on(call), (self.user or "").strip() or (self.safety_identifier or "").strip()
        asked = self.ask(
            call, messages, user, is_anonymous=not (headers or may_identify_the_asker(messages, parameters))
        )
        model = None if self.model == ANY_MODEL else self.model
        return replace(asked, model=model, parameters=parameters, headers=headers)


def passed_on(call: Call) -> dict[str, str]:
    """The caller's headers that are meant for the provider."""
    token = call.headers.get("authorization", "").partition(" ")[2].strip()
    return {
        name: value
        for name, value in call.headers.items()
        if not _NOT_PASSED_ON.fullmatch(name) and _SENDABLE.fullmatch(value)
        if not (token in value or _OWN_SECRET.search(value))
    }


def configured_model(settings: Settings) -> str:
    return settings.bedrock_model or settings.model or ANY_MODEL


def whole(finished: Finished, body: Json) -> Response:
    body = body | {"errata": finished.answer.model_dump(mode="json")}
    return Response(200, JSON, json.dumps(body), dict(finished.reply.headers) | headers_of(finished.answer))


def as_it_came(reply: RawReply) -> Response:
    headers = dict(reply.headers)
    return Response(reply.status, headers.pop("content-type", JSON), reply.body, headers)


def error_in_stream(error: ErrataError) -> dict[str, Any]:
    """The upstream's own, if it gave one."""
    with suppress(ValueError, KeyError, TypeError):
        if isinstance(error, Refusal) and isinstance(details := json.loads(error.original.body)["error"], dict):
            return details
    return {"message": error.message, "type": "server_error", "param": None, "code": error.code}
