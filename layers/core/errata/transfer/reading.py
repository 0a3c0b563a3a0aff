"""Reads a file of corrections. Its content tells its format, whatever it is called."""

import re
import time
from dataclasses import dataclass

from errata.transfer.backup_file import looks_like_backup
from errata.transfer.decoding import decode
from errata.transfer.delimited import read_delimited
from errata.transfer.documents import looks_like_json, read_json
from errata.transfer.options import Allowance, Options, unreadable
from errata.transfer.planning import reconciled
from errata.transfer.rows import Row
from errata.transfer.workbooks import read_workbook

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old Excel file (.xls) or protected by a password; save it as plain xlsx or CSV",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"%PDF-": "a PDF; import takes CSV, TSV, xlsx, JSON and JSONL",
    b"\x89PNG": "an image; import takes CSV, TSV, xlsx, JSON and JSONL",
    b"\xff\xd8\xff": "an image; import takes CSV, TSV, xlsx, JSON and JSONL",
    b"<?xml": "XML; save it as xlsx or CSV",
}


@dataclass(frozen=True)
class Reading:
    format: str
    encoding: str | None
    rows: list[Row]
    notes: list[str]  # what was assumed or left out


def read_file(data: bytes, options: Options, allowance: Allowance) -> Reading:
    began = time.monotonic()
    allowance.check_size(len(data))
    _refuse_other_formats(data)
    notes: list[str] = []
    if data.startswith((b"PK\3\4", b"PK\5\6")):
        format, encoding, found = "xlsx", None, read_workbook(data, options, allowance, notes)
    else:
        text, encoding = decode(data, options.encoding, notes)
        text = _without_fence(text)
        if looks_like_json(text):
            format, found = "json", read_json(text, options, allowance, notes)
        else:
            format, found = "csv", read_delimited(text, options, allowance, notes)
    rows = []
    for row in found:
        rows.append(row)
        allowance.check_progress(len(rows), began)
    if not rows:
        notes.append("The file has no rows.")
    return Reading(format, encoding, reconciled(rows), notes)


def _without_fence(text: str) -> str:
    """What is copied from an assistant often comes in a Markdown code block. Its lines keep their numbers."""
    opening = re.match(r"(\s*)```\w*[ \t]*(?=[\r\n])", text)
    if opening and text.rstrip().endswith(("\n```", "\r```")):
        return opening[1] + text.rstrip()[opening.end() : -3]
    return text


def _refuse_other_formats(data: bytes) -> None:
    if looks_like_backup(data):
        raise unreadable("The file is a backup; restore it instead, with `errata restore`.")
    for start, description in _OTHER_FORMATS.items():
        if data.startswith(start):
            raise unreadable(f"The file is {description}.")
