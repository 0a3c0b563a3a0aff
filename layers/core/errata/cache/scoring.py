"""What a vote does to a cached answer."""

from errata import limits
from errata.cache.records import KIND, CacheEntry, Suppression, WaitingEntry
from errata.corrections.records import distinct_questions
from errata.currency import retire_text_and_sweep
from errata.storage.transactions import Transaction
from errata.votes.records import Tally


def apply_tally(tx: Transaction, tally: Tally, *, voted_down: bool, cacheable: bool) -> None:
    """Bring the entry in line with its answer's tally. An entry that now holds another answer is left alone."""
    space, settings = tx.space, tx.space.settings
    entry = tx.get(CacheEntry, CacheEntry.key_of(space.name, tally.target_id))
    stored = entry is not None and entry.ballot == tally.ballot
    if voted_down and tally.score <= settings.flag_threshold:
        retire_text_and_sweep(tx, tally.ballot)
    if stored or cacheable:
        tally.flagged = tally.flagged or tally.score <= settings.flag_threshold
    if entry and stored:
        if tally.score <= settings.auto_delete_threshold:
            tally.deleted = True
            tx.delete(entry.key())
            tx.schedule(KIND, entry.id)
        else:
            entry.feedback_score, entry.flagged = tally.score, tally.flagged
            tx.put(entry)
    elif voted_down and settings.suppression_ttl:
        # The indexer watches the same keys, so either it sees this or this vote sees its entry.
        waiting = tx.get(WaitingEntry, WaitingEntry.key_of(space.name, tally.target_id))
        if waiting and waiting.ballot == tally.ballot:
            tx.delete(waiting.key())
            until = int(space.now()) + settings.suppression_ttl
            tx.put(Suppression(space=space.name, id=tally.target_id, expires_at=until))


def block_pairing(tx: Transaction, entry_id: str, question: str) -> None:
    """This question no longer gets this entry. It needs no review: the worst outcome is a model call."""
    entry = tx.get(CacheEntry, CacheEntry.key_of(tx.space.name, entry_id))
    if entry and len(entry.counter_examples) < limits.COUNTER_EXAMPLES:
        entry.counter_examples = distinct_questions([*entry.counter_examples, question], without=[entry.question])
        tx.put(entry)
