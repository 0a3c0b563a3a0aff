"""What an import changed, and taking it back. The records hold no texts: a correction's history has those."""

import json
import time
from functools import partial
from typing import Literal

from errata.corrections.edits import forget_uses, remove, restore_version
from errata.corrections.proposals import open_item, open_items, show_proposal
from errata.corrections.versions import put_correction
from errata.errors import Conflict, NotFound
from errata.language.normalise import digest
from errata.ports import Space
from errata.ports.store import Key, Listing
from errata.records.base import Model, Record, in_time_order
from errata.records.corrections import Correction, Status
from errata.storage.reader import Reader, Records, decode, listed
from errata.storage.transactions import Transaction
from errata.transfer.drafts import Work
from errata.transfer.rows import Result, fields_of
from errata.transfer.texts import shown

KEPT_DAYS = 30
_STEPS_A_CALL = 250


class Import(Record):
    id: str
    file_name: str
    imported_by: str
    imported_at: float
    created: int = 0
    updated: int = 0
    undone: int = 0

    @staticmethod
    def key_of(space: str, import_id: str) -> Key:
        return Key(f"{space}#import#{import_id}")

    def key(self) -> Key:
        return self.key_of(self.space, self.id)

    def listing(self) -> Listing:
        return Listing(f"{self.space}#imports", in_time_order(self.imported_at, self.id))


class Step(Record):
    """One correction's change."""

    import_id: str
    correction_id: str
    status_before: Status | None  # None if the import created it
    version_before: int
    left_as: str = ""  # a fingerprint
    left_reviews: list[str] = []

    @staticmethod
    def key_of(space: str, import_id: str, correction_id: str) -> Key:
        return Key(Import.key_of(space, import_id).partition, f"step#{correction_id}")

    def key(self) -> Key:
        return self.key_of(self.space, self.import_id, self.correction_id)


class Undone(Model):
    id: str
    outcome: Literal["removed", "restored", "left"]
    question: str | None = None
    reason: str | None = None


def note_step(tx: Transaction, import_id: str, before: Correction | None, after: Correction) -> None:
    step = tx.get(Step, Step.key_of(tx.space.name, import_id, after.id)) or Step(
        space=tx.space.name,
        import_id=import_id,
        correction_id=after.id,
        status_before=before.status if before else None,
        version_before=before.version if before else 0,
        expires_at=tx.space.in_days(KEPT_DAYS),
    )
    step.left_as, step.left_reviews = _fingerprint(after), list(after.reviews)
    tx.put(step)


def count_changes(import_id: str, file_name: str, tx: Transaction, results: list[Result]) -> None:
    space = tx.space
    record = tx.get(Import, Import.key_of(space.name, import_id)) or Import(
        space=space.name,
        id=import_id,
        file_name=file_name,
        imported_by=space.actor.id,
        imported_at=space.now(),
        expires_at=space.in_days(KEPT_DAYS),
    )
    record.created += sum(result.outcome == "created" for result in results)
    record.updated += sum(result.outcome == "updated" for result in results)
    tx.put(record)


def list_imports(space: Space, after: str | None, limit: int) -> Records[Import]:
    return listed(space.store, Import, f"{space.name}#imports", after, limit)


def undo_next(space: Space, import_id: str, after: str | None, seconds: float) -> tuple[list[Undone], str | None]:
    """What became of the next steps, and where to go on."""
    key = Import.key_of(space.name, import_id)
    if not Reader(space.store).get(Import, key):
        raise NotFound(f"No import of the last {KEPT_DAYS} days has the id {import_id} in this space.")
    page = space.store.query(key.partition, prefix="step#", after=after, limit=_STEPS_A_CALL)
    steps = [decode(Step, item) for item in page.items]
    keys = [key for step in steps for key in (step.key(), Correction.key_of(space.name, step.correction_id))]
    give_up, done = time.monotonic() + seconds, list[Undone]()
    for outcomes in Work(space, _undo, _left, partial(_count_undone, key)).committed(steps, keys):
        done += outcomes
        forget_uses(space, [one.id for one in outcomes if one.outcome == "removed"])
        if 0 < len(done) < len(steps) and time.monotonic() > give_up:
            return done, steps[len(done) - 1].key().sort
    return done, page.after


def _undo(tx: Transaction, step: Step) -> Undone:
    if not tx.get(Step, step.key()):
        raise Conflict("Someone else has undone it meanwhile.")
    current = tx.get(Correction, Correction.key_of(step.space, step.correction_id))
    if reason := _why_it_stays(step, current):
        return _left(step, reason, current)
    tx.delete(step.key())
    if current and step.status_before and step.version_before:
        saved = restore_version(tx, current, step.version_before, status=step.status_before)
        if saved.status == "flagged":
            tx.put(open_item(tx, saved, "disputed"))
            tx.put(saved)
    elif current and step.status_before == "pending":
        _propose_again(tx, current)
    else:
        if current:
            remove(tx, current)
        return Undone(id=step.correction_id, outcome="removed")
    return Undone(id=step.correction_id, outcome="restored")


def _why_it_stays(step: Step, current: Correction | None) -> str | None:
    if not current:
        return "It has been deleted since." if step.status_before else None
    if _fingerprint(current) != step.left_as:
        return "It has been changed since."
    if not step.version_before and current.reviews.keys() - set(step.left_reviews):
        return "Something about it waits for review."
    return None


def _propose_again(tx: Transaction, current: Correction) -> None:
    """It was only proposed. A proposal that the import fulfilled, and so closed, waits once more."""
    proposed = current.model_copy(update={"status": "pending", "version": 0}, deep=True)
    if not (waiting := open_items(tx, proposed, "correction")):
        waiting = [open_item(tx, proposed, "correction", current.content().model_dump_json())]
        waiting[0].content = current.content().quoting(current.typed_by)
        waiting[0].support(tx.space.actor.id)
        tx.put(waiting[0])
    put_correction(tx, current, show_proposal(proposed, waiting[0]))


def _left(step: Step, reason: str, current: Correction | None = None) -> Undone:
    question = shown(current.original_question) if current else None
    return Undone(id=step.correction_id, outcome="left", question=question, reason=reason)


def _count_undone(key: Key, tx: Transaction, outcomes: list[Undone]) -> None:
    if record := tx.get(Import, key):
        record.undone += sum(one.outcome != "left" for one in outcomes)
        tx.put(record)


def _fingerprint(correction: Correction) -> str:
    """Not its version, which also moves on when a later import is undone."""
    return digest(json.dumps(fields_of(correction), sort_keys=True))
