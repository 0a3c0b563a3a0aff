"""The audit log."""

import csv
import io
from typing import Literal

from pydantic import Field

from errata import audit, limits
from errata.records.audit import Thing
from errata.transfer.texts import guarded
from errata_functions.http.call import Call
from errata_functions.http.fields import Moment, Page, PageQuery, Reply, ValidFrom, ValidUntil
from errata_functions.http.routes import Routes
from errata_functions.routes.pieces import PieceOut, to_base64

routes = Routes()


class AuditQuery(PageQuery):
    actor: str | None = Field(None, max_length=2 * limits.NAME_CHARS, description="A name, or a key's or token's id.")
    thing: str | None = Field(None, max_length=limits.SOURCE_CHARS, description="A kind of thing, or one thing's id.")
    action: str | None = Field(None, max_length=limits.NAME_CHARS)
    since: ValidFrom = None
    until: ValidUntil = Field(None, description="A bare date includes that day.")

    def search(self, call: Call) -> audit.Search:
        return audit.Search(call.listed_spaces, self.actor, self.thing, self.action, self.since or 0, self.until)


class ExportQuery(AuditQuery):
    limit: int = Field(1_000, ge=1, le=1_000)
    format: Literal["csv", "jsonl"] = "csv"


class Line(Reply):
    id: str
    at: Moment
    space: str = Field(description="* for what concerns several.")
    actor: str = Field(description="admin, person:NAME, app:KEY_ID, user:NAME, visitor:ID, erased, or errata itself.")
    credential: str | None = Field(description="The key, the personal token or the sign-in's subject behind the actor.")
    action: str
    thing: Thing
    thing_id: str
    name: str | None
    fields: list[str] = Field(description="Those that changed.")
    version: int | None
    cause: str | None

    def cells(self) -> list[str]:
        values = self.model_dump(mode="json") | {"fields": " ".join(self.fields), "version": self.version or ""}
        return [guarded(value) if isinstance(value, str) else str(value or "") for value in values.values()]


class AuditPiece(Reply):
    data: PieceOut
    file_name: str
    next_cursor: str | None


@routes.get("/api/audit", "admin")
def list_audit_log(call: Call, query: AuditQuery) -> Page[Line]:
    """List who changed what and when, newest first: in all your spaces, or with ?space= in one."""
    found = audit.search(call.ports.store, query.search(call), call.resume(query), query.limit)
    return call.page([Line.model_validate(line) for line in found.items], found.after)


@routes.get("/api/audit/export", "admin")
def export_audit_log(call: Call, query: ExportQuery) -> AuditPiece:
    """Get the next piece of the audit log as a file."""
    found = audit.search(call.ports.store, query.search(call), call.resume(query), query.limit)
    lines = [Line.model_validate(line) for line in found.items]
    text = _csv(lines, first=not query.cursor) if query.format == "csv" else _json_lines(lines)
    return AuditPiece(
        data=to_base64(text.encode()),
        file_name=f"errata-audit.{query.format}",
        next_cursor=call.page([], found.after).next_cursor,
    )


def _csv(lines: list[Line], *, first: bool) -> str:
    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    if first:
        file.write("\ufeff")  # or Excel takes it for a legacy encoding
        writer.writerow(Line.model_fields)
    writer.writerows(line.cells() for line in lines)
    return file.getvalue()


def _json_lines(lines: list[Line]) -> str:
    return "".join(f"{line.model_dump_json()}\n" for line in lines)
