"""Chat through Bedrock Converse."""

import json
from collections.abc import Mapping
from typing import Any

from errata.adapters.models.bedrock_client import bedrock_failures
from errata.adapters.models.bedrock_request import converse_arguments
from errata.adapters.models.retrying import RemoteFailure, call_with_retries
from errata.ports.models import ModelReply, ModelRequest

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


class BedrockChat:
    """Always calls the configured model, whatever a request names: it is the one that the role may invoke."""

    generates = True

    def __init__(self, client: Any, name: str, *, max_tokens: int, retries: int) -> None:
        self.name = name
        self._client = client
        self._max_tokens = max_tokens
        self._retries = retries

    def complete(self, request: ModelRequest) -> ModelReply:
        arguments = converse_arguments(request, self._max_tokens)
        return call_with_retries(lambda: self._attempt(arguments), deadline=request.deadline, retries=self._retries)

    def _attempt(self, arguments: Mapping[str, Any]) -> ModelReply:
        with bedrock_failures():
            response = self._client.converse(modelId=self.name, **arguments)
        reason = response["stopReason"]
        if reason not in _FINISH_REASONS:
            raise RemoteFailure(f"stopped without a usable answer ({reason}).", code="upstream_bad_reply")
        blocks = response["output"].get("message", {}).get("content", [])
        text = "".join(block.get("text", "") for block in blocks)
        calls = [_tool_call(block["toolUse"]) for block in blocks if "toolUse" in block]
        message = {"role": "assistant", "content": text or None, "tool_calls": calls}
        return ModelReply(
            text=text,
            finish_reason=_FINISH_REASONS[reason],
            model=self.name,
            usage={ours: response["usage"][theirs] for ours, theirs in _USAGE.items()},
            choices=[{"index": 0, "message": message, "finish_reason": _FINISH_REASONS[reason]}] if calls else (),
        )


def _tool_call(use: Mapping[str, Any]) -> dict[str, Any]:
    function = {"name": use["name"], "arguments": json.dumps(use["input"])}
    return {"id": use["toolUseId"], "type": "function", "function": function}
