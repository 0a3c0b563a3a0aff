"""A memo's content: the work taken out of an answer, and how it is shown."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from errata.language.normalise import digest
from errata.memos.markdown import code_in
from errata.records.memos import Element, ElementKind, Memo, ShownMemo

_KEPT: dict[str, ElementKind] = {"reasoning": "reasoning", "sql": "sql", "chart": "chart", "python": "python"}
_LANGUAGES: dict[ElementKind, str] = {
    "sql": "postgres postgresql pgsql psql plpgsql mysql mariadb sqlite tsql t-sql mssql plsql bigquery snowflake "
    "duckdb sparksql",
    "python": "py python3 ipython",
    "chart": "vega vega-lite vegalite plotly echarts chartjs mermaid",
}
_FENCED = _KEPT | {language: kind for kind, languages in _LANGUAGES.items() for language in languages.split()}
_RESULTS = ("dataframe", "result", "results", "output", "stdout", "stderr", "error", "observation", "tool_result")
_OPENING = re.compile(rf"<({'|'.join([*_KEPT, *_RESULTS])})(\s[^<>]{{0,2000}}?)?(/?)>", re.IGNORECASE | re.ASCII)
_TABLE_ROW = re.compile(r"^[ \t]*\|.*\n?", re.MULTILINE)
_SHOWN_CHARS = 12_000
# What could close the block, pose as its prompt, be copied as a request, or spell a chat template's token.
_MARKUP = re.compile(r"<(?=[\s/]*(?:memo|prompt|recall)\b|\|)", re.IGNORECASE)
_DEFUSED = re.compile(_MARKUP.pattern.replace("<", "&lt;"), re.IGNORECASE)
_BLOCK = re.compile(r"<memo>(.*)</memo>", re.DOTALL)


class _Piece(NamedTuple):
    start: int
    end: int
    name: str
    text: str
    attributes: str = ""
    fenced: bool = False


def extract(answer: str) -> list[Element]:
    """Empty when the answer holds nothing but results."""
    answer = _without_results(answer)
    pieces = [piece for piece in _pieces(answer) if piece.name in _FENCED]
    elements = [element for piece in pieces if (element := _element(piece)).text or element.attributes]
    if not elements:
        return [Element(kind="text", text=answer.strip())] if answer.strip() else []
    if all(piece.fenced and piece.name != "reasoning" for piece in pieces):
        # In Markdown the reasoning is the prose that leads to the code; what follows the code reports its results.
        lead = _TABLE_ROW.sub("", answer[: pieces[0].start]).strip()
        return [Element(kind="reasoning", text=lead), *elements] if lead else elements
    return elements


def as_written(content: str) -> list[Element]:
    """From a reviewer's edit of what `shown` gives: nothing is left out. Empty if it holds nothing but results."""
    block = _BLOCK.fullmatch(content.strip())
    content = _DEFUSED.sub("<", block[1] if block else content)
    if not _without_results(content).strip():
        return []
    elements, position = [], 0
    for piece in _pieces(content):
        if piece.name in _FENCED:
            text = Element(kind="text", text=content[position : piece.start].strip())
            work = Element(
                kind=_FENCED[piece.name], text=textwrap.dedent(piece.text).strip(), attributes=piece.attributes
            )
            elements += [text, work]
            position = piece.end
    elements.append(Element(kind="text", text=content[position:].strip()))
    return [element for element in elements if element.text or element.attributes]


def fingerprint(elements: Sequence[Element]) -> str:
    """Equal for the same work, however it was spaced or marked up."""
    return digest(*(" ".join(f"{each.kind} {each.attributes} {each.text}".split()) for each in elements))


def _without_results(text: str) -> str:
    kept, position = [], 0
    for piece in _pieces(text):
        if piece.name in _RESULTS:
            kept.append(text[position : piece.start])
            position = piece.end
    return "".join([*kept, text[position:]])


def _element(piece: _Piece) -> Element:
    kind, text = _FENCED[piece.name], piece.text
    if kind in ("reasoning", "chart"):  # in code, such a tag would be part of a string
        text = _without_results(text)
    whole = next(code_in(text.strip()), None)
    if whole and whole.language is not None and (whole.start, whole.end) == (0, len(text.strip())):
        text = whole.text
    return Element(kind=kind, text=textwrap.dedent(text).strip(), attributes=piece.attributes)


def _pieces(text: str) -> Iterator[_Piece]:
    """The outermost elements and fenced blocks, in order."""
    code = {each.start: each for each in code_in(text)}
    tags = {found.start(): found for found in _OPENING.finditer(text)}
    position, never_closed = 0, set[str]()
    for start in sorted(code.keys() | tags.keys()):
        if start < position:
            continue
        if block := code.get(start):
            position = block.end
            if block.language:
                yield _Piece(start, block.end, block.language, block.text, fenced=True)
        elif piece := _tagged(text, tags[start], never_closed):
            position = piece.end
            yield piece


def _tagged(text: str, opening: re.Match[str], never_closed: set[str]) -> _Piece | None:
    """`never_closed` gains the name if the rest of the text was searched in vain, so that it is searched only once."""
    name, attributes = opening[1].lower(), (opening[2] or "").strip()
    if opening[3]:
        return _Piece(opening.start(), opening.end(), name, "", attributes)
    if name not in never_closed:
        if closing := re.compile(rf"</{name}\s*+>", re.IGNORECASE).search(text, opening.end()):
            return _Piece(opening.start(), closing.end(), name, text[opening.end() : closing.start()], attributes)
        never_closed.add(name)
    if name != "dataframe":  # prose that names a tag
        return None
    following = _OPENING.search(text, opening.end())
    return _Piece(opening.start(), following.start() if following else len(text), name, "")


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


def defused(text: str) -> str:
    return _MARKUP.sub("&lt;", text)


def _body(elements: Sequence[Element]) -> str:
    return "\n".join(each.text if each.kind == "text" else _in_tags(each) for each in elements)


def _in_tags(element: Element) -> str:
    opening = f"{element.kind} {element.attributes}".rstrip()
    return f"<{opening}>\n{element.text}\n</{element.kind}>"
