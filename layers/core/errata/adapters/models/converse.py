"""Translates between OpenAI's chat format and Bedrock Converse."""

import base64
import json
import re
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from errata.adapters.models import remote
from errata.errors import UpstreamError
from errata.language.messages import INSTRUCTION_ROLES, text_of, turns
from errata.ports.models import Chunk, Json, Message, ModelReply, ModelRequest

Block = Json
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
_EFFORTS = {"none": None, "minimal": "low"}  # the others have the same names
# Converse needs a limit, and takes it from the quota in advance. Reasoning spends it before the answer starts.
_TOKENS, _TOKENS_WITH_REASONING = 4_096, 16_384
_USAGE = {"prompt_tokens": "inputTokens", "completion_tokens": "outputTokens", "total_tokens": "totalTokens"}


@dataclass(frozen=True)
class Quirks:
    """Of one model."""

    takes_sampling: bool = True
    most_tokens: int = 10**9


def arguments_of(request: ModelRequest, max_tokens: int | None, quirks: Quirks) -> Json:
    if request.api != "chat":
        raise _unsupported("a call that needs OpenAI's own Responses API, such as one with hosted tools")
    parameters = {name: value for name, value in request.parameters.items() if value is not None}
    _refuse_what_cannot_be_honoured(parameters)
    try:
        system = [message for message in request.messages if message.get("role") in INSTRUCTION_ROLES]
        system.append({"role": "system", "content": _format_instruction(parameters)})
        effort = _EFFORTS.get(parameters.get("reasoning_effort", "none"), parameters.get("reasoning_effort"))
        thinking = {"thinking": parameters["thinking"]} if "thinking" in parameters else {}
        max_tokens = max_tokens or (_TOKENS_WITH_REASONING if effort or thinking else _TOKENS)
        tools = _tool_config(parameters)
        arguments = {
            "messages": _alternating(turns(request.messages), has_tools=bool(tools)),
            "system": [block for message in system for block in _blocks(message)],
            "inferenceConfig": _inference_config(parameters, max_tokens, quirks),
            "toolConfig": tools,
            "outputConfig": effort and {"effort": effort},
            "additionalModelRequestFields": parameters.get("additionalModelRequestFields", {}) | thinking,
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
    return remote.unsupported(f"Bedrock cannot be sent {what}.")


def _inference_config(parameters: Mapping[str, Any], max_tokens: int, quirks: Quirks) -> Json:
    limit = parameters.get("max_completion_tokens", parameters.get("max_tokens", max_tokens))
    config = {"maxTokens": min(limit, quirks.most_tokens)}
    if quirks.takes_sampling and "temperature" in parameters:
        config["temperature"] = min(parameters["temperature"], 1)
    elif quirks.takes_sampling and "top_p" in parameters:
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


def _tool_config(parameters: Mapping[str, Any]) -> Json:
    choice = parameters.get("tool_choice", "auto")
    if not parameters.get("tools") or choice == "none":
        return {}
    config: Json = {"tools": [{"toolSpec": _tool_spec(tool["function"])} for tool in parameters["tools"]]}
    if choice != "auto":
        config["toolChoice"] = {"any": {}} if choice == "required" else {"tool": {"name": choice["function"]["name"]}}
    return config


def _tool_spec(function: Mapping[str, Any]) -> Json:
    spec = {"name": function["name"], "inputSchema": {"json": function.get("parameters") or _NO_PARAMETERS}}
    return spec | ({"description": function["description"]} if function.get("description") else {})


def _alternating(messages: Sequence[Message], *, has_tools: bool) -> list[Json]:
    merged: list[Json] = []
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
    blocks = [_thought(thought) for thought in message.get("thinking_blocks") or []]
    for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        block = _part(part)
        if "text" not in block or block["text"].strip():
            blocks += [block, {"cachePoint": {"type": "default"}}] if part.get("cache_control") else [block]
    return blocks + [_tool_use(call) for call in message.get("tool_calls") or []]


def _thought(thought: Mapping[str, Any]) -> Block:
    """A model that thought before it called a tool wants that thought back, signed, with the result."""
    return {"reasoningContent": {"reasoningText": {"text": thought["thinking"], "signature": thought["signature"]}}}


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
    reason = _finish_reason(response["stopReason"])
    blocks = response["output"].get("message", {}).get("content", [])
    text = "".join(block.get("text", "") for block in blocks)
    thoughts = [thought for block in blocks if (thought := block.get("reasoningContent", {}).get("reasoningText"))]
    uses = [block["toolUse"] for block in blocks if "toolUse" in block]
    more = {
        "tool_calls": [_tool_call(use, json.dumps(use["input"])) for use in uses],
        "reasoning_content": "".join(thought["text"] for thought in thoughts),
        "thinking_blocks": [_signed(each["text"], each["signature"]) for each in thoughts if "signature" in each],
    }
    message = {"role": "assistant", "content": text or None} | {name: value for name, value in more.items() if value}
    choices = [{"index": 0, "message": message, "finish_reason": reason}] if any(more.values()) else []
    return ModelReply(text, reason, model, _usage(response["usage"]), choices)


def chunks_of(events: Iterable[Json], model: str) -> Generator[Chunk, None, None]:
    def chunk(finish_reason: str | None = None, **delta: Any) -> Chunk:
        return {"model": model, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    calls, lacks_arguments, stopped = 0, False, False
    thought: list[str] = []
    for event in events:
        match event:
            case {"messageStart": _}:
                yield chunk(role="assistant", content="")
            case {"contentBlockDelta": {"delta": {"text": text}}}:
                yield chunk(content=text)
            case {"contentBlockDelta": {"delta": {"reasoningContent": {"text": text}}}}:
                thought.append(text)
                yield chunk(reasoning_content=text)
            case {"contentBlockDelta": {"delta": {"reasoningContent": {"signature": signature}}}}:
                yield chunk(thinking_blocks=[_signed("".join(thought), signature)])
                thought = []
            case {"contentBlockStart": {"start": {"toolUse": use}}}:
                calls, lacks_arguments = calls + 1, True
                yield chunk(tool_calls=[{"index": calls - 1} | _tool_call(use, "")])
            case {"contentBlockDelta": {"delta": {"toolUse": {"input": arguments}}}} if arguments:
                lacks_arguments = False
                yield chunk(tool_calls=[{"index": calls - 1, "function": {"arguments": arguments}}])
            case {"contentBlockStop": _} if lacks_arguments:  # clients parse them as JSON
                lacks_arguments = False
                yield chunk(tool_calls=[{"index": calls - 1, "function": {"arguments": "{}"}}])
            case {"messageStop": {"stopReason": reason}}:
                stopped = True
                yield chunk(_finish_reason(reason))
            case {"metadata": {"usage": usage}}:
                yield {"model": model, "choices": [], "usage": _usage(usage)}
    if not stopped:
        raise remote.cut_off()


def _finish_reason(stop_reason: str) -> str:
    if stop_reason not in _FINISH_REASONS:
        raise remote.bad_reply(remote.MODEL, f"no usable answer ({stop_reason})")
    return _FINISH_REASONS[stop_reason]


def _usage(usage: Mapping[str, Any]) -> Json:
    counts = {ours: usage[theirs] for ours, theirs in _USAGE.items()}
    # OpenAI counts cached tokens among the prompt's; Bedrock counts them apart.
    cached = usage.get("cacheReadInputTokens", 0)
    counts["prompt_tokens"] += cached + usage.get("cacheWriteInputTokens", 0)
    return counts | ({"prompt_tokens_details": {"cached_tokens": cached}} if cached else {})


def _signed(thought: str, signature: str) -> Json:
    return {"type": "thinking", "thinking": thought, "signature": signature}


def _tool_call(use: Mapping[str, Any], arguments: str) -> Json:
    return {"id": use["toolUseId"], "type": "function", "function": {"name": use["name"], "arguments": arguments}}
