"""The steps in a memo's life that votes, corrections and the admin share. Each works in its caller's transaction."""

from errata.currency import retire_text
from errata.memos.records import KIND, Memo
from errata.ports.store import Key
from errata.review import ReviewItem
from errata.storage.links import Link, question_topic
from errata.storage.transactions import Transaction

_CANCELLED_DAYS = 1


def review_id(memo: Memo) -> str:
    return ReviewItem.id_of("memo", memo.id)


def review_key(memo: Memo) -> Key:
    return ReviewItem.key_of(memo.space, review_id(memo))


def enqueue(tx: Transaction, memo: Memo) -> None:
    memo.status, memo.error = "pending", None
    tx.put(memo)
    tx.schedule(KIND, memo.id)


def approve(tx: Transaction, memo: Memo) -> None:
    _close_review(tx, memo)
    enqueue(tx, memo)


def link_to_question(tx: Transaction, memo: Memo, wording_id: str) -> None:
    tx.put(Link(space=memo.space, topic=question_topic(wording_id), kind=KIND, id=memo.id, expires_at=memo.expires_at))


def discard(tx: Transaction, memo: Memo) -> None:
    """A finished memo is deleted. Unfinished work is cancelled, and says so for a day."""
    if memo.status == "completed":
        erase(tx, memo)
        return
    _close_review(tx, memo)
    memo.status, memo.error, memo.up_votes = "cancelled", None, 0
    soon = tx.space.in_days(_CANCELLED_DAYS)
    memo.expires_at = min(memo.expires_at or soon, soon)
    tx.put(memo)
    tx.schedule(KIND, memo.id)


def erase(tx: Transaction, memo: Memo) -> None:
    _close_review(tx, memo)
    retire_text(tx, memo.life)  # or a restore would bring it back
    tx.delete(memo.key())
    tx.schedule(KIND, memo.id)


def _close_review(tx: Transaction, memo: Memo) -> None:
    if memo.awaits_review:
        memo.awaits_review = False
        tx.delete(review_key(memo))
