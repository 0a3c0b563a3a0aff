"""Backup and restore of every space."""

from datetime import UTC, datetime

from pydantic import Field

from errata.transfer.backup import Progress, backup_piece
from errata.transfer.precedence import Kept, Reason
from errata.transfer.restore import Counts, Phase, Restore, advance
from errata_functions.http.call import Call
from errata_functions.http.fields import Body, Moment, Query, Reply
from errata_functions.http.routes import Routes
from errata_functions.routes.pieces import (
    Cursor,
    PieceIn,
    PieceOut,
    cursor_for,
    from_base64,
    resumed,
    to_base64,
)

routes = Routes()


class BackupQuery(Query):
    cursor: Cursor = None


class BackupPiece(Reply):
    data: PieceOut
    entries: int = Field(description="So far.")
    file_name: str
    next_cursor: str | None


class RestoreBody(Body):
    data: PieceIn
    size: int = Field(ge=0, description="Of the whole file, in bytes.")
    cursor: Cursor = None
    replace: bool = Field(False, description="Delete everything first, but what was revoked or voted out stays so.")
    dry_run: bool = False


class RestoreStep(Reply):
    phase: Phase
    offset: int = Field(description="Where in the file the next call's data starts.")
    cursor: str | None = Field(description="Null when the restore is done.")
    created_at: Moment | None = Field(description="When the backup was made.")
    counts: Counts = Field(description="So far.")
    kept: dict[Reason, int] = Field(description="So far: why entries were not put back as the backup has them.")
    kept_entries: list[Kept] = Field(description="The keys, corrections, cached answers and memos that this call kept.")


@routes.get("/api/backup", "owner")
def backup(call: Call, query: BackupQuery) -> BackupPiece:
    """Get the next piece of a backup of every space."""
    progress = resumed(call, "backup", query.cursor, Progress())
    data = backup_piece(call.ports, progress)
    return BackupPiece(
        data=to_base64(data),
        entries=progress.entries,
        file_name=f"errata-backup-{datetime.fromtimestamp(call.ports.now(), UTC):%Y-%m-%d}.jsonl",
        next_cursor=None if progress.part == "done" else cursor_for(call, "backup", progress),
    )


@routes.post("/api/restore", "owner")
def restore(call: Call, body: RestoreBody) -> RestoreStep:
    """Take the next step of a restore.

    Start with the beginning of the file, and then send it from each reply's offset, with its cursor. The file is
    asked for more than once: to check it, and to write it.
    """
    purpose = f"restore {body.size} {body.replace} {body.dry_run}"
    start = Restore(file_size=body.size, replace=body.replace, dry_run=body.dry_run, actor=call.caller.actor)
    state = resumed(call, purpose, body.cursor, start)
    kept_entries = advance(call.ports, state, from_base64(body.data))
    step = {
        "phase": state.phase,
        "offset": state.position.offset,
        "cursor": None if state.phase == "done" else cursor_for(call, purpose, state),
        "created_at": (state.checked or state.position).created_at,
        "counts": state.counts,
        "kept": state.kept,
        "kept_entries": kept_entries,
    }
    return RestoreStep.model_validate(step)
