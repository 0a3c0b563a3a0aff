"""The down-voted answers that nobody has corrected or dismissed."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from errata.errors import NotFound
from errata.language.normalise import question_id, same_answer
from errata.matching.neighbours import nearest_corrections
from errata.ports import Search, Space
from errata.ports.store import Counter, CounterKey, Key
from errata.records.answers import AnswerRecord
from errata.records.base import Record
from errata.records.votes import Vote, partition_of
from errata.storage import counts
from errata.storage.reader import Reader, Records
from errata.storage.transactions import Transaction, transact
from errata.storage.wordings import by_hash
from errata.telemetry import degradable

# The list holds this many at a time, and others move up as it is worked through.
_RANKED = 500
_COMMENTS = 5


class Complaint(Record):
    """About one question, with the answer that was last voted down. A counter ranks it."""

    id: str
    question: str
    answer: str
    sources: list[str]
    target_id: str = ""  # what that answer's votes are kept under
    dismissed_votes: int = 0  # taken off the counter, until another down-vote comes
    asker: str | None = None

    @staticmethod
    def key_of(space: str, wording_id: str) -> Key:
        return Key(f"{space}#complaint#{wording_id}")

    def key(self) -> Key:
        return self.key_of(self.space, self.id)


class Ranked(NamedTuple):
    complaint: Complaint
    down_votes: int
    place: str  # sorts the most down-voted first


def record(tx: Transaction, answer: AnswerRecord, down_votes: int) -> None:
    """`down_votes` is 1 for a new one and -1 for one taken back."""
    if not down_votes:
        return
    space = tx.space
    tx.count(*counts.wrong_sources(space, answer.sources, down_votes))
    question = answer.matched_question or answer.question
    if not question:
        return
    wording_id = question_id(question)
    before = tx.get(Complaint, Complaint.key_of(space.name, wording_id))
    if down_votes > 0:
        complaint = Complaint(
            space=space.name,
            id=wording_id,
            question=question,
            answer=answer.answer or "",
            sources=answer.sources,
            asker=answer.wording_by,
            target_id=answer.target_id,
            expires_at=space.in_days(space.settings.answer_ttl_days),
        )
        _save(tx, complaint, 1 + (before.dismissed_votes if before else 0))
    elif before and before.dismissed_votes:
        before.dismissed_votes -= 1
        tx.put(before)
    elif before:
        _save(tx, before, -1)


def dismiss(space: Space, wording_id: str, *, dismissed: bool) -> None:
    """Take one off the list, or put it back."""

    def work(tx: Transaction) -> None:
        if not (complaint := tx.get(Complaint, Complaint.key_of(space.name, wording_id))):
            raise NotFound(f"No down-voted answer has the id {wording_id}.")
        if dismissed and not complaint.dismissed_votes:
            found = space.counters.get_many([_counter_key(space, wording_id)])
            complaint.dismissed_votes = max(0, sum(counter.values["count"] for counter in found.values()))
            _save(tx, complaint, -complaint.dismissed_votes)
        elif not dismissed:
            _save(tx, complaint.model_copy(update={"dismissed_votes": 0}), complaint.dismissed_votes)

    transact(space, work)


def settle(space: Space, wordings: list[str]) -> None:
    keys = [_counter_key(space, question_id(wording)) for wording in wordings]
    if found := space.counters.get_many(keys):
        space.counters.drop(list(found))


def most_down_voted(space: Space, search: Search, after: str | None, limit: int) -> tuple[list[Ranked], str | None]:
    """A page, and the place that the next one starts after."""
    found = list(islice(_unfixed(space, search, after or ""), limit + 1))
    return found[:limit], found[limit - 1].place if len(found) > limit else None


def comments_on(space: Space, complaint: Complaint) -> list[str]:
    """The latest that still stand."""
    page = space.store.query(partition_of(space.name, complaint.target_id), prefix="vote#")
    votes = sorted(Records.of(Vote, page).items, key=lambda vote: -(vote.cast_at or 0))
    return [vote.comment for vote in votes if vote.vote == "down" and vote.comment][:_COMMENTS]


def _unfixed(space: Space, search: Search, after: str) -> Iterator[Ranked]:
    top = space.counters.top(counts.board(space, "complaints"), _RANKED)
    places = {f"{10**9 - counter.values['count']:010d}#{counter.key.name}": counter for counter in top}
    for place, counter in sorted(places.items()):
        if place <= after or counter.values["count"] <= 0:
            continue
        complaint = Reader(space.store).get(Complaint, Complaint.key_of(space.name, counter.key.name))
        if not complaint or complaint.dismissed_votes:
            continue
        if _is_fixed(space, search, complaint):
            space.counters.drop([counter.key])
        else:
            yield Ranked(complaint, counter.values["count"], place)


def _is_fixed(space: Space, search: Search, complaint: Complaint) -> bool:
    """A correction answers its question, or was written against this very answer to one like it."""
    if by_hash(space, complaint.id, {}):
        return True
    with degradable("search"):
        near = nearest_corrections(space, search, complaint.question, search.embedder.embed(complaint.question), {})
        return any(
            assessment.outcome == "serve"
            or (assessment.outcome == "related" and same_answer(correction.wrong_answer or "", complaint.answer))
            for correction, assessment in near
        )
    return False


def _save(tx: Transaction, complaint: Complaint, down_votes: int) -> None:
    key = _counter_key(tx.space, complaint.id)
    tx.put(complaint)
    tx.count(Counter(key, {"count": down_votes}, expires_at=complaint.expires_at, ranked=True))


def _counter_key(space: Space, wording_id: str) -> CounterKey:
    return CounterKey(counts.board(space, "complaints"), wording_id)
