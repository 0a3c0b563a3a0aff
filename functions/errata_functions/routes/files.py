"""Importing and exporting corrections. A file is uploaded, read and then run."""

from typing import Annotated, Any

from pydantic import Field

from errata.records.base import Model, new_token
from errata.records.corrections import Status
from errata.transfer import undo, uploads
from errata.transfer.documents import read_objects
from errata.transfer.exports import Format, Selection, export_piece, write_refused
from errata.transfer.files import as_rows, columns_of, notes_of, read_file
from errata.transfer.imports import import_rows
from errata.transfer.options import BY_UPLOAD, PIECE_BYTES, Findings, Options
from errata.transfer.plan import BATCH_ROWS, reconciled
from errata.transfer.rows import Result, count_outcomes
from errata_functions.http.call import Call
from errata_functions.http.fields import Body, Id, Moment, Page, PageQuery, Query, Reply, Tag
from errata_functions.http.routes import Routes
from errata_functions.routes.pieces import Cursor, PieceIn, PieceOut, cursor_for, from_base64, resumed, to_base64

routes = Routes()
FileName = Annotated[str, Field(max_length=255)]
_SECONDS = 15
_MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


class ImportBody(Body):
    rows: list[Any] = Field(max_length=BATCH_ROWS, description="Objects, as on the lines of a JSONL file.")
    dry_run: bool = False
    import_id: Id | None = Field(None, description="The same for all batches that are to be undone together.")
    file_name: FileName = ""
    keep_html: bool = False


class UploadBody(Body):
    data: PieceIn
    size: int = Field(ge=0, description="Of the whole file, in bytes.")
    part: int = Field(0, ge=0, description=f"Counts from 0. Every part but the last has {PIECE_BYTES} bytes.")
    upload_id: Id | None = Field(None, description="As the first part's reply gave it.")


class ReadBody(Body):
    upload_id: Id
    encoding: str | None = Field(None, max_length=200)
    delimiter: str | None = Field(None, max_length=200)
    quotes: bool | None = Field(None, description="False if double quotes are text, and enclose no cell.")
    question_column: str | None = Field(None, max_length=200, description="A name, or a number from 1.")
    answer_column: str | None = Field(None, max_length=200)
    columns: dict[FileName, FileName] = Field({}, max_length=200, description='The field that each holds, or "ignore".')
    sheet: str | None = Field(None, max_length=200)
    header: bool = Field(True, description="False if the file has no header row.")
    keep_html: bool = Field(False, description="Answers in HTML stay as they are, and show their tags.")
    file_name: FileName = ""

    def options(self) -> Options:
        return Options(**self.model_dump(exclude={"upload_id", "file_name"}))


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


class FileColumn(Reply):
    name: str
    field: str | None = Field(description="Null if it is ignored.")
    sample: str


class FileColumns(Reply):
    columns: list[FileColumn]


class ImportResults(Reply):
    import_id: str
    dry_run: bool
    rows: list[Result]
    counts: dict[str, int] = Field(description="This call's rows, by outcome.")


class RowsImported(ImportResults):
    finished: bool = Field(description="False if only the first rows have a result: send the others again.")
    notes: list[str]


class ImportStep(ImportResults):
    refused_csv: str = Field(description="Joined with the other steps', a file of the refused rows and their reasons.")
    next_cursor: str | None


class ImportView(Reply):
    id: str
    file_name: str
    imported_by: str
    imported_at: Moment
    created: int
    updated: int
    undone: int = Field(description="How many of those changes have been undone.")


class UndoBody(Body):
    cursor: Cursor = None


class UndoStep(Reply):
    removed: int
    restored: int
    left: list[undo.Undone] = Field(description="Corrections that someone has changed since, and that stay.")
    next_cursor: str | None


class _NextStep(Model):
    after: str | None = None


class _NextRow(Model):
    batch: int = 0
    row: int = 0


@routes.post("/api/import", "reviewer")
def import_objects(call: Call, body: ImportBody) -> RowsImported:
    """Import a batch of rows. A result's line is the row's place in the batch, from 1."""
    options, findings, import_id = Options(keep_html=body.keep_html), Findings(), body.import_id or new_token()
    rows = reconciled(as_rows(read_objects(enumerate(body.rows, 1), options, findings), options, findings))
    results = import_rows(call.space, rows, import_id, body.file_name, dry_run=body.dry_run, seconds=_SECONDS)
    return RowsImported(
        import_id=import_id,
        dry_run=body.dry_run,
        rows=results,
        counts=count_outcomes(results),
        finished=len(results) == len(rows),
        notes=notes_of(findings),
    )


