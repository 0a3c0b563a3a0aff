"""A call to the Responses API as a chat completion's messages and parameters, which every upstream understands."""

from collections.abc import Mapping, Sequence
from typing import Any

from errata.ports.models import Json

# Chat completions have none of these, or Errata sees to them itself.
_NOT_FOR_CHAT = frozenset(
    {"input", "instructions", "previous_response_id", "include", "truncation", "max_tool_calls", "background"}
    | {"text", "reasoning", "max_output_tokens", "tools", "tool_choice", "stream_options", "conversation", "prompt"}
    | {"stream"}
)
_OF_ITEMS_ONLY = frozenset({"id", "type", "status", "phase", "call_id", "summary", "encrypted_content"})
_TRANSLATED_ITEMS = ("message", "function_call", "function_call_output", "reasoning")
_TEXTS = ("input_text", "output_text", "text")


def kind_of(item: Mapping[str, Any]) -> Any:
    return item.get("type") or ("message" if "role" in item else "item_reference")


def needs_native(body: Json, items: Sequence[Json]) -> bool:
    """Whether only the upstream's own Responses API can do what is asked."""
    choice = body.get("tool_choice")
    return (
        any(body.get(name) for name in ("previous_response_id", "conversation", "prompt"))
        or any(tool.get("type") != "function" for tool in body.get("tools") or ())
        or (isinstance(choice, dict) and choice.get("type") != "function")
        or any(kind_of(item) not in _TRANSLATED_ITEMS or item.get("encrypted_content") for item in items)
        or any(_chat_part(part) is None for item in items for part in _parts(item))
    )


def messages_of(instructions: str | None, items: Sequence[Json]) -> list[Json]:
    """An item that has no likeness in chat stands as an empty turn of the assistant's."""
    messages: list[Json] = [{"role": "system", "content": instructions}] if instructions else []
    for item in items:
        kind, rest = kind_of(item), {name: value for name, value in item.items() if name not in _OF_ITEMS_ONLY}
        if kind == "function_call_output":
            content = _content(rest.pop("output"))
            messages.append(rest | {"role": "tool", "tool_call_id": item["call_id"], "content": content})
        elif kind == "message" and item["role"] != "assistant":
            # Many servers know no `developer`, and those that do take `system` for it.
            role = "system" if item["role"] == "developer" else item["role"]
            messages.append(rest | {"role": role, "content": _content(item["content"])})
        else:
            _add_to_assistants_turn(messages, item, rest)
    return messages


def parameters_of(body: Json) -> Json:
    parameters = {name: value for name, value in body.items() if name not in _NOT_FOR_CHAT}
    text, choice = body.get("text") or {}, body.get("tool_choice")
    translated = {
        "max_tokens": body.get("max_output_tokens"),
        "reasoning_effort": (body.get("reasoning") or {}).get("effort"),
        "verbosity": text.get("verbosity"),
        "response_format": _response_format(text.get("format") or {"type": "text"}),
        "tools": [_nested(tool, "function") for tool in body.get("tools") or ()],
        "tool_choice": body.get("tools") and (_nested(choice, "function") if isinstance(choice, dict) else choice),
        "logprobs": bool(body.get("top_logprobs")),
        "stream_options": body.get("stream") and {"include_usage": True},
        # OpenAI takes metadata only on what it stores, and a response is stored unless it says otherwise.
        "store": bool(body.get("metadata")) and body.get("store") is not False,
    }
    return parameters | {name: value for name, value in translated.items() if value}


def _add_to_assistants_turn(messages: list[Json], item: Json, rest: Json) -> None:
    """Its reasoning, its words and each of its calls are items of their own, and one message in chat."""
    kind = kind_of(item)
    if not messages or messages[-1]["role"] != "assistant" or (kind == "message" and messages[-1]["content"]):
        messages.append({"role": "assistant", "content": None})
    turn = messages[-1]
    if kind == "function_call":
        function = {"name": rest.pop("name"), "arguments": rest.pop("arguments")}
        call = rest | {"id": item["call_id"], "type": "function", "function": function}
        turn.setdefault("tool_calls", []).append(call)
    elif kind == "message":
        said = "".join(part.get("text") or part.get("refusal") or "" for part in _parts(item))
        turn |= rest | {"content": item["content"] if isinstance(item["content"], str) else said}
    elif kind == "reasoning":
        turn |= {name: value for name, value in rest.items() if name != "content"}


def _parts(item: Json) -> list[Json]:
    content = item.get("output" if kind_of(item) == "function_call_output" else "content")
    return content if isinstance(content, list) and kind_of(item) != "reasoning" else []


def _content(content: str | list[Json]) -> str | list[Json]:
    if isinstance(content, str):
        return content
    parts = [_chat_part(part) or part for part in content]
    return parts[0]["text"] if len(parts) == 1 and parts[0].keys() == {"type", "text"} else parts


def _chat_part(part: Json) -> Json | None:
    rest = {name: value for name, value in part.items() if value is not None}
    if part["type"] in _TEXTS:
        return rest | {"type": "text", "text": part["text"]}
    if part["type"] == "input_image" and "image_url" in rest:
        image = {"url": rest.pop("image_url")} | ({"detail": rest.pop("detail")} if "detail" in rest else {})
        return rest | {"type": "image_url", "image_url": image}
    if part["type"] == "input_file" and "file_url" not in rest:
        return _nested(rest | {"type": "file"}, "file")
    return rest if part["type"] in ("refusal", "input_audio") else None


def _response_format(wanted: Json) -> Json | None:
    if wanted["type"] == "json_schema":
        return _nested(wanted, "json_schema")
    return None if wanted["type"] == "text" else wanted


def _nested(flat: Json, name: str) -> Json:
    """Chat puts under the name of a type what Responses writes beside it."""
    inner = {key: value for key, value in flat.items() if key not in ("type", "cache_control") and value is not None}
    return {key: flat[key] for key in ("type", "cache_control") if key in flat} | {name: inner}
