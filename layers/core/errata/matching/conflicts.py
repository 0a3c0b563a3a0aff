"""Differences that rule a match out. The models fold case, and barely see digits and symbols."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

from errata.language.normalise import normalise
from errata.matching.quantities import Quantity, quantities
from errata.matching.tokens import code_in, tokens

Tokens = Sequence[str]

_SIGNED_WORD = re.compile(r"(\w+)(?:\+\+?|[#!?'-])")
_OPERATOR = re.compile(r"[+*<>=!&|^%~]+|\?[?.:=]+")
_SPELLING = ("Lo", "Mn", "Mc")  # in Chinese or Hindi a lone character is part of a word
_SAME_SIGN = {"×": "*", "≥": ">=", "≤": "<=", "≠": "!="}


@lru_cache(maxsize=256)  # a lookup asks about a pair several times
def conflict(wording: str, question: str) -> str | None:
    """Why the two cannot share an answer, or None if no rule says so."""
    if found := _numbers(tokens(wording), tokens(question)):
        return f"numbers differ: {found[0]}, {found[1]}"
    return notation_conflict(wording, question)


def notation_conflict(wording: str, question: str) -> str | None:
    """A difference in case, symbols or indentation, which no embedder sees."""
    stored, asked = ([_SAME_SIGN.get(token, token) for token in tokens(text)] for text in (wording, question))
    for name, rule in _RULES:
        if found := rule(stored, asked):
            return f"{name}: {found[0]}, {found[1]}"
    is_snippet = "\n" in normalise(wording) + normalise(question)
    if (is_snippet or tokens(wording) == tokens(question)) and code_in(wording) != code_in(question):
        return "the code differs, if only in its spacing"
    return None


def unmatched_numbers(ours: Tokens, theirs: Tokens) -> list[Quantity]:
    others = _numbers_in(tuple(theirs))
    return [number for number in _numbers_in(tuple(ours)) if number.certain and not any(map(number.equals, others))]


@lru_cache(maxsize=1024)
def _numbers_in(text: tuple[str, ...]) -> tuple[Quantity, ...]:
    return tuple(quantities(text))


def _numbers(stored: Tokens, asked: Tokens) -> tuple[str, str] | None:
    # A number on one side alone may be small talk ("I've asked 3 times"), so that is left to the models.
    ours, theirs = unmatched_numbers(stored, asked), unmatched_numbers(asked, stored)
    return (ours[0].text, theirs[0].text) if ours and theirs else None


def _only_in(ours: Tokens, theirs: Tokens) -> list[str]:
    others = set(theirs)
    return [token for token in ours if token not in others]


def _forms_of_one_word(stem: Callable[[str], str]) -> Callable[[Tokens, Tokens], tuple[str, str] | None]:
    def forms(text: Tokens) -> dict[str, list[str]]:
        found = defaultdict(list)
        for token in text:
            found[stem(token)].append(token)
        return found

    def rule(stored: Tokens, asked: Tokens) -> tuple[str, str] | None:
        theirs = forms(asked)
        for word, ours in forms(stored).items():
            if word in theirs and list(dict.fromkeys(ours)) != list(dict.fromkeys(theirs[word])):
                return " ".join(dict.fromkeys(ours)), " ".join(dict.fromkeys(theirs[word]))
        return None

    return rule


@lru_cache(maxsize=4096)
def _unsigned(token: str) -> str:
    signed = _SIGNED_WORD.fullmatch(token)
    return signed[1] if signed else token


@lru_cache(maxsize=4096)
def _symbol_kind(token: str) -> str | None:
    if _OPERATOR.fullmatch(token):
        return "operator"
    if token.startswith("-") and token.lstrip("-").isalpha():
        return "long flag" if token.startswith("--") else "flag"
    if token.isascii() and len(token) == 1 and token.isalpha() and token not in "aeiouy":
        return "letter"
    if len(token) == 1 and (not token.isascii() or token == "$") and unicodedata.category(token) not in _SPELLING:
        return unicodedata.category(token)  # currencies, emoji, Greek letters, superscripts
    return None


def _symbols(stored: Tokens, asked: Tokens) -> tuple[str, str] | None:
    theirs = {kind: token for token in _only_in(asked, stored) if (kind := _symbol_kind(token))}
    return next(
        ((token, theirs[kind]) for token in _only_in(stored, asked) if (kind := _symbol_kind(token)) in theirs), None
    )


def _nothing_but_symbols(stored: Tokens, asked: Tokens) -> tuple[str, str] | None:
    """With every word the same, the symbols are what the question is about: 7 / 4 and 7 - 4."""

    def split(text: Tokens) -> tuple[list[str], str]:
        words = [token for token in text if token[-1].isalnum()]
        signs = (token for token in text if not token[-1].isalnum() and token.isascii() and token not in "$,\"'")
        return words, " ".join(signs)

    (our_words, ours), (their_words, theirs) = split(stored), split(asked)
    return (ours or "none", theirs or "none") if our_words == their_words and ours != theirs else None


_RULES = (
    ("case differs", _forms_of_one_word(str.lower)),
    ("symbols differ", _forms_of_one_word(_unsigned)),
    ("symbols differ", _symbols),
    ("symbols differ", _nothing_but_symbols),
)
