"""What a matcher is given and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

Outcome = Literal["serve", "related", "miss"]
MAX_RELATED = 5


@dataclass(frozen=True)
class Candidate:
    id: str
    answer: str  # or anything that is equal when the answers are
    wordings: tuple[str, ...]
    cosines: Mapping[str, float] = field(hash=False)  # by the index's embedder, for the wordings that k-NN returned
    counter_examples: tuple[str, ...] = ()
    tied: bool = False  # with another answer to the same question, so it can only guide


@dataclass(frozen=True)
class Assessment:
    id: str
    wording: str
    cosine: float
    confidence: float
    outcome: Outcome
    reason: str
    nearness: float = 1.0  # a cosine on the matcher's own scale, whichever embedder the index has
    background: float = 0.0  # how near the farthest of a full search still is: it grows with the store
    blocked: bool = False  # by a counter-example
    tied: bool = False


class Matcher(Protocol):
    @property
    def threshold(self) -> float: ...

    def assess(self, question: str, candidates: Sequence[Candidate]) -> list[Assessment]:
        """One assessment a candidate, best first. Only the first may be "serve"; at most MAX_RELATED are "related"."""

    def glance(self, question: str, candidates: Sequence[Candidate]) -> list[Assessment]:
        """The same without the costly checks, for a text that can only be guided."""
