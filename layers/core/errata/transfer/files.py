"""Reads a file of corrections. Its content tells its format, whatever it is called."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import chardet

from errata.errors import Invalid
from errata.transfer.backup_file import looks_like_backup
from errata.transfer.columns import check_mapping
from errata.transfer.delimited import has_header, read_delimited
from errata.transfer.documents import looks_like_json, read_json
from errata.transfer.items import Item
from errata.transfer.options import Allowance, Column, Findings, Options, ambiguous_encoding, unreadable
from errata.transfer.pages import looks_like_page, read_page
from errata.transfer.plan import reconciled
from errata.transfer.products import joined
from errata.transfer.qna import looks_like_qna, read_qna
from errata.transfer.rows import Row, rows_of
from errata.transfer.texts import line_ends, shown
from errata.transfer.workbooks import read_workbook

_TAKES = "import takes CSV, TSV, xlsx, JSON, JSONL, Markdown and .qna"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old Excel file (.xls) or protected by a password; save it as plain xlsx or CSV",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"%PDF-": f"a PDF; {_TAKES}",
    b"\x89PNG": f"an image; {_TAKES}",
    b"\xff\xd8\xff": f"an image; {_TAKES}",
    b"<?xml": "XML; save it as xlsx or CSV",
    **dict.fromkeys((b"<!DOCTYPE", b"<!doctype", b"<html"), f"a web page; {_TAKES}"),
}
# Left to choose among all that it knows, chardet reads a lone £ as a DOS letter.
_ENCODINGS = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC
_SAMPLE_ROWS = 100
# Markdown wants a plain space after a heading's marks. Without one, a question would join the answer above it.
_LOOSE_HEADING = re.compile(r"^(?:(#++)[\xa0\u3000]|(#{2,6})(?=\w[^\n?？]*+[?？]))", re.MULTILINE)
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]")
_GARBLED_UTF_8 = re.compile("[ÂÃ][\xa0-\xbf]|â€")


@dataclass(frozen=True)
class Reading:
    format: str
    encoding: str | None
    rows: list[Row]
    notes: list[str]  # what was assumed or left out


def read_file(data: bytes, options: Options, allowance: Allowance, count: Callable[[], object] = int) -> Reading:
    """`count` is called for each row, for a progress bar."""
    findings, allowance = Findings(), allowance.from_now()
    format, encoding, items = _opened(data, options, allowance, findings)

    def counted() -> Iterator[Row]:
        for number, row in enumerate(as_rows(items, options, findings), 1):
            allowance.check_rows(number)
            allowance.check_time()
            count()
            yield row

    rows = reconciled(counted())
    check_mapping(options, findings)
    if not rows:
        findings.note("The file has no rows.")
    return Reading(format, encoding, rows, notes_of(findings))


def columns_of(data: bytes, options: Options, allowance: Allowance) -> list[Column]:
    """As far as they can be told, even of a file that cannot be read until a person has said what they hold."""
    findings = Findings()
    with suppress(Invalid):
        list(islice(_opened(data, options, allowance.from_now(), findings)[2], _SAMPLE_ROWS))
    return list(findings.columns.values())


def as_rows(items: Iterable[Item], options: Options, findings: Findings) -> Iterator[Row]:
    return (row for item in joined(items) for row in rows_of(item, options, findings))


def notes_of(findings: Findings) -> list[str]:
    ignored = [column.name[:40] for column in findings.columns.values() if not column.field][:20]
    return findings.notes + ([f"Ignored columns: {', '.join(ignored)}."] if ignored else [])


def _opened(
    data: bytes, options: Options, allowance: Allowance, findings: Findings
) -> tuple[str, str | None, Iterator[Item]]:
    """The format, the encoding and the items."""
    allowance.check_size(len(data))
    _refuse_other_formats(data)
    if data.startswith((b"PK\3\4", b"PK\5\6")):
        return "xlsx", None, read_workbook(data, options, allowance, findings)
    text, encoding = _decoded(data, options.encoding, findings)
    text = _without_fence(text)
    if looks_like_json(text):
        return "json", encoding, read_json(text, options, allowance, findings)
    said_to_be_a_table = options.delimiter or options.question_column or options.columns or not options.header
    if not (said_to_be_a_table or has_header(text, options)):
        plain = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
        plain = _LOOSE_HEADING.sub(r"\1\2 ", plain, count=2 * allowance.rows + 1)  # any more are refused
        if looks_like_qna(plain):
            return "qna", encoding, read_qna(plain, allowance)
        if looks_like_page(plain):
            return "markdown", encoding, read_page(plain, allowance, findings)
    return "csv", encoding, read_delimited(text, options, allowance, findings)


def _decoded(data: bytes, named: str | None, findings: Findings) -> tuple[str, str]:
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
        findings.note(_guess_explained(text, encoding))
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
    opening = re.match(r"(\s*+)```\w*+[ \t]*+(?=[\r\n])", text)
    if opening and text.rstrip().endswith(("\n```", "\r```")):
        return opening[1] + text.rstrip()[opening.end() : -3]
    return text


def _refuse_other_formats(data: bytes) -> None:
    if looks_like_backup(data):
        raise unreadable("The file is a backup; restore it instead, with `errata restore`.")
    for start, description in _OTHER_FORMATS.items():
        if data.startswith(start):
            raise unreadable(f"The file is {description}.")
