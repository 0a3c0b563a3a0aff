"""Splits a question into the words, numbers and symbols that the rules compare."""

import re
from functools import lru_cache

from errata.normalise import normalise
from errata.notation import AFTER_A_MENTION, BEFORE_A_MENTION, is_about_computing, is_code, lines_of

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Han: one token a character
_LETTER = rf"[^\W\d_{_UNSPACED}]"
_PUNCTUATION = re.compile(
    r"""
        (?<=[^\s,.;:?!$/])[,.;:?!]++$           # closes a clause
      | (?<=[^\W\d])-(?=[^\W\d])                # a hyphen
      | (?<!\S)["'](?=\w) | (?<=\w)["'](?![^\s,.;:?!])(?<!\d.)  # quotes, but not feet or inches
      | [、。¿¡،\ufe0f]
    """,
    re.VERBOSE,
)
# Its punctuation is its own wherever it stands: 5!, n!, f', x-y.
_FORMULA = re.compile(r"(?:\d++|[b-z])!++[,.?]?|[b-z]'++[,.?]?|[a-z]-[a-z][,.?]?")
_APOSTROPHE = re.compile(r"(?<=[^\W\d])'(?=[^\W\d])")
_TOKEN = re.compile(
    rf"""
        (?<![\w)-])--?{_LETTER}+                # a flag
      | (?:(?<![\w)])[-.])?\d+(?:[.,:]\d+)*(?:!(?!=))?  # a number, version, address, time or factorial
      | {_LETTER}+(?:(?:\+\+?|[#!?'-])(?![\w+#=-]))?  # a word, or c++, c#, ab-, sort!
      | [-+*/<>=!&|?.:^%]+                      # an operator
      | \S
    """,
    re.VERBOSE,
)

FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a an the this that these those it its i im ive me my mine we us our you your he him his she her they them
        their there is am are was were be been being do does did doing have has had can could should would will shall
        may might must to of for at by as with about from in into and or but if so than then what whats which who whom
        whose how why when where please hi hello hey thanks thank just any some s t m d ll ve re""",
    )
)


@lru_cache(maxsize=1024)
def tokens(text: str) -> tuple[str, ...]:
    """In lower case, except where case carries meaning."""
    return tuple(token for word in _words(text) for token in _TOKEN.findall(word))


@lru_cache(maxsize=1024)
def code_in(text: str) -> tuple[str, ...]:
    """The lines of a snippet with their indentation, else what a question on computing spells with symbols."""
    if lines := tuple(line.text for line in lines_of(normalise(text)) if line.is_code):
        return lines
    return tuple(word for word in _words(text) if not word.isalnum()) if _holds_code(text) else ()


def nearly_identical(first: str, second: str) -> bool:
    """Whether they differ only in case, spacing and the punctuation of prose."""
    return tokens(first) == tokens(second) and code_in(first) == code_in(second)


def overlap(first: str, second: str) -> float:
    ours, theirs = set(tokens(first)), set(tokens(second))
    return len(ours & theirs) / max(len(ours | theirs), 1)


def _holds_code(text: str) -> bool:
    return is_about_computing(text) or any(map(is_code, text.split()))


@lru_cache(maxsize=1024)
def _words(text: str) -> tuple[str, ...]:
    """Without the punctuation of prose."""
    words, computing = normalise(text).split(), is_about_computing(text)
    kept: list[str] = []
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if word == "-" and before and after[:2].isalpha() and len(after) > 1:
            continue  # a dash
        if is_code(word) or _FORMULA.fullmatch(word) or _is_mentioned(before, word, after, computing):
            kept.append(word.removesuffix(",") or word)
        else:
            kept += _PUNCTUATION.sub(" ", _APOSTROPHE.sub("", word)).split()
    return tuple(kept)


def _is_mentioned(before: str, word: str, after: str, computing: bool) -> bool:
    """What does sort! return, what does 'a' mean in Java."""
    if before not in BEFORE_A_MENTION or word.endswith((",", ".")) or is_about_computing(word):
        return False
    if computing:
        return after in AFTER_A_MENTION or (not after and word.endswith("!"))
    return before == "does" and after in AFTER_A_MENTION and word.endswith(("!", "?", ";", ":"))
