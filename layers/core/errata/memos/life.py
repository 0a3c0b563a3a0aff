"""A memo's life: pending, processing, then completed or failed, until a vote or a correction ends it."""

from errata.errors import ErrataError
from errata.language.normalise import question_id
from errata.matching.neighbours import Neighbour, as_candidate, nearest_corrections, nearest_records
from errata.memos.content import extract, fingerprint
from errata.ports import Search, Space
from errata.ports.search import Outcome, Shelf
from errata.ports.store import Key
from errata.records.corrections import Context, Correction, Pointer
from errata.records.memos import KIND, PHRASES_JOB, Memo, Status
from errata.records.provenance import Link, question_topic
from errata.records.review import ReviewItem
from errata.storage.currency import follow, predates, retire_text, stands
from errata.storage.reader import Reader
from errata.storage.transactions import Transaction, transact
from errata.storage.wordings import by_hash
from errata.telemetry import degradable

_CANCELLED_DAYS = 1
# A memo's vector is only in part its prompt's, so it lies further from a paraphrase than a cached answer's does.
_NEAR = 0.4
_CLOSE = 0.63
_PARAPHRASES = 30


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


def begin(space: Space, memo_id: str) -> Memo | None:
    """The memo, if the index should hold it."""
    memo = _move(space, memo_id, ("pending",), "processing")
    return memo if memo and memo.status != "cancelled" and not memo.awaits_review else None


def complete(space: Space, search: Search, memo_id: str) -> None:
    memo = Reader(space.store).get(Memo, Memo.key_of(space.name, memo_id))
    if not memo or memo.status in ("pending", "cancelled"):
        return
    if memo.status != "completed":
        # The memo is in the index by now, so either this sees a correction or the correction's job sees the memo.
        if is_corrected_in_other_words(space, search, memo):
            retire(space, memo)
            return
        memo = _move(space, memo_id, ("processing", "failed"), "completed")
    if memo and memo.lacks_phrases and space.settings.writes_phrases:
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


def is_corrected(space: Space, reader: Reader, memo: Memo, context: Context) -> bool:
    """By hash: from the store alone. A transaction that is given as the `reader` watches the memo's wordings."""
    if not space.settings.corrections_enabled:
        return False
    reader.load([Pointer.key_of(space.name, wording_id) for wording_id in memo.question_ids])
    found = (each for wording_id in memo.question_ids for each in by_hash(space, wording_id, context))
    return any(_overrules(correction, memo, "serve") for correction in found)


def is_current(space: Space, search: Search, reader: Reader, memo: Memo, context: Context) -> bool:
    """Asked on every recall: a correction counts from the moment that it is made, whatever its job has found."""
    if not stands(reader, space, memo.made_from) or is_corrected(space, reader, memo, context):
        return False
    assessed = []
    with degradable("embedder"):
        assessed = _assessed(space, search, memo, context)
    # A memo lives for long, and is only an example: unlike a cached answer, it outlasts what is loosely related.
    close = [each for each, how in assessed if how.outcome == "related" and how.cosine >= _CLOSE]
    overruled = any(_overrules(correction, memo, how.outcome) for correction, how in assessed)
    return not (overruled or predates(memo.made_from, close))


def is_corrected_in_other_words(space: Space, search: Search, memo: Memo) -> bool:
    return any(
        _overrules(correction, memo, assessment.outcome)
        for correction, assessment in _assessed(space, search, memo, {})
    )


def _assessed(space: Space, search: Search, memo: Memo, context: Context) -> list[Neighbour]:
    if not space.settings.corrections_enabled:
        return []
    return nearest_corrections(space, search, memo.prompt, search.embedder.embed(memo.prompt), context)


def retire_by_hash(space: Space, correction: Correction) -> None:
    for wording_id in map(question_id, correction.wordings):
        for link in follow(space.store, question_topic(wording_id), space.name):
            memo = Reader(space.store).get(Memo, Memo.key_of(space.name, link.id)) if link.kind == KIND else None
            if memo and wording_id in memo.question_ids and _overrules(correction, memo, "serve"):
                retire(space, memo)


def retire_paraphrases(space: Space, search: Search, correction: Correction) -> None:
    embed, shelf = search.embedder.embed, Shelf(space.name, KIND)
    vectors = {wording: embed(wording) for wording in correction.wordings}
    near = {
        memo.id: memo
        for vector in vectors.values()
        for memo, _ in nearest_records(
            space, search.index, shelf, vector, Memo, Memo.key_of, min_cosine=_NEAR, entries=_PARAPHRASES
        )
    }
    for memo in near.values():
        prompt = embed(memo.prompt)
        candidate = as_candidate(correction, {each: float(v @ prompt) for each, v in vectors.items()})
        if _overrules(correction, memo, search.matcher.assess(memo.prompt, [candidate])[0].outcome):
            retire(space, memo)


def retire(space: Space, assessed: Memo) -> None:
    """Unless it has been edited since it was assessed."""

    def work(tx: Transaction) -> None:
        memo = tx.get(Memo, assessed.key())
        if memo and memo.status != "cancelled" and memo.says_the_same(assessed):
            discard(tx, memo)

    transact(space, work)


def _overrules(correction: Correction, memo: Memo, outcome: Outcome) -> bool:
    """`outcome` is how the memo's prompt matches the correction's question."""
    work = fingerprint(memo.elements)
    if work == fingerprint(extract(correction.correct_answer)):
        return False
    # The matcher cannot vouch for a prompt that was put together from several turns.
    may_ask_the_same = outcome == "related" or not memo.question_ids
    return outcome == "serve" or (may_ask_the_same and work == fingerprint(extract(correction.wrong_answer or "")))
