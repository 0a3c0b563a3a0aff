"""Makes what the model said over several rounds into one reply for the caller."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from errata.memos import tags
from errata.ports.models import ModelReply

# Tool calls are not among them: their arguments are the app's data.
_SPOKEN = ("content", "text", "refusal", "reasoning", "reasoning_content", "reasoning_details", "thinking", "summary")


def without_tags(reply: ModelReply) -> ModelReply:
    return replace(reply, text=tags.parse(reply.text).text, choices=[_choice(choice) for choice in reply.choices])


def summed_usage(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    total = dict(first)
    for name, value in second.items():
        before = total.get(name)
        if isinstance(before, dict) and isinstance(value, dict):
            total[name] = summed_usage(before, value)
        else:
            total[name] = (
                before + value if isinstance(before, int | float) and isinstance(value, int | float) else value
            )
    return total


def _choice(choice: Mapping[str, Any]) -> Mapping[str, Any]:
    message = _cleaned(choice["message"])
    # The log-probabilities would spell the tag out, token by token.
    return choice if message == choice["message"] else {**choice, "message": message, "logprobs": None}


def _cleaned(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _cleaned(inner) if name in _SPOKEN else inner for name, inner in value.items()}
    if isinstance(value, list):
        return [_cleaned(inner) for inner in value]
    return tags.parse(value).text if isinstance(value, str) else value
