"""Commands for memos."""

import click

COMMANDS: list[click.Command] = []
