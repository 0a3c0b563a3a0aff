"""OpenAI's chat completion, whole and in chunks: the form in which every model's reply travels."""

from collections import defaultdict
from collections.abc import Generator, Mapping
from typing import Any

from errata.ports.models import Chunk, Json, ModelReply

NO_TOKENS: Json = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
_ENVELOPE = frozenset({"id", "object", "created", "model", "choices", "usage"})
# A later chunk adds to a text, but repeats these.
_NAMES = frozenset({"role", "id", "type", "name", "format"})


def reply_of(completion: Mapping[str, Any]) -> ModelReply:
    choices, usage = completion["choices"], completion.get("usage")
    first, message = choices[0], choices[0]["message"]
    is_text = isinstance(message.get("content") or "", str)
    has_more = message.keys() - {"role", "content"} or first.keys() - {"index", "message", "finish_reason"}
    return ModelReply(
        text=clean_text(content_of(message)),
        finish_reason=str(first.get("finish_reason") or ("tool_calls" if message.get("tool_calls") else "stop")),
        model=str(completion.get("model") or ""),
        usage=usage if isinstance(usage, dict) else {},
        choices=choices if has_more or len(choices) > 1 or not is_text else (),
        fields={name: value for name, value in completion.items() if name not in _ENVELOPE},
    )


def clean_text(text: str) -> str:
    """Half of a surrogate pair, or a NUL, could not be stored."""
    return text.encode(errors="replace").decode().replace("\0", "")


def content_of(message: Mapping[str, Any]) -> str:
    """Of a message or a delta. A few providers send a list of parts."""
    content = message.get("content")
    if isinstance(content, list):
        return "".join(str(part.get("text") or "") for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""


def text_in(chunk: Chunk) -> str:
    """What it adds to the first choice."""
    first = (choice for choice in chunk.get("choices") or () if not choice.get("index"))
    return "".join(content_of(choice.get("delta") or {}) for choice in first)


def choices_of(reply: ModelReply) -> list[Json]:
    given = reply.choices or [{"message": {"content": reply.text}, "finish_reason": reply.finish_reason}]
    choices = []
    for index, choice in enumerate(given):
        message = {"role": "assistant", "content": None, **choice["message"]}
        reason = choice.get("finish_reason") or ("tool_calls" if message.get("tool_calls") else "stop")
        choices.append({"logprobs": None, **choice, "index": index, "message": message, "finish_reason": reason})
    return choices


def chunks_of(reply: ModelReply) -> Generator[Chunk, None, None]:
    """A reply that is there already, as a stream."""
    common = {**reply.fields, "model": reply.model}
    for choice in choices_of(reply):
        delta = {name: value for name, value in choice.pop("message").items() if value is not None}
        if calls := delta.pop("tool_calls", None):
            delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
        yield common | {"choices": [choice | {"delta": delta, "finish_reason": None}]}
        ending = {"index": choice["index"], "delta": {}, "logprobs": None, "finish_reason": choice["finish_reason"]}
        yield common | {"choices": [ending]}
    if reply.usage:
        yield common | {"choices": [], "usage": dict(reply.usage)}


def is_ending(chunk: Chunk) -> bool:
    """It says that a choice is finished, or what the whole has cost."""
    choices = chunk.get("choices") or ()
    return any(choice.get("finish_reason") for choice in choices) or bool(chunk.get("usage") and not choices)


def without_roles(chunk: Chunk) -> Chunk:
    """For a chunk that continues another call's message: clients would join the two names."""
    choices = [
        choice | {"delta": {name: value for name, value in (choice.get("delta") or {}).items() if name != "role"}}
        for choice in chunk.get("choices") or ()
    ]
    return chunk | {"choices": choices} if choices else chunk


def summed_usage(first: Mapping[str, Any], second: Mapping[str, Any]) -> Json:
    total = dict(first)
    for name, value in second.items():
        before = total.get(name)
        if isinstance(before, dict) and isinstance(value, dict):
            total[name] = summed_usage(before, value)
        elif isinstance(before, int | float) and isinstance(value, int | float):
            total[name] = before + value
        else:
            total[name] = value
    return total


class Assembly:
    """Puts a stream's chunks together again."""

    def __init__(self) -> None:
        self._fields: Json = {}
        self._choices: dict[int, Json] = defaultdict(dict)
        self._messages: dict[int, _Pieces] = defaultdict(_Pieces)

    def add(self, chunk: Chunk) -> None:
        self._fields |= {name: value for name, value in chunk.items() if value is not None}
        for choice in chunk.get("choices") or ():
            index = choice.get("index", 0)
            self._messages[index].add(choice.get("delta") or {})
            self._choices[index] |= {name: value for name, value in choice.items() if value and name != "delta"}

    def reply(self) -> ModelReply:
        choices = [self._choices[at] | {"message": self._messages[at].joined()} for at in sorted(self._messages)]
        self._fields.pop("obfuscation", None)  # OpenAI's padding of each chunk
        return reply_of(self._fields | {"choices": choices or [{"message": {}}]})


class _Pieces:
    """An object that arrives bit by bit: its texts and lists grow, and so does each of its tool calls."""

    def __init__(self) -> None:
        self._values: Json = {}
        self._texts: dict[str, list[str]] = defaultdict(list)
        self._objects: dict[str, _Pieces] = defaultdict(_Pieces)
        self._calls: dict[str, _Pieces] = defaultdict(_Pieces)

    def add(self, delta: Json) -> None:
        for name, value in delta.items():
            if name == "tool_calls" and isinstance(value, list) and all(isinstance(call, dict) for call in value):
                for call in value:
                    self._calls[call_key(call)].add({key: part for key, part in call.items() if key != "index"})
            elif isinstance(value, str) and name not in _NAMES:
                self._texts[name].append(value)
            elif isinstance(value, dict):
                self._objects[name].add(value)
            elif isinstance(value, list) and name == "content":
                self._texts[name].append(content_of(delta))
            elif isinstance(value, list) and isinstance(self._values.setdefault(name, []), list):
                self._values[name] += value
            elif value not in (None, ""):
                self._values[name] = value

    def joined(self) -> Json:
        whole = self._values | {name: "".join(pieces) for name, pieces in self._texts.items()}
        whole |= {name: pieces.joined() for name, pieces in self._objects.items()}
        return whole | ({"tool_calls": [call.joined() for call in self._calls.values()]} if self._calls else {})


def call_key(call: Json) -> str:
    """What the pieces of one tool call have in common. Gemini sends each call whole, with no index."""
    return str(call.get("index", call.get("id")))
