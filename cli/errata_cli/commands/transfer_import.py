"""`errata import`."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from errata.client import ApiError
from errata.transfer.options import BY_COMMAND, MEGABYTE, Options
from errata.transfer.planning import batches
from errata.transfer.reading import Reading, read_file
from errata.transfer.rows import Offer, Result, Row, count_outcomes, shown
from errata_cli.commands.transfer_files import STANDARD_STREAM, plain_errors
from errata_cli.session import Session, with_session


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
