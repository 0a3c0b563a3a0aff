"""A file that is made to be costly is refused, or read, in little memory."""

import io
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.transfer import repacked, workbook

# Prints, for each file, how it ended. The cap is on top of what the interpreter has taken by then.
CAPPED = """
import pathlib, resource, sys
from errata.errors import ErrataError
from errata.transfer.options import BY_COMMAND, Options
from errata.transfer.files import read_file
from dataclasses import replace

taken = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (taken + 100_000_000,) * 2)
for path in sys.argv[1:]:
    try:
        rows = read_file(pathlib.Path(path).read_bytes(), Options(), replace(BY_COMMAND, rows=2_000)).rows
        print(*(getattr(row, "reason", "read") for row in rows))
    except ErrataError as error:
        print(error.message)
"""
SIZE = 8_000_000
BOOK = workbook(FAQ=[["Question", "Answer"], ["Why?", "So."]])
ROWS, ITEM, PART = "more rows than the limit", "longer than the limit", "larger than any spreadsheet"


def many(piece):
    return piece * (SIZE // len(piece))


def stuffed(part, before, piece):
    return repacked(BOOK, part, lambda xml: xml.replace(before, many(piece) + before))


def with_part(name, content):
    file = io.BytesIO(BOOK)
    with zipfile.ZipFile(file, "a") as book:
        book.writestr(name, content)
    return file.getvalue()


FILES = {
    "a list of empty objects": (lambda: b"[" + many(b"{},") + b"{}]", ROWS),
    "a list of lists": (lambda: b"[" + many(b"[],") + b"[]]", ROWS),
    "a wrapped list": (lambda: b'{"qna": [' + many(b"{},") + b"{}]}", ROWS),
    "one item with a long list": (lambda: b'[{"q": [' + many(b"{},") + b"{}]}]", ITEM),
    "one object with many keys": (lambda: b"{" + many(b'"a": {},') + b'"a": {}}', "many keys"),
    "JSONL": (lambda: many(b"{}\n"), ROWS),
    "JSONL with broken lines": (lambda: b"{}\n" + many(b"{\n"), ROWS),
    "JSON and carriage returns": (lambda: b'[{"q": "A?", "a": "B."},' + many(b"\r") + b"7]", "not a JSON object"),
    "short rows": (lambda: b"q,a\n" + many(b"ab,c\n"), ROWS),
    "rows of empty quotes": (lambda: b"q,a\n" + many(b'""\n'), ROWS),
    "one wide row": (lambda: b"q,a\n" + many(b"ab,"), "more cells than the limit"),
    "a list in a cell": (lambda: b'q,a,tags\nA?,B.,"[' + many(b"{},") + b'{}]"', "far more than any field"),
    "stray quotes": (lambda: b"q,a\nA?," + b'"a"b"c",' * 16_000 + many(b"x"), "cells, not 2"),
    "carriage returns": (lambda: b"q,a\r" + many(b"\r") + b"A?,B.", "read"),
    "headings": (lambda: many(b"# a?\n"), ROWS),
    "loose headings": (lambda: many(b"##a?\n"), ROWS),
    "underlined headings": (lambda: many(b"a?\n===\n"), ROWS),
    "a list without end": (lambda: b"# A?\n" + many(b"- a\n"), ITEM),
    "a page of empty lines": (lambda: b"# A?\n" + many(b"\n") + b"B.", ITEM),
    "a page of paragraphs": (lambda: b"# A?\n" + many(b"word " * 200 + b"\n\n"), ITEM),
    "qna pairs": (lambda: many(b"#? a\n"), ROWS),
    "qna wordings": (lambda: b"#? a\n" + many(b"- a\n"), ITEM),
    "nested HTML": (lambda: b"q,a\nA?," + b"<div>" * 3_000 + b"</div>", "nested too deeply"),
    "HTML tags": (lambda: b"q,a\nA?," + b"<p></p>" * 20_000, "more tags than the limit"),
    "xlsx merged cells": (lambda: stuffed("sheet1.xml", b"<pageMargins", b'<mergeCell ref="A1:B9"/>'), PART),
    "xlsx rows": (lambda: stuffed("sheet1.xml", b"</sheetData>", b"<row><c><v>1</v></c></row>"), ROWS),
    "xlsx cells": (lambda: stuffed("sheet1.xml", b"</row></sheetData>", b"<c/>"), PART),
    "xlsx styles": (lambda: stuffed("styles.xml", b"</cellXfs>", b"<xf/>"), PART),
    "xlsx texts": (lambda: with_part("xl/sharedStrings.xml", b"<sst>" + many(b"<si><t>a</t></si>") + b"</sst>"), ROWS),
}


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="caps memory as Linux does")
def test_a_costly_file_ends_with_its_cause_under_a_cap_on_memory(tmp_path):
    for name, (make, _) in FILES.items():
        (tmp_path / name).write_bytes(make())
    done = subprocess.run([sys.executable, "-c", CAPPED, *FILES], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    for (name, (_, cause)), told in zip(FILES.items(), done.stdout.splitlines(), strict=True):
        assert cause in told, name
