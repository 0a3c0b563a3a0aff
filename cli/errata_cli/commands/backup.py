"""`errata backup` and `errata restore`."""

import base64
import os
from pathlib import Path
from typing import IO, Any

import click
from tqdm import tqdm

from errata.client import ApiError
from errata.transfer.options import PIECE_BYTES
from errata_cli.commands.files import STANDARD_STREAM, download, plain_errors, written_whole
from errata_cli.commands.upkeep import wait_for_index
from errata_cli.session import Session, with_session

_REASONS = {
    "newer": "newer here",
    "revoked": "revoked since",
    "voted_out": "voted out since",
    "erased": "of end users who were erased since",
    "removed": "corrected or deleted since",
    "reviewed": "reviewed since",
}
_KEPT_SHOWN = 20


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@with_session
def backup(session: Session, file: Path) -> None:
    """Save everything that Errata has stored, in every space, to FILE."""
    _refuse_space("backup")
    entries = 0
    with written_whole(file) as target, tqdm(desc="Saving", unit=" entries", disable=None) as bar:
        for data, reply in download(session, "/api/backup"):
            target.write(data)
            bar.update(reply["entries"] - entries)
            entries = reply["entries"]
    if file != STANDARD_STREAM:
        name = click.format_filename(file)
        session.show({"ok": True, "file": name, "entries": entries}, f"Entries saved to {name}: {entries}.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="First delete everything that is there, in every space.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before --replace deletes.")
@click.option("--dry-run", is_flag=True, help="Check the file and report what would happen; change nothing.")
@click.option("--wait/--no-wait", default=True, help="Whether to follow the index's rebuild.  [default: wait]")
@with_session
def restore(session: Session, file: Path, replace: bool, yes: bool, dry_run: bool, wait: bool) -> None:
    """Load a backup FILE, and rebuild the index.

    It brings back what is missing, and keeps whatever is newer here, unless --replace is given. What was revoked or
    voted out always stays so. The whole file is checked before anything is written, and running it again is safe.
    """
    _refuse_space("restore")
    if replace and not (yes or dry_run):
        click.confirm(f"Delete everything at {session.api.url}, and put the backup in its place?", abort=True, err=True)
    with plain_errors(file), file.open("rb") as source:
        step = _send(session, source, {"replace": replace, "dry_run": dry_run})
    indexed = wait and not dry_run
    if indexed:
        try:
            wait_for_index(session)
        except ApiError as error:
            raise ApiError(
                503, "index_behind", f"The data is restored, but not yet indexed. {error.message}"
            ) from error
    counts = ", ".join(f"{count} {name}" for name, count in step["counts"].items())
    made = f"the backup of {step['created_at'][:16].replace('T', ' ')} UTC"
    lines = [
        f"Dry run of {made}, so nothing was changed." if dry_run else f"Restored {made}.",
        f"Entries: {counts}." + ("" if replace else " Whatever the backup does not hold stays as it is."),
        *_kept_lines(step),
        *([] if dry_run else ["The index is rebuilt." if wait else "The index's rebuild has started."]),
    ]
    report = {name: step[name] for name in ("created_at", "counts", "kept", "kept_entries")}
    session.show({"ok": True, "dry_run": dry_run, **report, "indexed": indexed}, "\n".join(lines))


def _kept_lines(step: dict[str, Any]) -> list[str]:
    if not step["kept"]:
        return []
    lines = [f"Kept: {', '.join(f'{count} {_REASONS[reason]}' for reason, count in step['kept'].items())}."]
    for entry in step["kept_entries"][:_KEPT_SHOWN]:
        name = " ".join(entry["name"].split())
        lines.append(f'  {entry["kind"]} "{name}" in {entry["space"]}: {_REASONS[entry["reason"]]}')
    if step["kept_entries"][_KEPT_SHOWN:]:
        lines.append(f"  and {len(step['kept_entries']) - _KEPT_SHOWN} more, which --json lists")
    return lines


def _send(session: Session, source: IO[bytes], options: dict[str, bool]) -> dict[str, Any]:
    size = source.seek(0, os.SEEK_END)
    step: dict[str, Any] = {"phase": "checking", "offset": 0, "cursor": None}
    kept_entries = []
    with tqdm(desc="Checking", total=size, unit="B", unit_scale=True, disable=None) as bar:
        while step["phase"] != "done":
            source.seek(step["offset"])
            data = base64.b64encode(b"" if step["phase"] == "clearing" else source.read(PIECE_BYTES)).decode()
            before = step
            try:
                step = session.api.post(
                    "/api/restore", {"data": data, "size": size, "cursor": step["cursor"], **options}
                )
            except ApiError as error:
                untouched = step["phase"] == "checking" or options["dry_run"]
                state = "Nothing was changed." if untouched else "The restore is unfinished; run it again."
                raise ApiError(error.status, error.code, f"{error.message} {state}") from error
            kept_entries += step["kept_entries"]
            if step["phase"] not in (before["phase"], "done") or step["offset"] < before["offset"]:
                bar.set_description(step["phase"].capitalize())
                bar.reset()
            else:
                bar.update(step["offset"] - before["offset"])
    return step | {"kept_entries": kept_entries}


def _refuse_space(command: str) -> None:
    context = click.get_current_context()
    if context.params.get("space") or context.meta.get("space"):
        raise click.UsageError(f"A {command} covers every space. For one space's corrections, use export and import.")
