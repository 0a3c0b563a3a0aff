"""The `errata` command."""

import io
import sys

import click

from errata import VERSION
from errata.errors import ErrataError
from errata_cli.commands import (
    cache,
    check,
    corrections,
    curation,
    evaluate,
    keys,
    mcp,
    memos,
    questions,
    review,
    serve,
    team,
    transfer,
    upkeep,
)
from errata_cli.session import command_group

cli = click.version_option(VERSION, prog_name="errata")(
    command_group(
        "errata",
        "A memory of corrections in front of any assistant.\n\n"
        "All commands but serve and eval talk to ERRATA_URL with ERRATA_ADMIN_TOKEN.",
        lists=False,
    )
)
for command in (
    serve.serve,
    questions.ask,
    questions.correct,
    questions.explain,
    corrections.corrections,
    review.review,
    curation.gaps,
    curation.contradictions,
    check.check,
    cache.cache,
    keys.keys,
    upkeep.stats,
    upkeep.tune,
    upkeep.invalidate,
    upkeep.release,
    upkeep.reindex,
    evaluate.evaluate,
    mcp.mcp,
    *memos.COMMANDS,
    *team.COMMANDS,
    *transfer.COMMANDS,
):
    cli.add_command(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal's encoding may lack a user's characters
    try:
        cli()
    except ErrataError as error:
        sys.exit(error.message)
