"""Keeps an entry from the questions that people said it does not answer."""

from collections.abc import Sequence

from errata.matching.nearness import cosine_between
from errata.matching.tokens import nearly_identical, overlap
from errata.matching.verifier import Verifier, objection

_ENCODED = 4
_ODDS_PER_COSINE = 3.0
_BENEFIT_OF_THE_DOUBT = 0.3  # in log-odds; it goes to the person who reported the match


def reported(question: str, examples: Sequence[str]) -> str | None:
    return next((example for example in examples if nearly_identical(example, question)), None)


def rewords_one(question: str, wording: str, examples: Sequence[str], verifier: Verifier) -> str | None:
    """A counter-example that the question is closer to than it is to the entry's own wording."""
    encoder, reader = verifier.encoder, verifier.reader

    def cosine(text: str) -> float:
        return cosine_between(question, text, encoder)

    def closeness(text: str) -> float:
        return _ODDS_PER_COSINE * cosine(text) + reader.read(text, question)

    possible = [example for example in examples if not objection(example, question)]
    possible.sort(key=lambda example: -overlap(example, question))
    nearest = max(possible[:_ENCODED], key=cosine, default=None)
    if nearest is None or closeness(nearest) + _BENEFIT_OF_THE_DOUBT < closeness(wording):
        return None
    return nearest
