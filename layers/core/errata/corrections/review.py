"""The review queue: doubts about a correction, and a reviewer's decisions on what waits."""

from errata.corrections.proposals import learn, open_item, open_items, publish, show_proposal, take_variant
from errata.corrections.versions import close_review, count_new_answer, put_correction, start_afresh
from errata.errors import Conflict, NotFound, TooLarge
from errata.ports import Space
from errata.records.corrections import Correction, Status, Version
from errata.records.review import Decision, ReviewItem, ReviewKind
from errata.storage.reader import Reader, Records, listed
from errata.storage.transactions import Transaction, transact
from errata.storage.wordings import get_correction

_UNDO_SECONDS = 3_600


def record_score(
    tx: Transaction, correction: Correction, score: int, voter: str, vote: int, comment: str | None
) -> Correction:
    """A down-vote asks for review. Only under open moderation do enough of them withdraw the correction."""
    correction.feedback_score = score
    if vote < 0 or "disputed" in correction.reviews.values():
        item = open_item(tx, correction, "disputed")
        if vote < 0:
            item.support(voter)
            item.text = comment or item.text
        else:
            item.supporters = [person for person in item.supporters if person != voter]
        if item.supporters or correction.status == "flagged":
            tx.put(item)
        else:
            close_review(tx, correction, item.id)
    settings = tx.space.settings
    if correction.status == "live" and settings.moderation == "open" and score <= settings.flag_threshold:
        return _set_status(tx, correction, "flagged")
    tx.put(correction)
    return correction


def mark_stale(tx: Transaction, correction: Correction, source: str) -> None:
    item = open_item(tx, correction, "stale")
    item.text = source
    tx.put(item)
    tx.put(correction)


def decide(space: Space, correction_id: str, item_id: str | None, *, approve: bool) -> Correction:
    """Without an item: the oldest proposed answer, else the oldest other item, else the correction itself."""

    def work(tx: Transaction) -> Correction:
        current = get_correction(tx, space.name, correction_id)
        keys = [ReviewItem.key_of(space.name, id) for id in ([item_id] if item_id else current.reviews)]
        items = [item for item in tx.unwatched().get_all(ReviewItem, keys) if item.target_id == current.id]
        if item := min(items, key=lambda item: item.kind != "correction", default=None):
            return _settle(tx, current, item, approve)
        if item_id:
            raise NotFound(f"Nothing with the id {item_id} waits for review on this correction.")
        return _decide_on_itself(tx, current, approve)

    return transact(space, work)


def decide_item(
    space: Space, item_id: str, *, approve: bool, public_question: str | None = None, version: int | None = None
) -> bool:
    """Returns whether it can be undone. With `version`, only if the correction is still as the reviewer saw it.

    An item may have outlived its correction: a proposed answer can still go live.
    """

    def work(tx: Transaction) -> bool:
        item = get_item(tx, space, item_id)
        current = tx.get(Correction, Correction.key_of(space.name, item.target_id))
        if current and version not in (None, current.version):
            raise Conflict(f"version: the correction is now at version {current.version}, not {version}.")
        if current and (item.id in current.reviews or item.kind not in ("disputed", "stale")):
            before = current.model_copy(deep=True)
            doubts = open_items(tx, current, "disputed") + open_items(tx, current, "stale")
            after = _settle(tx, current, item, approve, public_question)
            closed = [each for each in doubts if each.id != item.id and each.id not in after.reviews]
            return not (approve and item.takes_from) and _remember(tx, [item, *closed], before, after)
        tx.delete(item.key())
        if approve and not item.content:
            raise NotFound("The correction that this item is about has expired; reject the item to clear it.")
        if approve and item.content:
            publish(tx, current, item.content, item.supporters[0], public_question)
        return False

    return transact(space, work)


def _remember(tx: Transaction, items: list[ReviewItem], before: Correction, after: Correction) -> bool:
    outcome, expires_at = (after.version, after.status), int(tx.space.now()) + _UNDO_SECONDS
    try:
        tx.put(Decision(space=tx.space.name, items=items, before=before, outcome=outcome, expires_at=expires_at))
    except TooLarge:
        return False
    return True


