"""Splits a question into the words, numbers and symbols that the rules compare."""

import re
from functools import lru_cache

from errata.normalise import normalise

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Han: one token a character
_LETTER = rf"[^\W\d_{_UNSPACED}]"
_PUNCTUATION = re.compile(
    r"""
        (?<=[^\s,.;:?!$/])[,.;:?!]+(?=\s|$)     # closes a clause
      | (?<=[^\W\d])-(?=[^\W\d]) | \s-\s(?=[^\W\d]{2})  # a hyphen or a dash
      | (?<!\S)["'](?=\w) | (?<=\w)["'](?![^\s,.;:?!])(?<!\d.)  # quotes, but not feet or inches
      | [、。¿¡،\ufe0f]
    """,
    re.VERBOSE,
)
_APOSTROPHE = re.compile(r"(?<=[^\W\d])'(?=[^\W\d])")
_TOKEN = re.compile(
    rf"""
        (?<![\w)-])--?{_LETTER}+                # a flag
      | (?:(?<![\w)])[-.])?\d+(?:[.,:]\d+)*     # a number, version, address or time
      | {_LETTER}+(?:(?:\+\+?|[#-])(?![\w+#-]))?  # a word, or c++, c#, ab-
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
    return tuple(_TOKEN.findall(_PUNCTUATION.sub(" ", _APOSTROPHE.sub("", normalise(text)))))


def nearly_identical(first: str, second: str) -> bool:
    """Whether they differ only in case, spacing and the punctuation of prose."""
    return tokens(first) == tokens(second)


def overlap(first: str, second: str) -> float:
    ours, theirs = set(tokens(first)), set(tokens(second))
    return len(ours & theirs) / max(len(ours | theirs), 1)