@routes.post("/api/import/uploads", "reviewer")
def upload_piece(call: Call, body: UploadBody) -> Uploaded:
    """Upload a part of a file to import."""
    upload_id = uploads.save_piece(call.space, body.upload_id, body.part, body.size, from_base64(body.data))
    return Uploaded(upload_id=upload_id)


@routes.post("/api/import/columns", "reviewer")
def list_columns(call: Call, body: ReadBody) -> FileColumns:
    """List an uploaded file's columns, and the field that each would be read as."""
    columns = columns_of(uploads.uploaded_file(call.space, body.upload_id), body.options(), BY_UPLOAD)
    return FileColumns(columns=[FileColumn(**vars(column)) for column in columns])


@routes.post("/api/import/read", "reviewer")
def read_upload(call: Call, body: ReadBody) -> FileRead:
    """Read an uploaded file into rows, and import none of them yet."""
    reading = read_file(uploads.uploaded_file(call.space, body.upload_id), body.options(), BY_UPLOAD)
    return FileRead(
        import_id=uploads.save_rows(call.space, reading.rows, body.file_name),
        rows=len(reading.rows),
        format=reading.format,
        encoding=reading.encoding,
        notes=reading.notes,
    )


@routes.post("/api/import/run", "reviewer")
def run_import(call: Call, body: RunBody) -> ImportStep:
    """Import the next rows of a file that was read."""
    purpose = f"import {body.import_id} {body.dry_run}"
    at = resumed(call, purpose, body.cursor, _NextRow())
    batch = uploads.saved_batch(call.space, body.import_id, at.batch)
    results = import_rows(
        call.space, batch.rows[at.row :], body.import_id, batch.file_name, dry_run=body.dry_run, seconds=_SECONDS
    )
    at.row += len(results)
    if at.row == len(batch.rows):
        at = _NextRow(batch=at.batch + 1)
    cursor = None if batch.last and at.batch > batch.number else cursor_for(call, purpose, at)
    return ImportStep(
        import_id=body.import_id,
        dry_run=body.dry_run,
        rows=results,
        counts=count_outcomes(results),
        refused_csv=write_refused(results, first=not body.cursor).decode(),
        next_cursor=cursor,
    )


@routes.get("/api/imports", "viewer")
def list_imports(call: Call, query: PageQuery) -> Page[ImportView]:
    """List the imports that can still be undone, the latest first."""
    found = undo.list_imports(call.space, call.resume(query), query.limit)
    return call.page([ImportView.model_validate(one) for one in found.items], found.after)


@routes.post("/api/imports/{id}/undo", "reviewer")
def undo_import(call: Call, id: str, body: UndoBody) -> UndoStep:
    """Take back the next changes of an import: remove what it created, and restore what it updated."""
    purpose = f"undo {call.space_name} {id}"
    done, after = undo.undo_next(call.space, id, resumed(call, purpose, body.cursor, _NextStep()).after, _SECONDS)
    return UndoStep(
        removed=sum(one.outcome == "removed" for one in done),
        restored=sum(one.outcome == "restored" for one in done),
        left=[one for one in done if one.outcome == "left"],
        next_cursor=after and cursor_for(call, purpose, _NextStep(after=after)),
    )


class ExportQuery(Query):
    format: Format = "jsonl"
    status: Status | None = None
    tag: Tag | None = None
    cursor: Cursor = None


class ExportPiece(Reply):
    data: PieceOut
    rows: int
    file_name: str
    media_type: str
    whole_file: bool = Field(description="True if each piece is a file of its own; otherwise join the pieces.")
    next_cursor: str | None


class _NextPiece(Model):
    number: int = 1
    after: str | None = None


@routes.get("/api/export", "viewer")
def export(call: Call, query: ExportQuery) -> ExportPiece:
    """Get the next piece of a file of this space's corrections."""
    selection = Selection(query.format, query.status, query.tag)
    purpose = f"export {call.space_name} {selection}"
    at = resumed(call, purpose, query.cursor, _NextPiece())
    piece = export_piece(call.space, selection, at.after)
    whole_file = query.format == "xlsx"
    number = f"-{at.number}" if whole_file and (piece.after or at.number > 1) else ""
    ending = f"-{query.format}.jsonl" if selection.for_training else f".{query.format}"
    return ExportPiece(
        data=to_base64(piece.data),
        rows=piece.rows,
        file_name=f"errata-{call.space_name}{number}{ending}",
        media_type=_MEDIA_TYPES.get(query.format, "application/jsonl"),
        whole_file=whole_file,
        next_cursor=piece.after and cursor_for(call, purpose, _NextPiece(number=at.number + 1, after=piece.after)),
    )
