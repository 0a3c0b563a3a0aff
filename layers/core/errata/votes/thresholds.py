"""Recommends a match threshold from what people said of matches by meaning."""

import math
from collections.abc import Sequence
from typing import Literal

from errata.language.normalise import digest, question_id
from errata.ports import Space
from errata.ports.store import Key
from errata.records.answers import AnswerRecord
from errata.records.base import Model, Record
from errata.storage.reader import decode, walk_partition
from errata.storage.transactions import Transaction

_Z = 1.645  # one-sided, 95%


class MatchVerdict(Record):
    """The latest word on one pairing of a question with a correction. It holds no text."""

    pairing: str
    matcher: str
    confidence: float
    right: bool

    def key(self) -> Key:
        return Key(f"{self.space}#verdicts#{self.matcher}", self.pairing)


class Advice(Model):
    status: Literal["ok", "too_few_votes", "out_of_reach"]
    message: str
    current_threshold: float
    wanted_precision: float
    votes: int
    wrong_matches: int
    threshold: float | None = None
    precision: float | None = None
    share_kept: float | None = None


def note_match(tx: Transaction, answer: AnswerRecord, *, right: bool) -> None:
    if answer.correction_id and answer.match_kind == "semantic" and answer.question:
        settings = tx.space.settings
        verdict = MatchVerdict(
            space=answer.space,
            pairing=digest(answer.correction_id, question_id(answer.question))[:32],
            matcher=settings.matcher,
            confidence=answer.confidence or 0.0,
            right=right,
            expires_at=tx.space.in_days(settings.vote_ttl_days),
        )
        tx.put(verdict)


def advise(space: Space, wanted: float, current: float) -> Advice:
    items = walk_partition(space.store, f"{space.name}#verdicts#{space.settings.matcher}")
    verdicts = [decode(MatchVerdict, item) for item in items]
    return recommend([(verdict.confidence, verdict.right) for verdict in verdicts], wanted, current)


def recommend(verdicts: Sequence[tuple[float, bool]], wanted: float, current: float) -> Advice:
    """The lowest threshold whose precision is at least `wanted`, with 95% confidence."""
    all_right = sum(right for _, right in verdicts)
    needed = math.ceil(_Z**2 * wanted / (1 - wanted))
    advice = Advice(
        status="too_few_votes",
        message=f"Too few votes: {len(verdicts)} on matches by meaning, and {wanted:.0%} takes at least {needed}.",
        current_threshold=current,
        wanted_precision=wanted,
        votes=len(verdicts),
        wrong_matches=len(verdicts) - all_right,
    )
    if len(verdicts) < needed:
        return advice
    advice.status = "out_of_reach"
    advice.message = (
        f"These {len(verdicts)} votes show no threshold that reaches {wanted:.0%}; gather more, or ask for less."
    )
    ranked, right_so_far = sorted(verdicts, reverse=True), 0
    for served, (confidence, right) in enumerate(ranked, 1):
        right_so_far += right
        last_of_its_value = served == len(ranked) or ranked[served][0] < confidence
        if last_of_its_value and _lower_bound(right_so_far, served) >= wanted:
            advice.status, advice.threshold = "ok", confidence
            advice.precision, advice.share_kept = right_so_far / served, right_so_far / all_right
            advice.message = (
                f"Set ERRATA_MATCH_THRESHOLD={confidence:g}: {advice.precision:.1%} of the voted matches from there "
                f"up were right, and it keeps {advice.share_kept:.0%} of the right ones."
            )
    return advice


def _lower_bound(right: int, total: int) -> float:
    """Wilson's."""
    share, spread = right / total, _Z**2 / total
    return (share + spread / 2 - math.sqrt(spread * share * (1 - share) + spread**2 / 4)) / (1 + spread)
