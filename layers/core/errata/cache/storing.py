"""The indexer's half of caching: a waiting answer becomes an entry, unless something has since spoken against it."""

from errata.cache.finding import within_reach
from errata.cache.records import KIND, CacheEntry, Suppression, WaitingEntry, ballot_of
from errata.corrections import finding as corrections
from errata.corrections.records import Correction
from errata.normalise import question_id
from errata.ports import Space
from errata.sources import changed_since
from errata.storage.links import Link, correction_topic, question_topic, source_topic
from errata.storage.records import Reader
from errata.storage.transactions import Transaction, transact
from errata.telemetry import degradable
from errata.votes.records import Tally


def store_waiting_answer(space: Space, entry_id: str) -> None:
    def work(tx: Transaction) -> None:
        waiting = tx.get(WaitingEntry, WaitingEntry.key_of(space.name, entry_id))
        if not waiting:
            return
        tx.delete(waiting.key())
        entry_key, suppression_key = CacheEntry.key_of(space.name, entry_id), Suppression.key_of(space.name, entry_id)
        tally_key = Tally.key_of(space.name, entry_id, waiting.ballot)
        tx.load([entry_key, suppression_key, tally_key])
        stored, tally = tx.get(CacheEntry, entry_key), tx.get(Tally, tally_key)
        if (stored and not stored.flagged) or (tally and tally.flagged) or tx.get(Suppression, suppression_key):
            return
        if _outdated(tx, waiting) or _flagged_in_other_words(space, waiting):
            return
        entry = CacheEntry.model_validate(dict(waiting) | {"feedback_score": tally.score if tally else 0})
        tx.put(entry)
        topics = [question_topic(question_id(entry.question))]
        for topic in [*topics, *map(source_topic, entry.sources), *map(correction_topic, entry.drew_on)]:
            tx.put(Link(space=space.name, topic=topic, kind=KIND, id=entry.id, expires_at=entry.expires_at))

    transact(space, work, durable=False)


def drew_on_a_changed_correction(reader: Reader, entry: CacheEntry) -> bool:
    current = reader.get_all(Correction, [Correction.key_of(entry.space, id) for id in entry.drew_on])
    return {c.id: ballot_of(c.correct_answer) for c in current if c.status == "live"} != entry.drew_on


def _outdated(tx: Transaction, waiting: WaitingEntry) -> bool:
    """Whether a correction or a change of source came while the answer waited."""
    space = tx.space
    if changed_since(tx, waiting.sources, waiting.created_at) or drew_on_a_changed_correction(tx, waiting):
        return True
    if not space.settings.corrections_enabled:
        return False
    if corrections.by_hash(space, tx, question_id(waiting.question)):
        return True
    with degradable("search"):
        judged = corrections.by_meaning(space, waiting.question, space.ports.embedder.embed(waiting.question))
        return any(judgement.outcome == "serve" for _, judgement in judged)
    return False


def _flagged_in_other_words(space: Space, waiting: WaitingEntry) -> bool:
    with degradable("search"):
        near = within_reach(space, waiting.scope, space.ports.embedder.embed(waiting.question))
        return any(entry.flagged and entry.ballot == waiting.ballot for entry, _ in near)
    return False
