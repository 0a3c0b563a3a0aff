"""Moves files through the API as the console does, and makes workbooks."""

import base64
import io
import zipfile

import pytest
from openpyxl import Workbook

from errata.errors import ErrataError
from errata.transfer.files import read_file
from errata.transfer.options import BY_COMMAND, PIECE_BYTES, Options
from errata.transfer.rows import Offer

CONTENT = (
    *("original_question", "correct_answer", "question_variants", "tags", "correct_answer_source"),
    *("wrong_answer", "wrong_answer_sources", "counter_examples", "status"),
    *("context", "valid_from", "valid_until", "private_wordings"),
)


def encoded(data):
    return base64.b64encode(data).decode()


def upload(admin, data):
    data, upload_id = data.encode() if isinstance(data, str) else data, None
    for part, start in enumerate(range(0, len(data) or 1, PIECE_BYTES)):
        body = {"data": encoded(data[start : start + PIECE_BYTES]), "part": part, "size": len(data)}
        upload_id = admin.post("/api/import/uploads", body | {"upload_id": upload_id})["upload_id"]
    return upload_id


def import_steps(admin, data, dry_run=False, **options):
    read = admin.post("/api/import/read", {"upload_id": upload(admin, data), **options})
    steps, cursor = [], None
    while not steps or cursor:
        body = {"import_id": read["import_id"], "dry_run": dry_run, "cursor": cursor}
        steps.append(admin.post("/api/import/run", body))
        cursor = steps[-1]["next_cursor"]
    assert sum(len(step["rows"]) for step in steps) == read["rows"]
    return steps


def import_file(admin, data, dry_run=False, **options):
    """Every row's result."""
    return [row for step in import_steps(admin, data, dry_run, **options) for row in step["rows"]]


def read(data, allowance=BY_COMMAND, **options):
    return read_file(data.encode() if isinstance(data, str) else data, Options(**options), allowance)


def told(data, **options):
    """A row's question and answer, or its line and outcome."""
    return [
        (row.entry.original_question, row.entry.correct_answer) if isinstance(row, Offer) else (row.line, row.outcome)
        for row in read(data, **options).rows
    ]


def refusal(data, *arguments, **options):
    with pytest.raises(ErrataError) as raised:
        read(data, *arguments, **options)
    return raised.value.message


def outcomes(results):
    return [result["outcome"] for result in results]


def pieces(admin, path, **query):
    page = admin.get(path, **query)
    more = pieces(admin, path, **query | {"cursor": page["next_cursor"]}) if page["next_cursor"] else []
    return [base64.b64decode(page["data"]), *more]


def download(admin, path, **query):
    return b"".join(pieces(admin, path, **query))


def restore(admin, data, **options):
    """The last response, be it an error."""
    step = {"offset": 0, "cursor": None}
    while True:
        piece = encoded(data[step["offset"] : step["offset"] + PIECE_BYTES])
        body = {"data": piece, "size": len(data), "cursor": step["cursor"], **options}
        response = admin.send("POST", "/api/restore", body)
        if response.status != 200 or not (step := response.json)["cursor"]:
            return response


def contents(admin):
    """What people wrote in each correction, by id."""
    return {item["id"]: {name: item[name] for name in CONTENT} for item in admin.items("/api/corrections")}


def workbook(finish=None, **sheets):
    """A cell is a value, or a value and its number format. `finish` is given each sheet."""
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for number, row in enumerate(rows, 1):
            for place, given in enumerate(row, 1):
                cell = sheet.cell(number, place, given[0] if isinstance(given, tuple) else given)
                if isinstance(given, tuple):
                    cell.number_format = given[1]
        if finish:
            finish(sheet)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def repacked(book, part, change):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name.endswith(part) else old.read(name))
    return file.getvalue()
