"""Draws labelled pairs of questions from the families."""

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise, product
from random import Random
from typing import NamedTuple, TypeVar

from errata.matching.conflicts import conflict
from errata.ports.search import Encoder
from training.augment import OPENERS, change_number, misspell, roughen
from training.families import Family

T = TypeVar("T")


class Pair(NamedTuple):
    first: str
    second: str
    same: float


def draw_pairs(families: Sequence[Family], encoder: Encoder, random: Random) -> Iterator[Pair]:
    """One pass over the families. Each pass draws other pairs."""
    for family, neighbour in pairwise(families):
        pairs = list(_family_pairs(family, random))
        if family.domain == neighbour.domain:
            pairs += _neighbour_pairs(family, neighbour, random)
        for pair in pairs:
            if _reaches_the_cross_encoder(pair, encoder) or random.random() < 0.3:
                yield _roughened(pair, random)


def _reaches_the_cross_encoder(pair: Pair, encoder: Encoder) -> bool:
    if conflict(pair.first, pair.second):
        return False
    return float(encoder.encode(pair.first).vector @ encoder.encode(pair.second).vector) > 0.6


def _roughened(pair: Pair, random: Random) -> Pair:
    texts = [roughen(pair.first, random), roughen(pair.second, random)]
    if random.random() < 0.015:
        # Much shared text must not hide a small difference.
        padding = " ".join(random.sample(OPENERS, 3))
        texts = [f"{padding} {text}" for text in texts]
    random.shuffle(texts)
    return Pair(texts[0], texts[1], pair.same)


def _neighbour_pairs(family: Family, neighbour: Family, random: Random) -> Iterator[Pair]:
    """Another question of the same domain, alone or asked as well as this one."""
    wording, other = family.meanings[0].wordings[0], random.choice(neighbour.meanings[0].wordings)
    if random.random() < 0.3:
        yield Pair(wording, other, 0.0)
    if random.random() < 0.12:
        both = random.sample([random.choice(family.meanings[0].wordings), other], 2)
        yield Pair(wording, random.choice([" ", " Also, ", " And "]).join(both), 0.0)


def _family_pairs(family: Family, random: Random) -> Iterator[Pair]:
    base, *lookalikes = (meaning.wordings for meaning in family.meanings)
    same = [(base[0], wording) for wording in base[1:]]
    same += _some(list(combinations(base[1:], 2)), 2, random)
    for wordings in lookalikes:
        same += _some(list(combinations(wordings, 2)), 1, random)
    yield from (Pair(first, second, 1.0) for first, second in same)

    for wordings in lookalikes:
        # The first wordings differ least, so they teach most.
        closest, *others = product(base, wordings)
        yield from (Pair(*texts, 0.0) for texts in [closest, *_some(others, 2, random)])
    for one, other in _some(list(combinations(lookalikes, 2)), 1, random):
        yield Pair(random.choice(one), random.choice(other), 0.0)

    for first, second in _some(same, 1, random):
        if changed := change_number(first, second, random):
            yield Pair(changed, second, 0.0)
        elif random.random() < 0.25:
            yield Pair(first, misspell(first, random), 1.0)


def _some(items: list[T], count: int, random: Random) -> list[T]:
    return random.sample(items, min(count, len(items)))
