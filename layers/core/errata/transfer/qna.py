"""Reads the .qna files of Microsoft's Bot Framework. They look like Markdown, but their fences may be indented."""

import re
import textwrap
from collections.abc import Iterator
from itertools import chain, pairwise

from errata.errors import TooLarge
from errata.transfer.items import ANSWER, QUESTION, Item
from errata.transfer.options import ROW_CHARS, Allowance
from errata.transfer.products import FOLLOW_UP, label
from errata.transfer.texts import shown

_QUESTION = re.compile(r"^[ \t]*+#++[ \t]*+\?", re.MULTILINE)
_FENCE = re.compile(r"(`{3,}+)(?:markdown\b)?(.*)")
_ENTRY = re.compile(r"[-*+](?!\*)\s*+(.*)")
_SECTION = re.compile(r"\*++\s*+(filters|prompts)\s*+:", re.IGNORECASE)
_ANCHOR = re.compile(r'<a\s++id\s*+=\s*+"([^"]*+)"')
_SOURCE = re.compile(r">\s*+!#\s*+@qna\.pair\.source\s*+=\s*+(.*)")
_FOLLOW_UP_LINK = re.compile(r"\]\(#\??([^()\n]*+)\)[ \t]*+`context-only`")
_OTHER_FILE = re.compile(r"\[[^][]*+\]\([^()]*+\)")


def looks_like_qna(text: str) -> bool:
    return bool(_QUESTION.search(text))


def read_qna(text: str, allowance: Allowance) -> Iterator[Item]:
    allowance.count_rows(_QUESTION.finditer(text))
    follow_ups = {_link_name(link[1]) for link in _FOLLOW_UP_LINK.finditer(text)}
    number, above = 1, dict[str, str]()
    for start, end in pairwise(chain([0], (found.start() for found in _QUESTION.finditer(text)), [len(text)])):
        if end - start > ROW_CHARS:
            raise TooLarge(f"The item on line {number} is longer than the limit of {ROW_CHARS:,} characters.")
        lines = text[start:end].split("\n")
        rest = enumerate(lines, number)
        if heading := _QUESTION.match(lines[0]):
            next(rest)
            item = Item(number, values={QUESTION: [lines[0][heading.end() :]]})
            _read_pair(item, rest)
            if "source" in above:
                item.values["correct_answer_source"] = [above["source"]]
            if follow_ups & {above.get("id"), *(_link_name(wording) for wording in item.values[QUESTION])}:
                item.skipped = FOLLOW_UP
            above, strays = _read_gap(rest)
            if stray := next((one for one in strays if not one.skipped), None):
                item.fault = item.fault or f"Line {stray.line} stands outside its answer; use ```` around ```."
            yield item
            yield from (one for one in strays if one.skipped)
        else:
            above, strays = _read_gap(rest)
            yield from strays
        number += len(lines) - 1


def _read_pair(item: Item, lines: Iterator[tuple[int, str]]) -> None:
    """Up to the end of the answer."""
    in_filters, filters = False, {}
    for number, line in ((number, line.strip()) for number, line in lines):
        if fence := _FENCE.match(line):
            _read_answer(item, fence[1], fence[2], lines)
            break
        if _SECTION.match(line):
            in_filters = True
        elif (entry := _ENTRY.match(line)) and in_filters:
            name, _, value = entry[1].partition("=")
            filters[name.strip()] = value.strip()
        elif entry and _OTHER_FILE.fullmatch(entry[1]):
            item.remarks.append(f"The wordings in the file that line {number} names are left out.")
        elif entry:
            item.values[QUESTION].append(entry[1])
        elif line and not line.startswith(">"):
            item.fault = item.fault or f"Line {number} is no wording, and an answer must stand between lines of ```."
    label(item, {name: value for name, value in filters.items() if name and value})


def _read_answer(item: Item, fence: str, first: str, lines: Iterator[tuple[int, str]]) -> None:
    answer = []
    for line in chain([first], (line for _, line in lines)):
        answer.append(line.rstrip().removesuffix(fence) if line.rstrip().endswith(fence) else line)
        if line.rstrip().endswith(fence):
            break
    else:
        item.fault = f"Its answer is not closed with {fence}."
    item.values[ANSWER] = [textwrap.dedent("\n".join(answer)).strip()]


def _read_gap(lines: Iterator[tuple[int, str]]) -> tuple[dict[str, str], list[Item]]:
    """The id and source of the next pair, and the first few lines that belong to none."""
    above, strays, in_prompts = {}, list[Item](), False
    for number, line in ((number, line.strip()) for number, line in lines):
        # A line that starts with $ heads a list of synonyms.
        in_prompts = in_prompts or bool(_SECTION.match(line)) or line.startswith("$")
        if anchor := _ANCHOR.match(line):
            above["id"] = anchor[1]
        elif source := _SOURCE.match(line):
            above["source"] = source[1]
        elif not line or line.startswith(">") or (in_prompts and line[0] in "-*+$") or len(strays) > 100:
            continue
        elif _OTHER_FILE.fullmatch(line):
            strays.append(Item(number, skipped=f"It names another file, {shown(line, 80)}; import that as well."))
        else:
            strays.append(Item(number, fault=f'"{shown(line, 40)}" belongs to no question.'))
    return above, strays


def _link_name(wording: str) -> str:
    return "-".join(wording.lower().split())
