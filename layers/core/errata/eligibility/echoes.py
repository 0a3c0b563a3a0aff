"""Finds what an answer repeats of its own question: a name, a number or an address that another asker did not give."""

import re

from errata.conversation.words import FUNCTION_WORDS
from errata.normalise import unicode_form

_WORD = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[^\\W\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+")


def repeats_what_only_one_said(question: str, answer: str, other_question: str) -> bool:
    """In doubt a word counts as a name, since that costs only a model call."""
    said, answered = _words(question), _words(answer)
    repeated = _folded(said) & _folded(answered) - _folded(_words(other_question)) - FUNCTION_WORDS
    # A plain word stands in lower case in the question, or opens it, and stands so in the answer too.
    plain = {word for word in answered if word.isalpha() and word.islower()}
    named = _folded([word for word in said[1:] if not word.islower()])
    return bool(repeated - (plain - named))


def _words(text: str) -> list[str]:
    return _WORD.findall(unicode_form("NFKC", text))


def _folded(words: list[str]) -> set[str]:
    return {word.lower() for word in words}
