"""`errata import` and `errata export`, and the handling of files that backups share."""

import base64
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, get_args

import click
from tqdm import tqdm

from errata.client import ApiError
from errata.errors import ErrataError
from errata.records.corrections import Status
from errata.transfer.exports import Format, write_workbook
from errata.transfer.files import Reading, read_file
from errata.transfer.options import BY_COMMAND, MEGABYTE, Options
from errata.transfer.plan import batches
from errata.transfer.rows import Offer, Result, Row, count_outcomes
from errata.transfer.texts import shown
from errata_cli.session import Session, with_session

STANDARD_STREAM = Path("-")


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Report what would happen, and change nothing.")
@click.option("--encoding", help="Of a text file that is not Unicode, such as windows-1252.")
@click.option("--delimiter", help='One character, or "tab".')
@click.option("--question-column", metavar="NAME|NUMBER", help="If the header does not tell.")
@click.option("--answer-column", metavar="NAME|NUMBER", help="If the header does not tell.")
@click.option("--header/--no-header", default=True, help="Without one, questions are in column 1 and answers in 2.")
@click.option("--sheet", help="Read only this sheet of a workbook.")
@click.option("--verbose", "-v", is_flag=True, help="List every row, not only those with something to say.")
@with_session
def import_file(session: Session, file: Path, dry_run: bool, verbose: bool, **options: Any) -> None:
    """Import corrections from a CSV, TSV, xlsx, JSON or JSONL FILE.

    Exits with 1 if a row was refused or the import stopped. Running it again is safe.
    """
    reading = _read(file, Options(**options))
    results: list[Result] = []
    stopped = None
    try:
        with tqdm(
            desc="Checking" if dry_run else "Importing", total=len(reading.rows), unit=" rows", disable=None
        ) as bar:
            for result in _send(session, reading.rows, dry_run):
                results.append(result)
                bar.update()
    except ApiError as error:
        stopped = {"code": error.code, "message": error.message}
    except KeyboardInterrupt:
        stopped = {"code": "interrupted", "message": "Interrupted."}

    left = reading.rows[len(results) :]
    results += [row for row in left if isinstance(row, Result) and row.outcome != "unchanged"]
    unfinished = [row for row in left if not isinstance(row, Result) or row.outcome == "unchanged"]
    counts = count_outcomes(results) | {"unfinished": len(unfinished)}
    report = {
        "ok": not (stopped or counts["refused"]),
        "dry_run": dry_run,
        "format": reading.format,
        "encoding": reading.encoding,
        "notes": reading.notes,
        "counts": counts,
        "rows": [result.model_dump() for result in results] + list(map(_unfinished, unfinished)),
    }
    lines = [*reading.notes, *(_line(result) for result in results if verbose or result.reason)]
    summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.items() if count or outcome != "unfinished")
    lines.append(f"Dry run, so nothing was changed: {summary}." if dry_run else f"{summary}.")
    session.show(report | ({"error": stopped} if stopped else {}), "\n".join(lines))
    if stopped:
        rest = f" The rows from {unfinished[0].where} on are unfinished; run it again." if unfinished else ""
        raise click.ClickException(stopped["message"] + rest)
    if counts["refused"]:
        sys.exit(1)


def _read(file: Path, options: Options) -> Reading:
    with plain_errors(file), sys.stdin.buffer if file == STANDARD_STREAM else file.open("rb") as source:
        return read_file(source.read(BY_COMMAND.megabytes * MEGABYTE + 1), options, BY_COMMAND)


def _send(session: Session, rows: Sequence[Row], dry_run: bool) -> Iterator[Result]:
    """A result for each row, in order."""
    for batch in batches(rows):
        waiting = [row.entry.model_dump(exclude_defaults=True) for row in batch if isinstance(row, Offer)]
        answered: list[dict[str, Any]] = []
        for row in batch:
            if isinstance(row, Result):
                yield row
                continue
            if not answered:
                answered = session.api.post("/api/import", {"rows": waiting, "dry_run": dry_run})["rows"]
                waiting = waiting[len(answered) :]
            yield Result.model_validate(answered.pop(0) | {"line": row.line, "sheet": row.sheet})


def _unfinished(row: Row) -> dict[str, Any]:
    question = shown(row.entry.original_question) if isinstance(row, Offer) else row.question
    reason = "The import stopped before this row was confirmed."
    return {
        "line": row.line,
        "sheet": row.sheet,
        "outcome": "unfinished",
        "reason": reason,
        "question": question,
        "id": None,
    }


def _line(result: Result) -> str:
    question = f' "{" ".join(result.question.split())[:60]}"' if result.question else ""
    return f"{result.where}{question}: {result.outcome}. {result.reason or ''}".rstrip()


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
