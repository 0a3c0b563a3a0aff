"""Chat and embeddings from an OpenAI-compatible server: OpenAI, Ollama, vLLM, llama.cpp."""

from collections.abc import Mapping
from typing import Any

from errata.adapters.models import remote
from errata.adapters.models.openai_server import OpenAIServer
from errata.conversation.messages import text_of
from errata.errors import UpstreamError
from errata.ports.models import ModelReply, ModelRequest

_NOT_PASSED_ON = ("stream", "stream_options")
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")


class OpenAIChat:
    generates = True

    def __init__(self, server: OpenAIServer, name: str, *, max_tokens: int) -> None:
        self.name = name
        self._server = server
        self._max_tokens = max_tokens
        self._refuse_max_tokens: set[str] = set()

    def complete(self, request: ModelRequest) -> ModelReply:
        return remote.within(request.deadline, lambda: self._complete(request))

    def _complete(self, request: ModelRequest) -> ModelReply:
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
            completion = self._server.post("chat/completions", body, request.deadline, callers_model=model != self.name)
        except UpstreamError as error:
            if renamed or "Use 'max_completion_tokens'" not in error.message:
                raise
            self._refuse_max_tokens.add(model)
            return self._complete(request)
        return _reply(completion, model)


class OpenAIEmbeddings:
    # Servers do not say how much they read, and some cut silently. Small local models read 256 to 512 tokens.
    def __init__(self, server: OpenAIServer, model: str, dimension: int) -> None:
        self._server = server
        self._model = model
        self._dimension = dimension
        self._ask_for_dimension = False
        self.max_bytes = 8_000 if "text-embedding-" in model else 1_000

    def fetch(self, text: str, deadline: float) -> Any:
        asked = self._ask_for_dimension
        body: dict[str, Any] = {"model": self._model, "input": text, "encoding_format": "float"}
        reply = self._server.post("embeddings", body | ({"dimensions": self._dimension} if asked else {}), deadline)
        match reply:
            case {"data": [{"embedding": list(numbers)}, *_]}:
                # Models of a fixed size refuse `dimensions`, so it is sent only to one whose vectors are too long.
                if len(numbers) > self._dimension and not asked:
                    self._ask_for_dimension = True
                    return self.fetch(text, deadline)
                return numbers
        return None


def _reply(body: Mapping[str, Any], model: str) -> ModelReply:
    choices = body.get("choices")
    if not (isinstance(choices, list) and choices and all(map(_is_a_choice, choices))):
        raise remote.bad_reply(remote.MODEL, "a reply that is not a chat completion")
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
