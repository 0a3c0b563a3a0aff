"""Puts the candidates on the scale that the verifier was trained on, whichever embedder found them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from errata.language.normalise import same_answer
from errata.matching.tokens import overlap
from errata.ports.search import Candidate, Encoder

_WORDINGS_ENCODED = 3  # of each candidate, when the index has another embedder
_ROUNDING = 1e-4
_FAR = 0.25  # another wording this much further off is as good as none
_UNRELATED = 0.3  # the cosine of a rival that is as good as none


@dataclass(frozen=True)
class Near:
    candidate: Candidate
    wordings: tuple[tuple[str, float], ...]  # with their cosines, nearest first
    rival: float  # the cosine of the nearest candidate that has another answer

    @property
    def cosine(self) -> float:
        return self.wordings[0][1]

    def features(self, cosine: float) -> dict[str, float]:
        """For the wording with this cosine: how far it leads the rival, and whether the entry's others agree."""
        others = [other for _, other in self.wordings[1:3]] + [-1.0, -1.0]
        return {
            "cosine": cosine,
            "lead": self.cosine - max(self.rival, _UNRELATED),
            "wordings": min(len(self.candidate.wordings), 5),  # the best of many is nearer by chance
            "second_wording": max(others[0] - self.cosine, -_FAR),
            "third_wording": max(others[1] - self.cosine, -_FAR),
        }


def cosine_between(first: str, second: str, encoder: Encoder) -> float:
    return float(encoder.encode(first).vector @ encoder.encode(second).vector)


def by_nearness(question: str, candidates: Sequence[Candidate], encoder: Encoder) -> list[Near]:
    def cosine(wording: str) -> float:
        return cosine_between(question, wording, encoder)

    # An index that agrees about the nearest wording was built with this encoder, so the rest need no encoding.
    given, nearest = max((given, wording) for each in candidates for wording, given in each.cosines.items())
    if abs(cosine(nearest) - given) < _ROUNDING:
        return as_indexed(candidates)
    return _placed(candidates, [{text: cosine(text) for text in _likeliest(question, each)} for each in candidates])


def as_indexed(candidates: Sequence[Candidate]) -> list[Near]:
    return _placed(candidates, [candidate.cosines for candidate in candidates])


def _placed(candidates: Sequence[Candidate], cosines: Sequence[Mapping[str, float]]) -> list[Near]:
    placed = []
    for candidate, own in zip(candidates, cosines, strict=True):
        rivals = [
            max(theirs.values())
            for other, theirs in zip(candidates, cosines, strict=True)
            if not same_answer(other.answer, candidate.answer)
        ]
        wordings = tuple(sorted(own.items(), key=lambda pair: -pair[1]))
        placed.append(Near(candidate, wordings, max(rivals, default=-1.0)))
    return sorted(placed, key=lambda near: -near.cosine)


def _likeliest(question: str, candidate: Candidate) -> list[str]:
    def promise(wording: str) -> tuple[float, float]:
        return candidate.cosines.get(wording, -1.0), overlap(wording, question)

    return sorted(candidate.wordings, key=promise, reverse=True)[:_WORDINGS_ENCODED]
