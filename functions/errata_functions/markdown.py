"""Markdown for the pages, as a tree of the few elements that an answer may hold. No HTML is ever made or read."""

import re
from collections.abc import Iterable, Iterator

from linkify_it import LinkifyIt
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from pydantic import BaseModel

_DEPTH = 16
# The page's own headings come first in the outline.
_HEADINGS = {"h1": "h3", "h2": "h3", "h3": "h4", "h5": "h4", "h6": "h4"}
_ALIGNMENTS = {"text-align:right": "right", "text-align:center": "center"}
_WEB_OR_MAIL = ("http://", "https://", "mailto:")
_WORK = re.compile(r"<(sql|python|chart|dataframe|reasoning)>")
# What CommonMark reads as markup, but an answer means literally: backslashes, __init__, 2*3*4 and COUNT(*).
_LITERAL = re.compile(r"\\[*_\\]?|_{2,}|(?<=[A-Za-z0-9])\*+(?=[A-Za-z0-9])|(?<![^\s(])\*(?=[).,])")


class Element(BaseModel):
    tag: str
    attributes: dict[str, str] = {}
    children: "list[Element | str]" = []


def tree_of(text: str) -> list[Element | str]:
    root = Element(tag="div")
    path = [root]
    for token in _flattened(_PARSER.parse(text)):
        if token.nesting < 0:
            closed = path.pop()
            if closed.tag == "a" and (punctuation := _finish_link(closed)):
                path[-1].children.append(punctuation)
        elif token.nesting == 0:
            path[-1].children.append(_leaf(token))
        elif len(path) > 2 * _DEPTH:
            path.append(path[-1])  # its text stays, in the deepest element
        else:
            path[-1].children.append(opened := _opened(token))
            path.append(opened)
    return root.children


def _flattened(blocks: Iterable[Token]) -> Iterator[Token]:
    for block in blocks:
        yield from (block.children or []) if block.type == "inline" else [block]


def _opened(token: Token) -> Element:
    attributes = {name: str(value) for name, value in token.attrs.items() if name in ("href", "start")}
    if alignment := _ALIGNMENTS.get(str(token.attrs.get("style"))):
        attributes["class"] = alignment
    return Element(tag=_HEADINGS.get(token.tag, token.tag), attributes=attributes)


def _finish_link(link: Element) -> str:
    """A label may not pose as another address. Returns the sentence's end, if an address took that for its own."""
    label, target = _text(link), link.attributes["href"]
    if "://" not in label:
        return ""
    shown = label if label == _PARSER.normalizeLinkText(target) else target
    address = shown.rstrip(".,;:!?")
    link.children, link.attributes["href"] = [address], target.removesuffix(shown[len(address) :])
    return shown[len(address) :]


def _text(node: Element | str) -> str:
    return node if isinstance(node, str) else "".join(map(_text, node.children))


def _leaf(token: Token) -> Element | str:
    match token.type:
        case "fence" | "code_block":
            code = token.content.removesuffix("\n")
            return Element(tag="pre", attributes={"language": token.info.strip()}, children=[code])
        case "code_inline":
            return Element(tag="code", children=[token.content])
        case "image":  # loading it would tell its host who read the answer
            target = str(token.attrs["src"])
            return Element(tag="a", attributes={"href": target}, children=[f"Image: {token.content or target}"])
        case "softbreak" | "hardbreak" | "hr":
            return Element(tag=token.tag)
    return token.content


def _literal(state: StateInline, silent: bool) -> bool:
    if not (found := _LITERAL.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Past its limit of nesting, the parser would drop the text."""
    return state.level >= _DEPTH and paragraph(state, start, end, silent)


def _work(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The elements in which a model sets out its work, and of which memos are made."""
    begin = state.bMarks[start] + state.tShift[start]
    if not (opening := _WORK.match(state.src, begin)) or silent:
        return bool(opening)
    name, closing = opening[1], f"</{opening[1]}>"
    last = next((n for n in range(start, end) if closing in state.src[state.bMarks[n] : state.eMarks[n]]), end - 1)
    lines = state.getLines(start, last + 1, state.blkIndent, False)
    inside, _, after = lines.partition(opening[0])[2].partition(closing)
    if name == "reasoning":
        state.push("blockquote_open", "blockquote", 1)
        _nested(state, inside)
        state.push("blockquote_close", "blockquote", -1)
    else:
        code = state.push("fence", "code", 0)
        code.content, code.info = inside.strip(), name
    _nested(state, after)
    state.line = last + 1
    return True


def _nested(state: StateBlock, text: str) -> None:
    inner = StateBlock(text.strip(), state.md, state.env, state.tokens)
    inner.level = state.level + 1
    state.md.block.tokenize(inner, 0, inner.lineMax)


class _Parser(MarkdownIt):
    def __init__(self) -> None:
        super().__init__("gfm-like", {"html": False})
        # These would swallow characters that were typed.
        self.disable(["entity", "reference", "lheading"])
        self.linkify = LinkifyIt(options={"fuzzy_link": False, "fuzzy_email": False})
        self.inline.ruler.before("escape", "literal", _literal)
        self.block.ruler.before("table", "too_deep", _too_deep)
        self.block.ruler.before("fence", "work", _work, {"alt": ["paragraph", "blockquote", "list"]})

    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(_WEB_OR_MAIL)


_PARSER = _Parser()
