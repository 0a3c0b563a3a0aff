"""Gets the judge's verdict on a case: the remembered one, or a new one within the deadline, or later by the queue."""

import threading
import time
from collections.abc import Sequence
from weakref import WeakValueDictionary

from errata.errors import ErrataError, UpstreamError
from errata.language.normalise import digest
from errata.ports import Ports, Space
from errata.records.corrections import Correction
from errata.records.verdicts import VERDICT_JOB, Case, Hearing, Qualification, Verdict
from errata.storage.counts import today
from errata.storage.reader import Reader
from errata.storage.transactions import Transaction, transact
from errata.telemetry import degradable, log, mark_degraded
from errata.workflows.qualification import BACKGROUND_CALL_SECONDS, ask_judge, enrol, judge_id, qualification_of

_REMEMBERED_DAYS = 30
_WAITING_DAYS = 1 / 24
_TIMED_OUT = 504
_in_progress: WeakValueDictionary[str, threading.RLock] = WeakValueDictionary()


def verdict_on(
    space: Space, ports: Ports, case: Case, options: Sequence[Correction], *, may_call: bool
) -> Verdict | None:
    """None while there is no qualified judge, or no verdict yet."""
    deadline = time.monotonic() + space.settings.judge_deadline
    own_id, versions = judge_id(space.settings), [f"{option.id}#{option.version}" for option in options]
    hearing = Hearing(space=space.name, id=digest(own_id, space.name, case.model_dump_json(), *versions))
    # Equal questions that arrive together wait for one call.
    turn = _in_progress.setdefault(hearing.id, threading.RLock())
    if not turn.acquire(timeout=space.settings.judge_deadline):
        return None
    try:
        reader = Reader(space.store)
        reader.load([Qualification.key_of(own_id), hearing.key()])
        judge = reader.get(Qualification, Qualification.key_of(own_id))
        if not judge and may_call:
            enrol(space)
        if not judge or judge.status != "passed":
            return None
        if earlier := reader.get(Hearing, hearing.key()):
            return earlier.verdict
        return _hear(space, ports, judge, hearing, case, deadline) if may_call else None
    finally:
        turn.release()


def finish(space: Space, ports: Ports, hearing_id: str) -> None:
    """The job. One try, since each costs money; either way the asker's words are then gone."""
    hearing, judge = Reader(space.store).get(Hearing, Hearing.key_of(hearing_id)), qualification_of(space)
    if not (hearing and hearing.case):
        return
    try:
        if judge and judge.status == "passed":
            _decide(space, ports, judge, hearing, hearing.case, time.monotonic() + BACKGROUND_CALL_SECONDS)
            return
    except ErrataError as error:
        log.warning("the judge gave no verdict: %s", error.message)
    transact(space, lambda tx: tx.delete(hearing.key()), durable=False)


def _hear(
    space: Space, ports: Ports, judge: Qualification, hearing: Hearing, case: Case, deadline: float
) -> Verdict | None:
    def leave_to_the_queue(tx: Transaction) -> None:
        tx.put(hearing.model_copy(update={"case": case, "expires_at": space.in_days(_WAITING_DAYS)}))
        tx.schedule(VERDICT_JOB, hearing.id)
        tx.count(today(space, judge_calls=1, judge_late=1))

    try:
        return _decide(space, ports, judge, hearing, case, deadline)
    except UpstreamError as error:
        if error.status == _TIMED_OUT:
            transact(space, leave_to_the_queue, durable=False)
        raise


def _decide(space: Space, ports: Ports, judge: Qualification, hearing: Hearing, case: Case, deadline: float) -> Verdict:
    if (verdict := ask_judge(ports, judge, case, deadline)) is None:
        mark_degraded("judge")
        verdict = Verdict()
    decided = Hearing(space=space.name, id=hearing.id, verdict=verdict, expires_at=space.in_days(_REMEMBERED_DAYS))

    def remember(tx: Transaction) -> None:
        tx.put(decided)
        tx.count(today(space, judge_calls=1))

    with degradable("store"):
        transact(space, remember, durable=False)
    return verdict
