"""Keeps `<recall>` tags out of a reply that is still being written."""

import re
from collections.abc import Callable
from typing import Any

from errata.memos import tags
from errata.ports.completions import is_ending
from errata.ports.models import Chunk, Json

_BEGUN = r"<[\s/]{0,11}(?:r(?:e(?:c(?:a(?:ll?)?)?)?)?)?"
# Some models put their tags in code, and the marks then go with the tag.
_CODE_MARK = r"(?:(?:`{3,12}|~{3,12})[^\s`<]{0,20}\s{0,20}|`{1,2} ?|~{1,2})"
_TAG = re.compile(rf"{_CODE_MARK}?(?:{_BEGUN}){{0,20}}<[\s/]{{0,11}}recall[\s/><]", re.IGNORECASE)
_MAY_BECOME_ONE = re.compile(rf"{_CODE_MARK}?(?:{_BEGUN}){{0,20}}\Z", re.IGNORECASE)
_OPENING = re.compile(r"<\s{0,5}recall(?![\w-])", re.IGNORECASE)
_CLOSING = re.compile(r"<\s{0,5}/\s{0,5}recall\s{0,5}>|<recall ?/>", re.IGNORECASE)
_FENCE = re.compile(r"^[ \t]{0,20}(?:```|~~~)", re.MULTILINE)
# Each reads the whole reply again. After these, the rest waits for the end.
_LOOKS = 50


class TextFilter:
    """Holds back only what may turn out to be a tag, and leaves it to `tags.parse` to say what is one."""

    def __init__(self, *, goes_on: bool = True) -> None:
        """Unless it `goes_on`, all that follows a tag waits for the end: another round may replace it."""
        self.has_tag = False
        self._looks = _LOOKS if goes_on else 0
        self._shown: list[str] = []
        self._held: list[str] = []

    def feed(self, piece: str) -> str:
        if self.has_tag:
            self._held.append(piece)
            return self._past_the_tag() if any(mark in piece for mark in ">`~") else ""
        text = "".join([*self._held, piece])
        if not any(mark in text for mark in "<`~"):
            return self._show(text, "")
        tag = _TAG.search(text)
        doubt = tag or _MAY_BECOME_ONE.search(text)
        start = doubt.start() if doubt else len(text)
        self.has_tag = bool(tag)
        shown = self._show(text[:start], text[start:])
        return shown + self._past_the_tag() if tag else shown

    def finish(self) -> str:
        return self._show(self._cleaned("".join(self._held), last=True), "")

    def _past_the_tag(self) -> str:
        if not self._looks:
            return ""
        self._looks -= 1
        held = "".join(self._held)
        whole = "".join(self._shown) + held
        in_code = len(_FENCE.findall(whole)) % 2 or (whole.rpartition("\n")[2].replace("```", "").count("`") % 2)
        is_open = len(_OPENING.findall(held)) > len(_CLOSING.findall(held))
        cleaned = self._cleaned(held, last=False)
        if in_code or is_open or cleaned.rfind("<") > cleaned.rfind(">"):
            return ""
        self.has_tag = False
        return self._show(cleaned, "")

    def _cleaned(self, held: str, *, last: bool) -> str:
        # The marks around it keep `parse` from trimming the ends.
        before, after = "".join([".\n", *self._shown]), "" if last else "\n."
        whole = tags.parse(before + held + after).text
        cleaned = whole[len(before) :].removesuffix(after) if whole.startswith(before) else tags.parse(held).text
        return cleaned if self._shown or cleaned == held else cleaned.lstrip()

    def _show(self, text: str, held: str) -> str:
        self._held = [held] if held else []
        if text:
            self._shown.append(text)
        return text


class ChunkFilter:
    """The same for each text in the chunks of one model call. Its ending is kept apart: it may not be the last call."""

    def __init__(self, *, goes_on: bool, filters: bool = True) -> None:
        self.ending: list[Chunk] = []
        self._filters = filters
        self._goes_on = goes_on
        self._texts: dict[tuple[Any, ...], tuple[TextFilter, Callable[[Any], Any]]] = {}

    def feed(self, chunk: Chunk) -> list[Chunk]:
        choices = chunk.get("choices") or []
        if is_ending(chunk):
            self.ending.append(chunk | {"choices": [choice | {"delta": {}, "logprobs": None} for choice in choices]})
            choices = [
                choice | {"finish_reason": None} for choice in choices if any((choice.get("delta") or {}).values())
            ]
            if not choices:
                return []
            chunk = {name: value for name, value in chunk.items() if name not in ("usage", "event")}
        if not (choices and self._filters):
            return [chunk]
        # The reasoning is over once the answer starts, and must not come after it.
        answers = any((choice.get("delta") or {}).get("content") for choice in choices)
        rest = self._finish(lambda path: path[1] != "content") if answers else []
        return [*rest, chunk | {"choices": [self._choice(choice) for choice in choices]}]

    def finish(self) -> list[Chunk]:
        return self._finish(lambda path: True)

    def _finish(self, wanted: Callable[[tuple[Any, ...]], bool]) -> list[Chunk]:
        ended = [self._texts.pop(path) for path in list(self._texts) if wanted(path)]
        return [as_chunk(rest) for text, as_chunk in ended if (rest := text.finish())]

    def _choice(self, choice: Json) -> Json:
        index = choice.get("index", 0)

        def as_chunk(delta: Json) -> Chunk:
            return {"choices": [{"index": index, "delta": delta, "finish_reason": None}]}

        choice = choice | {"delta": self._cleaned(choice.get("delta") or {}, (index,), as_chunk)}
        # The log-probabilities would spell the tag out, token by token.
        spells_a_tag = choice.get("logprobs") and any(text.has_tag for text, _ in self._texts.values())
        return choice | {"logprobs": None} if spells_a_tag else choice

    def _cleaned(self, value: Any, path: tuple[Any, ...], as_chunk: Callable[[Any], Any]) -> Any:
        """`as_chunk` makes a chunk that holds another value in this one's place."""
        if isinstance(value, str):
            if path not in self._texts:
                self._texts[path] = TextFilter(goes_on=self._goes_on or path[1] != "content"), as_chunk
            return self._texts[path][0].feed(value)
        if isinstance(value, list):
            return [self._cleaned(inner, path, lambda other: as_chunk([other])) for inner in value]
        if not isinstance(value, dict):
            return value
        labels = {name: value[name] for name in ("type", "index") if name in value}

        def under(name: str) -> Callable[[Any], Any]:
            return lambda other: as_chunk(labels | {name: other})

        return {
            name: self._cleaned(inner, (*path, name), under(name)) if inner and name in tags.SPOKEN else inner
            for name, inner in value.items()
        }
