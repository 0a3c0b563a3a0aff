"""Reads a file of corrections. Its content tells its format, whatever it is called."""

import re
import time
from dataclasses import dataclass

import chardet

from errata.errors import Invalid
from errata.transfer.backup_file import looks_like_backup
from errata.transfer.documents import looks_like_json, read_json
from errata.transfer.options import Allowance, Options, ambiguous_encoding, unreadable
from errata.transfer.plan import reconciled
from errata.transfer.rows import Row
from errata.transfer.tables import read_delimited
from errata.transfer.texts import line_ends, shown
from errata.transfer.workbooks import read_workbook

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old Excel file (.xls) or protected by a password; save it as plain xlsx or CSV",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"%PDF-": "a PDF; import takes CSV, TSV, xlsx, JSON and JSONL",
    b"\x89PNG": "an image; import takes CSV, TSV, xlsx, JSON and JSONL",
    b"\xff\xd8\xff": "an image; import takes CSV, TSV, xlsx, JSON and JSONL",
    b"<?xml": "XML; save it as xlsx or CSV",
}
# Left to choose among all that it knows, chardet reads a lone £ as a DOS letter.
_ENCODINGS = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]")
_GARBLED_UTF_8 = re.compile("[ÂÃ][\xa0-\xbf]|â€")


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
        text, encoding = _decoded(data, options.encoding, notes)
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


def _decoded(data: bytes, named: str | None, notes: list[str]) -> tuple[str, str]:
    """The text, and the encoding that gave it."""
    guess = named or chardet.detect(data, encoding_era=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    encoding = "utf-8" if guess in (None, "ascii") else str(guess).lower()
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise ambiguous_encoding(
            f"Line {line} is not valid {encoding} (byte 0x{data[error.start]:02X}): the file is cut off, mixes "
            "encodings or has another one. Save it as UTF-8, or name its encoding with --encoding."
        ) from None
    except (LookupError, ValueError):
        raise Invalid(f'encoding: "{shown(encoding, 40)}" is unknown; try windows-1252 or the like.') from None
    if not (named or encoding.startswith("utf")):
        notes.append(_guess_explained(text, encoding))
    # DOS programs end a file with Ctrl-Z.
    return text.lstrip("\ufeff").removesuffix("\x1a"), encoding


def _guess_explained(text: str, encoding: str) -> str:
    """A few letters fit many code pages, so a person is shown what the guess made of them."""
    garbled = _GARBLED_UTF_8.search(text)
    at = found.start() if (found := garbled or _BEYOND_ASCII.search(text)) else 0
    sample = " ".join(text[max(0, at - 20) : at + 20].split())
    reading = f'read as {encoding}, line {line_ends(text, 0, at) + 1} has "{shown(sample)}"'
    if garbled:
        raise ambiguous_encoding(f"The file mixes UTF-8 with another encoding: {reading}. Save all of it as UTF-8.")
    return f"The file is not UTF-8; {reading}. If letters look wrong, name the right encoding with --encoding."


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
