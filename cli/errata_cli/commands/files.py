"""`errata import`, `imports` and `export`, and the handling of files that backups share."""

import base64
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import unified_diff
from itertools import islice
from pathlib import Path
from typing import IO, Any, get_args

import click
from tqdm import tqdm

from errata.client import ApiError
from errata.errors import ErrataError
from errata.records.base import new_token
from errata.records.corrections import Status
from errata.transfer.exports import Format, write_refused, write_workbook
from errata.transfer.files import Reading, read_file
from errata.transfer.options import BY_COMMAND, MEGABYTE, Options
from errata.transfer.plan import batches
from errata.transfer.rows import Offer, Result, Row, count_outcomes
from errata_cli.session import Session, command_group, with_session

STANDARD_STREAM = Path("-")


def _mapping(context: click.Context, option: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    if wrong := next((pair for pair in given if "=" not in pair), None):
        raise click.BadParameter(f'"{wrong}" must name a column and a field, such as "Reply=answer".')
    return {name.strip(): field.strip() for name, _, field in (pair.rpartition("=") for pair in given)}


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Show what would be added and changed, and change nothing.")
@click.option("--refused", type=click.Path(dir_okay=False, path_type=Path), help="Write refused rows to this CSV file.")
@click.option("--encoding", help="Of a text file that is not Unicode, such as windows-1252.")
@click.option("--delimiter", help='One character, or "tab".')
@click.option("--quotes/--no-quotes", default=None, help="Whether double quotes enclose cells, or are plain text.")
@click.option("--question-column", metavar="NAME|NUMBER", help="If the header does not tell.")
@click.option("--answer-column", metavar="NAME|NUMBER", help="If the header does not tell.")
@click.option(
    "--column",
    "columns",
    metavar="NAME=FIELD",
    multiple=True,
    callback=_mapping,
    help="What any column holds: a field such as tags, context.KEY or ignore. Can be repeated.",
)
@click.option("--header/--no-header", default=True, help="Without one, questions are in column 1 and answers in 2.")
@click.option("--sheet", help="Read only this sheet of a workbook.")
@click.option("--keep-html", is_flag=True, help="Do not turn answers in HTML into Markdown.")
@click.option("--verbose", "-v", is_flag=True, help="List every row, not only those with something to say.")
@with_session
def import_file(
    session: Session, file: Path, dry_run: bool, refused: Path | None, verbose: bool, **options: Any
) -> None:
    """Import corrections from a CSV, TSV, xlsx, JSON, JSONL, Markdown or .qna FILE.

    Exits with 1 if a row was refused or the import stopped. Running it again is safe.
    """
    if refused and refused.resolve() == file.resolve():
        raise click.UsageError("--refused would overwrite FILE; give another name.")
    reading = _read(file, Options(**options))
    request = {"dry_run": dry_run, "import_id": new_token(), "file_name": click.format_filename(file.name)[:255]}
    results, stopped = _import(session, reading.rows, request)

    left = reading.rows[len(results) :]
    results += [row for row in left if isinstance(row, Result) and row.outcome != "unchanged"]
    unfinished = [row for row in left if not isinstance(row, Result) or row.outcome == "unchanged"]
    counts = count_outcomes(results) | {"unfinished": len(unfinished)}
    can_be_undone = not dry_run and (counts["created"] or counts["updated"])
    report = {
        "ok": not (stopped or counts["refused"]),
        "dry_run": dry_run,
        "import_id": request["import_id"] if can_be_undone else None,
        "format": reading.format,
        "encoding": reading.encoding,
        "notes": reading.notes,
        "counts": counts,
        "rows": [*map(Result.model_dump, results), *map(_unfinished, unfinished)] if session.as_json else [],
    }
    lines = [*reading.notes, *(_described(result) for result in results if verbose or dry_run or result.reason)]
    summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.items() if count or outcome != "unfinished")
    lines.append(f"Dry run, so nothing was changed: {summary}." if dry_run else f"{summary}.")
    session.show(report | ({"error": stopped} if stopped else {}), "\n".join(lines))
    if can_be_undone and not session.as_json:
        space = f" --space {session.api.space}" if session.api.space else ""
        click.echo(f"To undo it: errata imports undo {request['import_id']}{space}", err=True)
    if refused:
        with written_whole(refused) as target:
            target.write(write_refused(results, first=True))
    if stopped:
        rest = f" The rows from {unfinished[0].where} on are unfinished; run it again." if unfinished else ""
        raise click.ClickException(stopped["message"] + rest)
    if counts["refused"]:
        sys.exit(1)


def _read(file: Path, options: Options) -> Reading:
    with plain_errors(file), sys.stdin.buffer if file == STANDARD_STREAM else file.open("rb") as source:
        data = source.read(BY_COMMAND.megabytes * MEGABYTE + 1)
        with tqdm(desc="Reading", unit=" rows", disable=None, leave=False) as bar:
            return read_file(data, options, BY_COMMAND, bar.update)


def _import(session: Session, rows: list[Row], request: dict[str, Any]) -> tuple[list[Result], dict[str, str] | None]:
    """The results of the first rows, and what stopped the rest."""
    results: list[Result] = []
    try:
        with tqdm(
            desc="Checking" if request["dry_run"] else "Importing", total=len(rows), unit=" rows", disable=None
        ) as bar:
            for result in _send(session, rows, request):
                results.append(result)
                bar.update()
    except ApiError as error:
        return results, {"code": error.code, "message": error.message}
    except KeyboardInterrupt:
        return results, {"code": "interrupted", "message": "Interrupted."}
    return results, None


