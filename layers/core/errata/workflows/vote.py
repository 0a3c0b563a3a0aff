"""Applies a vote, inside the request and in one transaction."""

from dataclasses import dataclass

from errata import cache
from errata.corrections.proposals import teach
from errata.corrections.review import record_score
from errata.errors import Invalid
from errata.language.normalise import digest, question_id
from errata.memos.holds import Refusal, follow_vote
from errata.ports import Space
from errata.records.answers import AnswerRecord
from errata.records.base import new_token
from errata.records.cache import CacheEntry
from errata.records.callers import Caller
from errata.records.corrections import Correction
from errata.records.memos import Status
from errata.records.votes import WEIGHTS, Choice, Reason, Tally, Vote, VoteEvent, partition_of
from errata.storage import counts
from errata.storage.reader import Records
from errata.storage.transactions import Transaction, transact
from errata.votes import complaints
from errata.votes.thresholds import note_match
from errata.workflows.demand import vote_counts


@dataclass(frozen=True)
class Feedback:
    vote: Choice
    reason: Reason | None = None
    comment: str | None = None


@dataclass
class Outcome:
    feedback_score: int
    flagged: bool
    deleted: bool
    memo_status: Status | None = None
    memo_id: str | None = None
    memo_refusal: Refusal | None = None
    counter_example_status: str | None = None


def cast(space: Space, caller: Caller, answer: AnswerRecord, feedback: Feedback) -> Outcome:
    if answer.source == "none":
        raise Invalid("answer_id: that lookup found nothing, so there is no answer to vote on.")
    wrong_match = feedback.reason == "wrong_match" and feedback.vote != "none"
    if wrong_match and (feedback.vote != "down" or answer.source == "model"):
        raise Invalid('reason: "wrong_match" goes with a down-vote on an answer that was served from memory.')
    apply = _report_wrong_match if wrong_match else _vote
    outcome = transact(space.changed_by(caller.actor), lambda tx: apply(tx, caller, answer, feedback))
    counts.count_feedback(space, caller.id)
    return outcome


def history(space: Space, target_id: str, after: str | None, limit: int) -> Records[VoteEvent]:
    """Newest first."""
    partition = partition_of(space.name, target_id)
    page = space.store.query(partition, prefix="history#", after=after, limit=limit, reverse=True)
    return Records.of(VoteEvent, page)


def standing_votes(space: Space, target_id: str, ballot: str, after: str | None, limit: int) -> Records[Vote]:
    page = space.store.query(partition_of(space.name, target_id), prefix=f"vote#{ballot}#", after=after, limit=limit)
    return Records([vote for vote in Records.of(Vote, page).items if vote.vote != "none"], page.after)


def _vote(tx: Transaction, caller: Caller, answer: AnswerRecord, feedback: Feedback) -> Outcome:
    outcome = _count_vote(tx, caller, answer, feedback)
    outcome.memo_id, outcome.memo_status, outcome.memo_refusal = follow_vote(
        tx, caller, answer, up=feedback.vote == "up"
    )
    return outcome


def _count_vote(tx: Transaction, caller: Caller, answer: AnswerRecord, feedback: Feedback) -> Outcome:
    tally, previous = _standing(tx, answer, answer.ballot, caller.voter)
    if (previous.vote if previous else "none") == feedback.vote and (
        feedback.comment is None or (previous and previous.comment == feedback.comment)
    ):
        return _outcome(tally)
    before, weight = WEIGHTS[previous.vote] if previous else 0, WEIGHTS[feedback.vote]
    tally.score += weight - before
    if answer.correction_id:
        correction = tx.get(Correction, Correction.key_of(answer.space, answer.correction_id))
        if correction and correction.ballot == tally.ballot and correction.holds_its_wordings:
            scored = record_score(tx, correction, tally.score, caller.voter, weight, feedback.comment)
            tally.flagged = scored.status == "flagged"
    else:
        cache.apply_tally(tx, tally, voted_down=weight < 0, cacheable=answer.cacheable)
        complaints.record(tx, answer, (weight < 0) - (before < 0))
    tx.count(*vote_counts(tx.space, answer, up=(weight > 0) - (before > 0), down=(weight < 0) - (before < 0)))
    if weight > 0:
        note_match(tx, answer, right=True)
    vote = _record(tx, caller, answer, feedback, answer.ballot, tally.score)
    tally.expires_at = vote.expires_at
    tx.put(tally)
    _count_on_its_day(tx, previous, -1)
    _count_on_its_day(tx, vote, 1)
    return _outcome(tally)


def _count_on_its_day(tx: Transaction, vote: Vote | None, amount: int) -> None:
    if vote and vote.cast_at and vote.vote != "none":
        tx.count(counts.on_day_of(tx.space, vote.cast_at, {f"{vote.vote}_votes": amount}))


def _report_wrong_match(tx: Transaction, caller: Caller, answer: AnswerRecord, feedback: Feedback) -> Outcome:
    """The pairing is at fault, not the answer, so the score stays."""
    question = answer.question or ""
    pairing = digest("wrong_match", answer.ballot, question_id(question))[:32]
    tally, previous = _standing(tx, answer, pairing, caller.voter)
    status = None
    if not answer.correction_id:
        cache.block_pairing(tx, answer.target_id, question, answer.asker or caller.id)
        status = "live" if answer.match_kind == "semantic" else None
    else:
        correction = tx.get(Correction, Correction.key_of(answer.space, answer.correction_id))
        if (
            correction
            and question
            and correction.status == "live"
            and question_id(question) != question_id(correction.original_question)
        ):
            status = teach(tx, caller, correction.id, "counter_example", question, answer.asker).status
    if not previous:
        note_match(tx, answer, right=False)
        tx.count(*vote_counts(tx.space, answer, down=1))
        _record(tx, caller, answer, feedback, pairing, tally.score)
    outcome = _outcome(tally)
    outcome.counter_example_status = status
    return outcome


def _standing(tx: Transaction, answer: AnswerRecord, ballot: str, voter: str) -> tuple[Tally, Vote | None]:
    space, target_id = answer.space, answer.target_id
    tally_key, vote_key = Tally.key_of(space, target_id, answer.ballot), Vote.key_of(space, target_id, ballot, voter)
    target_key = (Correction if answer.correction_id else CacheEntry).key_of(space, target_id)
    tx.load([tally_key, vote_key, target_key])
    tally = tx.get(Tally, tally_key) or Tally(space=space, target_id=target_id, ballot=answer.ballot)
    return tally, tx.get(Vote, vote_key)


def _record(tx: Transaction, caller: Caller, answer: AnswerRecord, feedback: Feedback, ballot: str, score: int) -> Vote:
    """Write the voter's standing vote and its line of history."""
    vote = Vote(
        space=answer.space,
        target_id=answer.target_id,
        ballot=ballot,
        voter=caller.voter,
        vote=feedback.vote,
        comment=feedback.comment,
        cast_at=tx.space.now(),
        expires_at=tx.space.in_days(tx.space.settings.vote_ttl_days),
    )
    tx.put(vote)
    line = {"id": new_token(), "answer_id": answer.id, "reason": feedback.reason, "created_at": tx.space.now()}
    tx.put(VoteEvent.model_validate(dict(vote) | line | {"feedback_score": score}))
    return vote


def _outcome(tally: Tally) -> Outcome:
    return Outcome(tally.score, tally.flagged, tally.deleted)
