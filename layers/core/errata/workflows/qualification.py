"""Has the judge's model sit the exam, in the background, and reports how it stands."""

import time
from collections import Counter
from typing import Literal

from pydantic import Field

from errata.access.quotas import spend_model_call
from errata.errors import Conflict, ErrataError, UpstreamError
from errata.language.normalise import digest
from errata.matching.judge import EXAM, INSTRUCTION, MISSES_ALLOWED, messages_for, verdict_in
from errata.ports import Ports, Space
from errata.ports.models import ModelRequest
from errata.records.base import Model
from errata.records.verdicts import EXAM_JOB, Case, ExamStatus, Qualification, Verdict
from errata.settings import Settings
from errata.stats import counts_by_day
from errata.storage.reader import Reader
from errata.storage.transactions import Transaction, transact
from errata.telemetry import count

BACKGROUND_CALL_SECONDS = 25  # well inside the indexer's timeout
_STRETCH_SECONDS = 3  # then other jobs get their turn
_REPLY_TOKENS = 16
_RETRY_DAYS = 10 / (24 * 60)


class Score(Model):
    right: int
    asked: int
    questions: int


class Standing(Model):
    model: str | None
    status: ExamStatus | Literal["off", "waiting"]
    reason: str
    exam: Score | None
    calls: int
    late: int = Field(description="Calls that passed the deadline, and were finished through the queue.")
    hits: int
    share_of_hits: float = Field(description="Of all the corrections that were served.")


def judge_name(settings: Settings) -> str | None:
    chat_model = settings.model if settings.upstream_url else settings.bedrock_model
    return (settings.judge_model or chat_model) if chat_model and settings.judge_enabled else None


def judge_id(settings: Settings) -> str:
    """Another model, server or instruction makes another judge."""
    return digest(judge_name(settings) or "", settings.upstream_url or "", INSTRUCTION)[:32]


def qualification_of(space: Space) -> Qualification | None:
    return Reader(space.store).get(Qualification, Qualification.key_of(judge_id(space.settings)))


def ask_judge(ports: Ports, judge: Qualification, case: Case, deadline: float) -> Verdict | None:
    """None if the reply is not a verdict. Raises UpstreamError, or RateLimited at the daily cap."""
    spend_model_call(ports)
    count("JudgeCalls")
    parameters = {} if judge.reasons else {"temperature": 0, "max_tokens": _REPLY_TOKENS}
    reply = ports.judge_model.complete(ModelRequest(messages_for(case), deadline, parameters=parameters))
    if reply.finish_reason == "length" and (not reply.text.strip() or "<think>" in reply.text):
        raise UpstreamError("The model ran out of tokens while it was thinking.", status=400)
    return verdict_in(reply, case)


def enrol(space: Space) -> None:
    """Starts the exam, unless there is no judge or it has sat already."""
    if judge_name(space.settings) and not qualification_of(space):
        transact(space, lambda tx: _begin(tx, again=False))


def resit(space: Space) -> None:
    if not judge_name(space.settings):
        raise Conflict("There is no judge: it needs a chat model, and must not be turned off.")
    transact(space, lambda tx: _begin(tx, again=True))


def sit(space: Space, ports: Ports, sitting_id: str) -> None:
    """The job: takes the next few tasks, and queues itself for the rest."""
    before = qualification_of(space)
    if not (before and before.status == "sitting" and before.judge_id == sitting_id):
        return
    judge, pause_at = before.model_copy(), time.monotonic() + _STRETCH_SECONDS
    while judge.status == "sitting" and time.monotonic() < pause_at:
        try:
            _take_next_task(ports, judge)
        except ErrataError as error:
            if error.status == 400 and not judge.reasons:
                judge.reasons = True
            else:
                judge.status, judge.problem = "unreachable", error.message
                judge.expires_at = space.in_days(_RETRY_DAYS)

    def save(tx: Transaction) -> None:
        if tx.get(Qualification, judge.key()) == before:
            tx.put(judge)
            if judge.status == "sitting":
                tx.schedule(EXAM_JOB, judge.judge_id)

    transact(space, save)


def standing(space: Space, days: int) -> Standing:
    name, totals = judge_name(space.settings), sum(counts_by_day(space, days).values(), Counter[str]())
    judge = qualification_of(space) if name else None
    status: ExamStatus | Literal["off", "waiting"] = judge.status if judge else "waiting" if name else "off"
    problem = judge.problem if judge else ""
    reasons = {
        "off": "No model judges, so an unsure match only guides the answer.",
        "waiting": "It sits its exam as soon as it is needed.",
        "sitting": "It is sitting its exam.",
        "passed": "It passed its exam, and decides unsure matches.",
        "failed": f"It failed its exam, and does not judge. {problem}",
        "unreachable": f"It could not be reached for its exam. {problem}",
    }
    return Standing(
        model=name,
        status=status,
        reason=reasons[status],
        exam=Score(right=judge.right, asked=judge.asked, questions=len(EXAM)) if judge else None,
        calls=totals["judge_calls"],
        late=totals["judge_late"],
        hits=totals["judged"],
        share_of_hits=totals["judged"] / (totals["correction"] or 1),
    )


def _begin(tx: Transaction, *, again: bool) -> None:
    judge = Qualification(judge_id=judge_id(tx.space.settings))
    if again or not tx.get(Qualification, judge.key()):
        tx.put(judge)
        tx.schedule(EXAM_JOB, judge.judge_id)


def _take_next_task(ports: Ports, judge: Qualification) -> None:
    task = EXAM[judge.asked]
    verdict = ask_judge(ports, judge, task.case, time.monotonic() + BACKGROUND_CALL_SECONDS)
    judge.asked += 1
    if verdict is None:
        judge.status, judge.problem = "failed", "It did not reply in the form that was asked for."
    elif task.is_failed_by(verdict):
        judge.status, judge.problem = "failed", f"It would have served a wrong answer for {task.about}."
    elif not task.is_missed_by(verdict):
        judge.right += 1
    elif judge.asked - judge.right > MISSES_ALLOWED:
        judge.status, judge.problem = "failed", "It missed too many questions that ask the same."
    if judge.status == "sitting" and judge.asked == len(EXAM):
        judge.status = "passed"
