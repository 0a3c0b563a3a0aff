"""What is stored for a correction."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, TypeAlias

from errata.language.normalise import digest, normalise, question_id
from errata.ports.store import Key, Listing
from errata.records.base import Model, Record, in_time_order

KIND = "correction"
Status = Literal["live", "pending", "rejected", "flagged"]
Timing = Literal["scheduled", "current", "ended"]
Context: TypeAlias = Mapping[str, str]
GENERAL = "-"  # the slot of a correction with no context and no start


def pairs_of(context: Context) -> set[tuple[str, str]]:
    return {(name.strip().casefold(), value.strip().casefold()) for name, value in context.items()}


def read_moment(text: str, *, end: bool = False) -> float:
    """From ISO 8601, in UTC unless it says otherwise. As an `end`, a bare date includes that day. Raises ValueError."""
    moment = datetime.fromisoformat(text := text.strip().upper())
    if not 1970 < moment.year < 9000:
        raise ValueError(f"year {moment.year} is out of range")
    whole_day = timedelta(days=end and len(text) <= len("2000-01-01"))
    return (moment.replace(tzinfo=moment.tzinfo or UTC) + whole_day).timestamp()


class Content(Model):
    """The part that people write."""

    original_question: str
    correct_answer: str
    question_variants: list[str] = []
    wrong_answer: str | None = None
    wrong_answer_sources: list[str] = []
    correct_answer_source: str | None = None
    tags: list[str] = []
    private_wordings: list[str] = []  # those taken from an asker's message: they match, and are shown to no asker
    context: dict[str, str] = {}
    valid_from: float | None = None
    valid_until: float | None = None
    typed_by: dict[str, str] = {}  # whose the private wordings, counter-examples and wrong answer are, by their hashes

    @property
    def slot(self) -> str:
        """A question has one correction a slot: one for each context, and one for each date that a fix starts on."""
        if not self.context and self.valid_from is None:
            return GENERAL
        return digest(str(self.valid_from), *(part for pair in sorted(pairs_of(self.context)) for part in pair))[:32]

    def timing(self, now: float) -> Timing:
        if self.valid_until is not None and now >= self.valid_until:
            return "ended"
        return "scheduled" if now < (self.valid_from or 0) else "current"

    @property
    def wordings(self) -> list[str]:
        return [self.original_question, *self.question_variants]

    @property
    def cited_sources(self) -> list[str]:
        return [source for source in [self.correct_answer_source, *self.wrong_answer_sources] if source]

    def wording_with_id(self, wording_id: str) -> str | None:
        return next((wording for wording in self.wordings if question_id(wording) == wording_id), None)

    def has_variant(self, question: str) -> bool:
        return normalise(question) in map(normalise, self.question_variants)

    def is_public(self, wording: str) -> bool:
        return not self.private_wordings or normalise(wording) not in map(normalise, self.private_wordings)

    def public_wording(self, preferred: str | None = None) -> str | None:
        public = list(filter(self.is_public, self.wordings))
        return preferred if preferred in public else next(iter(public), None)

    def content(self) -> "Content":
        """Whose the texts are is left out, as it makes no difference to a version."""
        return Content(**{name: getattr(self, name) for name in Content.model_fields if name != "typed_by"})

    def quoting(self, typed_by: Mapping[str, str]) -> "Content":
        return self.model_copy(update={"typed_by": dict(typed_by)})


def with_unknown_origin(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 did not record where a wording came from."""
    return content | {"private_wordings": [content["original_question"], *content["question_variants"]]}


class _StoredContent(Record, Content):
    @classmethod
    def upgraded(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return with_unknown_origin(fields)


class Correction(_StoredContent):
    id: str
    status: Status
    version: int = 0  # 0 until it first goes live
    corrected_by: str
    corrected_at: float
    answered_by: str = ""  # who wrote the answer; a later version may only have added a wording
    correction_count: int = 0
    counter_examples: list[str] = []
    ballot: str = ""  # votes belong to one answer: a new one starts a new ballot
    feedback_score: int = 0
    reviews: dict[str, str] = {}  # the kinds of its items in the review queue, by id, oldest first

    @staticmethod
    def key_of(space: str, correction_id: str) -> Key:
        return Key(f"{space}#correction#{correction_id}")

    def key(self) -> Key:
        return self.key_of(self.space, self.id)

    def listing(self) -> Listing:
        return Listing(f"{self.space}#corrections", in_time_order(self.corrected_at, self.id))

    @property
    def holds_its_wordings(self) -> bool:
        return self.status in ("live", "flagged")

    @property
    def starts_at(self) -> float:
        """Since when this version has been served."""
        return max(self.corrected_at, self.valid_from or 0)

    def in_force(self, now: float) -> bool:
        return self.status == "live" and self.timing(now) == "current"

    def holds(self, pointer: "Pointer") -> bool:
        return self.holds_its_wordings and self.slot == pointer.slot and bool(self.wording_with_id(pointer.wording_id))


class Version(_StoredContent):
    id: str
    version: int
    corrected_by: str
    corrected_at: float
    counter_examples: list[str] = []

    @staticmethod
    def key_of(space: str, correction_id: str, version: int) -> Key:
        return Key(Correction.key_of(space, correction_id).partition, f"version#{version:09d}")

    def key(self) -> Key:
        return self.key_of(self.space, self.id, self.version)


class Pointer(Record):
    """Leads from a wording's hash to its correction. It counts only while the correction `holds` it."""

    wording_id: str
    correction_id: str
    slot: str = GENERAL
    context: dict[str, str] = {}

    @staticmethod
    def key_of(space: str, wording_id: str, slot: str = GENERAL) -> Key:
        return Key(f"{space}#wording#{wording_id}", slot)

    def key(self) -> Key:
        return self.key_of(self.space, self.wording_id, self.slot)


def distinct_questions(questions: Iterable[str], *, without: Iterable[str] = ()) -> list[str]:
    """The first spelling of each."""
    excluded = {normalise(question) for question in without}
    kept: dict[str, str] = {}
    for question in questions:
        kept.setdefault(normalise(question), question)
    return [question for normal, question in kept.items() if normal not in excluded]
