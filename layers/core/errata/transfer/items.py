"""What a reader finds in a file: items of values by field, before they are checked."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from errata.errors import Invalid
from errata.transfer.texts import check_characters, is_blank, list_items

QUESTION, ANSWER = "original_question", "correct_answer"
_YES = ("true", "yes", "1", "是")


class Skipped(Exception):
    """The item is sound, but is no answer that Errata could serve."""


class Unreadable(NamedTuple):
    """In place of a value."""

    reason: str
    text: str = ""


@dataclass
class Item:
    line: int
    sheet: str | None = None
    values: dict[str, list[Any]] = field(default_factory=dict)  # one for each column of the field
    product: Callable[["Item"], None] | None = None  # turns its maker's fields into Errata's
    exported: bool = False  # by Errata, so that every text is meant as it stands
    skipped: str | None = None
    fault: str | None = None
    labels: dict[str, str] = field(default_factory=dict)  # what could tell it from an item that asks the same
    remarks: list[str] = field(default_factory=list)

    def first(self, name: str) -> str:
        return next((value for value in self.values.get(name, ()) if isinstance(value, str)), "").strip()

    def says_yes(self, name: str) -> bool:
        return (self.only(name) or "").strip().lower() in _YES

    def only(self, name: str) -> str | None:
        texts = self.texts(name)
        if len(texts) > 1:
            raise Invalid(f"{name}: must be one text, not a list.")
        return next(iter(texts), None)

    def listed(self, name: str) -> list[str]:
        """A cell holds several, one a line."""
        lists = [list_items(name, one) if isinstance(one, str) else one for one in self.values.get(name, ())]
        return [text.strip() for text in _texts(name, lists)]

    def texts(self, name: str) -> list[str]:
        return _texts(name, self.values.get(name, []))

    def split(self, name: str, separator: str | None) -> None:
        if name in self.values:
            self.values[name] = [one.split(separator) if isinstance(one, str) else one for one in self.values[name]]


def _texts(name: str, values: list[Any]) -> list[str]:
    texts = []
    for value in values:
        for one in value if isinstance(value, list) else [value]:
            if isinstance(one, Unreadable):
                raise Invalid(one.reason)
            if isinstance(one, list | dict):
                raise Invalid(
                    f"{name}: must be text, not {'an object' if isinstance(one, dict) else 'a list of lists'}."
                )
            text = "" if one is None else str(one).lower() if isinstance(one, bool) else str(one)
            check_characters(name, text)
            if not is_blank(text):
                texts.append(text)
    return texts
