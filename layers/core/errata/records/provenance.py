"""What a cached answer or a memo was made from, and the records that say when that no longer stands."""

from collections.abc import Iterable

from errata.language.normalise import digest
from errata.ports.store import Key
from errata.records.base import Model, Record

RETIRED_JOB = "retired"
EVERY_SPACE = "*"
# These stand among an answer's sources for the documents that it did not cite.
ANY_NEW_DOCUMENT, ANY_DOCUMENT = "documents:new", "documents:any"
_MOST_PARTS = 80  # each takes one of a transaction's 100 keys


def text_id(answer: str) -> str:
    return digest(*answer.split())[:32]


class Provenance(Model):
    made_at: float = 0.0
    texts: list[str] = []  # the ids of its own text, and of those that it was written from
    corrections: dict[str, str] = {}  # those near its question: the id of each one's text, by correction
    memos: dict[str, str] = {}  # those that the model was shown: each one's edition, by memo
    sources: list[str] = []
    asker: str | None = None  # whose question it was first made for
    blind: bool = False  # the search for corrections failed, so it may not know even of an old one

    def including(self, other: "Provenance") -> "Provenance":
        """What was written from a memo also rests on all that the memo rests on."""
        return Provenance(
            made_at=self.made_at,
            asker=self.asker,
            blind=self.blind,
            texts=list(dict.fromkeys(self.texts + other.texts)),
            corrections=other.corrections | self.corrections,
            memos=other.memos | self.memos,
            sources=list(dict.fromkeys(self.sources + other.sources)),
        )

    @property
    def can_be_kept(self) -> bool:
        return len(self.texts) + len(self.corrections) + len(self.memos) + len(self.sources) <= _MOST_PARTS


class RetiredText(Record):
    """Nothing that rests on this text is used again, for any question or scope of the space."""

    id: str
    retired_at: float
    unless_served_by: str | None = None  # a correction: copies of its text last as long as it serves that text

    @staticmethod
    def key_of(space: str, text_id: str) -> Key:
        return Key(f"{space}#retired#{text_id}")

    def key(self) -> Key:
        return self.key_of(self.space, self.id)


class SourceChange(Record):
    """When a document, and each of its passages, last changed."""

    topic: str
    noted_at: float = 0.0  # of the latest change, so that a restore keeps the newer record
    changed_at: float = 0.0
    passages: dict[str, float] = {}
    unfinished: tuple[str, str] | None = None  # a source whose sweep ran out of time, and how far it came

    @staticmethod
    def key_of(space: str, topic: str) -> Key:
        return Key(f"{space}#changed#{topic}")

    def key(self) -> Key:
        return self.key_of(self.space, self.topic)

    def outdates(self, made_from: Provenance) -> bool:
        later = (passage for passage, moment in self.passages.items() if moment >= made_from.made_at)
        return self.changed_at >= made_from.made_at or any(cites(made_from.sources, passage) for passage in later)


def cites(cited: Iterable[str], source: str) -> bool:
    """Naming a document covers its passages, and naming a passage covers those who cite the whole document."""
    return any(one == source or one.startswith(f"{source}#") or source.startswith(f"{one}#") for one in cited)


class Link(Record):
    """Leads a sweep to an entry by what it depends on. It may outlive its reason, so the entry itself is checked."""

    topic: str
    kind: str
    id: str

    def key(self) -> Key:
        return Key(f"link#{self.topic}", f"{self.space}#{self.kind}#{self.id}")


def question_topic(question_id: str) -> str:
    return f"question#{question_id}"


def correction_topic(correction_id: str) -> str:
    return f"correction#{correction_id}"


def memo_topic(memo_id: str) -> str:
    return f"memo#{memo_id}"


def text_topic(text_id: str) -> str:
    return f"text#{text_id}"


def source_topic(source: str) -> str:
    """A whole document: "pairing.md#2" and "pairing.md" have one topic."""
    return f"source#{digest(source.partition('#')[0])}"
