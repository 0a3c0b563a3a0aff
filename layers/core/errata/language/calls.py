"""What a call in OpenAI's chat format wants beside an answer to its question, and what it tells the upstream."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from errata.language.messages import INSTRUCTION_ROLES, is_text_alone, text_of, turns
from errata.language.normalise import digest
from errata.ports.models import Message

SAMPLING = frozenset(
    {"temperature", "top_p", "top_k", "min_p", "seed", "stop", "max_tokens", "max_completion_tokens"}
    | {"frequency_penalty", "presence_penalty", "repetition_penalty", "reasoning_effort"}
)
_TOOLS = ("tools", "functions")
_TOOL_CHOICES = ("tool_choice", "function_call")
# A stored text cannot satisfy a call that gives any of these.
_NEEDS_THE_MODEL = ("audio", "logprobs", "top_logprobs", "prediction")
_CONSTRAINS_THE_OUTPUT = ("grammar", "json_schema", "structured_outputs", "format")
_OF_THE_EXCHANGE = frozenset(
    {"n", "response_format", "modalities", "parallel_tool_calls", "stream_options", "store", "service_tier"}
    | {"prompt_cache_retention", "keep_alive", "cache_prompt", *_TOOLS, *_TOOL_CHOICES, *_NEEDS_THE_MODEL}
)
_OF_THE_ASKER = ("user", "safety_identifier", "metadata", "prompt_cache_key")
# Any other parameter, known or not, is taken to change the answer.
_LEAVES_THE_ANSWER_ALONE = _OF_THE_EXCHANGE | {"model", "messages", "stream", "cache", *_OF_THE_ASKER}
_NAMES_NOBODY = _OF_THE_EXCHANGE | SAMPLING | {"logit_bias", "verbosity"}
_QUESTIONS_PLACE = "\0"  # no message holds one


def needs_the_model(messages: Sequence[Message], parameters: Mapping[str, Any]) -> bool:
    """Whether no stored text could stand in for the reply."""
    return (
        any(parameters.get(name) for name in (*_NEEDS_THE_MODEL, *_CONSTRAINS_THE_OUTPUT))
        or any(name.startswith("guided_") and value for name, value in parameters.items())
        or any(parameters.get(name) not in (None, "auto", "none") for name in _TOOL_CHOICES)
        or parameters.get("web_search_options") is not None
        or parameters.get("n") not in (None, 1)
        or parameters.get("response_format") not in (None, {"type": "text"})
        or parameters.get("modalities") not in (None, [], ["text"])
        or any(last.get("role") != "user" or not is_text_alone(last) for last in turns(messages)[-1:])
    )


def is_plain(messages: Sequence[Message], parameters: Mapping[str, Any]) -> bool:
    """Text in and free text out, with no tools."""
    has_tools = any(map(parameters.get, _TOOLS)) or any(map(_involves_a_tool, messages))
    return not has_tools and all(map(is_text_alone, messages)) and not needs_the_model(messages, parameters)


def template_of(messages: Sequence[Message], question: str | None) -> str | None:
    """What the last turn says around the question, such as an app's passages."""
    said = "".join(text_of(last).strip() for last in turns(messages)[-1:])
    return said.replace(question, _QUESTIONS_PLACE) if question and said != question else None


def cache_scope(model_name: str, messages: Sequence[Message], parameters: Mapping[str, Any]) -> str:
    """Calls share cached answers only when this is equal."""
    texts = (text_of(message).strip() for message in messages if message.get("role") in INSTRUCTION_ROLES)
    instructions = list(filter(None, texts))
    shaping = {
        name: _canonical(name, value)
        for name, value in parameters.items()
        if value is not None and name not in _LEAVES_THE_ANSWER_ALONE
    }
    return digest(json.dumps([model_name, instructions, shaping], sort_keys=True))


def may_identify_the_asker(messages: Sequence[Message], parameters: Mapping[str, Any]) -> bool:
    """Whether the upstream is told more than the question and how to answer it. Any unknown field may name a person."""
    told = (name for name, value in parameters.items() if value not in (None, "", {}))
    holders = [*messages, *(part for message in messages for part in _parts(message))]
    fields = {name for holder in holders for name, value in holder.items() if value is not None}
    return not (_NAMES_NOBODY.issuperset(told) and fields <= {"role", "content", "type", "text", "cache_control"})


def about_the_asker(messages: Sequence[Message], parameters: Mapping[str, Any]) -> list[Any]:
    """What may differ between two calls that share an answer."""
    return [*map(parameters.get, _OF_THE_ASKER), *(message.get("name") for message in messages)]


def _canonical(name: str, value: Any) -> Any:
    if name == "stop" and isinstance(value, str):
        return [value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _involves_a_tool(message: Message) -> bool:
    return message.get("role") in ("tool", "function") or any(map(message.get, ("tool_calls", "function_call")))


def _parts(message: Message) -> Sequence[Mapping[str, Any]]:
    content = message.get("content")
    return content if isinstance(content, list | tuple) else ()
