"""Splits a document into passages: by heading, then by paragraph, and never inside a short code block."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

# About what MiniLM reads of prose, with room for the headings.
PASSAGE_CHARS = 900
CODE_CHARS = 3_000
_HEADING_CHARS = 200
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?=[\w-]+:)(?:.*\n){1,100}?(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_FENCE = re.compile(r"[ \t]*(`{3,}(?=[^`]*$)|~{3,})")
_HASHES = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_RULE = re.compile(r" {0,3}([=*_~-])\1{2,}\s*")
_TABLE_RULE = re.compile(r"[ |:]*-[ |:-]*")


@dataclass(frozen=True)
class Section:
    headings: tuple[str, ...]  # outermost first
    body: str

    @property
    def text(self) -> str:
        return "\n\n".join([*self.headings[-1:], self.body])

    @property
    def searched_text(self) -> str:
        return "\n".join([*self.headings, self.body])


@dataclass(frozen=True)
class _Heading:
    level: int
    title: str


def split_document(text: str, *, markdown: bool = True) -> list[Section]:
    sections: list[Section] = []
    trail: list[_Heading] = []
    has_room = False
    for block in _blocks(_FRONT_MATTER.sub("", text.lstrip("\n")), markdown):
        if isinstance(block, _Heading):
            trail = [*(heading for heading in trail if heading.level < block.level), block]
            has_room = False
            continue
        for piece in _pieces(block):
            if has_room and _belongs_with(sections[-1].body, piece):
                piece = f"{sections.pop().body}\n\n{piece}"
            sections.append(Section(tuple(heading.title for heading in trail), piece))
            has_room = True
    if not sections and trail:
        return [Section((), "\n".join(heading.title for heading in trail))]
    return sections


def _belongs_with(body: str, piece: str) -> bool:
    introduced = len(body) <= PASSAGE_CHARS and body.endswith(":")
    return introduced or len(body) + len(piece) <= PASSAGE_CHARS


def _blocks(text: str, markdown: bool) -> Iterator[str | _Heading]:
    held: list[str] = []
    fence = ""
    in_comment = False
    for line in map(str.rstrip, text.split("\n")):
        heading = None
        if fence:
            held.append(line)
            if not (line.strip().startswith(fence) and not line.strip().strip(fence[0])):
                continue
            fence = ""
        elif in_comment or (markdown and line.lstrip().startswith("<!--")):
            in_comment = "-->" not in line
            held += filter(None, [line.partition("-->")[2].strip()])
            continue
        elif (opening := _FENCE.match(line)) and (markdown or opening[1][0] == "`"):
            fence = opening[1]
            held.append(line)
            continue
        elif markdown and (hashes := _HASHES.match(line)) and len(line) <= _HEADING_CHARS:
            heading = _Heading(len(hashes[1]), re.sub(r"\s#+$", "", hashes[2]).strip())
        elif rule := _RULE.fullmatch(line):
            if len(held) == 1 and len(held[0]) <= _HEADING_CHARS and rule[1] in "=-~":
                heading = _Heading("=-~".index(rule[1]) + 1, held.pop().strip())
        elif line:
            held.append(line)
            continue
        if held:
            yield "\n".join(held)
            held = []
        if heading:
            yield heading
    if held:
        yield "\n".join(held).rstrip()


def _pieces(block: str) -> Iterator[str]:
    lines = block.split("\n", 2)
    is_code = any(map(_FENCE.match, block.split("\n")))
    size = CODE_CHARS if is_code else PASSAGE_CHARS
    # Rows make no sense without the table's header.
    is_table = (
        len(lines) == 3 and "|" in lines[0] and len(lines[0] + lines[1]) < 400 and _TABLE_RULE.fullmatch(lines[1])
    )
    header = f"{lines[0]}\n{lines[1]}\n" if is_table else ""
    start = len(header)
    while start < len(block):
        end = len(block) if len(block) - start <= size else _cut(block, start, size, by_line=is_code or bool(is_table))
        if piece := block[start:end].strip("\n" if is_code or not start else None).rstrip():
            yield header + piece
        start = end


def _cut(block: str, start: int, size: int, *, by_line: bool) -> int:
    sentence_ends = ("\n- ", "\n* ", ".\n", ". ", "? ", "! ", "。")
    for marks in ([] if by_line else [sentence_ends]) + [("\n",), (" ",)]:
        if (at := max(block.rfind(mark, start + size // 3, start + size) for mark in marks)) > 0:
            return at + 1
    return start + size
