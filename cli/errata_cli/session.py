"""What every client command shares: its options, its client, and how it prints."""

import json
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any
from urllib.parse import urlsplit

import click

from errata import limits
from errata.client import ApiError, Client
from errata.settings import Settings, connection_settings, is_loopback
from errata.wiring.folders import admin_token_file

SHORT_ID = 12
# What users typed must not steer the admin's terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Session:
    api: Client
    as_json: bool

    def show(self, data: Any, text: str) -> None:
        click.echo(json.dumps(data, indent=2) if self.as_json else _CONTROL.sub("", text))

    def show_record(self, record: Mapping[str, Any]) -> None:
        lines = [f"{name}: {_plain(value)}" for name, value in record.items() if value not in (None, [])]
        self.show(record, "\n".join(lines))

    def show_list(self, items: Iterable[Mapping[str, Any]], *columns: str) -> None:
        rows = list(items)
        cells = [[str(row[name])[:SHORT_ID] if name == "id" else _plain(row[name]) for name in columns] for row in rows]
        self.show({"items": rows, "next_cursor": None}, table(columns, cells) if rows else "None.")

    def full_id(self, list_path: str, given: str) -> str:
        """Lists show the start of an id, and that is enough to name it."""
        if len(given) > SHORT_ID:
            return given
        ids = [item["id"] for item in self.api.items(list_path) if item["id"].startswith(given)] if given else []
        if len(ids) != 1:
            raise click.ClickException(f"{len(ids) or 'No'} ids start with {given!r}.")
        return str(ids[0])

    def change_all(self, list_path: str, ids: Sequence[str], **change: Any) -> None:
        """Through the list's bulk route. Exits with 1 if any of them failed."""
        full = [self.full_id(list_path, id) for id in ids]
        batches = (full[start : start + limits.BULK_ITEMS] for start in range(0, len(full), limits.BULK_ITEMS))
        replies = [self.api.post(f"{list_path}/bulk", change | {"ids": batch}) for batch in batches]
        done, failed = ([each for reply in replies for each in reply[name]] for name in ("done", "failed"))
        lines = [f"{each['id'][:SHORT_ID]}: {each['message']}" for each in failed]
        self.show({"done": done, "failed": failed}, "\n".join([*lines, f"Done: {len(done)} of {len(full)}."]))
        if failed:
            sys.exit(1)


def with_session(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --json and --space, and passes a Session as the first argument."""

    @click.option("--json", "as_json", is_flag=True, help="Print machine-readable output.")
    @click.option("--space", help="The space to work in.")
    @wraps(command)
    def run(as_json: bool, space: str | None, **arguments: Any) -> None:
        # The options also count when they come before the subcommand.
        shared = click.get_current_context().meta
        as_json, space = as_json or shared.get("as_json", False), space or shared.get("space")
        settings = connection_settings()
        token = settings.admin_token or settings.api_key or _laptop_token(settings)
        try:
            command(Session(Client(settings.url, token, space=space), as_json), **arguments)
        except ApiError as error:
            if as_json:
                click.echo(json.dumps({"error": {"code": error.code, "message": error.message}}))
            raise click.ClickException(_CONTROL.sub("", error.message)) from error

    return run


def _laptop_token(settings: Settings) -> str | None:
    """The token that `errata serve` generated here. It is never sent to another machine."""
    path = admin_token_file(settings)
    if is_loopback(urlsplit(settings.url).hostname or "") and path.is_file():
        return path.read_text().strip()
    return None


def command_group(name: str, description: str, *, lists: bool = True) -> click.Group:
    """A group that takes --json and --space for its subcommands, and runs `list` when given none."""

    @click.group(name, help=description, invoke_without_command=lists)
    @click.option("--json", "as_json", is_flag=True, help="Print machine-readable output.")
    @click.option("--space", help="The space to work in.")
    @click.pass_context
    def group(context: click.Context, /, **options: Any) -> None:
        context.meta.update({option: value for option, value in options.items() if value})
        if context.invoked_subcommand is None:
            context.invoke(group.commands["list"])

    return group


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """One line a row; in a terminal, the widest columns are cut to fit."""
    lines = [[" ".join(cell.split()) for cell in row] for row in [[name.upper() for name in header], *rows]]
    widths = [min(max(map(len, column)), 200) for column in zip(*lines, strict=True)]
    room = shutil.get_terminal_size().columns - 2 * len(widths) if sys.stdout.isatty() else sum(widths)
    while sum(widths) > room and max(widths) > 20:
        widths[widths.index(max(widths))] -= 1
    return "\n".join("  ".join(map(_fitted, line, widths)).rstrip() for line in lines)


def _fitted(cell: str, width: int) -> str:
    return cell.ljust(width) if len(cell) <= width else cell[: width - 1] + "…"


def _plain(value: Any) -> str:
    if isinstance(value, list):
        return " | ".join(map(_plain, value))
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _pairs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str] | None:
    if any(pair and "=" not in pair for pair in given):
        raise click.BadParameter("write it as NAME=VALUE, such as plan=pro.")
    return dict(pair.split("=", 1) for pair in given if pair) if given else None


context_option = click.option(
    "--context", multiple=True, metavar="NAME=VALUE", callback=_pairs, help="What the answer depends on; repeatable."
)


def terms(command: Callable[..., None]) -> Callable[..., None]:
    """The options that say for whom, and when, a correction holds."""
    command = click.option("--valid-until", metavar="DATE", help="Its last day, or a time; in ISO 8601.")(command)
    command = click.option("--valid-from", metavar="DATE", help="Its first day, or a time; in ISO 8601.")(command)
    return context_option(command)
