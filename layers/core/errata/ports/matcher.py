"""What a matcher is given and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

Outcome = Literal["serve", "related", "miss"]
MAX_RELATED = 3


@dataclass(frozen=True)
class Candidate:
    id: str
    answer: str
    wordings: tuple[str, ...]
    cosines: Mapping[str, float]  # by the index's embedder, for the wordings that k-NN returned (at least one)
    counter_examples: tuple[str, ...] = ()
    tied: bool = False  # with another answer to the same question, so it can only guide


@dataclass(frozen=True)
class Judgement:
    id: str
    wording: str
    cosine: float
    confidence: float
    outcome: Outcome
    reason: str


class Matcher(Protocol):
    @property
    def threshold(self) -> float: ...

    def judge(self, question: str, candidates: Sequence[Candidate]) -> list[Judgement]:
        """One judgement a candidate, best first. Only the first may be "serve"; at most MAX_RELATED are "related"."""