def _send(session: Session, rows: Sequence[Row], request: dict[str, Any]) -> Iterator[Result]:
    """A result for each row, in order."""
    for batch in batches(rows):
        waiting = [row.as_object() for row in batch if isinstance(row, Offer)]
        answered: list[dict[str, Any]] = []
        for row in batch:
            if isinstance(row, Result):
                yield row
                continue
            if not answered:
                # Whatever was to become Markdown already has.
                answered = session.api.post("/api/import", request | {"rows": waiting, "keep_html": True})["rows"]
                waiting = waiting[len(answered) :]
            result = answered.pop(0)
            place = row.ended(result["outcome"], result["reason"]).model_dump(include={"line", "sheet", "reason"})
            yield Result.model_validate(result | place)


def _unfinished(row: Row) -> dict[str, Any]:
    result = row.ended("unchanged") if isinstance(row, Offer) else row
    reason = "The import stopped before this row was confirmed."
    return result.model_dump() | {"outcome": "unfinished", "reason": reason, "id": None}


def _described(result: Result) -> str:
    question = f' "{" ".join(result.question.split())[:60]}"' if result.question else ""
    lines = [f"{result.where}{question}: {result.outcome}. {result.reason or ''}".rstrip()]
    for name, change in (result.changes or {}).items():
        difference = unified_diff(change.before.splitlines(), change.after.splitlines(), lineterm="", n=1)
        lines += [f"  {name}", *(f"    {line[0]} {line[1:]}" for line in islice(difference, 2, None) if line[0] != "@")]
    return "\n".join(lines)


imports = command_group("imports", "List the latest imports, and undo one.")


@imports.command("list")
@with_session
def list_imports(session: Session) -> None:
    """List the imports that can still be undone, the latest first."""
    columns = ("id", "file_name", "imported_by", "imported_at", "created", "updated", "undone")
    session.show_list(session.api.items("/api/imports"), *columns)


@imports.command()
@click.argument("id")
@with_session
def undo(session: Session, id: str) -> None:
    """Remove what an import created, and restore what it updated. What someone has changed since stays."""
    path = f"/api/imports/{session.full_id('/api/imports', id)}/undo"
    total: dict[str, Any] = {"removed": 0, "restored": 0, "left": []}
    cursor = None
    with tqdm(desc="Undoing", unit=" rows", disable=None) as bar:
        while True:
            step = session.api.post(path, {"cursor": cursor})
            for name in total:
                total[name] += step[name]
            bar.update(step["removed"] + step["restored"] + len(step["left"]))
            if not (cursor := step["next_cursor"]):
                break
    lines = [f'"{one["question"] or one["id"]}" stays. {one["reason"]}' for one in total["left"]]
    summary = f"{total['removed']} removed, {total['restored']} restored, {len(lines)} left."
    session.show(total, "\n".join([*lines, summary]))


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@click.option("--output", "-o", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), help="Same as FILE.")
@click.option("--format", type=click.Choice(get_args(Format)), help="[default: as FILE ends, or jsonl]")
@click.option("--status", type=click.Choice(get_args(Status)), help="Only corrections with this status.")
@click.option("--tag", help="Only corrections with this tag.")
@with_session
def export(session: Session, file: Path | None, output: Path | None, format: str | None, **filters: str | None) -> None:
    """Write a space's corrections to FILE, or to standard output.

    jsonl, csv and xlsx import back unchanged. finetune (chats) and pairs (chosen and rejected answers) are training
    data, of live corrections only.
    """
    if file and output:
        raise click.UsageError("Give either FILE or --output.")
    path = file or output or STANDARD_STREAM
    format = format or {".csv": "csv", ".xlsx": "xlsx"}.get(path.suffix.lower(), "jsonl")
    if path == STANDARD_STREAM and format == "xlsx" and sys.stdout.isatty():
        raise click.UsageError("A workbook is not for a terminal; give a FILE.")
    if path == STANDARD_STREAM and session.as_json and format in ("csv", "xlsx"):
        raise click.UsageError(f"--json and the {format} cannot both go to standard output; give a FILE.")

    # One workbook of any size is made here; the server's would have to fit a reply.
    pieces = download(session, "/api/export", format="jsonl" if format == "xlsx" else format, **filters)
    rows, held = 0, []
    with written_whole(path) as target, tqdm(desc="Exporting", unit=" rows", disable=None) as bar:
        for data, reply in pieces:
            if format == "xlsx":
                held += [json.loads(line) for line in data.splitlines()]
            else:
                target.write(data)
            rows += reply["rows"]
            bar.update(reply["rows"])
        if format == "xlsx":
            target.write(write_workbook(held))
    if path != STANDARD_STREAM:
        name = click.format_filename(path)
        session.show({"ok": True, "file": name, "format": format, "rows": rows}, f"Rows written to {name}: {rows}.")


def download(session: Session, route: str, **query: Any) -> Iterator[tuple[bytes, dict[str, Any]]]:
    """Each piece of a file, with the reply that brought it."""
    cursor = None
    while True:
        reply = session.api.get(route, cursor=cursor, **query)
        yield base64.b64decode(reply["data"]), reply
        if not (cursor := reply["next_cursor"]):
            return


@contextmanager
def plain_errors(path: Path) -> Iterator[None]:
    """A fault in the user's file is reported as the server would report it, in JSON too."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ApiError(400, "file_error", f"{click.format_filename(path)}: {error.strerror or error}.") from error
    except ErrataError as error:
        raise ApiError(error.status, error.code, error.message) from error


@contextmanager
def written_whole(path: Path) -> Iterator[IO[bytes]]:
    """The file appears complete or not at all, and only its owner can read it."""
    with plain_errors(path):
        if path == STANDARD_STREAM:
            yield sys.stdout.buffer
        elif path.exists() and not path.is_file():
            with path.open("wb") as device:
                yield device
        else:
            with _replacing(path.resolve()) as file:
                yield file


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".errata-", suffix=".partial")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
