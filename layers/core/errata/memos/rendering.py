"""A memo as the model and the callers are shown it."""

import re
from collections.abc import Sequence
from typing import get_args

from errata.memos.records import Element, ElementKind, Memo
from errata.memos.shapes import ShownMemo

_SHOWN_CHARS = 12_000
# What could close the block, pose as its prompt, be copied as a request, or spell a chat template's token.
_MARKUP = re.compile(r"<(?=[\s/]*(?:memo|prompt|recall)\b|\|)", re.IGNORECASE)
_BLOCK = re.compile(r"<memo>(.*)</memo>", re.DOTALL)


def shown(memo: Memo) -> ShownMemo:
    content = f"<memo>\n{defused(_body(memo.elements))}\n</memo>"
    by_kind = {kind: memo.text_of(kind) or None for kind in get_args(ElementKind)}
    return ShownMemo(id=memo.id, prompt=memo.public_prompt, content=content, tags=memo.tags, **by_kind)


def example_of(memo: Memo) -> str:
    """What the model is shown: the content, with the prompt that it answered if that may be shown."""
    body = _body(memo.elements)
    if len(body) > _SHOWN_CHARS:
        body = body[:_SHOWN_CHARS] + " [cut short]"
    prompt = f"<prompt>{defused(memo.public_prompt)}</prompt>\n" if memo.public_prompt else ""
    return f"<memo>\n{prompt}{defused(body)}\n</memo>"


def unwrapped(content: str) -> str:
    block = _BLOCK.fullmatch(content.strip())
    return block[1] if block else content


def defused(text: str) -> str:
    return _MARKUP.sub("&lt;", text)


def _body(elements: Sequence[Element]) -> str:
    return "\n".join(each.text if each.kind == "text" else _tagged(each) for each in elements)


def _tagged(element: Element) -> str:
    opening = f"{element.kind} {element.attributes}".rstrip()
    return f"<{opening}>\n{element.text}\n</{element.kind}>"
