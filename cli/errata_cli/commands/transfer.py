"""`errata import`, `export`, `backup` and `restore`."""

import click

from errata_cli.commands.files import export, import_file
from errata_cli.commands.transfer_backup import backup, restore

COMMANDS: list[click.Command] = [import_file, export, backup, restore]
