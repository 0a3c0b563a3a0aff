"""An upstream's own Responses API, for the calls that a chat completion cannot express.

Its events and its response travel on untouched, as the fields `event` and `response` of a chunk or a reply.
"""

from collections.abc import Generator, Sequence
from contextlib import closing

from errata.adapters.models import remote
from errata.ports.models import Chunk, Json, Message, ModelReply

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


def guided(body: Json, messages: Sequence[Message]) -> Json:
    """The first of `messages` is the call's own instructions, and what Errata has added to them."""
    instructions = messages[0].get("content") if messages and messages[0]["role"] == "system" else None
    return body | ({"instructions": instructions} if instructions else {})


def reply_of(response: Json) -> ModelReply:
    try:
        messages = [item for item in response["output"] if item["type"] == "message"]
        text = "".join(part.get("text", "") for message in messages for part in message["content"])
    except (KeyError, TypeError, AttributeError):
        raise remote.bad_reply(remote.MODEL, "a reply that is not a response") from None
    return ModelReply(text, _finish_reason(response), fields={"response": response})


def chunks_of(events: Generator[Json | None, None, None]) -> Generator[Chunk, None, None]:
    ended = False
    with closing(events):
        for event in events:
            match event:
                case {"type": "response.output_text.delta", "delta": str(text)}:
                    yield {"event": event, "choices": [{"index": 0, "delta": {"content": text}}]}
                case {"type": kind, "response": dict(response)} if kind in _ENDINGS:
                    ended = True
                    choice = {"index": 0, "delta": {}, "finish_reason": _finish_reason(response)}
                    yield {"event": event, "response": response, "choices": [choice]}
                case _:
                    yield {"event": event} if event else {}
    if not ended:
        raise remote.cut_off()


def _finish_reason(response: Json) -> str:
    return "stop" if response.get("status", "completed") == "completed" else "length"
