"""The most down-voted answers that have no correction yet."""

from errata.language.normalise import question_id
from errata.ports import Space
from errata.ports.counters import Counter, CounterKey
from errata.ports.store import Key
from errata.records.answers import AnswerRecord
from errata.records.base import Record
from errata.storage import counts as counting
from errata.storage.reader import Reader
from errata.storage.transactions import Transaction
from errata.storage.wordings import by_hash


class Complaint(Record):
    id: str
    question: str
    answer: str
    sources: list[str]
    asker: str | None = None

    @staticmethod
    def key_of(space: str, wording_id: str) -> Key:
        return Key(f"{space}#complaint#{wording_id}")

    def key(self) -> Key:
        return self.key_of(self.space, self.id)


def record(tx: Transaction, answer: AnswerRecord, down_votes: int) -> None:
    """`down_votes` is 1 for a new one and -1 for one taken back."""
    if not down_votes:
        return
    space = tx.space
    tx.count(*counting.wrong_sources(space, answer.sources, down_votes))
    question = answer.matched_question or answer.question
    if not question:
        return
    wording_id, expires_at = question_id(question), space.in_days(space.settings.answer_ttl_days)
    key = CounterKey(counting.board(space, "complaints"), wording_id)
    tx.count(Counter(key, {"count": down_votes}, expires_at=expires_at, ranked=True))
    if down_votes > 0:
        details = {
            "question": question,
            "answer": answer.answer or "",
            "sources": answer.sources,
            "asker": answer.wording_by,
        }
        tx.put(Complaint.model_validate(details | {"space": space.name, "id": wording_id, "expires_at": expires_at}))


def settle(space: Space, wordings: list[str]) -> None:
    board = counting.board(space, "complaints")
    keys = [CounterKey(board, question_id(wording)) for wording in wordings]
    if found := space.counters.get_many(keys):
        space.counters.drop(list(found))


def most_down_voted(space: Space, limit: int) -> list[tuple[Complaint, int]]:
    top = space.counters.top(counting.board(space, "complaints"), 2 * limit)
    counts = {counter.key.name: counter.values["count"] for counter in top if counter.values["count"] > 0}
    reader = Reader(space.store)
    found = reader.get_all(Complaint, [Complaint.key_of(space.name, id) for id in counts])
    return [(each, counts[each.id]) for each in found if not by_hash(space, each.id, {})][:limit]
