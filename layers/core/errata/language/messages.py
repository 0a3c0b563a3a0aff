"""What a request in OpenAI's chat format means for memory."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from errata import limits
from errata.language.normalise import digest
from errata.ports.models import Message

INSTRUCTION_ROLES = ("system", "developer")
SAMPLING = frozenset(
    {"temperature", "top_p", "top_k", "min_p", "seed", "stop", "max_tokens", "max_completion_tokens"}
    | {"frequency_penalty", "presence_penalty", "repetition_penalty", "reasoning_effort"}
)
# A stored text cannot satisfy a request that gives any of these.
_NEEDS_THE_MODEL = ("tools", "functions", "audio", "logprobs", "top_logprobs", "prediction")
_CONSTRAINS_THE_OUTPUT = ("grammar", "json_schema", "structured_outputs", "format")
# Any other parameter, known or not, is taken to change the answer.
_LEAVES_THE_ANSWER_ALONE = frozenset(
    {"model", "messages", "stream", "stream_options", "user", "safety_identifier", "metadata", "store", "cache"}
    | {"service_tier", "prompt_cache_key", "prompt_cache_retention", "keep_alive", "cache_prompt"}
    | {"n", "response_format", "modalities", "tool_choice", "function_call", "parallel_tool_calls"}
    | set(_NEEDS_THE_MODEL)
)
_NAMES_NOBODY = (
    SAMPLING
    | {"n", "response_format", "modalities", "logit_bias", "verbosity", "store", "service_tier", "keep_alive"}
    | {"tool_choice", "function_call", "parallel_tool_calls", "prompt_cache_retention", "cache_prompt"}
    | set(_NEEDS_THE_MODEL)
)
_ANSWER_ID = "answer_id"
_ANSWERS_BACK = 20
_USER_TURNS_BACK = 4


def text_of(message: Message) -> str:
    content = message.get("content")
    if isinstance(content, list | tuple):
        return "\n".join(part["text"] for part in content if _is_text(part))
    return content if isinstance(content, str) else ""


def turns(messages: Sequence[Message]) -> list[Message]:
    return [message for message in messages if message.get("role") not in INSTRUCTION_ROLES]


def is_blank(message: Message) -> bool:
    """No text, and nothing else, such as an image."""
    content = message.get("content")
    parts = content if isinstance(content, list) else []
    return not text_of(message).strip() and all(part.get("type") == "text" for part in parts)


def instructions_in(messages: Sequence[Message]) -> str:
    return "\n\n".join(text_of(message) for message in messages if message.get("role") in INSTRUCTION_ROLES).strip()


def bypasses_memory(messages: Sequence[Message], parameters: Mapping[str, Any]) -> bool:
    """True when only the model can answer, and its answer is not one to keep."""
    return (
        any(parameters.get(name) for name in (*_NEEDS_THE_MODEL, *_CONSTRAINS_THE_OUTPUT))
        or any(name.startswith("guided_") and value for name, value in parameters.items())
        or parameters.get("web_search_options") is not None
        or parameters.get("n") not in (None, 1)
        or parameters.get("response_format") not in (None, {"type": "text"})
        or parameters.get("modalities") not in (None, [], ["text"])
        or any(_involves_a_tool(message) or not is_plain(message) for message in messages)
    )


def cache_scope(model_name: str, messages: Sequence[Message], parameters: Mapping[str, Any]) -> str:
    """Requests share cached answers only when this is equal."""
    instructions = [text_of(message).strip() for message in messages if message.get("role") in INSTRUCTION_ROLES]
    shaping = {
        name: _canonical(name, value)
        for name, value in parameters.items()
        if value is not None and name not in _LEAVES_THE_ANSWER_ALONE
    }
    return digest(json.dumps([model_name, [text for text in instructions if text], shaping], sort_keys=True))


def _canonical(name: str, value: Any) -> Any:
    if name == "stop" and isinstance(value, str):
        return [value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _involves_a_tool(message: Message) -> bool:
    return message.get("role") in ("tool", "function") or any(map(message.get, ("tool_calls", "function_call")))


def is_plain(message: Message) -> bool:
    content = message.get("content")
    return not message.get("audio") and (not isinstance(content, list | tuple) or all(map(_is_text, content)))


def _is_text(part: Any) -> bool:
    return isinstance(part, Mapping) and part.get("type") == "text" and isinstance(part.get("text"), str)


def may_identify_the_asker(messages: Sequence[Message], parameters: Mapping[str, Any]) -> bool:
    """Whether the upstream is told more than the question and how to answer it. Any unknown field may name a person."""
    told = (name for name, value in parameters.items() if value not in (None, "", {}))
    fields = (name for message in messages for name, value in message.items() if value is not None)
    return not (_NAMES_NOBODY.issuperset(told) and {"role", "content"}.issuperset(fields))


def earlier_answer_ids(messages: Sequence[Message]) -> list[str]:
    given = (message.get(_ANSWER_ID) for message in messages if message.get("role") == "assistant")
    ids = [id for id in given if isinstance(id, str) and re.fullmatch(r"[0-9a-f]{32}", id)]
    return list(dict.fromkeys(ids))[-_ANSWERS_BACK:]


def without_answer_ids(messages: Sequence[Message]) -> list[Message]:
    """The model's server would refuse the field."""
    return [{name: value for name, value in message.items() if name != _ANSWER_ID} for message in messages]


def prompt_of(messages: Sequence[Message]) -> str:
    """The user's last few turns, for when no question stands alone."""
    texts = (text_of(message).strip() for message in messages if message.get("role") == "user")
    turns = list(filter(None, texts))[-_USER_TURNS_BACK:]
    return "\n".join(turn[: limits.QUESTION_CHARS // len(turns) - 1] for turn in turns)
