"""Reads a FAQ page in Markdown: a heading asks, and what stands under it answers, as it is written."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import Any

from markdown_it import MarkdownIt

from errata.errors import TooLarge
from errata.transfer.items import ANSWER, QUESTION, Item
from errata.transfer.options import ROW_CHARS, Allowance, Findings
from errata.transfer.texts import shown

_INLINE = MarkdownIt("commonmark")
_BLOCKS = MarkdownIt("commonmark").disable("inline")
# Parsed at once; more than the longest answer. A whole page's tokens would take a hundred times its size.
_WINDOW_CHARS = 60_000
_QUESTION_MARKS = ("?", "？", "؟")
_HEADING = re.compile(r"^ {0,3}#{1,6}[ \t]|[^\n]\n(?:={3}|-{3})", re.MULTILINE)
_ANY_HEADING = re.compile(r"\A\s*+#{1,6}[ \t]|\A\s*+[^\n]++\n={3}")
_ASKING_HEADING = re.compile(r"^ {0,3}#{1,6}[ \t][^\n?？؟]*+[?？؟]|[?？؟][ \t]*+\n(?:={3}|-{3})", re.MULTILINE)
# Pages without such headings ask in a summary, after "Q:", or in a line of bold.
_ASKING_LINE = re.compile(
    r"^[ \t]*+(?:(?:<details[^<>\n]*+>[ \t]*+)?<summary>(.*)</summary>"
    r"|((?:\*\*)?Q\d*+[:：].*)|(\*\*.*[?？؟]\*\*))[ \t]*+$",
    re.MULTILINE,
)
_DETAILS = re.compile(r"</?details[^<>\n]*+>")
_FRONT_MATTER = re.compile(r"\A---\n(?:[^\n]++\n){1,100}?---\n")
_NUMBER = re.compile(r"\A(?:Q\d*+[:：.]|\d{1,3}[.)](?=\s))\s*+")
_ANSWER_MARK = re.compile(r"\A(?:\*\*A[:：]\*\*|\*\*A\*\*[:：]|A[:：])[ \t]*+")
_ANCHOR = re.compile(r"\{#[\w-]*+\}\Z")
_LABEL = re.compile(r"\[([^][]++)\]")
_BETWEEN_SECTIONS = re.compile(r'[-*_ ]{3,}+|<a (?:id|name)=[^<>]*+></a>|\[[^][]++\]: *+\S++(?: ++"[^"]*+")?|')


@dataclass
class _Section:
    line: int
    level: int
    title: str
    start: int
    body_start: int
    end: int = 0

    @property
    def asks(self) -> bool:
        return any(mark in self.title for mark in _QUESTION_MARKS)


def looks_like_page(text: str) -> bool:
    return any(one.search(text) for one in (_ASKING_HEADING, _ASKING_LINE, _ANY_HEADING, _FRONT_MATTER))


def read_page(text: str, allowance: Allowance, findings: Findings) -> Iterator[Item]:
    text = _FRONT_MATTER.sub(lambda matter: "\n" * matter[0].count("\n"), text)
    if not _ASKING_HEADING.search(text):
        allowance.count_rows(_ASKING_LINE.finditer(text))
        text = _DETAILS.sub("", _ASKING_LINE.sub(lambda line: f"###### {line[line.lastindex or 0]}", text))
    # Besides its questions, a page may have as many other headings.
    allowance.count_rows(_HEADING.finditer(text), headers=allowance.rows)
    links: dict[str, Any] = {}
    sections = list(islice(_sections(text, links, allowance), 2 * allowance.rows + 1))
    allowance.check_rows(len(sections) - allowance.rows)
    for section, end in zip(sections, [*(one.start for one in sections[1:]), len(text)], strict=False):
        section.end = end
    if _trimmed(text[: sections[0].start if sections else None]):
        findings.note("The text above the first heading is ignored.")
    yield from _items(text, sections, links)


def _sections(text: str, links: dict[str, Any], allowance: Allowance) -> Iterator[_Section]:
    at, line, latest = 0, 1, _Section(1, 0, "", 0, 0)
    while at < len(text):
        window = text[at : at + _WINDOW_CHARS]
        starts = list(accumulate((len(one) + 1 for one in window.split("\n")), initial=at))
        tokens = _BLOCKS.parse(window, {"references": links})
        blocks = [(place, token.map) for place, token in enumerate(tokens) if token.level == 0 and token.map]
        done = len(starts) - 1
        if at + len(window) < len(text):
            # The last block may go on past the window, and the next window starts with it.
            done = blocks.pop()[1][0] if blocks else done - 1
            if not done:
                raise TooLarge(f"The block on line {line} is longer than the limit of {_WINDOW_CHARS:,} characters.")
        for place, (first, after) in blocks:
            if tokens[place].type == "heading_open":
                level, title = int(tokens[place].tag[1]), _plain(tokens[place + 1].content)
                yield (latest := _Section(line + first, level, title, starts[first], starts[after]))
        at, line = starts[done], line + done
        if at - latest.start > ROW_CHARS:
            raise TooLarge(f"The section on line {latest.line} is longer than the limit of {ROW_CHARS:,} characters.")
        allowance.check_time()


def _plain(title: str) -> str:
    words = _INLINE.parseInline(title[:1_000])[0].children or []
    text = "".join(word.content or " " * word.type.endswith("break") for word in words if word.type != "html_inline")
    return _NUMBER.sub("", _ANCHOR.sub("", (text + title[1_000:]).strip())).strip()


def _items(text: str, sections: list[_Section], links: dict[str, Any]) -> Iterator[Item]:
    """A heading is a question if it asks, or stands at the level of most that do. Those above it give its tags."""
    written = [one for one in sections if _trimmed(text[one.body_start : one.end])]
    levels = Counter(one.level for one in [one for one in written if one.asks] or written)
    usual = max(levels, key=lambda level: (levels[level], level), default=0)
    has_title = len(sections) > 1 and all(one.level > sections[0].level for one in sections[1:])
    above: list[_Section] = []
    at = 0
    while at < len(sections):
        section, after = sections[at], at + 1
        while after < len(sections) and sections[after].level > section.level and not sections[after].asks:
            after += 1
        above = [one for one in above if one.level < section.level]
        heads_questions = after < len(sections) and sections[after].level > section.level
        body = _trimmed(text[section.body_start : section.end])
        if (section.asks and (body or not heads_questions)) or (section.level >= usual and not heads_questions):
            answer = _trimmed(text[section.body_start : sections[after - 1].end])
            tags = [one.title for one in above if not (has_title and one is sections[0])]
            answer = _with_links(_ANSWER_MARK.sub("", answer), links)
            yield Item(section.line, values={QUESTION: [section.title], ANSWER: [answer], "tags": [tags]})
            at = after
            continue
        if body:
            reason = (
                f'"{shown(section.title, 60)}" is no question, so its text is left out; end it with ? if it is one.'
            )
            yield Item(section.line, skipped=reason)
        above.append(section)
        at += 1


def _trimmed(body: str) -> str:
    """Without the rules, anchors and addresses of links that stand before the next heading."""
    lines = body.split("\n")
    while lines and _BETWEEN_SECTIONS.fullmatch(lines[-1].strip()):
        lines.pop()
    return "\n".join(lines).strip("\n").rstrip()


def _with_links(answer: str, links: dict[str, Any]) -> str:
    """An answer is shown alone, so it takes along the addresses that the page gives elsewhere."""
    labels = dict.fromkeys(_LABEL.findall(answer[:_WINDOW_CHARS])) if links else {}
    used = [(label, link) for label in labels if (link := links.get(" ".join(label.split()).upper()))]
    definitions = [f"[{label}]: {link['href']}" for label, link in used if f"[{label}]:" not in answer]
    return "\n\n".join([answer, "\n".join(definitions)]) if definitions else answer
