"""Mends slips of the keys and shortened units, which both models would take for other words."""

import re

from errata.matching.quantities import same_unit
from errata.matching.readers import Encoder
from errata.matching.tokens import tokens

_LOWER_CASE_WORD = re.compile(r"(?<![\w./-])[a-z]{2,}(?![\w/-])")


def respelled(question: str, wording: str, encoder: Encoder) -> str:
    """The question, with the wording's spelling of any word that plainly stands for one of the wording's."""
    asked, stored = set(tokens(question)), tokens(wording)
    missing = [word for word in stored if word not in asked]

    def known(word: str, text: str) -> bool:
        encoding = encoder.encode(text)
        return dict(zip(encoding.words, encoding.rarities, strict=True)).get(word, 1) < 1

    def stands_for(typed: str, word: str) -> bool:
        return same_unit(typed, word) or (_slip(typed, word) and known(word, wording) and not known(typed, question))

    def mend(found: re.Match[str]) -> str:
        typed = found[0]
        return typed if typed in stored else next((word for word in missing if stands_for(typed, word)), typed)

    return _LOWER_CASE_WORD.sub(mend, question)


def _slip(typed: str, word: str) -> bool:
    """An inner letter dropped, doubled or swapped. One replaced or added is often another word: sulfite, silicone."""
    return len(typed) >= 5 and any(
        typed in (start + rest[1:], start + rest[0] + rest, start + rest[1] + rest[0] + rest[2:])
        for start, rest in ((word[:place], word[place:]) for place in range(1, len(word) - 1))
    )
