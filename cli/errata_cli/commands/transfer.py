"""Commands for transfer."""

import click

COMMANDS: list[click.Command] = []
