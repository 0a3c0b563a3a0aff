"""Finds and reads the documents in a folder, and splits them into passages."""

import logging
import os
import re
import stat
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import chardet

MARKDOWN = (".md", ".markdown", ".mdx")
SUFFIXES = (*MARKDOWN, ".txt", ".text", ".rst")
MAX_BYTES = 20_000_000
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]{0,20}m")
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1f\ufeff]")

# Short enough for one vector to stand for it.
PASSAGE_CHARS = 900
CODE_CHARS = 3_000
_HEADING_CHARS = 200
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?=[\w-]+:)(?:.*\n){1,100}?(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_FENCE = re.compile(r"[ \t]*(`{3,}(?=[^`]*$)|~{3,})")
_HASHES = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_RULE = re.compile(r" {0,3}([=*_~-])\1{2,}\s*")
_TABLE_RULE = re.compile(r"[ |:]*-[ |:-]*")

logger = logging.getLogger(__name__)


class Found(NamedTuple):
    path: Path
    stamp: tuple[int, int, int]  # changes whenever the content does


def list_documents(folder: Path) -> dict[str, Found]:
    """By name relative to the folder. Hidden entries are passed over, and links to folders are not followed."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        for file in files:
            if file.startswith((".", "~$")) or not file.lower().endswith(SUFFIXES):
                continue
            path = Path(parent, file)
            try:
                status = path.stat()
            except OSError:
                continue
            if stat.S_ISREG(status.st_mode):
                name = os.fsencode(path.relative_to(folder).as_posix()).decode(errors="backslashreplace")
                found[name] = Found(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return dict(sorted(found.items()))


def read_document(path: Path) -> str:
    """Raises OSError, or ValueError for a file that is not text."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES // 1_000_000} MB")
    text = _COLOUR_CODE.sub("", _decode(data, path).rstrip("\0")).replace("\xa0", " ")
    text, controls = _NOT_TEXT.subn("", text)
    if controls > 2 + len(text) / 100:
        raise ValueError("it is not text")
    return unicodedata.normalize("NFC", "\n".join(text.replace("\r\r\n", "\n").splitlines()))


def _decode(data: bytes, path: Path) -> str:
    guess = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=MAX_BYTES, prefer_superset=True)
    encoding = guess["encoding"] or "utf-8"
    if not (data.isascii() or encoding.lower().startswith("utf")):
        logger.warning("%s is not UTF-8 and was read as %s. If letters look wrong, save it as UTF-8.", path, encoding)
    return data.decode(encoding, "replace" if encoding == "utf-8" else "strict")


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
    """By heading, then by paragraph, and never inside a short code block."""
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
