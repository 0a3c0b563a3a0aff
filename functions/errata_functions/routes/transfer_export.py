"""Exporting corrections."""

from pydantic import Field

from errata.records.base import Model
from errata.records.corrections import Status
from errata.transfer.exporting import Selection, export_piece
from errata.transfer.writing import Format
from errata_functions.http.call import Call
from errata_functions.http.fields import Query, Reply, Tag
from errata_functions.http.routes import Routes
from errata_functions.routes.transfer_pieces import Cursor, PieceOut, cursor_for, resumed, to_base64

routes = Routes()
_MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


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


@routes.get("/api/export", "admin")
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
