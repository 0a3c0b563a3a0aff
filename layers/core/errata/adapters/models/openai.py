"""Chat and embeddings from an OpenAI-compatible server: OpenAI, Azure, Ollama, vLLM, llama.cpp."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from typing import Any

from errata.adapters.models import openai_responses, remote
from errata.adapters.models.openai_server import Accepted, OpenAIServer
from errata.errors import UpstreamError
from errata.ports.completions import chunks_of, reply_of
from errata.ports.models import Chunk, Json, ModelReply, ModelRequest, ModelStream, RawReply

_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")


class OpenAIChat:
    generates = True

    def __init__(self, server: OpenAIServer, name: str, *, max_tokens: int | None) -> None:
        self.name = name
        self._server = server
        self._max_tokens = max_tokens
        self._refuse_max_tokens: set[str] = set()

    def complete(self, request: ModelRequest) -> ModelReply:
        return remote.within(request.deadline, lambda: self._reply(self._send(request, stream=False), request))

    def stream(self, request: ModelRequest) -> ModelStream:
        accepted = self._send(request, stream=True)
        if not accepted.is_stream:  # some servers answer whole, whatever they are asked
            return ModelStream(accepted.headers, chunks_of(self._reply(accepted, request)))
        read = _checked if request.api == "chat" else openai_responses.chunks_of
        return ModelStream(accepted.headers, read(accepted.events()))

    def embeddings(self, request: ModelRequest) -> RawReply:
        return self._server.post("embeddings", request.parameters, request, callers_model=True).raw()

    def _send(self, request: ModelRequest, *, stream: bool) -> Accepted:
        model = request.model or self.name
        body = {name: value for name, value in request.parameters.items() if name != "stream"} | {"model": model}
        if stream:
            body["stream"] = True
        else:
            body.pop("stream_options", None)
        if request.api == "responses":
            return self._server.post("responses", openai_responses.guided(body, request.messages), request)
        body["messages"] = [dict(message) for message in request.messages]
        if self._max_tokens and all(body.get(name) is None for name in _TOKEN_LIMITS):
            body["max_tokens"] = self._max_tokens
        # Most servers know only the old name of the limit; OpenAI's reasoning models take only the new one.
        renamed = model in self._refuse_max_tokens
        if renamed and (limit := body.pop("max_tokens", None)):
            body["max_completion_tokens"] = body.get("max_completion_tokens") or limit
        try:
            return self._server.post("chat/completions", body, request, callers_model=model != self.name)
        except UpstreamError as error:
            if renamed or "Use 'max_completion_tokens'" not in error.message:
                raise
            self._refuse_max_tokens.add(model)
            return self._send(request, stream=stream)

    def _reply(self, accepted: Accepted, request: ModelRequest) -> ModelReply:
        body = accepted.json()
        if request.api == "responses":
            reply = openai_responses.reply_of(body)
        elif body.get("choices") and _are_choices(body["choices"], "message"):
            reply = reply_of(body)
        else:
            raise remote.bad_reply(remote.MODEL, "a reply that is not a chat completion")
        return replace(reply, model=reply.model or request.model or self.name, headers=accepted.headers)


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
        body |= {"dimensions": self._dimension} if asked else {}
        match self._server.post("embeddings", body, ModelRequest([], deadline)).json():
            case {"data": [{"embedding": list(numbers)}, *_]}:
                # Models of a fixed size refuse `dimensions`, so it is sent only to one whose vectors are too long.
                if len(numbers) > self._dimension and not asked:
                    self._ask_for_dimension = True
                    return self.fetch(text, deadline)
                return numbers
        return None


def _checked(events: Generator[Json | None, None, None]) -> Generator[Chunk, None, None]:
    """A stream is whole when every choice that it began has a finish_reason, or the server says that it is done."""
    begun: set[int] = set()
    finished: set[int] = set()
    done = calls_a_tool = False
    with closing(events):
        for chunk in events:
            if chunk is None:
                done = True
                continue
            choices = chunk.get("choices") or []
            if not _are_choices(choices, "delta"):
                raise remote.bad_reply(remote.MODEL, "a stream that is not a chat completion")
            for choice in choices:
                begun.add(choice.get("index", 0))
                calls_a_tool = calls_a_tool or bool((choice.get("delta") or {}).get("tool_calls"))
                if choice.get("finish_reason"):
                    finished.add(choice.get("index", 0))
            yield chunk
    if not begun or (begun != finished and not done):
        raise remote.cut_off()
    for index in sorted(begun - finished):
        yield {"choices": [{"index": index, "delta": {}, "finish_reason": "tool_calls" if calls_a_tool else "stop"}]}


def _are_choices(choices: Any, holder: str) -> bool:
    if not _are_objects(choices) or not all(isinstance(choice.get("index", 0), int) for choice in choices):
        return False
    # Azure sends the verdicts of its content filter in choices with no delta.
    messages = [choice.get(holder) or ({} if holder == "delta" else choice.get(holder)) for choice in choices]
    return _are_objects(messages) and all(map(_is_message, messages))


def _is_message(message: Json) -> bool:
    calls = message.get("tool_calls") or []
    return (
        _are_objects(calls)
        and _are_objects([call.get("function") or {} for call in calls])
        and isinstance(message.get("refusal") or "", str)
        and isinstance(message.get("annotations") or [], list)
    )


def _are_objects(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, dict) for value in values)
