"""What every route that asks has in common: Errata's own fields and their headers, and an answer's events."""

import json
import re
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from typing import Annotated, Any
from urllib.parse import parse_qsl, unquote

from pydantic import Field, ValidationError

from errata.errors import ErrataError, Invalid
from errata.language.calls import template_of
from errata.ports.models import Message
from errata.records.answers import Answer, Ask
from errata.records.callers import CorrectionsMode
from errata.workflows.ask import Event, Started, ask
from errata_functions.http.call import Call
from errata_functions.http.fields import Body, Context, Name, NotBlank, Shared
from errata_functions.http.parsing import check_storable
from errata_functions.http.routes import EVENT_STREAM, Response

OWN_HEADERS = "x-errata-"
_MAX_AGE = re.compile(r'max-age="?([0-9]{1,12})"?')


class Options(Body):
    """Each has a header too, such as X-Errata-Cache-Ttl. The body wins over the header, and that over the key."""

    question: Annotated[str, NotBlank] | None = Field(None, description="What the user really asked.")
    corrections: CorrectionsMode | None = Field(None, description="Whether a correction is served, or only guides.")
    context: Context | None = None
    shared: Shared = None
    cache: bool | None = Field(None, description="False neither reads nor writes the cache; corrections still apply.")
    cache_ttl: Annotated[int, Field(ge=0, le=10**10)] | None = Field(None, description="Seconds to cache the answer.")
    scope: Name | None = Field(None, description="Cached answers are shared only within one scope.")

    def ask(self, call: Call, messages: Sequence[Message], user: str | None, *, is_anonymous: bool) -> Ask:
        """`is_anonymous`: the model will be told nothing of who asks."""
        given = {name: value for name in Options.model_fields if (value := getattr(self, name)) is not None}
        options = _from_headers(call.headers).model_copy(update=given)
        caller, question = call.caller.on_behalf_of(user), options.question and options.question.strip()
        template = template_of(messages, question)
        directives = [each.strip() for each in call.headers.get("cache-control", "").lower().split(",")]
        ages = [int(age[1]) for each in directives if (age := _MAX_AGE.fullmatch(each))]
        return Ask(
            messages,
            caller.id,
            person=caller.person,
            question=question,
            corrections=options.corrections or caller.corrections,
            context=dict(caller.context) | (options.context or {}),
            shared=caller.may_share(options.shared, by_default=is_anonymous and template is None),
            use_cache=options.cache is not False and "no-store" not in directives,
            cache_ttl=options.cache_ttl,
            max_age=0 if "no-cache" in directives else min(ages, default=None),
            scope=options.scope,
            left=call.left,
        )


def _from_headers(headers: Mapping[str, str]) -> Options:
    values: dict[str, Any] = {}
    for header, text in headers.items():
        if header.startswith(OWN_HEADERS) and text.strip() and header != "x-errata-visitor":
            name = header.removeprefix(OWN_HEADERS).replace("-", "_")
            try:
                value = _context_in(text) if name == "context" else unquote(text, errors="strict")
                check_storable(value, (header,))
                values[name] = getattr(Options.model_validate({name: value}, strict=False), name)
            except ValidationError as error:
                problem = error.errors()[0]
                words = "no such header" if problem["type"] == "extra_forbidden" else problem["msg"]
                raise Invalid(f"{header[:100]}: {words.removeprefix('Value error, ')}.") from None
            except (ValueError, RecursionError):
                form = "a JSON object, or pairs such as a=1&b=2" if name == "context" else "percent-encoded UTF-8"
                raise Invalid(f"{header[:100]}: must be {form}.") from None
    return Options.model_construct(**values)


def _context_in(text: str) -> Any:
    if (decoded := unquote(text, errors="strict")).startswith("{"):
        return json.loads(text if text.startswith("{") else decoded)
    return dict(parse_qsl(text, keep_blank_values=True, strict_parsing=True, errors="strict"))


def headers_of(answer: Answer) -> dict[str, str]:
    """For clients that drop unknown JSON."""
    headers = {
        "X-Errata-Source": answer.source,
        "X-Errata-Verified": json.dumps(answer.verified),
        "X-Errata-Answer-Id": answer.answer_id,
    }
    return headers | ({"X-Errata-Guided-By": ",".join(answer.guided_by)} if answer.guided_by else {})


def streamed(
    call: Call,
    asked: Ask,
    write: Callable[[Event], Iterable[bytes]],
    write_error: Callable[[ErrataError], Iterable[bytes]],
    *,
    with_providers_headers: bool,
) -> Response:
    """Waits for the first event, so that a refusal still has its status."""
    events = ask(call.space, call.ports, replace(asked, stream=True))
    started = next(events)
    assert isinstance(started, Started)

    def body() -> Generator[bytes, None, None]:
        with closing(events):
            yield b""
            try:
                for event in chain([started], events):
                    yield from write(event)
            except ErrataError as error:
                yield from write_error(error)

    chunks = body()
    next(chunks)  # a generator that has not begun would not close `events`
    headers = dict(started.headers) if with_providers_headers else {}
    return Response(200, EVENT_STREAM, chunks, headers | headers_of(started.answer))


def server_sent(data: Mapping[str, Any], name: str | None = None) -> bytes:
    named = f"event: {name}\n" if name else ""
    return f"{named}data: {json.dumps(data, separators=(',', ':'))}\n\n".encode()
