"""Settles the rows of one file against each other, so that each can be imported on its own and in any batch."""

from collections.abc import Iterable, Iterator

from errata.errors import Invalid, TooLarge
from errata.language.normalise import question_id, same_answer
from errata.records.corrections import distinct_questions
from errata.storage.reader import check_size
from errata.transfer.rows import Entry, Offer, Result, Row, check_limits
from errata.transfer.texts import shown

BATCH_ROWS = 250
# A batch is one request from the command, or one item in the store for the console.
_BATCH_BYTES = 300_000
_ROW_BYTES = 1_000_000


def reconciled(rows: Iterable[Row]) -> list[Row]:
    """The first row with a question or variant keeps it. A later one that agrees is merged into it."""
    firsts: dict[str, Offer] = {}
    owners: dict[str, Offer] = {}
    return [row if isinstance(row, Result) else _settled(row, firsts, owners) for row in rows]


def batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    size = 0
    for row in rows:
        weight = len(row.model_dump_json().encode())
        if batch and (len(batch) == BATCH_ROWS or size + weight > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(row)
        size += weight
    if batch:
        yield batch


def _settled(row: Offer, firsts: dict[str, Offer], owners: dict[str, Offer]) -> Row:
    question = row.entry.original_question
    own_id = question_id(question)
    first = firsts.setdefault(own_id, row)
    try:
        entry = row.entry if first is row else _combined(first, row.entry)
        _check_bulk(entry)
        # What is only proposed, or rejected, has no claim to its wordings.
        claims = {}
        if entry.status in ("live", "flagged"):
            claims = {own_id: question} | {question_id(text): text for text in entry.question_variants}
        for wording_id, wording in claims.items():
            if (owner := owners.get(wording_id, first)) is not first:
                raise Invalid(f'"{shown(wording)}" is already a question or variant on {owner.where}.')
    except (Invalid, TooLarge) as error:
        if first is row:
            del firsts[own_id]
        return row.ended("refused", error.message, question)
    first.entry = entry
    owners.update(dict.fromkeys(claims, first))
    if first is row:
        return row
    return row.ended("unchanged", f"It repeats {first.where}, and is taken together with it.", question, own_id)


def _combined(first: Offer, later: Entry) -> Entry:
    entry = first.entry
    if not same_answer(entry.correct_answer, later.correct_answer):
        raise Invalid(f"The same question has another answer on {first.where}; keep one of the two.")
    changes = {
        "question_variants": distinct_questions(entry.wordings + later.question_variants)[1:],
        "counter_examples": distinct_questions(entry.counter_examples + later.counter_examples),
        "wrong_answer_sources": list(dict.fromkeys(entry.wrong_answer_sources + later.wrong_answer_sources)),
        "tags": list(dict.fromkeys(entry.tags + later.tags)),
    }
    for name in ("status", "correct_answer_source", "wrong_answer"):
        one, other = getattr(entry, name), getattr(later, name)
        if one and other and one != other:
            raise Invalid(f"The same question has another {name} on {first.where}; keep one of the two.")
        changes[name] = one or other
    combined = entry.model_copy(update=changes)
    check_limits(combined)
    return combined


def _check_bulk(entry: Entry) -> None:
    body = entry.model_dump_json()
    if len(body.encode()) > _ROW_BYTES:
        raise TooLarge(f"The texts together exceed the limit of {_ROW_BYTES:,} bytes for one row.")
    check_size(body)
