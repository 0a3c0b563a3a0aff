"""Tells "the hotel" that was just discussed from "the hotel" that everyone here means."""

import re
from collections.abc import Sequence
from itertools import pairwise

from errata.language import words as english

_NAME = re.compile(r"(?<=[\w,] )[a-z]?[A-Z][\w-]+|\b[A-Za-z]{1,10}\d\w*")
_SAYS_WHICH = english.word_set("of for between that")
_NOUN_PHRASE_WORDS = 3


def may_mean_something_earlier(question: str, asked_before: Sequence[str]) -> bool:
    """True when the question says "the X" and names nothing, after the user named a thing or brought up an X."""
    if not asked_before or _NAME.search(question):
        return False
    nouns = _bare_definites(english.words(question))
    if not nouns:
        return False
    own_words = set(english.words(question))
    return any(
        any(name.casefold() not in own_words for name in _NAME.findall(earlier))
        or _singles_out(nouns, earlier, own_words)
        for earlier in asked_before
    )


def _bare_definites(words: list[str]) -> set[str]:
    nouns: set[str] = set()
    for at in (at for at, word in enumerate(words) if word == "the"):
        following = [*words[at + 1 : at + 2 + _NOUN_PHRASE_WORDS], "?"]
        end = next((n for n, word in enumerate(following) if word in english.FUNCTION_WORDS), len(following) - 1)
        if following[end] not in _SAYS_WHICH:
            nouns.update(map(english.stem, following[:end]))
    return nouns


def _singles_out(nouns: set[str], earlier: str, own_words: set[str]) -> bool:
    """As in "a hotel" or "the cheap hotel". A plain "the hotel" or "my hotel" adds nothing."""
    words = english.words(earlier)
    return any(
        english.stem(word) in nouns
        and (
            before in ("a", "an", "which", "what") or (before not in english.FUNCTION_WORDS and before not in own_words)
        )
        for before, word in pairwise(words)
    )
