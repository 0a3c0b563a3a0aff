"""Translates between OpenAI's chat format and Bedrock Converse."""

import base64
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from errata.adapters.models import remote
from errata.conversation.messages import INSTRUCTION_ROLES, text_of, turns
from errata.errors import UpstreamError
from errata.ports.models import Message, ModelReply, ModelRequest

Block = dict[str, Any]
_IMAGE = re.compile(r"data:image/(png|jpe?g|gif|webp);base64,(.+)", re.DOTALL | re.IGNORECASE)
_NO_PARAMETERS = {"type": "object", "properties": {}}
# Converse refuses blank text, and a conversation that starts or ends with the assistant.
_NOTHING = "(empty)"
_OPENING = {"role": "user", "content": [{"text": "(The conversation starts.)"}]}
_GO_ON = {"role": "user", "content": [{"text": "Continue."}]}
_FINISH_REASONS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "guardrail_intervened": "content_filter",
    "content_filtered": "content_filter",
}
_USAGE = {"prompt_tokens": "inputTokens", "completion_tokens": "outputTokens", "total_tokens": "totalTokens"}


def converse_arguments(request: ModelRequest, max_tokens: int) -> dict[str, Any]:
    parameters = {name: value for name, value in request.parameters.items() if value is not None}
    _refuse_what_cannot_be_honoured(parameters)
    try:
        system = [text_of(message) for message in request.messages if message.get("role") in INSTRUCTION_ROLES]
        tools = _tool_config(parameters)
        arguments = {
            "messages": _alternating(turns(request.messages), has_tools=bool(tools)),
            "system": [{"text": text} for text in [*system, _format_instruction(parameters)] if text.strip()],
            "inferenceConfig": _inference_config(parameters, max_tokens),
            "toolConfig": tools,
        }
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise _unsupported(f"a malformed message, tool or parameter ({type(error).__name__}: {error})") from None
    return {name: value for name, value in arguments.items() if value}


def _refuse_what_cannot_be_honoured(parameters: Mapping[str, Any]) -> None:
    if parameters.get("n", 1) != 1:
        raise _unsupported("n above 1")
    for name in ("logprobs", "audio", "functions", "web_search_options"):
        if parameters.get(name):
            raise _unsupported(name)


def _unsupported(what: str) -> UpstreamError:
    return UpstreamError(f"Bedrock cannot be sent {what}.", status=400, code="unsupported_parameter")


def _inference_config(parameters: Mapping[str, Any], max_tokens: int) -> dict[str, Any]:
    config = {"maxTokens": parameters.get("max_completion_tokens", parameters.get("max_tokens", max_tokens))}
    if "temperature" in parameters:
        config["temperature"] = min(parameters["temperature"], 1)
    elif "top_p" in parameters:
        config["topP"] = parameters["top_p"]
    if stop := parameters.get("stop"):
        config["stopSequences"] = [stop] if isinstance(stop, str) else list(stop)
    return config


def _format_instruction(parameters: Mapping[str, Any]) -> str:
    """Only some of Bedrock's models enforce a format, but all can be asked for one."""
    wanted = parameters.get("response_format", {})
    if wanted.get("type") == "json_schema":
        return f"Reply with JSON alone, valid by this schema: {json.dumps(wanted['json_schema'].get('schema', {}))}"
    return "Reply with one JSON object and nothing else." if wanted.get("type") == "json_object" else ""


def _tool_config(parameters: Mapping[str, Any]) -> dict[str, Any]:
    choice = parameters.get("tool_choice", "auto")
    if not parameters.get("tools") or choice == "none":
        return {}
    config: dict[str, Any] = {"tools": [{"toolSpec": _tool_spec(tool["function"])} for tool in parameters["tools"]]}
    if choice != "auto":
        config["toolChoice"] = {"any": {}} if choice == "required" else {"tool": {"name": choice["function"]["name"]}}
    return config


def _tool_spec(function: Mapping[str, Any]) -> dict[str, Any]:
    spec = {"name": function["name"], "inputSchema": {"json": function.get("parameters") or _NO_PARAMETERS}}
    return spec | ({"description": function["description"]} if function.get("description") else {})


def _alternating(messages: Sequence[Message], *, has_tools: bool) -> list[dict[str, Any]]:
    merged: list[dict[str, Any]] = []
    for message in messages:
        role = "assistant" if message["role"] == "assistant" else "user"
        blocks = _blocks(message)
        if not has_tools:  # tool blocks are refused unless tools are on offer
            blocks = [
                {"text": json.dumps(block)} if block.keys() & {"toolUse", "toolResult"} else block for block in blocks
            ]
        if merged and merged[-1]["role"] == role:
            merged[-1]["content"] += blocks
        elif blocks:
            merged.append({"role": role, "content": blocks})
    if not merged or merged[0]["role"] != "user":
        merged.insert(0, _OPENING)
    return merged if merged[-1]["role"] == "user" else [*merged, _GO_ON]


def _blocks(message: Message) -> list[Block]:
    if message["role"] == "tool":
        text = text_of(message)
        return [{"toolResult": {"toolUseId": message["tool_call_id"], "content": [{"text": text.strip() or _NOTHING}]}}]
    content = message.get("content") or []
    blocks = [{"text": content}] if isinstance(content, str) else [_part(part) for part in content]
    calls = [_tool_use(call) for call in message.get("tool_calls") or []]
    return [block for block in blocks if "text" not in block or block["text"].strip()] + calls


def _part(part: Mapping[str, Any]) -> Block:
    if part["type"] in ("text", "refusal"):
        return {"text": part[part["type"]]}
    if part["type"] != "image_url":
        raise _unsupported(f"content of type {part['type']}")
    # Fetching a URL on the caller's behalf would let the caller reach whatever Errata can.
    image = _IMAGE.fullmatch(part["image_url"]["url"])
    if not image:
        raise _unsupported("an image unless it is a base64 data: URL of a PNG, JPEG, GIF or WebP")
    return {
        "image": {"format": image[1].lower().replace("jpg", "jpeg"), "source": {"bytes": base64.b64decode(image[2])}}
    }


def _tool_use(call: Mapping[str, Any]) -> Block:
    arguments = json.loads(call["function"].get("arguments") or "{}")
    return {"toolUse": {"toolUseId": call["id"], "name": call["function"]["name"], "input": arguments}}


def reply_of(response: Mapping[str, Any], model: str) -> ModelReply:
    reason = response["stopReason"]
    if reason not in _FINISH_REASONS:
        raise remote.bad_reply(remote.MODEL, f"no usable answer ({reason})")
    blocks = response["output"].get("message", {}).get("content", [])
    text = "".join(block.get("text", "") for block in blocks)
    calls = [_tool_call(block["toolUse"]) for block in blocks if "toolUse" in block]
    message = {"role": "assistant", "content": text or None, "tool_calls": calls}
    return ModelReply(
        text=text,
        finish_reason=_FINISH_REASONS[reason],
        model=model,
        usage={ours: response["usage"][theirs] for ours, theirs in _USAGE.items()},
        choices=[{"index": 0, "message": message, "finish_reason": _FINISH_REASONS[reason]}] if calls else (),
    )


def _tool_call(use: Mapping[str, Any]) -> dict[str, Any]:
    function = {"name": use["name"], "arguments": json.dumps(use["input"])}
    return {"id": use["toolUseId"], "type": "function", "function": function}
