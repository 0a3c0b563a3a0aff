"""An answer as OpenAI's chat completion, whole or in chunks."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from errata.ports.models import ModelReply
from errata.records.answers import Answered

Json = dict[str, Any]
_NO_TOKENS = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}


def completion_of(answered: Answered, model: str, created: int) -> Json:
    answer = answered.answer
    reply = answered.reply or ModelReply("")
    given = reply.choices or [{"message": {"content": answer.answer}, "finish_reason": reply.finish_reason}]
    choices = [_choice(index, choice) for index, choice in enumerate(given)]
    if answer.answer:  # the text that votes and corrections will refer to
        choices[0]["message"]["content"] = answer.answer
    return {
        # Frameworks that drop unknown fields still keep this one.
        "id": f"chatcmpl-{answer.answer_id}",
        "object": "chat.completion",
        "created": created,
        "model": reply.model or model,
        "choices": choices,
        "usage": _NO_TOKENS | dict(reply.usage),
        "errata": answer.model_dump(mode="json"),
    }


def event_stream(completion: Json, *, with_usage: bool) -> str:
    """The answer is complete before the first chunk leaves, so each choice's text is one chunk."""
    common = {name: completion[name] for name in ("id", "created", "model")} | {"object": "chat.completion.chunk"}
    common |= {"usage": None} if with_usage else {}
    chunks = [common | {"choices": [part]} for choice in completion["choices"] for part in _parts(choice)]
    if with_usage:
        chunks.append(common | {"choices": [], "usage": completion["usage"]})
    # Some clients build their result on the first chunk, and others keep the last.
    chunks[0]["errata"] = chunks[-1]["errata"] = completion["errata"]
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


def _choice(index: int, choice: Mapping[str, Any]) -> Json:
    message = {"role": "assistant", "content": None, **choice["message"]}
    reason = choice.get("finish_reason") or ("tool_calls" if message.get("tool_calls") else "stop")
    return {"logprobs": None, **choice, "index": index, "message": message, "finish_reason": reason}


def _parts(choice: Json) -> Iterator[Json]:
    delta = {name: value for name, value in choice["message"].items() if name != "role" and value is not None}
    if calls := delta.pop("tool_calls", None):
        delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
    part = {"index": choice["index"], "logprobs": None, "finish_reason": None}
    yield part | {"delta": {"role": "assistant", "content": "" if "content" in delta else None}}
    yield part | {"delta": delta, "logprobs": choice["logprobs"]}
    yield part | {"delta": {}, "finish_reason": choice["finish_reason"]}
