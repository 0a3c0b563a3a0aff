"""Writes docs/commands.md from the commands' own help. A test checks that it is current."""

from collections.abc import Iterator
from pathlib import Path

import click

from errata_cli.main import cli

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
INTRODUCTION = """# Commands

All commands but `serve` and `eval` talk to `ERRATA_URL`, so they work on a laptop and on AWS alike. They send
`ERRATA_ADMIN_TOKEN`, else `ERRATA_API_KEY`, else, to a server on this machine, the token in its data folder. They take
`--json` for machine-readable output and `--space` to pick a space. Where a list shows the start of an id, that is
enough to name it. A group with no subcommand lists. The exit code is 0 on success, 1 on a failure and 2 on a
usage error.
"""


def sections(command: click.Command, context: click.Context) -> Iterator[str]:
    if isinstance(command, click.Group):
        for name, inner in command.commands.items():
            yield from sections(inner, click.Context(inner, context, name))
        return
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)[1:]])
    options = [option.get_help_record(context) for option in command.params if _worth_listing(option)]
    rows = [f"- `{names}`{f': {text}' if text else ''}" for names, text in filter(None, options)]
    yield "\n\n".join(filter(None, [f"## `{usage}`", " ".join((command.help or "").split()), "\n".join(rows)])) + "\n"


def _worth_listing(parameter: click.Parameter) -> bool:
    return isinstance(parameter, click.Option) and parameter.name not in ("as_json", "space")


def reference() -> str:
    return "\n".join([INTRODUCTION, *sections(cli, click.Context(cli, info_name="errata"))])


if __name__ == "__main__":
    PAGE.write_text(reference())
