"""Importing corrections: as rows, or as a file that is uploaded, read and then run."""

from typing import Any

from pydantic import Field

from errata.records.base import Model
from errata.transfer import uploads
from errata.transfer.documents import read_objects
from errata.transfer.importing import import_rows
from errata.transfer.options import BY_UPLOAD, PIECE_BYTES, Options
from errata.transfer.planning import BATCH_ROWS, reconciled
from errata.transfer.reading import read_file
from errata.transfer.rows import Result, count_outcomes
from errata_functions.http.call import Call
from errata_functions.http.fields import Body, Id, Reply
from errata_functions.http.routes import Routes
from errata_functions.routes.transfer_pieces import Cursor, PieceIn, cursor_for, from_base64, resumed

routes = Routes()
_SECONDS = 15


class ImportBody(Body):
    rows: list[Any] = Field(max_length=BATCH_ROWS, description="Objects, as on the lines of a JSONL file.")
    dry_run: bool = False


class UploadBody(Body):
    data: PieceIn
    size: int = Field(ge=0, description="Of the whole file, in bytes.")
    part: int = Field(0, ge=0, description=f"Counts from 0. Every part but the last has {PIECE_BYTES} bytes.")
    upload_id: Id | None = Field(None, description="As the first part's reply gave it.")


class ReadBody(Body):
    upload_id: Id
    encoding: str | None = Field(None, max_length=200)
    delimiter: str | None = Field(None, max_length=200)
    question_column: str | None = Field(None, max_length=200, description="A name, or a number from 1.")
    answer_column: str | None = Field(None, max_length=200)
    sheet: str | None = Field(None, max_length=200)
    header: bool = Field(True, description="False if the file has no header row.")


class RunBody(Body):
    import_id: Id
    dry_run: bool = False
    cursor: Cursor = None


class Uploaded(Reply):
    upload_id: str


class FileRead(Reply):
    import_id: str
    rows: int
    format: str
    encoding: str | None
    notes: list[str] = Field(description="What was assumed or left out.")


class ImportResults(Reply):
    dry_run: bool
    rows: list[Result]
    counts: dict[str, int] = Field(description="This call's rows, by outcome.")


class RowsImported(ImportResults):
    finished: bool = Field(description="False if only the first rows have a result: send the others again.")
    notes: list[str]


class ImportStep(ImportResults):
    next_cursor: str | None


class _NextRow(Model):
    batch: int = 0
    row: int = 0


@routes.post("/api/import", "admin")
def import_objects(call: Call, body: ImportBody) -> RowsImported:
    """Import a batch of rows. A result's line is the row's place in the batch, from 1."""
    notes: list[str] = []
    rows = reconciled(read_objects(enumerate(body.rows, 1), Options(), notes))
    results = import_rows(call.space, rows, dry_run=body.dry_run, seconds=_SECONDS)
    counts, finished = count_outcomes(results), len(results) == len(rows)
    return RowsImported(dry_run=body.dry_run, rows=results, counts=counts, finished=finished, notes=notes)


@routes.post("/api/import/uploads", "admin")
def upload_piece(call: Call, body: UploadBody) -> Uploaded:
    """Upload a part of a file to import."""
    upload_id = uploads.save_piece(call.space, body.upload_id, body.part, body.size, from_base64(body.data))
    return Uploaded(upload_id=upload_id)


@routes.post("/api/import/read", "admin")
def read_upload(call: Call, body: ReadBody) -> FileRead:
    """Read an uploaded file into rows, and import none of them yet."""
    options = Options(**body.model_dump(exclude={"upload_id"}))
    reading = read_file(uploads.uploaded_file(call.space, body.upload_id), options, BY_UPLOAD)
    return FileRead(
        import_id=uploads.save_rows(call.space, reading.rows),
        rows=len(reading.rows),
        format=reading.format,
        encoding=reading.encoding,
        notes=reading.notes,
    )


@routes.post("/api/import/run", "admin")
def run_import(call: Call, body: RunBody) -> ImportStep:
    """Import the next rows of a file that was read."""
    purpose = f"import {body.import_id} {body.dry_run}"
    at = resumed(call, purpose, body.cursor, _NextRow())
    batch = uploads.saved_batch(call.space, body.import_id, at.batch)
    results = import_rows(call.space, batch.rows[at.row :], dry_run=body.dry_run, seconds=_SECONDS)
    at.row += len(results)
    if at.row == len(batch.rows):
        at = _NextRow(batch=at.batch + 1)
    cursor = None if batch.last and at.batch > batch.number else cursor_for(call, purpose, at)
    return ImportStep(dry_run=body.dry_run, rows=results, counts=count_outcomes(results), next_cursor=cursor)
