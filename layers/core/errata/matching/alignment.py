"""Pairs each word of one question with its nearest in the other, and measures what is left over."""

import re
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from errata.matching.conflicts import unmatched_numbers
from errata.matching.quantities import same_unit
from errata.matching.tokens import FUNCTION_WORDS, overlap, tokens
from errata.ports.models import Vector
from errata.ports.search import Encoder, Encoding

_MATCHED = 0.7  # a word with no nearer counterpart than this has none
_NEGATION = re.compile(
    r"not?|non|never|none|nothing|without|except|unable|cannot|(?:ca|wo|do|did|does|is|are|was|were|has|have|had|could|should|would)nt"
)
_ASKS = re.compile(r"\b(?:how (?:long|much|many|often)|how|why|when|where|who|wh(?=at|ich))")
_ROLES = frozenset({"from", "to", "into", "for", "with", "by", "than", "in", "on", "of"})


@dataclass(frozen=True)
class Alignment:
    features: dict[str, float]
    difference: str | None  # the plainest one, for a person to read


def align(wording: str, question: str, encoder: Encoder) -> Alignment:
    stored, asked = encoder.encode(wording), encoder.encode(question)
    if not (stored.words and asked.words):
        return Alignment({}, "there are no words to compare")
    similarity = stored.word_vectors @ asked.word_vectors.T
    (ours, our_odd), (theirs, their_odd) = _side(stored, asked, similarity), _side(asked, stored, similarity.T)
    # Sorted, so that it does not matter which of the two was stored.
    features = {f"{name}_{pick.__name__}": pick(ours[name], theirs[name]) for name in ours for pick in (min, max)}
    features |= _whole(wording, question) | _order(stored, asked, similarity)
    return Alignment(features, _difference(features, our_odd, their_odd))


def _content(text: Encoding) -> list[int]:
    places = [place for place, word in enumerate(text.words) if word not in FUNCTION_WORDS]
    return places or list(range(len(text.words)))


def _side(text: Encoding, other: Encoding, similarity: Vector) -> tuple[dict[str, float], str | None]:
    """How well the other text covers this one, and the word that it covers worst."""
    content = _content(text)
    best = similarity.max(axis=1)
    covered = best[content]
    rarity = np.array(text.rarities)[content]
    shortfall = np.maximum(_MATCHED - covered, 0)
    absent = [place for place in content if not any(_same_word(text.words[place], word) for word in other.words)]
    measures = {
        "words": len(content),
        "worst": covered.min(),
        "second_worst": np.sort(covered)[:2][-1],
        "mean": covered.mean(),
        "worst_of_all": best.min(),
        "shortfall": shortfall.sum(),
        "rare_shortfall": (shortfall * rarity).max(),
        "absent": len(absent),
        "absent_share": len(absent) / len(content),
        "absent_rarity": max((text.rarities[place] for place in absent), default=0),
        "absent_worst": min((best[place] for place in absent), default=1),
    }
    odd = text.words[min(absent, key=lambda place: float(best[place]))] if absent else None
    return {name: float(value) for name, value in measures.items()}, odd


def _same_word(first: str, second: str) -> bool:
    """Equal but for an ending or one slip of the keys."""
    if first == second:
        return True
    short, long = sorted((first, second), key=len)
    if len(short) < 4 or first[0] != second[0] or not long.isalpha():
        return False
    if long.removeprefix(short.removesuffix("e")) in ("s", "es", "ed", "ing"):
        return True
    if len(long) == len(short):
        return sorted(first) == sorted(second)
    return any(long[:place] + long[place + 1 :] == short for place in range(len(long)))


def _whole(wording: str, question: str) -> dict[str, float]:
    stored, asked = tokens(wording), tokens(question)
    negations = [sum(bool(_NEGATION.fullmatch(token)) for token in text) for text in (stored, asked)]
    ours, theirs = (set(_ASKS.findall(" ".join(text))) for text in (stored, asked))
    return {
        "overlap": overlap(wording, question),
        "negation_differs": negations[0] != negations[1],
        "lone_numbers": len(unmatched_numbers(stored, asked)) + len(unmatched_numbers(asked, stored)),
        "lone_symbols": sum(not token[-1].isalnum() for token in set(stored) ^ set(asked)),
        "ask_differs": (ours != theirs) * (bool(ours) + bool(theirs)),
        "length_ratio": min(len(stored), len(asked)) / max(len(stored), len(asked), 1),
    }


def _order(stored: Encoding, asked: Encoding, similarity: Vector) -> dict[str, float]:
    nearest = similarity.argmax(axis=1)
    links = [(place, int(nearest[place])) for place in _content(stored) if similarity[place].max() > _MATCHED]
    crossed = sum(first[1] > second[1] for first, second in combinations(links, 2))
    roles = [(_role(stored, ours), _role(asked, theirs)) for ours, theirs in links]
    changed = [pair for pair in roles if pair[0] != pair[1]]
    return {
        "crossed": crossed / max(len(links), 1),
        "roles_changed": len(changed),
        "roles_swapped": any(pair[::-1] in changed for pair in changed),
    }


def _role(text: Encoding, place: int) -> str | None:
    """The preposition that governs a word."""
    return next((word for word in reversed(text.words[max(place - 3, 0) : place]) if word in _ROLES), None)


def _difference(features: dict[str, float], ours: str | None, theirs: str | None) -> str | None:
    if features["negation_differs"]:
        return "only one is negated"
    if features["roles_swapped"] or (features["crossed"] and not (ours or theirs)):
        return "the same things in another order"
    if ours and theirs:
        return f"words differ: {ours}, {theirs}"
    if ours or theirs:
        return f"only the {'stored' if ours else 'new'} question says: {ours or theirs}"
    return "they ask different things about it" if features["ask_differs"] else None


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
