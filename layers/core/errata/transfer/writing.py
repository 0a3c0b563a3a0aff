"""Writes corrections as JSONL, CSV or fine-tuning data. Pieces of these formats can simply be joined."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from errata.language.normalise import same_answer
from errata.transfer.cells import guarded, list_cell

Format = Literal["jsonl", "csv", "xlsx", "finetune", "pairs"]
Exported = Mapping[str, Any]  # a value for each of COLUMNS
COLUMNS = (
    *("original_question", "correct_answer", "question_variants", "tags", "correct_answer_source"),
    *("wrong_answer", "wrong_answer_sources", "counter_examples", "status"),
    *("corrected_by", "corrected_at", "times_reused", "id"),
)
_EXAMPLES_BYTES = 2_000_000


def write_text(format: Format, rows: Sequence[Exported], *, first: bool) -> bytes:
    if format == "csv":
        return _csv(rows, first)
    if shape := {"finetune": _chats, "pairs": _pairs}.get(format):
        return b"".join(_examples(shape(row)) for row in rows)
    return b"".join(map(_json_line, rows))


def _examples(values: Iterable[Any]) -> bytes:
    """Each wording repeats the answer, so fifty variants of a very long one would not fit a reply."""
    lines = b""
    for line in map(_json_line, values):
        if lines and len(lines) + len(line) > _EXAMPLES_BYTES:
            break
        lines += line
    return lines


def _json_line(value: Any) -> bytes:
    line = json.dumps(value, ensure_ascii=False) + "\n"
    # Legal in JSON, but many tools take them for the end of a line.
    return line.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085").encode()


def cell_text(row: Exported, column: str) -> str:
    value = row[column]
    return list_cell(column, value) if isinstance(value, list) else "" if value is None else str(value)


def _csv(rows: Sequence[Exported], first: bool) -> bytes:
    text = io.StringIO()
    # Unquoted, a semicolon would start a new cell, perhaps a formula, for a spreadsheet in another locale.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    if first:
        text.write(f"\ufeff{','.join(COLUMNS)}\r\n")  # Excel reads UTF-8 only after a byte order mark
    for row in rows:
        writer.writerow(row[name] if name == "times_reused" else guarded(cell_text(row, name)) for name in COLUMNS)
    return text.getvalue().encode()


def _wordings(row: Exported) -> list[str]:
    return [row["original_question"], *row["question_variants"]]


def _chats(row: Exported) -> Iterable[Any]:
    for wording in _wordings(row):
        answer = {"role": "assistant", "content": row["correct_answer"]}
        yield {"messages": [{"role": "user", "content": wording}, answer]}


def _pairs(row: Exported) -> Iterable[Any]:
    if row["wrong_answer"] and not same_answer(row["wrong_answer"], row["correct_answer"]):
        for wording in _wordings(row):
            yield {"prompt": wording, "chosen": row["correct_answer"], "rejected": row["wrong_answer"]}
