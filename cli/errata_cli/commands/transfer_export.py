"""`errata export`."""

import base64
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import click
from tqdm import tqdm

from errata.records.corrections import Status
from errata.transfer.workbook_writing import write_workbook
from errata.transfer.writing import Format
from errata_cli.commands.transfer_files import STANDARD_STREAM, written_whole
from errata_cli.session import Session, with_session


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
