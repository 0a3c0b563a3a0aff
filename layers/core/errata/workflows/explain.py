"""Why a question would hit or miss. The question is neither recorded nor counted."""

from typing import Literal

from errata.language.normalise import normalise
from errata.ports import Ports, Space
from errata.ports.search import Assessment, Outcome
from errata.records.answers import Ask
from errata.records.base import Model
from errata.records.corrections import Context
from errata.telemetry import reporting
from errata.workflows.exchange import scope_of
from errata.workflows.lookup import Query, look_up

Kind = Literal["correction", "cache"]


class ExplainedCandidate(Model):
    kind: Kind
    id: str
    question: str
    answer: str
    context: dict[str, str]
    cosine: float
    confidence: float
    decision: Outcome
    reason: str


class Explanation(Model):
    question: str
    normalized_question: str
    decision: Outcome
    reason: str
    matcher: str
    threshold: float
    candidates: list[ExplainedCandidate]
    degraded: list[str]


def explain(
    space: Space, ports: Ports, question: str, scope: str | None, context: Context, *, judge: bool
) -> Explanation:
    ask = Ask([{"role": "user", "content": question}], asker="", scope=scope, context=context)
    cache_scope = scope_of(space.settings, ask) if space.settings.cache_enabled else None
    with reporting() as report:
        query = Query(ask.messages, context=context, cache_scope=cache_scope, may_call_model=judge)
        found = look_up(space, ports, query)
    candidates = [_assessed("correction", c.correct_answer, c.context, each) for c, each in found.near_corrections]
    candidates += [_assessed("cache", entry.answer, context, each) for entry, each in found.near_entries]
    candidates.sort(key=lambda candidate: candidate.decision != "serve")
    return Explanation(
        question=question,
        normalized_question=normalise(question),
        decision="serve" if found.match else "related" if found.related else "miss",
        reason=candidates[0].reason if candidates else "nothing stored is near this question",
        matcher=space.settings.matcher,
        threshold=ports.match_threshold,
        candidates=candidates,
        degraded=report.degraded,
    )


def _assessed(kind: Kind, answer: str, context: Context, assessment: Assessment) -> ExplainedCandidate:
    return ExplainedCandidate(
        kind=kind,
        id=assessment.id,
        question=assessment.wording,
        answer=answer,
        context=dict(context),
        cosine=round(assessment.cosine, 4),
        confidence=round(assessment.confidence, 4),
        decision=assessment.outcome,
        reason=assessment.reason,
    )
