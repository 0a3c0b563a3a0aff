"""Writes an import's rows into a space, as the admin."""

import time
from collections.abc import Iterator, Sequence
from functools import partial

from errata.corrections.proposals import open_item, publish
from errata.corrections.versions import merged, save_version
from errata.errors import Conflict, Forbidden, Invalid, TooLarge, Unavailable
from errata.language.normalise import question_id, same_answer
from errata.ports import Space
from errata.ports.store import Item, Key, Stale
from errata.records.corrections import Correction, Pointer
from errata.storage.transactions import Transaction, transact
from errata.storage.wordings import locate
from errata.transfer.drafts import Draft
from errata.transfer.rows import Entry, Offer, Outcome, Result, Row

_REFUSALS = (Conflict, Invalid, TooLarge)


def import_rows(space: Space, rows: Sequence[Row], *, dry_run: bool, seconds: float) -> list[Result]:
    """The results of the first rows, in order: of fewer than all if the time ran out or the store failed midway."""
    if not space.settings.corrections_enabled:
        raise Forbidden("Corrections are turned off (ERRATA_CORRECTIONS_ENABLED).", code="disabled")
    give_up = time.monotonic() + seconds
    results: list[Result] = []
    try:
        for done in _committed(space, rows, dry_run):
            results += done
            if results and time.monotonic() > give_up:
                break
    except Unavailable:
        if not results:
            raise
    return results


def _committed(space: Space, rows: Sequence[Row], dry_run: bool) -> Iterator[list[Result]]:
    fetched = _fetch(space, rows)
    group, members = Draft(space, {}), list[tuple[Row, Result]]()
    for row in rows:
        draft = Draft(space, fetched)
        try:
            result = _apply(draft, row)
        except _REFUSALS as error:
            result = _refused(row, error.message)
        if not dry_run and result.outcome != "refused" and draft.changes_something and not group.absorb(draft):
            yield from _commit(group, members)
            group, members = Draft(space, {}), []
            group.absorb(draft)
        members.append((row, result))
    yield from _commit(group, members)


def _commit(group: Draft, members: Sequence[tuple[Row, Result]]) -> Iterator[list[Result]]:
    try:
        group.commit()
    except Stale:
        # Someone changed one of these corrections meanwhile: each row gets a transaction of its own.
        for row, _ in members:
            try:
                yield [transact(group.space, partial(_apply, row=row))]
            except _REFUSALS as error:
                yield [_refused(row, error.message)]
    else:
        yield [result for _, result in members]


def _fetch(space: Space, rows: Sequence[Row]) -> dict[Key, Item | None]:
    keys = []
    for entry in (row.entry for row in rows if isinstance(row, Offer)):
        ids = [question_id(wording) for wording in entry.wordings]
        keys += [Correction.key_of(space.name, ids[0]), *(Pointer.key_of(space.name, id) for id in ids)]
    found = space.store.get_many(keys)
    return {key: found.get(key) for key in keys}


def _refused(row: Row, reason: str) -> Result:
    return row.ended("refused", reason, row.entry.original_question if isinstance(row, Offer) else None)


def _apply(tx: Transaction, row: Row) -> Result:
    if isinstance(row, Result):
        return row
    entry = row.entry
    correction_id, current = locate(tx, tx.space.name, entry)
    outcome: Outcome
    if entry.status == "live":
        outcome, reason = _put_in_service(tx, current, entry), None
    elif not current:
        _keep_out_of_service(tx, correction_id, entry)
        outcome, reason = "created", f"It is {entry.status}, as the file says, and is not served."
    elif (current.status, current.correct_answer) == (entry.status, entry.correct_answer):
        outcome, reason = "unchanged", None
    else:
        outcome, reason = "skipped", f"It is {entry.status} in the file, so the {current.status} correction here stays."
    return row.ended(outcome, reason, entry.original_question, correction_id)


def _put_in_service(tx: Transaction, current: Correction | None, entry: Entry) -> Outcome:
    withdrawn = current and current.status in ("rejected", "flagged")
    if current and withdrawn and same_answer(current.correct_answer, entry.correct_answer):
        raise Conflict(f"This answer was {current.status} here; approve it in review, or give another answer.")
    offered = entry.content()
    examples = [*(current.counter_examples if current else []), *entry.counter_examples]
    content = merged(current, offered) if current else offered
    saved = save_version(tx, current, content, tx.space.actor.id, counter_examples=examples)
    if saved is current:
        return "unchanged"
    if saved.reviews:
        publish(tx, saved, offered, tx.space.actor.id)  # closes the proposals that this version fulfils
    return "updated" if current else "created"


def _keep_out_of_service(tx: Transaction, correction_id: str, entry: Entry) -> None:
    space = tx.space
    if entry.status == "flagged":
        correction = save_version(
            tx, None, entry.content(), tx.space.actor.id, status="flagged", counter_examples=entry.counter_examples
        )
        tx.put(open_item(tx, correction, "disputed"))
    else:
        # Version 0, as for any proposal: nothing of it is carried into an answer that goes live later.
        correction = Correction(
            **dict(entry),
            space=space.name,
            id=correction_id,
            corrected_by=tx.space.actor.id,
            corrected_at=space.now(),
            expires_at=space.in_days(space.settings.correction_ttl_days),
        )
    if entry.status == "pending":
        item = open_item(tx, correction, "correction", entry.model_dump_json())
        item.content = entry.content()
        item.support(tx.space.actor.id)
        tx.put(item)
    tx.put(correction)
