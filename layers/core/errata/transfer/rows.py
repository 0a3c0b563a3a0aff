"""One row of an import: what it says, and what became of it."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, Literal, get_args

from pydantic import Field

from errata import limits
from errata.errors import Invalid
from errata.language.normalise import normalise
from errata.records.base import Model
from errata.records.corrections import Content, Status, distinct_questions, read_moment
from errata.transfer.columns import CONTEXT_PREFIX, REASON, folded, how_to_ignore
from errata.transfer.items import ANSWER, QUESTION, Item, Skipped, Unreadable
from errata.transfer.markup import as_markdown
from errata.transfer.options import Findings, Options
from errata.transfer.texts import as_cell, check_characters, context_pairs, shown

Outcome = Literal["created", "updated", "unchanged", "refused", "skipped"]
# For each field: the most texts, and the most characters in one.
_LIMITS = {
    "original_question": (1, limits.QUESTION_CHARS),
    "correct_answer": (1, limits.ANSWER_CHARS),
    "question_variants": (limits.VARIANTS, limits.QUESTION_CHARS),
    "wrong_answer": (1, limits.ANSWER_CHARS),
    "wrong_answer_sources": (limits.SOURCES, limits.SOURCE_CHARS),
    "correct_answer_source": (1, limits.SOURCE_CHARS),
    "tags": (limits.TAGS, limits.TAG_CHARS),
    "counter_examples": (limits.COUNTER_EXAMPLES, limits.QUESTION_CHARS),
}
# An empty cell clears these, and a missing column leaves them as they are. The other lists only grow.
REPLACED = ("correct_answer_source", "wrong_answer", "wrong_answer_sources", "valid_from", "valid_until")
_IN_SERVICE = ("live", "published", "active", "enabled", "approved", "online")
_OUT_OF_SERVICE = ("draft", "unpublished", "inactive", "disabled", "archived", "hidden", "deleted", "offline")
_MOST_WORDINGS = 1_000  # as many as Azure takes for one answer
_KEPT_CELL_CHARS = 2 * limits.ANSWER_CHARS


class Entry(Content):
    """A correction as a file holds it."""

    counter_examples: list[str] = []
    status: Status = "live"

    def without(self, wordings: list[str]) -> "Entry":
        question, *variants = distinct_questions(self.wordings, without=wordings)
        private = distinct_questions(self.private_wordings, without=wordings)
        return self.model_copy(update={QUESTION: question, "question_variants": variants, "private_wordings": private})


FIELDS = (
    *(QUESTION, ANSWER, "question_variants", "tags", "correct_answer_source", "wrong_answer", "wrong_answer_sources"),
    *("counter_examples", "status", "context", "valid_from", "valid_until", "private_wordings"),
)


def fields_of(entry: Content) -> dict[str, Any]:
    """Of an entry or a correction, as JSON has them."""
    fields = {name: getattr(entry, name) for name in FIELDS}
    for name in ("valid_from", "valid_until"):
        fields[name] = None if fields[name] is None else iso_8601(fields[name])
    return fields


def iso_8601(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat().replace("+00:00", "Z")


class Change(Model):
    before: str
    after: str


class Place(Model):
    line: int
    sheet: str | None = None

    @property
    def where(self) -> str:
        return f"line {self.line}" + (f' of sheet "{self.sheet}"' if self.sheet else "")


class Result(Place):
    outcome: Outcome
    reason: str | None = None
    question: str | None = None
    id: str | None = None
    changes: dict[str, Change] | None = Field(
        default=None, description="In a dry run, each field that would change, as text."
    )
    cells: dict[str, str] | None = Field(default=None, description="What a refused row holds, by field.")


class Offer(Place):
    """A row that is sound in itself. The store decides what becomes of it."""

    entry: Entry
    emptied: list[str] = []  # those of REPLACED that the file has, and leaves empty
    any_wording: bool = False  # its wordings came as one list, so any of them may be the question
    labels: dict[str, str] = {}
    remarks: list[str] = []

    def ended(self, outcome: Outcome, reason: str | None = None, id: str | None = None) -> Result:
        refused = outcome == "refused"
        return Result(
            line=self.line,
            sheet=self.sheet,
            outcome=outcome,
            reason=reason if refused else " ".join(filter(None, [*self.remarks, reason])) or None,
            question=shown(self.entry.original_question),
            id=id,
            cells=_filled(fields_of(self.entry)) if refused else None,
        )

    def as_object(self) -> dict[str, Any]:
        """What reads back as this row."""
        fields = {name: value for name, value in fields_of(self.entry).items() if value or name in self.emptied}
        return fields | ({QUESTION: self.entry.wordings, "question_variants": []} if self.any_wording else {})


Row = Offer | Result


def count_outcomes(results: Iterable[Result]) -> dict[str, int]:
    return dict.fromkeys(get_args(Outcome), 0) | Counter(result.outcome for result in results)


def check_limits(entry: Entry) -> None:
    for name, (most, longest) in _LIMITS.items():
        value = getattr(entry, name)
        texts = value if isinstance(value, list) else [value or ""]
        if len(texts) > most:
            raise Invalid(f"{name}: has {len(texts)} items, and the limit is {most}.")
        if (length := max(map(len, texts), default=0)) > longest:
            raise Invalid(f"{name}: has {length:,} characters, and the limit is {longest:,}.")
    if len(entry.context) > limits.CONTEXT_PAIRS:
        raise Invalid(f"context: has {len(entry.context)} pairs, and the limit is {limits.CONTEXT_PAIRS}.")
    if not all(
        0 < len(key) <= limits.TAG_CHARS and 0 < len(text) <= limits.NAME_CHARS for key, text in entry.context.items()
    ):
        raise Invalid(
            f"context: a name takes 1 to {limits.TAG_CHARS} characters, and a value 1 to {limits.NAME_CHARS}."
        )
    if entry.valid_from and entry.valid_until and entry.valid_from >= entry.valid_until:
        raise Invalid("valid_until: must be later than valid_from.")


def rows_of(item: Item, options: Options, findings: Findings) -> list[Row]:
    """One, unless the item holds more than a correction can."""
    try:
        if item.skipped:
            raise Skipped(item.skipped)
        if item.product:
            item.product(item)
        if item.fault:
            raise Invalid(item.fault)
        return list(_offers(item, options, findings))
    except Skipped as reason:
        return [_ended(item, "skipped", str(reason))]
    except Invalid as error:
        return [_ended(item, "refused", error.message)]


def _ended(item: Item, outcome: Outcome, reason: str) -> Result:
    typed = {name: _as_typed(values) for name, values in item.values.items()}
    question, *variants = [*typed.get(QUESTION, ()), *typed.get("numbered", ())] or [""]
    result = Result(line=item.line, sheet=item.sheet, outcome=outcome, reason=reason)
    result.question = shown(question.strip() or item.first("name")) or None
    if outcome == "refused":
        typed[QUESTION], typed[ANSWER] = [question], typed.get("markdown") or typed.get(ANSWER, [])
        typed["question_variants"] = variants + typed.get("question_variants", [])
        keyed = [(name.removeprefix(CONTEXT_PREFIX), typed[name]) for name in typed if name.startswith(CONTEXT_PREFIX)]
        typed.setdefault("context", []).extend(f"{key}={texts[0]}" for key, texts in keyed if texts)
        typed["context"] += [f"{key}={value}" for one in item.values.get("contexts", ()) for key, value in one.items()]
        result.cells = _filled({name: "\n".join(typed.get(name, ())) for name in FIELDS})
    return result


def _as_typed(values: list[Any]) -> list[str]:
    ones = [one for value in values for one in (value if isinstance(value, list) else [value]) if one not in (None, {})]
    ones = [one.text if isinstance(one, Unreadable) else one for one in ones]
    texts = [one if isinstance(one, str) else json.dumps(one, ensure_ascii=False) for one in ones]
    return [text for text in texts if text.strip()]


def _filled(fields: dict[str, Any]) -> dict[str, str]:
    # A text that is cut here is still past its limit, so it cannot slip in cut.
    return {name: shown(as_cell(name, value), _KEPT_CELL_CHARS) for name, value in fields.items() if value}


def _offers(item: Item, options: Options, findings: Findings) -> Iterator[Offer]:
    status = _status(item)
    questions = [text.strip() for name in (QUESTION, "numbered") for text in item.texts(name)]
    if not questions:
        raise Invalid("The question is missing.")
    if len(questions) > _MOST_WORDINGS:
        raise Invalid(f"It has {len(questions):,} wordings, and the limit is {_MOST_WORDINGS:,}.")
    wordings = [*questions, *item.listed("question_variants")]
    wordings = distinct_questions(wordings) if len(wordings) > 1 else wordings
    fields = {
        ANSWER: _answer(item, questions[0], options, findings),
        "wrong_answer": item.only("wrong_answer"),
        "wrong_answer_sources": item.listed("wrong_answer_sources"),
        "correct_answer_source": item.only("correct_answer_source"),
        "tags": list(dict.fromkeys(item.listed("tags"))),
        "counter_examples": distinct_questions(item.listed("counter_examples")),
        "status": status,
        "valid_from": _moment(item, "valid_from"),
        "valid_until": _moment(item, "valid_until"),
    }
    # The file of refused rows has every column, whichever the first file had.
    emptied = [name for name in REPLACED if name in item.values and not fields[name] and REASON not in item.values]
    private, context = _private_wordings(item, wordings, findings), _context(item)
    size = limits.VARIANTS + 1 if len(questions) > 1 else len(wordings)
    if len(wordings) > size:
        item.remarks.append(f"Its {len(wordings)} wordings are spread over corrections of at most {size}.")
    for alternative in item.values.get("contexts", [{}]):
        for start in range(0, len(wordings), size):
            own = wordings[start : start + size]
            texts = {
                QUESTION: own[0],
                "question_variants": own[1:],
                "private_wordings": [w for w in own if w in private],
            }
            entry = Entry.model_validate(fields | texts | {"context": context | alternative})
            check_limits(entry)
            yield Offer(
                line=item.line,
                sheet=item.sheet,
                entry=entry,
                emptied=emptied,
                any_wording=len(questions) > 1,
                labels=item.labels,
                remarks=item.remarks,
            )


def _answer(item: Item, question: str, options: Options, findings: Findings) -> str:
    # QnABot's Markdown is the same answer with its links and lists, and Errata shows Markdown.
    given = item.only("markdown") or item.only(ANSWER) or ""
    answer = given if item.exported or options.keep_html else as_markdown(given, question)
    if not answer:
        raise Invalid("The answer is missing.")
    if answer != given:
        findings.note("Answers in HTML are turned into Markdown; to keep their tags as text, give --keep-html.")
    return answer


def _status(item: Item) -> str:
    status = item.only("status") or "live"
    if folded(status) in _OUT_OF_SERVICE:
        raise Skipped(f'Its status is "{shown(status.strip(), 40)}".')
    if folded(status) not in (*_IN_SERVICE, *get_args(Status)):
        raise Invalid(
            f'status: "{shown(status, 40)}" is not one of {", ".join(get_args(Status))}; '
            f"if the column means something else, leave it out {how_to_ignore('status')}."
        )
    return "live" if folded(status) in _IN_SERVICE else folded(status)


def _private_wordings(item: Item, wordings: list[str], findings: Findings) -> list[str]:
    if item.exported and "private_wordings" not in item.values:
        findings.note("This export has no private_wordings column, so askers are shown none of its new wordings.")
        return wordings
    private = {normalise(wording): wording for wording in item.listed("private_wordings")}
    marked = [wording for wording in wordings if private and private.pop(normalise(wording), "")]
    if private:
        # Mending a slip in a customer's message must not publish it.
        stray = shown(next(iter(private.values())), 60)
        raise Invalid(f'private_wordings: "{stray}" is not the question or a variant; change it in both places.')
    return marked


def _context(item: Item) -> dict[str, str]:
    context: dict[str, str] = {}
    for value in item.values.get("context", ()):
        pairs = value if isinstance(value, dict) else context_pairs(item.only("context") or "")
        if pairs is None or not all(isinstance(one, str) for one in pairs.values()):
            raise Invalid(
                "context: must be pairs such as plan=pro, one a line; "
                f"if the column means something else, leave it out {how_to_ignore('context')}."
            )
        context |= {key.strip(): text.strip() for key, text in pairs.items()}
    for name in item.values:
        if name.startswith(CONTEXT_PREFIX) and (text := item.only(name)):
            context[name.removeprefix(CONTEXT_PREFIX)] = text.strip()
    check_characters("context", "".join([*context, *context.values()]))
    return context


def _moment(item: Item, name: str) -> float | None:
    if not (text := item.only(name)):
        return None
    try:
        return read_moment(text.replace("/", "-"), end=name == "valid_until")
    except (ValueError, OverflowError):
        raise Invalid(f'{name}: write "{shown(text, 40)}" as year-month-day, such as 2027-03-01.') from None
