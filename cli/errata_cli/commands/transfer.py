"""`errata import`, `export`, `backup` and `restore`."""

import click

from errata_cli.commands.files import export, import_file, imports
from errata_cli.commands.transfer_backup import backup, restore

COMMANDS: list[click.Command] = [import_file, imports, export, backup, restore]
