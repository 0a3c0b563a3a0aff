"""A chat completion's chunks as the Responses API's events, and the response that they add up to."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from errata.ports.completions import call_key, choices_of, content_of
from errata.ports.models import Chunk, Json, ModelReply

_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}
_TRANSLATED = ("role", "content", "refusal", "annotations", "tool_calls", "reasoning", "reasoning_content")
# What a response repeats of its request, with the value that it has when the request is silent.
_ECHOED: Json = {
    "instructions": None,
    "max_output_tokens": None,
    "metadata": {},
    "parallel_tool_calls": True,
    "previous_response_id": None,
    "reasoning": None,
    "store": True,
    "temperature": None,
    "text": {"format": {"type": "text"}},
    "tool_choice": "auto",
    "tools": [],
    "top_p": None,
    "truncation": "disabled",
    "user": None,
}


@dataclass(frozen=True)
class _Kind:
    """How one sort of text is named in the events."""

    event: str
    name: str  # of the field that holds the text
    part: str | None = None  # its type, for a text that lies in a part of its item
    parts: str = "content"
    part_event: str = "content_part"


_TEXT = _Kind("output_text", "text", "output_text")
_REFUSAL = _Kind("refusal", "refusal", "refusal")
_REASONING = _Kind("reasoning_summary_text", "text", "summary_text", "summary", "reasoning_summary_part")
_ARGUMENTS = _Kind("function_call_arguments", "arguments")


@dataclass
class _Open:
    """An item that is being written."""

    kind: _Kind
    index: int
    item: Json
    pieces: list[str] = field(default_factory=list)

    def event(self, name: str, /, **fields: Any) -> Json:
        place = {f"{self.kind.parts}_index": 0} if self.kind.part else {}
        return {"type": f"response.{name}", "item_id": self.item["id"], "output_index": self.index} | place | fields

    def part(self, text: str, annotations: list[Json]) -> Json:
        more = {"annotations": annotations, "logprobs": []} if self.kind is _TEXT else {}
        return {"type": self.kind.part, self.kind.name: text} | more


class Output:
    """The items of one response. Their ids hold the `answer_id`, so that a later call can refer to them."""

    def __init__(self, answer_id: str) -> None:
        self.items: list[Json] = []
        self._answer_id = answer_id
        self._open: dict[str, _Open] = {}

    def add(self, chunk: Chunk) -> Iterator[Json]:
        for choice in chunk.get("choices") or ():
            delta = choice.get("delta") or {}
            if isinstance(thought := delta.get("reasoning_content") or delta.get("reasoning"), str) and thought:
                yield from self._write("rs", _REASONING, {"type": "reasoning", "summary": []}, thought)
            for kind, text in ((_TEXT, content_of(delta)), (_REFUSAL, delta.get("refusal"))):
                if text:
                    yield from self._write(kind.event, kind, _message(), text)
            for call in delta.get("tool_calls") or ():
                arguments = (call.get("function") or {}).get("arguments") or ""
                text = arguments if isinstance(arguments, str) else json.dumps(arguments)  # some servers send an object
                yield from self._write(call_key(call), _ARGUMENTS, _function_call(call), text)

    def close(self, reply: ModelReply) -> Iterator[Json]:
        """Citations, and the fields of the message that have no name in this API, are known only now."""
        message = choices_of(reply)[0]["message"]
        if not self.items:
            yield from self._write(_TEXT.event, _TEXT, _message(), "")
        unknown = {name: value for name, value in message.items() if value and name not in _TRANSLATED}
        holders = [item for kind in ("message", "reasoning") for item in self.items if item["type"] == kind]
        if holders:
            holders[0] |= unknown
        annotations = [_flat(each) for each in message.get("annotations") or () if isinstance(each, dict)]
        for key in list(self._open):
            yield from self._close(key, _status(reply), annotations)

    def _write(self, key: str, kind: _Kind, item: Json, text: str) -> Iterator[Json]:
        if key not in self._open:
            if "rs" in self._open:
                yield from self._close("rs", "completed", [])
            prefix = {"reasoning": "rs", "message": "msg", "function_call": "fc"}[item["type"]]
            number = sum(each["type"] == item["type"] for each in self.items)
            item |= {"id": f"{prefix}_{self._answer_id}_{number}", "status": "in_progress"}
            opened = self._open[key] = _Open(kind, len(self.items), item)
            self.items.append(item)
            yield {"type": "response.output_item.added", "output_index": opened.index, "item": dict(item)}
            if kind.part:
                yield opened.event(f"{kind.part_event}.added", part=opened.part("", []))
        if text:
            self._open[key].pieces.append(text)
            yield self._open[key].event(f"{kind.event}.delta", delta=text, **_no_logprobs(kind))

    def _close(self, key: str, status: str, annotations: list[Json]) -> Iterator[Json]:
        opened = self._open.pop(key)
        kind, item, text = opened.kind, opened.item, "".join(opened.pieces)
        for index, annotation in enumerate(annotations if kind is _TEXT else ()):
            yield opened.event("output_text.annotation.added", annotation_index=index, annotation=annotation)
        named = {"name": item["name"]} if kind is _ARGUMENTS else _no_logprobs(kind)
        yield opened.event(f"{kind.event}.done", **{kind.name: text}, **named)
        if kind.part:
            item[kind.parts] = [opened.part(text, annotations)]
            yield opened.event(f"{kind.part_event}.done", part=item[kind.parts][0])
        else:
            item[kind.name] = text
        item["status"] = status
        yield {"type": "response.output_item.done", "output_index": opened.index, "item": item}


def begun(request: Json, model: str, created: int) -> Json:
    echoed = {name: usual if request.get(name) is None else request[name] for name, usual in _ECHOED.items()}
    state: Json = {"status": "in_progress", "error": None, "incomplete_details": None, "output": [], "usage": None}
    return echoed | state | {"object": "response", "created_at": created, "model": model}


def ended(response: Json, items: list[Json], reply: ModelReply) -> Json:
    reason = _INCOMPLETE.get(reply.finish_reason)
    state = {"status": _status(reply), "incomplete_details": reason and {"reason": reason}, "output": items}
    return {
        **reply.fields,
        **response,
        **state,
        "model": reply.model or response["model"],
        "usage": _usage(reply.usage),
    }


def _status(reply: ModelReply) -> str:
    return "incomplete" if reply.finish_reason in _INCOMPLETE else "completed"


def _message() -> Json:
    return {"type": "message", "role": "assistant", "content": []}


def _function_call(call: Json) -> Json:
    unknown = {name: value for name, value in call.items() if name not in ("index", "id", "type", "function")}
    name = (call.get("function") or {}).get("name")
    return unknown | {"type": "function_call", "call_id": call.get("id"), "name": name, "arguments": ""}


def _no_logprobs(kind: _Kind) -> Json:
    return {"logprobs": []} if kind is _TEXT else {}


def _flat(annotation: Json) -> Json:
    inner = annotation.get(str(annotation.get("type")))
    return {"type": annotation.get("type"), **inner} if isinstance(inner, dict) else annotation


def _usage(usage: Mapping[str, Any]) -> Json:
    rest = dict(usage)
    given, made = rest.pop("prompt_tokens_details", None) or {}, rest.pop("completion_tokens_details", None) or {}
    return {
        "input_tokens": rest.pop("prompt_tokens", 0),
        "output_tokens": rest.pop("completion_tokens", 0),
        "total_tokens": 0,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0} | given,
        "output_tokens_details": {"reasoning_tokens": 0} | made,
    } | rest
