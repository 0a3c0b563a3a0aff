"""The indexer's half: a memo goes from pending through processing to completed or failed."""

from errata.errors import ErrataError
from errata.memos import gists, retiring
from errata.memos.records import PHRASES_JOB, Memo, Status
from errata.ports import Space
from errata.storage.records import Reader
from errata.storage.transactions import Transaction, transact


def begin(space: Space, memo_id: str) -> Memo | None:
    """The memo, if the index should hold it."""
    memo = _move(space, memo_id, ("pending",), "processing")
    return memo if memo and memo.status != "cancelled" and not memo.awaits_review else None


def complete(space: Space, memo_id: str) -> None:
    memo = Reader(space.ports.store).get(Memo, Memo.key_of(space.name, memo_id))
    if not memo or memo.status in ("pending", "cancelled"):
        return
    gists.refresh(space, memo)
    if memo.status != "completed":
        # The memo is in the index by now, so either this sees a correction or the correction's job sees the memo.
        if retiring.is_corrected_in_other_words(space, memo):
            retiring.retire(space, memo)
            return
        memo = _move(space, memo_id, ("processing", "failed"), "completed")
    if memo and memo.lacks_phrases and space.settings.memo_phrases:
        transact(space, lambda tx: tx.schedule(PHRASES_JOB, memo_id), durable=False)


def fail(space: Space, memo_id: str, error: Exception) -> None:
    message = error.message if isinstance(error, ErrataError) else "Errata failed unexpectedly; its log has the cause."
    _move(space, memo_id, ("processing", "failed"), "failed", message)


def _move(space: Space, memo_id: str, start: tuple[Status, ...], end: Status, error: str | None = None) -> Memo | None:
    """A vote or an edit that came meanwhile has changed the status, and has queued a job of its own."""

    def work(tx: Transaction) -> Memo | None:
        memo = tx.get(Memo, Memo.key_of(space.name, memo_id))
        if memo and memo.status in start and not memo.awaits_review:
            memo.status, memo.error = end, error
            tx.put(memo)
        return memo

    return transact(space, work, durable=False)
