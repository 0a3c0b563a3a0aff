"""`errata import`, `export`, `backup` and `restore`."""

import click

from errata_cli.commands.transfer_backup import backup, restore
from errata_cli.commands.transfer_export import export
from errata_cli.commands.transfer_import import import_file

COMMANDS: list[click.Command] = [import_file, export, backup, restore]
