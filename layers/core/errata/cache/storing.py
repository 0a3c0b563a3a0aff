"""The indexer's half of caching: a waiting answer becomes an entry, unless something has since spoken against it."""

from errata.cache.finding import is_servable
from errata.cache.records import KIND, CacheEntry, Suppression, WaitingEntry
from errata.corrections import finding as corrections
from errata.corrections.records import Correction
from errata.currency import link_to_provenance, predates, stands
from errata.normalise import question_id
from errata.ports import Space
from errata.storage.links import Link, question_topic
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
        if (tally and tally.flagged) or tx.get(Suppression, suppression_key):
            return
        near = _corrections_near(tx, waiting.question)
        if (
            near is None
            or predates(waiting.made_from, near)
            or not stands(tx.unwatched(), space.name, waiting.made_from)
        ):
            return
        if (
            stored
            and question_id(stored.question) == question_id(waiting.question)
            and is_servable(space, stored, near)
        ):
            return
        entry = CacheEntry.model_validate(dict(waiting) | {"feedback_score": tally.score if tally else 0})
        tx.put(entry)
        topic = question_topic(question_id(entry.question))
        tx.put(Link(space=space.name, topic=topic, kind=KIND, id=entry.id, expires_at=entry.expires_at))
        link_to_provenance(tx, KIND, entry.id, entry.made_from, entry.expires_at)

    transact(space, work, durable=False)


def _corrections_near(tx: Transaction, question: str) -> list[Correction] | None:
    """None if one of them answers the question."""
    space, judged = tx.space, []
    if space.settings.corrections_enabled:
        if corrections.by_hash(space, tx, question_id(question)):
            return None
        with degradable("search"):
            judged = corrections.by_meaning(space, question, space.ports.embedder.embed(question))
    if any(judgement.outcome == "serve" for _, judgement in judged):
        return None
    return [correction for correction, judgement in judged if judgement.outcome == "related"]
