"""Finds entries by what they depend on: a question, a text, a source document, a memo or a correction.

A link may outlive its reason, so whoever follows one checks the entry itself.
"""

from collections.abc import Iterator

from errata.language.normalise import digest
from errata.ports.store import Key, Store
from errata.records.base import Record
from errata.storage.reader import decode, walk_partition


class Link(Record):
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


def follow(store: Store, topic: str, space: str | None, after: str | None = None) -> Iterator[Link]:
    """The links of one space, or with None of all."""
    for item in walk_partition(store, f"link#{topic}", f"{space}#" if space else "", after):
        yield decode(Link, item)
