"""The plain threshold rule, for comparison and for embedders that read what the verifier cannot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from errata.language.normalise import normalise
from errata.matching.conflicts import notation_conflict
from errata.ports.models import Embedder
from errata.ports.search import MAX_RELATED, Assessment, Candidate, Outcome

DEFAULT_COSINE = 0.90
_RELATED_MARGIN = 0.25


@dataclass(frozen=True)
class CosineMatcher:
    embedder: Embedder
    threshold: float = DEFAULT_COSINE

    def assess(self, question: str, candidates: Sequence[Candidate]) -> list[Assessment]:
        assessed = [self._assess_one(question, candidate) for candidate in candidates]
        assessed.sort(key=lambda assessment: (assessment.outcome != "serve", -assessment.confidence))
        served = assessed[:1] if assessed and assessed[0].outcome == "serve" else []
        others = [
            replace(assessment, outcome="related" if place < MAX_RELATED and assessment.outcome != "miss" else "miss")
            for place, assessment in enumerate(assessed[len(served) :])
        ]
        return served + others

    def glance(self, question: str, candidates: Sequence[Candidate]) -> list[Assessment]:
        return self.assess(question, candidates)

    def _assess_one(self, question: str, candidate: Candidate) -> Assessment:
        wording, cosine = max(candidate.cosines.items(), key=lambda pair: pair[1])

        def assessment_of(outcome: Outcome, reason: str, *, blocked: bool = False) -> Assessment:
            confidence = 0.0 if outcome == "miss" and cosine >= self.threshold else min(max(cosine, 0.0), 1.0)
            return Assessment(candidate.id, wording, cosine, confidence, outcome, reason, cosine, blocked=blocked)

        is_near = cosine >= self.threshold - _RELATED_MARGIN
        if is_near and self._nearer_to_a_counter_example(question, candidate, cosine):
            return assessment_of("miss", "reported as a wrong match", blocked=True)
        if cosine < self.threshold:
            return assessment_of("related" if is_near else "miss", f"cosine {cosine:.2f} is below {self.threshold:.2f}")
        if not (self.embedder.reads_whole(question) and self.embedder.reads_whole(wording)):
            return assessment_of("miss", "the embedder cannot read the whole text")
        if difference := notation_conflict(wording, question):
            return assessment_of("related", difference)
        return assessment_of("serve", f"cosine {cosine:.2f} reaches {self.threshold:.2f}")

    def _nearer_to_a_counter_example(self, question: str, candidate: Candidate, cosine: float) -> bool:
        if not candidate.counter_examples:
            return False
        vector = self.embedder.embed(question)
        return any(
            normalise(example) == normalise(question) or float(vector @ self.embedder.embed(example)) >= cosine
            for example in candidate.counter_examples
        )
