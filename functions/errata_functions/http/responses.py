"""Replies that are not simply a model as JSON."""

import json
from collections.abc import Callable, Iterator

from aws_lambda_powertools import event_handler
from pydantic import BaseModel

from errata_functions.http.fields import PageQuery

JSON = "application/json"
EVENT_STREAM = "text/event-stream; charset=utf-8"
# Sent between events, so that neither a client nor a proxy takes a thinking model for a dead server.
KEEP_ALIVE = b": keep-alive\n\n"
KEEP_ALIVE_SECONDS = 5
_PAGE_BYTES = 5_000_000  # Lambda returns 6 MB at most, with the body as a string inside its JSON


class Response(event_handler.Response[str | bytes | Iterator[bytes]]):
    """`Response(status, content_type, body, headers)`.

    An EVENT_STREAM's body may be a generator of whole events. Each leaves as it is made, and the generator is closed
    when the client leaves; one that may block for long should also watch `call.left`.
    """


def page_that_fits(list_page: Callable[[PageQuery], BaseModel], query: PageQuery) -> Response:
    """A page of long items is listed again with fewer, as only the list knows the cursor that follows each."""
    while True:
        body = list_page(query).model_dump_json()
        size = len(json.dumps(body))
        if size <= _PAGE_BYTES or query.limit == 1:
            return Response(200, JSON, body)
        query = query.model_copy(update={"limit": max(1, min(query.limit // 2, query.limit * _PAGE_BYTES // size))})
