"""`errata serve`."""

import signal
import sys
from pathlib import Path
from typing import Any

import click

from errata.settings import load_settings
from errata.storage.outbox import current_state
from errata.wiring import Wiring


@click.command()
@click.option("--port", type=int, help="The port; 0 picks a free one.  [default: 8787]")
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--data", "data_dir", type=click.Path(path_type=Path), help="The folder for data.")
@click.option("--docs", "docs_dir", type=click.Path(path_type=Path), help="Markdown and text files to answer from.")
@click.option("--upstream", "upstream_url", metavar="URL", help="An OpenAI-compatible base URL, ending in /v1.")
@click.option("--model", metavar="NAME", help="The upstream's model.")
@click.option("--backend", type=click.Choice(["local", "aws"]), help="Where data is kept.  [default: local]")
def serve(**options: Any) -> None:
    """Run Errata on this machine."""
    settings = load_settings(**options)
    from errata_cli.server import running  # the other commands start sooner without it

    # uvicorn raises the signal again once it has stopped; as an exit, it lets the index be saved.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda number, frame: sys.exit(0))
    running.serve(settings, _announce)


def _announce(url: str, ports: Wiring) -> None:
    settings = ports.settings
    lines = [f"Errata is serving at {url} (console: {url}/admin)"]
    if ports.laptop:
        token = "as set in ERRATA_ADMIN_TOKEN" if settings.admin_token else ports.laptop.secrets.admin_token
        lines += [f"Admin token: {token}", f"Data: {ports.laptop.folder}"]
        if current_state(ports, ports.embedder_id) == "rebuilding":
            lines.append("The search index is being rebuilt: meanwhile, some questions match only word for word.")
    lines.append(f"Moderation: {settings.moderation}. Public access: {'on' if settings.public_access else 'off'}.")
    click.echo("\n".join(lines))
