"""Settles the rows of one file against each other, so that each can be imported on its own and in any batch."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from errata.errors import Invalid, TooLarge
from errata.language.normalise import question_id, same_answer
from errata.records.corrections import GENERAL, distinct_questions
from errata.storage.reader import check_size
from errata.transfer.rows import Entry, Offer, Result, Row, check_limits
from errata.transfer.texts import shown

BATCH_ROWS = 250
# A batch is one request from the command, or one item in the store for the console.
_BATCH_BYTES = 300_000
_ROW_BYTES = 1_000_000
Claim = tuple[str, str]  # the id of a wording, and its slot
Claims = dict[Claim, Offer]


def reconciled(rows: Iterable[Row]) -> list[Row]:
    """The first row with a question or variant keeps it. A later one that agrees is merged into it."""
    firsts: Claims = {}
    owners: Claims = {}
    settled = [row if isinstance(row, Result) else _settled(row, firsts, owners) for row in _told_apart(rows)]
    offers = [row for row in settled if isinstance(row, Offer)]
    if any(offer.entry.valid_from for offer in offers):
        # The file speaks of dates, so an object without the key means a correction that has no start.
        for offer in (one for one in offers if not one.entry.valid_from and "valid_from" not in one.emptied):
            offer.emptied = [*offer.emptied, "valid_from"]
    return [_storable(row) if isinstance(row, Result) and row.cells else row for row in settled]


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


def _told_apart(rows: Iterable[Row]) -> Iterator[Row]:
    """Rows pass as they come, up to the first with labels: its context may depend on any row after it."""
    offers: list[Offer] = []
    for row in (rest := iter(rows)):
        if isinstance(row, Offer) and row.labels:
            held = [row, *rest]
            _tell_apart(offers + [one for one in held if isinstance(one, Offer)])
            yield from held
        else:
            offers += [row] if isinstance(row, Offer) else []
            yield row


def _tell_apart(offers: list[Offer]) -> None:
    """Where items give one wording different answers, the labels that differ between them become their context."""
    askers: dict[Claim, list[Offer]] = defaultdict(list)
    for offer in offers:
        for wording in offer.entry.wordings:
            askers[_claim(wording, offer.entry)].append(offer)
    for rivals in askers.values():
        if len({rival.entry.correct_answer for rival in rivals}) > 1:
            common = set.intersection(*(set(rival.labels.items()) for rival in rivals))
            for rival in rivals:
                rival.entry.context |= {pair[0]: pair[1] for pair in rival.labels.items() if pair not in common}
    for offer in offers:
        if telling := [f"{name}={value}" for name, value in offer.labels.items() if name in offer.entry.context]:
            offer.remarks.append(f"Another item asks the same, so this one is for the context {', '.join(telling)}.")


def _settled(row: Offer, firsts: Claims, owners: Claims) -> Row:
    try:
        own = _without_taken_wordings(row, owners)
        claim = _claim(own.entry.original_question, own.entry)
        first = firsts.get(claim, own)
        entry = own.entry if first is own else _combined(first, own.entry)
        check_limits(entry)
        _check_bulk(entry.model_dump_json())
    except (Invalid, TooLarge) as error:
        return row.ended("refused", error.message)
    firsts[claim], first.entry = first, entry
    if _claims_wordings(entry):
        owners.update((_claim(wording, entry), first) for wording in own.entry.wordings)
    if first is own:
        return own
    return own.ended(
        "unchanged",
        f"It repeats {first.where}, and is taken together with it.",
        claim[0] if entry.slot == GENERAL else None,
    )


def _without_taken_wordings(row: Offer, owners: Claims) -> Offer:
    entry = row.entry
    claimants = [owners.get(_claim(wording, entry)) for wording in entry.wordings]
    if not (any(claimants) and _claims_wordings(entry)):
        return row
    first = claimants[0]
    asks_the_same = first and question_id(first.entry.original_question) == question_id(entry.original_question)
    agrees = first and same_answer(first.entry.correct_answer, entry.correct_answer)
    can_do_without = row.any_wording and not all(claimants)
    # A row that repeats an earlier one is merged with it, or refused for differing from it.
    twin = first if asks_the_same and (agrees or not can_do_without) else None
    taken = {text: owner for text, owner in zip(entry.wordings, claimants, strict=True) if owner and owner is not twin}
    if first and not (twin or can_do_without):
        raise Invalid(f'"{shown(entry.original_question)}" is already a question or variant on {first.where}.')
    remarks = [f'"{shown(text, 60)}" is left out: {owner.where} has it already.' for text, owner in taken.items()]
    return row.model_copy(update={"entry": entry.without(list(taken)), "remarks": row.remarks + remarks})


def _claim(wording: str, entry: Entry) -> Claim:
    return question_id(wording), entry.slot


def _claims_wordings(entry: Entry) -> bool:
    """What is only proposed, or rejected, does not."""
    return entry.status in ("live", "flagged")


def _combined(first: Offer, later: Entry) -> Entry:
    entry = first.entry
    if not same_answer(entry.correct_answer, later.correct_answer):
        raise Invalid(f"The same question has another answer on {first.where}; keep one of the two.")
    changes = {
        "question_variants": distinct_questions(entry.wordings + later.question_variants)[1:],
        "counter_examples": distinct_questions(entry.counter_examples + later.counter_examples),
        "private_wordings": distinct_questions(entry.private_wordings + later.private_wordings),
        "wrong_answer_sources": list(dict.fromkeys(entry.wrong_answer_sources + later.wrong_answer_sources)),
        "tags": list(dict.fromkeys(entry.tags + later.tags)),
    }
    for name in ("status", "correct_answer_source", "wrong_answer", "valid_until"):
        one, other = getattr(entry, name), getattr(later, name)
        if one and other and one != other:
            raise Invalid(f"The same question has another {name} on {first.where}; keep one of the two.")
        changes[name] = one or other
    return entry.model_copy(update=changes)


def _storable(refused: Result) -> Result:
    try:
        _check_bulk(refused.model_dump_json())
    except TooLarge:
        refused.cells, refused.reason = None, f"{refused.reason} It is too large to copy: mend it in the first file."
    return refused


def _check_bulk(body: str) -> None:
    if len(body.encode()) > _ROW_BYTES:
        raise TooLarge(f"The texts together exceed the limit of {_ROW_BYTES:,} bytes for one row.")
    check_size(body)
