"""The `errata` command."""

import io
import sys
from collections import UserDict
from pkgutil import resolve_name
from typing import Any

import click

from errata import VERSION
from errata.errors import ErrataError
from errata_cli.session import command_group

_COMMANDS = {
    "serve": "serve:serve",
    "ask": "questions:ask",
    "correct": "questions:correct",
    "explain": "questions:explain",
    "corrections": "corrections:corrections",
    "review": "review:review",
    "gaps": "review:gaps",
    "contradictions": "review:contradictions",
    "check": "check:check",
    "cache": "cache:cache",
    "keys": "team:keys",
    "stats": "upkeep:stats",
    "tune": "upkeep:tune",
    "invalidate": "upkeep:invalidate",
    "release": "upkeep:release",
    "reindex": "upkeep:reindex",
    "eval": "evaluate:evaluate",
    "mcp": "mcp:mcp",
    "memos": "memos:memos",
    "people": "team:people",
    "audit": "team:audit",
    "webhooks": "team:webhooks",
    "erase": "team:erase",
    "import": "files:import_file",
    "imports": "files:imports",
    "export": "files:export",
    "backup": "backup:backup",
    "restore": "backup:restore",
}


class _OnDemand(UserDict[str, Any]):
    """Imports only the command that is run: those that read files take a second to load."""

    def __getitem__(self, name: str) -> Any:
        return resolve_name(f"errata_cli.commands.{self.data[name]}")


cli = click.version_option(VERSION, prog_name="errata")(
    command_group(
        "errata",
        "A memory of corrections in front of any assistant.\n\n"
        "All commands but serve and eval talk to ERRATA_URL, with ERRATA_ADMIN_TOKEN or ERRATA_API_KEY.",
        lists=False,
    )
)
cli.commands = _OnDemand(_COMMANDS)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal's encoding may lack a user's characters
    try:
        cli()
    except ErrataError as error:
        sys.exit(error.message)
