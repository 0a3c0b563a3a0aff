"""Writes an import's rows into a space."""

import time
from collections.abc import Sequence
from functools import partial

from errata.corrections.proposals import open_item, publish
from errata.corrections.versions import merged, save_version
from errata.errors import Conflict, Forbidden, Unavailable
from errata.language.normalise import question_id, same_answer
from errata.ports import Space
from errata.ports.store import Key
from errata.records.corrections import Correction, Pointer, pairs_of
from errata.storage.transactions import Transaction
from errata.storage.wordings import locate, with_wording
from errata.transfer.drafts import Work
from errata.transfer.rows import FIELDS, REPLACED, Change, Entry, Offer, Result, Row, fields_of
from errata.transfer.texts import as_cell, shown
from errata.transfer.undo import Step, count_changes, note_step

_REPLY_BYTES = 2_000_000  # of Lambda's 6 MB: a dry run quotes what is stored


def import_rows(
    space: Space, rows: Sequence[Row], import_id: str, file_name: str, *, dry_run: bool, seconds: float
) -> list[Result]:
    """The results of the first rows, in order: of fewer than all if the time ran out or the store failed midway."""
    if not space.settings.corrections_enabled:
        raise Forbidden("Corrections are turned off (ERRATA_CORRECTIONS_ENABLED).", code="disabled")
    work = Work(space, partial(_apply, import_id, dry_run), _refused, partial(count_changes, import_id, file_name))
    keys = [key for row in rows if isinstance(row, Offer) for key in _keys(space, import_id, row.entry)]
    steps = ([result] for _, result, _ in work.rehearsed(rows, keys)) if dry_run else work.committed(rows, keys)
    give_up, size = time.monotonic() + seconds, 0
    results: list[Result] = []
    try:
        for done in steps:
            results += done
            size += sum(len(result.model_dump_json().encode()) for result in done if result.changes)
            if results and (size > _REPLY_BYTES or time.monotonic() > give_up):
                break
    except Unavailable:
        if not results:
            raise
    return results


def _keys(space: Space, import_id: str, entry: Entry) -> list[Key]:
    """Those that a row is likely to read."""
    ids = [question_id(wording) for wording in entry.wordings]
    pointers = [Pointer.key_of(space.name, id, entry.slot) for id in ids]
    return [Correction.key_of(space.name, ids[0]), Step.key_of(space.name, import_id, ids[0]), *pointers]


def _refused(row: Row, reason: str) -> Result:
    return row.ended("refused", reason) if isinstance(row, Offer) else row


def _apply(import_id: str, with_changes: bool, tx: Transaction, row: Row) -> Result:
    if isinstance(row, Result):
        return row
    if row.entry.valid_from is None and "valid_from" not in row.emptied:
        row = row.model_copy(update={"entry": _as_of_today(tx.space, row.entry)})
    row = _without_taken_wordings(tx, row) if row.any_wording else row
    entry = row.entry
    correction_id, current = locate(tx, tx.space.name, entry)
    if entry.status == "live":
        saved, reason = _put_in_service(tx, current, row), None
    elif not current:
        saved = _keep_out_of_service(tx, correction_id, entry)
        reason = f"It is {entry.status}, as the file says, and is not served."
    elif (current.status, current.correct_answer) == (entry.status, entry.correct_answer):
        saved, reason = current, None
    else:
        reason = f"It is {entry.status} in the file, so the {current.status} correction here stays."
        return row.ended("skipped", reason, correction_id)
    if saved is current:
        return row.ended("unchanged", None, correction_id)
    note_step(tx, import_id, current, saved)
    result = row.ended("updated" if current else "created", reason, correction_id)
    result.changes = _changes(current, saved) if with_changes else None
    return result


def _without_taken_wordings(tx: Transaction, row: Offer) -> Offer:
    """Where other corrections have some of an item's wordings, it does without them."""
    entry, space, reader = row.entry, tx.space.name, tx.unwatched()
    keys = {text: Pointer.key_of(space, question_id(text), entry.slot) for text in entry.wordings}
    owners = {}
    for text, key in keys.items():
        pointer = tx.get(Pointer, key)
        owner = pointer and reader.get(Correction, Correction.key_of(space, pointer.correction_id))
        if pointer and owner and owner.holds(pointer):
            owners[text] = owner
    asked = [
        text for text in keys if text not in owners or question_id(owners[text].original_question) == question_id(text)
    ]
    if not (owners and asked):
        return row
    taken = [text for text in owners if text != asked[0]]
    own = owners.get(asked[0])
    remarks = [f'"{shown(text, 60)}" is left out: another correction has it.' for text in taken if owners[text] != own]
    return row.model_copy(update={"entry": entry.without(taken), "remarks": row.remarks + remarks})


def _as_of_today(space: Space, entry: Entry) -> Entry:
    """A file that says nothing of dates means the answer that is served now, whenever that one started."""
    holders = with_wording(space, question_id(entry.original_question), entry.context)
    rivals = [one for one in holders if one.in_force(space.now()) and pairs_of(one.context) == pairs_of(entry.context)]
    start = max((one.valid_from for one in rivals if one.valid_from), default=None)
    return entry.model_copy(update={"valid_from": start}) if start else entry


def _put_in_service(tx: Transaction, current: Correction | None, row: Offer) -> Correction:
    entry = row.entry
    withdrawn = current and current.status in ("rejected", "flagged")
    if current and withdrawn and same_answer(current.correct_answer, entry.correct_answer):
        raise Conflict(f"This answer was {current.status} here; approve it in review, or give another answer.")
    content = merged(current, entry)
    if current and current.version:
        for name in REPLACED:
            setattr(content, name, getattr(entry if getattr(entry, name) or name in row.emptied else current, name))
    examples = [*(current.counter_examples if current else []), *entry.counter_examples]
    saved = save_version(tx, current, content, tx.space.actor.id, counter_examples=examples)
    # Publishing closes the proposals that this version fulfils.
    return publish(tx, saved, content, tx.space.actor.id) if saved is not current and saved.reviews else saved


def _keep_out_of_service(tx: Transaction, correction_id: str, entry: Entry) -> Correction:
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
            corrected_by=space.actor.id,
            corrected_at=space.now(),
            expires_at=space.in_days(space.settings.correction_ttl_days),
        )
    if entry.status == "pending":
        item = open_item(tx, correction, "correction", entry.model_dump_json())
        item.content = entry.content()
        item.support(tx.space.actor.id)
        tx.put(item)
    tx.put(correction)
    return correction


def _changes(before: Correction | None, after: Correction) -> dict[str, Change]:
    old = fields_of(before or Entry(original_question=after.original_question, correct_answer=""))
    new = fields_of(after)
    cells = {name: (as_cell(name, old[name]), as_cell(name, new[name])) for name in FIELDS}
    return {name: Change(before=was, after=now) for name, (was, now) in cells.items() if was != now}