def undo_decision(space: Space, item_id: str) -> None:
    """The item waits again, and its correction is as it was, with its votes."""

    def work(tx: Transaction) -> None:
        if not (decision := tx.get(Decision, Decision.key_of(space.name, item_id))):
            raise NotFound("This decision can no longer be undone; the correction's history has its earlier versions.")
        current = get_correction(tx, space.name, decision.before.id)
        if (current.version, current.status) != decision.outcome:
            raise Conflict("The correction has changed since, so this decision can no longer be undone.")
        restored = _as_before(tx, current, decision.before)
        for item in decision.items:
            restored.reviews[item.id] = item.kind
            tx.put(item)
        put_correction(tx, current, show_proposal(restored, decision.items[0]))
        tx.delete(decision.key())

    transact(space, work)


def _as_before(tx: Transaction, current: Correction, before: Correction) -> Correction:
    restored = before.model_copy(update={"reviews": dict(current.reviews)})
    if current.ballot == before.ballot:
        restored.feedback_score = current.feedback_score
    if current.correction_count > before.correction_count:
        count_new_answer(tx, before, current, -1)
    if not before.version:
        tx.delete(Version.key_of(current.space, current.id, 1))
    elif current.version > before.version:  # the history keeps what was served meanwhile
        restored.version, restored.corrected_at = current.version + 1, tx.space.now()
        tx.put(Version.model_validate(restored.model_dump()))
    return restored


def _settle(
    tx: Transaction, current: Correction, item: ReviewItem, approve: bool, public_question: str | None = None
) -> Correction:
    close_review(tx, current, item.id)
    tx.put(current)
    return _approve(tx, current, item, public_question) if approve else _reject(tx, current, item)


def _approve(tx: Transaction, current: Correction, item: ReviewItem, public_question: str | None) -> Correction:
    author = next(iter(item.supporters), tx.space.actor.id)
    if item.content:
        take_variant(tx, item.takes_from, item.content, author)
        return publish(tx, current, item.content, author, public_question)
    if item.kind == "variant" or item.kind == "counter_example":
        return learn(tx, current, item.kind, item.text or "", author, public_question, item.asker)
    if item.kind == "disputed":
        return _reinstate(tx, current)
    return current


def _reject(tx: Transaction, current: Correction, item: ReviewItem) -> Correction:
    if item.kind in ("disputed", "stale"):
        return _set_status(tx, current, "rejected")
    if not current.version:
        others = open_items(tx, current, "correction")
        current = show_proposal(current, others[0]) if others else current.model_copy(update={"status": "rejected"})
        tx.put(current)
    return current


def _decide_on_itself(tx: Transaction, current: Correction, approve: bool) -> Correction:
    if not approve:
        # Repeating the rejection of an edit must not withdraw the live version.
        if current.status == "live":
            raise Conflict("Nothing waits for review on this correction. To take it out of service, delete it.")
        return current
    if not current.version:
        return publish(tx, current, current.content(), current.corrected_by)
    return current if current.status == "live" else _reinstate(tx, current)


def _reinstate(tx: Transaction, current: Correction) -> Correction:
    start_afresh(tx, current)
    return _set_status(tx, current, "live")


def _set_status(tx: Transaction, current: Correction, status: Status) -> Correction:
    changed = current.model_copy(update={"status": status})
    put_correction(tx, current, changed)
    return changed


def get_item(reader: Reader, space: Space, item_id: str) -> ReviewItem:
    if item := reader.get(ReviewItem, ReviewItem.key_of(space.name, item_id)):
        return item
    raise NotFound(f"Nothing with the id {item_id} waits for review.")


def list_items(space: Space, kind: ReviewKind | None, after: str | None, limit: int) -> Records[ReviewItem]:
    keep = (lambda item: item.kind == kind) if kind else None
    return listed(space.store, ReviewItem, f"{space.name}#review", after, limit, keep)
