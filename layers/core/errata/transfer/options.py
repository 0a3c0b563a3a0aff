"""How to read a file, how much of it, what was found on the way, and the errors that refuse it as a whole."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from errata.errors import Invalid, TooLarge

MEGABYTE = 1_048_576
# In base64, with the fields around it, this fills a request.
PIECE_BYTES = 700_000
# Well past the largest correction. Nothing longer is parsed, as its parts would take many times its size in memory.
ROW_CHARS = 2_000_000
_MOST_FINDINGS = 200


@dataclass(frozen=True)
class Options:
    """What a person says where a file is ambiguous. A column is a name, or a number from 1."""

    encoding: str | None = None
    delimiter: str | None = None
    quotes: bool | None = None  # whether double quotes enclose cells, or are text like any other
    question_column: str | None = None
    answer_column: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # the field that each holds
    sheet: str | None = None
    header: bool = True
    keep_html: bool = False


@dataclass(frozen=True)
class Column:
    name: str
    field: str | None  # None if it is ignored
    sample: str


@dataclass
class Findings:
    notes: list[str] = field(default_factory=list)  # what was assumed or left out
    columns: dict[str, Column] = field(default_factory=dict)

    def note(self, text: str) -> None:
        if len(self.notes) < _MOST_FINDINGS and text not in self.notes:
            self.notes.append(text)

    def add(self, column: Column) -> None:
        if len(self.columns) < _MOST_FINDINGS:
            self.columns.setdefault(column.name, column)


@dataclass(frozen=True)
class Allowance:
    megabytes: int
    unpacked_megabytes: int
    rows: int
    seconds: float
    advice: str
    began: float = float("inf")

    def from_now(self) -> "Allowance":
        return replace(self, began=time.monotonic())

    def check_size(self, size: int) -> None:
        if size > self.megabytes * MEGABYTE:
            raise TooLarge(f"The file is larger than the limit of {self.megabytes} MB; {self.advice}.")

    def check_unpacked(self, size: int) -> None:
        if size > self.unpacked_megabytes * MEGABYTE:
            raise TooLarge(
                f"Unpacked, the file is larger than the limit of {self.unpacked_megabytes} MB; {self.advice}."
            )

    def check_rows(self, count: int) -> None:
        if count > self.rows:
            raise TooLarge(f"The file has more rows than the limit of {self.rows:,}; {self.advice}.")

    def count_rows(self, rows: Iterable[object], *, headers: int = 0) -> None:
        """Counting is quick and keeps nothing, so it comes before reading."""
        for count, _ in enumerate(rows, 1 - headers):
            self.check_rows(count)

    def check_time(self) -> None:
        if time.monotonic() - self.began > self.seconds:
            raise TooLarge(f"The file takes longer to read than the limit of {self.seconds} seconds; {self.advice}.")


BY_COMMAND = Allowance(50, 50, 200_000, float("inf"), "split it")
# The server must read an upload, and store its rows, within one call.
BY_UPLOAD = Allowance(10, 30, 25_000, 18, "split it, or use `errata import`")


def unreadable(message: str) -> Invalid:
    return Invalid(message, code="unreadable_file")


def unknown_columns(message: str) -> Invalid:
    return Invalid(message, code="unknown_columns")


def ambiguous_encoding(message: str) -> Invalid:
    return Invalid(message, code="ambiguous_encoding")
