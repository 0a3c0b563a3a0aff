"""Chat through an OpenAI-compatible server: OpenAI, Ollama, vLLM, llama.cpp."""

from collections.abc import Mapping
from typing import Any

from errata.adapters.models.openai_http import OpenAIServer
from errata.adapters.models.retrying import RemoteFailure, call_with_retries
from errata.conversation.messages import text_of
from errata.ports.models import ModelReply, ModelRequest

_NOT_PASSED_ON = ("stream", "stream_options")
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")


class OpenAIChat:
    generates = True

    def __init__(self, server: OpenAIServer, name: str, *, max_tokens: int, retries: int) -> None:
        self.name = name
        self._server = server
        self._max_tokens = max_tokens
        self._retries = retries
        self._refuse_max_tokens: set[str] = set()

    def complete(self, request: ModelRequest) -> ModelReply:
        return call_with_retries(lambda: self._attempt(request), deadline=request.deadline, retries=self._retries)

    def _attempt(self, request: ModelRequest) -> ModelReply:
        model = request.model or self.name
        body = {name: value for name, value in request.parameters.items() if name not in _NOT_PASSED_ON}
        body |= {"model": model, "messages": [dict(message) for message in request.messages]}
        if all(body.get(name) is None for name in _TOKEN_LIMITS):
            body = {name: value for name, value in body.items() if name not in _TOKEN_LIMITS}
            body["max_tokens"] = self._max_tokens
        # Most servers know only the old name of the limit; OpenAI's reasoning models take only the new one.
        renamed = model in self._refuse_max_tokens
        if renamed and "max_tokens" in body:
            body.setdefault("max_completion_tokens", body.pop("max_tokens"))
        try:
            return _reply(self._server.post("chat/completions", body, request.deadline), model)
        except RemoteFailure as failure:
            if not renamed and failure.status == 400 and "Use 'max_completion_tokens'" in failure.message:
                self._refuse_max_tokens.add(model)
                return self._attempt(request)
            if failure.status == 404:  # the caller's mistake only if the caller chose the model
                failure.code = None if model == self.name else "model_not_found"
            raise


def _reply(body: Mapping[str, Any], model: str) -> ModelReply:
    choices = body.get("choices")
    if not (isinstance(choices, list) and choices and all(map(_is_a_choice, choices))):
        raise RemoteFailure("sent a reply that is not a chat completion.", code="upstream_bad_reply", final=True)
    first, message = choices[0], choices[0]["message"]
    has_more = any(value for name, value in message.items() if name not in ("role", "content"))
    usage = body.get("usage")
    return ModelReply(
        # Half of a surrogate pair, or a NUL, could not be stored.
        text=text_of(message).encode(errors="replace").decode().replace("\0", ""),
        finish_reason=str(first.get("finish_reason") or ("tool_calls" if message.get("tool_calls") else "stop")),
        model=str(body.get("model") or model),
        usage=usage if isinstance(usage, dict) else {},
        choices=choices if has_more or len(choices) > 1 or first.get("logprobs") else (),
    )


def _is_a_choice(choice: Any) -> bool:
    if not (isinstance(choice, dict) and isinstance(choice.get("message"), dict)):
        return False
    calls = choice["message"].get("tool_calls") or []
    return isinstance(calls, list) and all(isinstance(call, dict) for call in calls)
