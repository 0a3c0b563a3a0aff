"""`errata mcp`."""

import click

from errata.client import Client
from errata.settings import connection_settings


@click.command()
@click.option("--user", default="mcp-agent", show_default=True, help="The end user that the agent acts as.")
@click.option("--space", help="The space to work in, if the token is not bound to one.")
def mcp(user: str, space: str | None) -> None:
    """Serve an agent over MCP, on standard input and output.

    Its tools look up, recall memos, vote and propose a correction. It sends ERRATA_API_KEY, and never the token
    in the data folder.
    """
    if not user.strip():
        raise click.BadParameter("must not be blank", param_hint="--user")
    from errata_cli.mcp_server import build_server  # the other commands start sooner without the SDK

    settings = connection_settings()
    if not settings.api_key:
        instead = "uses ERRATA_ADMIN_TOKEN, as an end user" if settings.admin_token else "is a visitor, without memos"
        click.echo(f"With no ERRATA_API_KEY, the agent {instead}. `errata keys create agent` makes a key.", err=True)
    build_server(Client(space=space or click.get_current_context().meta.get("space"), timeout=30), user).run()
